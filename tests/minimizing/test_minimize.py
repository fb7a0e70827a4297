"""`minimize` on the user's own function."""

import pickle
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult, rosen

from gradless import minimize
from gradless.methods import METHODS, PSO
from gradless.minimizing import trials
from gradless.search import CLOCK

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_method = pytest.mark.parametrize("method", METHODS)
BOX = [(-5, 5)] * 3


def bowl(x, centre=1.0):
    return np.sum((x - centre) ** 2, axis=-1)


def same(a, b):
    return (a.x.tolist(), a.fun, a.nfev, a.nit) == (b.x.tolist(), b.fun, b.nfev, b.nit)


@every_method
def test_the_result_is_the_best_point_seen(method):
    seen = []
    result = minimize(lambda x: (seen.append(x), bowl(x))[1], bounds=BOX, method=method, seed=0)
    assert isinstance(result, OptimizeResult)
    assert (result.success, result.status, result.lower_bound) == (True, 0, None)
    assert result.nfev == len(seen) <= 3000
    assert result.fun == bowl(result.x) == bowl(np.array(seen)).min() == result.history["loss"][-1]
    assert result.fun < (0.5 if method == "random" else 1e-2)


@every_method
def test_an_objective_that_alters_its_argument_cannot_corrupt_the_run(method):
    def vandal(x):
        value = bowl(x)
        x[...] = np.nan
        return value

    settings = {"bounds": BOX, "method": method, "max_evals": 300, "seed": 1}
    clean = minimize(bowl, **settings)
    assert same(minimize(vandal, **settings), clean)
    assert same(minimize(vandal, vectorized=True, **settings), clean)
    with ThreadPoolExecutor(2) as pool:
        assert same(minimize(vandal, workers=pool.map, **settings), clean)


@every_method
def test_nan_in_places_gives_a_finite_best_and_nan_everywhere_a_failure(method):
    settings = {"bounds": BOX, "method": method, "max_evals": 1500, "seed": 0}
    result = minimize(lambda x: bowl(x) if x[0] > 0.5 else np.nan, **settings)  # NaN at the start too
    assert result.success
    assert result.fun == bowl(result.x) < 2
    result = minimize(lambda x: np.nan, **settings)
    assert (result.success, result.status) == (False, 2)
    assert "NaN or infinite at all" in result.message


@every_method
def test_equal_bounds_fix_a_variable(method):
    seen = []
    bounds = [(-5, 5), (0.1, 0.1), (-5, 5)]
    result = minimize(
        lambda x: (seen.append(x[1]), bowl(x))[1], [0, 3, 0], method=method, bounds=bounds, seed=0
    )
    assert set(seen) == {0.1}
    assert result.x == pytest.approx([1, 0.1, 1], abs=0.3)
    result = minimize(bowl, bounds=[(2, 2), (3, 3)], method=method)
    assert (result.x.tolist(), result.fun, result.nfev, result.success) == ([2, 3], 5, 1, True)


@every_method
def test_one_variable_with_no_bounds(method):
    assert minimize(bowl, 0.5, method=method, seed=0).x == pytest.approx([1], abs=0.02)


@pytest.mark.parametrize("error", [KeyError("mine"), StopIteration(), KeyboardInterrupt()])
@pytest.mark.parametrize("mode", [{}, {"vectorized": True}, {"callback": lambda x: None}])
def test_an_exception_reaches_the_caller_unchanged(error, mode):
    calls = []

    def failing(x):
        calls.append(x)
        if len(calls) == 5:
            raise error
        return bowl(x)

    with pytest.raises(type(error)) as caught:
        minimize(failing, bounds=BOX, method="pso", **mode)
    assert caught.value is error
    done = np.vstack(calls[:4])
    assert (error.result.nfev, error.result.fun) == (len(done), bowl(done).min())
    assert (error.result.success, error.result.stop_reason) == (False, "interrupted")


def test_worker_processes_give_the_same_result_and_pass_on_exceptions():
    settings = {"bounds": BOX, "method": "pso", "max_evals": 100, "seed": 0, "args": (2.0,)}
    assert same(
        minimize(lambda x, c: np.sum((x - c) ** 2), workers=2, **settings), minimize(bowl, **settings)
    )
    with pytest.raises(ZeroDivisionError):
        minimize(lambda x, c: 1 / (0 if x.any() else 1), workers=2, **settings)


