"""Noticing noise, and answers that are not lucky draws."""

import itertools

import numpy as np
import pytest

from gradless import Optimizer, minimize
from gradless.methods import METHODS, Annealing
from gradless.search.clock import CLOCK

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BOX = [(-5, 5)] * 3


def noisy_bowl(seed):
    rng = np.random.default_rng(seed)
    return lambda x: x @ x + rng.normal()


def repeats(result):
    return result.nfev - len(result.trials.drop_duplicates())


@pytest.mark.parametrize("method", METHODS)
def test_every_method_notices_noise_and_reports_a_fresh_estimate_inside_its_budget(method):
    result = minimize(noisy_bowl(0), [3, 3, 3], (), method, bounds=BOX, max_evals=1000, seed=0)
    assert result.noisy
    assert result.nfev == len(result.trials) <= 1000
    assert 0.05 < result.standard_error < 0.25
    assert result.fun == pytest.approx(result.x @ result.x, abs=4 * result.standard_error)
    assert result.x @ result.x < 3


def test_the_standard_error_covers_the_truth_about_as_often_as_it_should():
    runs = [
        minimize(noisy_bowl(seed), bounds=BOX, method="random", max_evals=400, seed=seed)
        for seed in range(100)
    ]
    errors = np.array([(run.fun - run.x @ run.x) / run.standard_error for run in runs])
    assert abs(errors.mean()) < 0.3
    assert 0.8 < errors.std() < 1.3


def test_noise_that_spares_the_start_is_noticed_later():
    rng = np.random.default_rng(0)
    result = minimize(
        lambda x: np.sum((x - 1) ** 2) + x.any() * rng.normal(), bounds=BOX, method="pso", seed=0
    )
    assert result.noisy


def test_an_exact_objective_pays_three_repeats_and_none_if_told_so_or_for_a_paper():
    def count(**settings):
        result = minimize(lambda x: np.sin(x).sum(), bounds=BOX, max_evals=200, seed=0, **settings)
        assert (result.noisy, result.standard_error) == (False, 0)
        return repeats(result)

    assert (count(method="random"), count(method="random", noisy=False)) == (3, 0)
    assert count(method=Annealing.ghosh()) == count(method=Annealing.ghosh(), noisy=False)


def test_rounding_is_no_noise():
    wobble = itertools.cycle([0, 1e-15, -1e-15])
    assert not minimize(lambda x: 1 + x @ x + next(wobble), bounds=BOX, method="pso", max_evals=200).noisy


def test_a_lucky_draw_does_not_reach_a_target_and_a_true_value_does():
    settings = {"bounds": BOX, "x0": [3, 3, 3], "method": "pso", "max_evals": 3000, "seed": 0}
    assert not minimize(noisy_bowl(0), target=-1, **settings).success
    reached = minimize(noisy_bowl(0), target=3, **settings)
    assert (reached.stop_reason, reached.success, reached.x @ reached.x < 3) == ("target", True, True)
    assert reached.nfev < 1500


@pytest.mark.parametrize("method", [None, "cma-es", "pso", "nelder-mead"])
def test_points_that_are_compared_share_a_seed_and_the_estimate_has_new_ones(method):
    def shifted(x, scale, seed):
        return x @ x + scale * np.random.default_rng(seed).normal()

    result = minimize(
        shifted, [3, 3, 3], (100.0,), method, bounds=BOX, pass_seed=True, max_evals=2000, seed=0
    )
    assert result.x @ result.x < 0.1, "noise that a seed fixes must not hide the slope"
    seeds = result.trials["seed"]
    assert seeds[-50:].is_unique
    assert not seeds[-50:].isin(seeds[:-50]).any()
    assert seeds[:1500].nunique() > 1


def test_ask_and_tell_takes_the_same_path_under_noise(tmp_path):
    settings = {"bounds": BOX, "method": "pso", "max_evals": 300, "seed": 0}
    optimizer, fun = Optimizer(**settings), noisy_bowl(1)
    while not optimizer.done:
        optimizer.save(tmp_path / "search")
        optimizer = Optimizer.load(tmp_path / "search")
        optimizer.tell([fun(x) for x in optimizer.ask()])
    told, called = optimizer.result(), minimize(noisy_bowl(1), **settings)
    assert (told.x.tolist(), told.fun, told.standard_error) == (
        called.x.tolist(),
        called.fun,
        called.standard_error,
    )


@pytest.mark.parametrize(
    "limit", [{"max_evals": n} for n in (1, 2, 3, 12)] + [{"max_iter": 9}, {"max_time": 0.1}]
)
def test_any_budget_will_do(limit):
    result = minimize(noisy_bowl(0), bounds=BOX, method="pso", noisy=True, **limit)
    assert result.nfev == limit.get("max_evals", result.nfev)
    assert np.isfinite(result.fun)


def test_an_interrupted_noisy_search_gives_its_recommendation_and_no_lucky_value():
    fun, calls = noisy_bowl(0), itertools.count()

    def interrupted(x):
        if next(calls) == 3000:
            raise KeyboardInterrupt
        return fun(x)

    with pytest.raises(KeyboardInterrupt) as caught:
        minimize(interrupted, np.ones(5), method="cma-es", max_evals=5000, seed=0)
    result = caught.value.result
    assert result.x @ result.x < 0.2
    assert result.fun > -0.6 > result.trials["fun"].min() + 2
    assert np.isnan(result.standard_error)


def test_an_answer_whose_fresh_evaluations_all_fail_gives_way_to_the_best_point_seen():
    rng, calls = np.random.default_rng(0), []

    def wearing_out(x):
        calls.append(x)
        return x @ x + rng.normal() if len(calls) <= 90 else np.nan

    result = minimize(wearing_out, [1, 1], noisy=True, max_evals=100, seed=0)
    assert (result.fun, result.status) == (result.trials["fun"].min(), 0)
    assert np.isnan(result.standard_error)


def test_time_that_runs_out_as_noise_is_noticed_is_the_reason_given():
    calls = []
    token = CLOCK.set(lambda: float(len(calls)))  # a second for each call
    try:
        result = minimize(lambda x: (calls.append(x), len(calls))[1], [0], max_time=2.1, max_evals=100)
    finally:
        CLOCK.reset(token)
    assert (result.noisy, result.stop_reason) == (True, "max_time")


def test_a_repeat_that_fails_is_made_again():
    values = iter([1.0, np.nan, *np.linspace(2, 3, 18)])
    result = minimize(lambda x: next(values), [0.0], method="nelder-mead", max_evals=20, seed=0)
    assert (result.noisy, result.trials["x0"][:3].tolist()) == (True, [0, 0, 0])


def test_a_target_is_judged_soon_among_many_variables_with_only_a_time_limit():
    settings = {"method": "evolution-strategy", "noisy": True, "max_time": 600, "seed": 0}
    result = minimize(lambda x: x @ x, np.ones(200), target=1e6, **settings)
    assert result.success and result.nfev < 5000
