"""Constraints in SciPy's forms, for every method."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

from gradless import minimize
from gradless.methods import METHODS
from gradless.search.clock import CLOCK

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_method = pytest.mark.parametrize("method", METHODS)
BOX = [(-5, 5)] * 3


def length(x):
    return x @ x


@every_method
@pytest.mark.parametrize("lower", [-np.inf, 3], ids=["ball", "sphere"])
def test_a_slope_is_followed_to_a_curved_boundary_and_a_point_counts_once(method, lower):
    values, lengths = [], []
    ball = NonlinearConstraint(lambda x: (lengths.append(x), length(x))[1], lower, 3)
    result = minimize(
        lambda x: (values.append(x), x.sum())[1], [3, 0, 1], (), method, bounds=BOX, constraints=ball, seed=0
    )
    assert (result.success, result.maxcv <= 1e-8) == (True, True)
    assert result.fun == result.x.sum() == pytest.approx(-3, abs=0.05 if method == "random" else 0.005)
    assert np.array_equal(values, lengths)
    assert result.nfev == len(values) <= 3000
    feasible = result.trials[result.trials["maxcv"] <= 1e-8]
    assert result.fun == feasible["fun"].min() == result.history["loss"][-1]


@every_method
def test_an_infeasible_end_is_a_failure_that_says_so(method):
    clash = [LinearConstraint([1, 0, 0], 2, np.inf), {"type": "ineq", "fun": lambda x: 1 - x[0]}]
    result = minimize(length, bounds=BOX, constraints=clash, method=method, max_evals=300, seed=0)
    assert (result.success, result.status) == (False, 3)
    assert 0.5 <= result.maxcv <= 1.01
    assert "No feasible point" in result.message


@pytest.mark.parametrize("method", [None, "nelder-mead"])
@pytest.mark.parametrize("units", [1e-4, 1, 1e6])
def test_the_forms_mix_and_units_do_not_matter(method, units):
    constraints = [
        {"type": "eq", "fun": lambda x, total: units * (x.sum() - total), "args": (3,)},
        NonlinearConstraint(lambda x: [x[0], x[1] - x[2]], [2, -np.inf], [4, 9]),
    ]
    result = minimize(lambda x: length(x) / units, np.zeros(3), (), method, constraints=constraints, seed=0)
    assert (result.x, result.success) == (pytest.approx([2, 0.5, 0.5], abs=2e-3), True)


@pytest.mark.parametrize("method", [None, "nelder-mead"])
def test_a_constraint_that_is_a_step_or_nan_is_honoured(method):
    for broken in 1.0, np.nan:
        limit = NonlinearConstraint(lambda x, broken=broken: broken if x[0] < 1 else -1.0, -np.inf, 0)
        result = minimize(length, [3, 3, 3], (), method, bounds=BOX, constraints=limit, seed=0)
        assert (result.fun, result.maxcv) == (pytest.approx(1, abs=0.05), 0)


@pytest.mark.parametrize("budget", [1, 2, 3, 7, 30])
@pytest.mark.parametrize("method", [None, "pso"])
def test_the_budget_is_exact(method, budget):
    above = LinearConstraint([1, 1, 1], 3, np.inf)
    assert minimize(length, bounds=BOX, method=method, constraints=above, max_evals=budget).nfev == budget


def test_only_a_feasible_point_reaches_the_target():
    above = LinearConstraint([1, 1, 1], 3, np.inf)
    result = minimize(length, bounds=BOX, method="pso", constraints=above, target=3.1, seed=0)
    assert (result.stop_reason, result.maxcv <= 1e-8, 3 - 1e-6 < result.fun <= 3.1) == ("target", True, True)


@pytest.mark.parametrize(
    ("constraint", "cause"),
    [
        (length, "must be a NonlinearConstraint"),
        ({"type": "less", "fun": length}, '"eq" or "ineq"'),
        (NonlinearConstraint(length, 2, 1), "no number lies from 2.0 to 1.0"),
        (NonlinearConstraint(lambda x: x, [0, 0], 1), "gave 3 values, but has 2 limits"),
        (LinearConstraint([1, 1], 0, 1), "2 columns, but there are 3 variables"),
    ],
)
def test_a_bad_constraint_gets_a_message(constraint, cause):
    with pytest.raises(ValueError, match=cause):
        minimize(length, bounds=BOX, constraints=constraint)


@pytest.mark.parametrize("method", ["cma-es", "differential-evolution"])
@pytest.mark.parametrize("seconds", [25, 60, 150])
def test_a_round_that_runs_out_of_time_inside_a_batch_mixes_up_no_values(method, seconds):
    calls, plane = [], LinearConstraint([[1, 1, 1]], 3)
    token = CLOCK.set(lambda: float(len(calls)))  # a second for each call
    try:
        result = minimize(
            lambda x: (calls.append(x), length(x))[1],
            bounds=BOX,
            constraints=plane,
            method=method,
            max_time=seconds,
            seed=0,
        )
    finally:
        CLOCK.reset(token)
    assert (result.fun, result.noisy, result.stop_reason) == (length(result.x), False, "max_time")


def test_a_constraint_that_fails_at_the_start_says_why_it_cannot_be_skipped():
    def fragile(x):
        return 1 / float(x[0])

    settings = {"bounds": BOX, "constraints": {"type": "ineq", "fun": fragile}, "on_error": "skip"}
    with pytest.raises(ValueError, match=r"failed at the first point.*x0"):
        minimize(length, max_evals=20, **settings)
    assert minimize(length, [1, 1, 1], max_evals=20, **settings).nfev == 20


def test_constraints_that_give_no_values_are_refused():
    with pytest.raises(ValueError, match="gave no values"):
        minimize(length, bounds=BOX, constraints={"type": "ineq", "fun": lambda x: []})


@pytest.mark.parametrize("method", ["auto", "genetic"])
def test_a_feasible_point_wins_however_large_its_value(method):
    above_one = {"type": "ineq", "fun": lambda x: x[0] - 1}
    result = minimize(
        lambda x: 1e200 * (1 + x[0] ** 2), [0], bounds=[(-3, 3)], constraints=above_one, method=method, seed=0
    )
    assert result.x[0] == pytest.approx(1, abs=0.01) and result.x[0] >= 1 - 1e-8
    assert result.history["loss"][-1] == result.fun