def test_workers_that_cannot_help_are_pointed_out():
    with pytest.warns(RuntimeWarning, match="one point at a time"):
        minimize(bowl, bounds=BOX, method="coordinate", workers=ThreadPoolExecutor(2), max_evals=50)


def test_the_example_of_a_users_own_method_runs():
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_method.py"))
    assert names["result"].fun < 1e-5


def test_batches_stay_whole_however_slow_the_objective():
    sizes = []

    def slow(points):
        sizes.append(len(points))
        time.sleep(0.04)
        return bowl(points)

    minimize(slow, bounds=BOX, method=PSO(population_size=20), max_evals=90, vectorized=True, noisy=False)
    assert sum(sizes) == 90
    assert sizes[2:-1] == [20] * 3


def test_limits():
    reached = minimize(bowl, bounds=BOX, target=1e-3)
    assert (reached.stop_reason, reached.success) == ("target", True)
    missed = minimize(bowl, bounds=BOX, target=-1, max_evals=50)
    assert (missed.stop_reason, missed.success, missed.nfev) == ("max_evals", False, 50)
    assert minimize(bowl, bounds=BOX, max_iter=3).nit == 3
    assert minimize(bowl, bounds=BOX, method="random", max_time=0.05).stop_reason == "max_time"


def test_seeds():
    def run(seed):
        return minimize(bowl, bounds=BOX, method="random", max_evals=50, seed=seed)

    assert same(run(0), run(0))
    assert same(run(np.random.default_rng(3)), run(np.random.default_rng(3)))
    assert not same(run(0), run(1))


def test_a_callback_sees_each_iteration_and_can_stop():
    seen = []

    def watch(intermediate_result):
        seen.append(intermediate_result.nit)
        intermediate_result.x[:] = np.nan
        return len(seen) == 4

    result = minimize(bowl, bounds=BOX, method="pso", seed=0, callback=watch)
    assert (seen, result.nit, result.stop_reason) == ([1, 2, 3, 4], 4, "callback")
    assert result.fun == bowl(result.x)


@pytest.mark.parametrize("wrap", [int, np.float32, Fraction, lambda v: [v], lambda v: np.array([[v]])])
def test_any_one_real_number_will_do(wrap):
    assert minimize(lambda x: wrap(3.0), [0], max_evals=3).fun == 3


@pytest.mark.parametrize(
    "bounds", [[(2, None)], Bounds(2, np.inf), np.array([[2, 9]]), zip([2], [9], strict=True)]
)
def test_forms_of_bounds(bounds):
    assert minimize(bowl, [7], bounds=bounds).x.tolist() == [2]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "start x0, bounds, or both"),
        ({"bounds": [(0, 1), (3, 2)]}, "variable 1 are reversed"),
        ({"bounds": [(0, np.inf)]}, "variable 0 must be finite"),
        ({"x0": [0], "bounds": [(np.nan, 1)]}, "variable 0 must be finite"),
        ({"x0": [0], "bounds": Bounds(np.inf, np.inf)}, "hold no finite number"),
        ({"bounds": [(0, 1), (0, None)]}, "Variable 1 needs two finite bounds"),
        ({"x0": [0, 0, 0], "bounds": [(0, 1)]}, "3 variables, but there are bounds for 1"),
        ({"bounds": (0, 1)}, "pair of numbers for each variable"),
        ({"bounds": [(0, 1, 2)]}, "pair of numbers for each variable"),
        ({"bounds": []}, "pair of numbers for each variable"),
        ({"x0": []}, "one or more numbers"),
        ({"x0": [[0, 1], [2, 3]]}, "flat list"),
        ({"x0": [0, np.nan]}, r"x0\[1\] is nan"),
        ({"x0": ["a"]}, "real numbers"),
        ({"x0": [0], "seed": -1}, "seed must be"),
        ({"x0": [0], "workers": 0}, "workers must be"),
        ({"x0": [0], "workers": 2, "vectorized": True}, "either vectorized or workers"),
        ({"x0": [0], "max_evals": 0}, "max_evals must be"),
    ],
)
def test_bad_input_gets_a_message(settings, cause):
    with pytest.raises(ValueError, match=cause):
        minimize(bowl, **settings)


