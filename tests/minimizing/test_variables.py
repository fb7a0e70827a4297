"""Whole, logarithmic and choice variables, and the scale of a first step."""

from collections import Counter

import numpy as np
import pytest

from gradless import Choice, Integer, Real, minimize
from gradless.methods import METHODS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
GEAR = {"rate": Real(1e-9, 1, log=True), "teeth": Integer(12, 60), "alloy": Choice(["a", "b", None])}


def gear(p):
    return (np.log10(p["rate"]) + 7) ** 2 + (p["teeth"] - 17) ** 2 / 50 + (p["alloy"] is not None)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_sees_each_kind_and_never_pays_twice_for_a_point(method):
    seen = []
    result = minimize(
        lambda p: (seen.append(p), gear(p))[1],
        variables=GEAR,
        method=method,
        max_evals=900,
        seed=0,
        noisy=False,
    )
    assert all(type(p["teeth"]) is int and 12 <= p["teeth"] <= 60 and 1e-9 <= p["rate"] <= 1 for p in seen)
    assert len({tuple(p.values()) for p in seen}) == len(seen) == result.nfev
    assert result.fun == gear(result.x) == min(map(gear, seen))
    assert gear(result.x | {"alloy": None}) < (1 if method == "random" else 0.1)
    assert result.trials["teeth"].tolist() == [p["teeth"] for p in seen]


@pytest.mark.parametrize("method", METHODS)
def test_a_small_space_of_whole_numbers_ends_once_there_is_nothing_new_to_try(method):
    seen = []

    def bowl(x):
        seen.append(tuple(x))
        return np.sum((x - [1.2, -2.7]) ** 2)

    result = minimize(bowl, bounds=[(-2.5, 2.5), (-3, 3)], integrality=1, method=method, seed=0, noisy=False)
    assert len(set(seen)) == len(seen) == result.nfev <= 35
    assert (result.x.tolist(), result.success) == ([1, -3], True)


def test_integrality_rounds_only_its_own_variables():
    result = minimize(lambda x: np.sum((x - 0.3) ** 2), [4.4, 4.4], integrality=[1, 0], seed=0)
    assert result.x == pytest.approx([0, 0.3], abs=1e-4)


def test_a_logarithmic_range_is_drawn_evenly_in_its_logarithm():
    named = {"rate": Real(1e-8, 1, log=True), "units": Integer(1, 10_000, log=True)}
    trials = minimize(lambda p: 0, variables=named, method="random", max_evals=800, seed=0).trials
    assert (np.log10(trials["rate"].median()), np.log10(trials["units"].median())) == pytest.approx(
        (-4, 2), abs=0.4
    )


def test_a_named_start_is_tried_first_and_a_vectorized_function_gets_columns():
    start = {"alloy": None, "teeth": 20, "rate": 0.5}
    result = minimize(
        lambda p: p["teeth"] + p["rate"], start, variables=GEAR, vectorized=True, max_evals=300, seed=0
    )
    assert result.trials.loc[0, ["teeth", "rate"]].tolist() == pytest.approx([20, 0.5])
    assert result.x["teeth"] == 12


TIMES = np.linspace(0, 4, 30)


@pytest.mark.parametrize("method", [None, "nelder-mead", "cma-es"])
def test_an_enormous_bound_does_not_set_the_scale(method):
    def misfit(x):
        return np.sum((x[0] * np.exp(-x[1] * TIMES) + x[2] - 2.5 * np.exp(-1.3 * TIMES) - 0.5) ** 2)

    result = minimize(misfit, [1, 1, 1], bounds=[(0, 1e20)] * 3, method=method, seed=0)
    assert result.x == pytest.approx([2.5, 1.3, 0.5], rel=1e-3)


@pytest.mark.parametrize("method", [None, "nelder-mead", "cma-es"])
@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_start_is_searched_in_its_own_units(method, seed):
    def charge(x):
        with np.errstate(all="ignore"):
            return x[0] * (1 - np.exp(-TIMES * 2e-10 / x[1]))

    result = minimize(
        lambda x: np.sum((charge(x) - charge([0.02, 2e-10])) ** 2), [0.03, 1e-10], (), method, seed=seed
    )
    assert result.x == pytest.approx([0.02, 2e-10], rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (lambda: {"variables": {"a": Choice([])}}, "Choice is empty"),
        (lambda: {"variables": {"a": Choice("abc")}}, "list of values"),
        (lambda: {"variables": {"a": Real(0, 1, log=True)}}, "logarithmic range must lie above zero"),
        (lambda: {"variables": {"a": Real(2, 1)}}, "reversed"),
        (lambda: {"variables": {"a": Integer(0.2, 0.8)}}, "'a' has no whole number"),
        (lambda: {"variables": {"a": (0, 1)}}, "must be a Real, an Integer or a Choice"),
        (lambda: {"variables": GEAR, "bounds": [(0, 1)]}, "leave out bounds"),
        (lambda: {"variables": GEAR, "x0": {"rate": 1}}, "keys rate, teeth, alloy"),
        (lambda: {"variables": GEAR, "x0": {"rate": 1, "teeth": 20, "alloy": "z"}}, "must be one of"),
        (lambda: {"x0": [0, 0], "integrality": [1, 0, 0]}, "each of the 2 variables"),
    ],
)
def test_bad_variables_get_a_message(settings, cause):
    with pytest.raises(ValueError, match=cause):
        minimize(lambda p: 0, **settings())


@pytest.mark.parametrize("values", [["auto", 1], [(8,), (8, 8)], [(8, 4), (8, 8)], [0.5, 1], [2, True]])
def test_a_vectorized_function_gets_each_choice_as_it_was_given(values):
    seen = []

    def record(columns):
        seen.extend(columns["choice"].tolist())
        return columns["rate"]

    variables = {"rate": Real(0, 1), "choice": Choice(values)}
    result = minimize(record, variables=variables, method="pso", vectorized=True, max_evals=60, seed=0)
    assert seen == result.trials["choice"].tolist()


@pytest.mark.parametrize("method", ["auto", "genetic", "annealing"])
def test_a_point_that_failed_is_tried_once_more_and_no_more(method):
    calls = Counter()

    def flaky(x):
        point = tuple(x)
        calls[point] += 1
        if point == (2, 3) or (point == (2, 2) and calls[point] == 1):
            raise OSError("no licence")
        return np.sum((x - 2) ** 2)

    settings = {"integrality": 1, "on_error": "skip", "noisy": False, "seed": 0}
    result = minimize(flaky, bounds=[(0, 5)] * 2, method=method, **settings)
    assert (result.x.tolist(), result.fun) == ([2, 2], 0)
    assert {point: count for point, count in calls.items() if count > 1} == {(2, 2): 2, (2, 3): 2}