@pytest.mark.parametrize(
    ("fun", "vectorized", "error", "cause"),
    [
        (lambda x: None, False, TypeError, "not None"),
        (lambda x: "1", False, TypeError, "real and numeric"),
        (lambda x: 1j, False, TypeError, "real and numeric"),
        (lambda x: x, False, ValueError, "one number, but it returned 3"),
        (lambda x: np.sum(x, axis=0), True, ValueError, "points as rows"),
        (np.sum, True, ValueError, "points as rows"),
        (5, False, TypeError, "must be a function"),
    ],
)
def test_a_bad_objective_gets_a_message(fun, vectorized, error, cause):
    with pytest.raises(error, match=cause):
        minimize(fun, bounds=BOX, method="pso", vectorized=vectorized)


@pytest.mark.parametrize(("free", "method"), [(1, "nelder-mead"), (10, "nelder-mead"), (11, "coordinate")])
def test_options_with_no_method_go_to_one_that_follows_the_number_of_free_variables(free, method):
    settings = {
        "options": {"restarts": 0},
        "bounds": [(-5, 5)] * free + [(2, 2)] * 3,
        "max_evals": 200,
        "seed": 0,
    }
    assert same(minimize(bowl, **settings), minimize(bowl, method=method, **settings))


def test_a_masked_value_counts_as_the_worst():
    result = minimize(lambda x: 1 + np.ma.sqrt(x).sum(), [2.0], bounds=[(-5, 5)], seed=0)
    assert result.x[0] >= 0
    assert result.fun == pytest.approx(1, abs=1e-3)


def test_workers_that_lose_values_are_refused():
    with pytest.raises(ValueError, match="one value for each point"):
        minimize(bowl, bounds=BOX, method="pso", workers=lambda call, points: [call(points[0])])


def test_a_time_limit_is_overrun_by_one_evaluation_at_most():
    now = [0.0]

    def uneven(x):
        now[0] += 0.1 if len(calls) > 3000 else 0.0
        calls.append(x)
        return bowl(x)

    token = CLOCK.set(lambda: now[0])
    try:
        for mode in {}, {"on_error": "skip"}:
            calls, now[0] = [], 0.0
            minimize(
                uneven, bounds=BOX, method="random", options={"population_size": 500}, max_time=2, **mode
            )
            assert now[0] == pytest.approx(2.05, abs=0.06)
    finally:
        CLOCK.reset(token)


@pytest.mark.parametrize("method", [None, "nelder-mead", "coordinate", "pso"])
@pytest.mark.parametrize("fun", [lambda x: -rosen(x), np.sum], ids=["quartic", "slope"])
def test_a_search_that_runs_off_to_infinity_fails(method, fun):
    with np.errstate(all="ignore"):
        result = minimize(fun, [0.5, 0.5], method=method, seed=0)
    assert (result.success, result.status) == (False, 4)
    assert "no minimum" in result.message


def test_a_minimum_that_is_only_far_away_is_a_success():
    assert minimize(lambda x: (x[0] / 1e9 - 1) ** 2 - 5, [1.0], method="nelder-mead", seed=0).success


def test_trials_list_each_evaluation_up_to_the_cap(monkeypatch):
    seen = []
    result = minimize(lambda x: (seen.append(x), bowl(x))[1], bounds=BOX, method="pso", max_evals=2500)
    assert np.array_equal(result.trials, np.column_stack([seen, bowl(np.array(seen))]))
    assert pickle.loads(pickle.dumps(result)).trials.equals(result.trials)
    monkeypatch.setattr(trials, "MAX_BYTES", 100 * 5 * 8)
    for mode in {}, {"vectorized": True}, {"on_error": "skip"}:
        result = minimize(bowl, bounds=BOX, method="pso", max_evals=500, **mode)
        assert (result.nfev, len(result.trials)) == (500, 100)


def test_the_progress_bar_goes_to_standard_error(capsys):
    minimize(bowl, bounds=BOX, method="pso", max_evals=200, progress=True)
    printed = capsys.readouterr()
    assert (printed.out, "200 evaluations" in printed.err) == ("", True)


@pytest.mark.parametrize(
    "read",
    [
        lambda result: result.get("trials"),
        lambda result: result.pop("trials"),
        lambda result: result.copy()["trials"],
        lambda result: {**result}["trials"],
        lambda result: (result | {})["trials"],
        lambda result: dict(result.items())["trials"],
        lambda result: list(result.values())[list(result).index("trials")],
    ],
)
def test_the_trials_are_a_field_like_any_other(read):
    result = minimize(np.sum, bounds=[(0, 1)], method="pso", max_evals=7, seed=0)
    assert "trials" in result
    assert "trials" in dir(result)
    assert read(result).shape == (7, 2)
