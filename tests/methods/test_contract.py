"""What every method promises: each registered one, the papers' settings, and one in plain Python."""

import random
from dataclasses import replace

import numpy as np
import pytest
from searches import HillClimber, Recorder, box, rugged, searched, sphere
from sklearn.metrics import log_loss

from gradless import GradlessClassifier, load_dataset
from gradless.methods import (
    CMAES,
    METHODS,
    Annealing,
    EvolutionStrategy,
    Genetic,
    NelderMead,
    NelderMeadPSO,
    resolve_method,
)
from gradless.search import Limits, Space, Stop, begin_search

DEFAULTS = {name: resolve_method(name) for name in METHODS} | {"user": resolve_method(HillClimber)}
PAPERS = {
    "ghosh-genetic": Genetic.ghosh(),
    "ghosh-annealing": Annealing.ghosh(),
    "kocer-standard": NelderMead.kocer(),
    "kocer-improved": NelderMeadPSO.kocer(),
    "salimans": replace(EvolutionStrategy.salimans(), sigma=0.5),  # wide enough to leave a hole
    "mania": replace(EvolutionStrategy.mania(), sigma=0.5),
}
FORMS = {name: EvolutionStrategy(directions=name) for name in ("one-sided", "axes", "one-sided-axes")}
FORMS["surrogate"] = CMAES(surrogate=True, diagonal=False)
LEARNERS = {name: method for name, method in DEFAULTS.items() if name != "random"}


def each(methods):
    return pytest.mark.parametrize("method", methods.values(), ids=methods)


every_method = each(DEFAULTS | PAPERS | FORMS)


@pytest.fixture(scope="module")
def iris():
    return load_dataset("iris")


def global_random_state():
    _, key, *rest = np.random.get_state()  # noqa: NPY002
    return key.tolist(), rest, random.getstate()


@every_method
@pytest.mark.parametrize("size", [1, 2, 3, 70])
def test_the_budget_is_exact_and_the_result_is_the_best_point_seen(method, size):
    for budget in (1, 2, 5, 53, 307):
        search, seen = searched(method, box(size), rugged, max_evals=budget)
        assert search.evaluations == len(seen.values) <= budget
        assert search.evaluations == budget or search.stop != Stop.MAX_EVALS
        assert search.evaluations >= min(budget, 5)
        assert search.best_value == seen.values.min()
        assert np.array_equal(search.best, seen.points[seen.values.argmin()])


@every_method
def test_the_limit_on_iterations_is_exact(method):
    search, _ = searched(method, box(4), rugged, max_iter=3)
    assert (search.stop, search.iterations) == (Stop.MAX_ITER, 3)


@every_method
def test_a_seed_repeats_and_global_random_state_is_untouched(method):
    before = global_random_state()
    first, second = (searched(method, box(5), rugged, seed=0, max_evals=400)[1] for _ in range(2))
    assert np.array_equal(first.points, second.points)
    assert global_random_state() == before


@every_method
def test_pauses_do_not_change_the_path(method):
    _, whole = searched(method, box(5), rugged, max_evals=500)
    seen = Recorder(rugged)
    search = begin_search(method, box(5), Limits(max_evals=500), 0, seen)
    for until in range(0, 507, 7):
        search.finish(until=until)
    assert np.array_equal(seen.points, whole.points)


@every_method
@pytest.mark.parametrize("size", [3, 12])
def test_no_point_leaves_the_bounds(method, size):
    lower, upper = np.linspace(-3, 2, size), np.linspace(-1, 2.001, size)
    space = Space.around(np.zeros(size), lower=lower, upper=upper, scale=10)
    _, seen = searched(method, space, lambda points: points[:, 0] - points[:, 1], max_evals=600)
    assert np.all((lower <= seen.points) & (seen.points <= upper))


@every_method
def test_points_stay_on_the_grid(method):
    grid = np.resize([0.5, 1.0, 0.0], 12)
    _, seen = searched(method, box(12, grid=grid), max_evals=600)
    steps = seen.points[:, grid > 0] / grid[grid > 0]
    assert np.array_equal(steps, np.rint(steps))


@each(LEARNERS)
def test_a_grid_that_is_coarser_than_the_scale_is_still_searched(method):
    space = Space.around(np.zeros(12), lower=-1, upper=1, scale=0.01, grid=1)
    search, _ = searched(method, space, max_evals=3000)
    assert search.best_value <= 1


@each(LEARNERS)
@pytest.mark.parametrize("size", [2, 12])
@pytest.mark.parametrize("corner", [-5, 5])
def test_a_start_on_a_bound_is_not_convergence(method, size, corner):
    search, _ = searched(method, box(size, corner), max_evals=500 * size, target=0.01)
    assert search.stop == Stop.TARGET


@each(LEARNERS)
@pytest.mark.parametrize(("lower", "upper", "power"), [(2, 10, 2), (0, 1, 1)])
def test_a_minimum_in_a_corner_is_reached(method, lower, upper, power):
    space = box(10, (lower + upper) / 2, lower=lower, upper=upper, scale=upper / 5, spread=(lower, upper))
    target = 10 * lower**power + 1e-6
    search, _ = searched(
        method, space, lambda points: (points**power).sum(1), max_evals=10_000, target=target
    )
    assert search.stop == Stop.TARGET


@each(LEARNERS)
def test_a_large_offset_does_not_end_the_search_early(method):
    search, _ = searched(
        method, box(3), lambda points: sphere(points) + 1e9, max_evals=4000, target=1e9 + 2e-6
    )
    assert search.stop == Stop.TARGET


@each(LEARNERS)
def test_a_minimum_a_million_scales_away_is_found(method):
    space = Space.around(np.zeros(2))
    search, _ = searched(method, space, lambda points: sphere(points - 1e6), max_evals=8000, target=1)
    assert search.stop == Stop.TARGET


@each(LEARNERS)
def test_it_beats_random_search_on_a_sphere(method):
    control, _ = searched(DEFAULTS["random"], box(10), max_evals=3000)
    assert searched(method, box(10), max_evals=3000)[0].best_value < control.best_value / 100


@every_method
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_never_win(method, bad):
    def holed(points):
        return np.where(points[:, 0] > 2.5, bad, sphere(points))

    search, seen = searched(method, box(4), holed, max_evals=1000)
    assert search.best_value == seen.values[np.isfinite(seen.values)].min()


@every_method
@pytest.mark.parametrize("value", [0.0, np.nan, 1e308])
def test_a_flat_objective_is_survived(method, value):
    _, seen = searched(method, box(3), lambda points: np.full(len(points), value), max_evals=1500)
    assert np.isfinite(seen.points).all()


@every_method
def test_a_slope_without_bounds_gives_finite_points(method):
    _, seen = searched(method, Space.around(np.zeros(3)), lambda points: points[:, 0], max_evals=6000)
    assert np.isfinite(seen.points).all()


@every_method
@pytest.mark.parametrize("budget", [5, 53, 2011])
def test_a_fit_keeps_its_budget_and_reports_its_models_loss(method, budget, iris):
    model = GradlessClassifier((4,), method=method, alpha=0, max_evals=budget, random_state=0).fit(*iris)
    assert model.n_evals_ == budget
    assert model.loss_ == pytest.approx(log_loss(iris[1], model.predict_proba(iris[0])), rel=1e-5)
    assert model.loss_ == model.history_["loss"].min()


@pytest.mark.parametrize("method", ["genetic", "nelder-mead"])
def test_a_wide_fit_takes_one_path_whatever_its_pauses_and_threads(method):
    X = np.random.default_rng(0).normal(size=(2500, 60))
    settings = {"method": method, "alpha": 0, "max_evals": 3000, "random_state": 0}
    seen = []
    plain, watched = (
        GradlessClassifier(8, **settings, **more).fit(X, X[:, 0] > X[:, 1])
        for more in ({}, {"n_jobs": 2, "callback": seen.append})
    )
    assert plain.history_["loss"].tolist() == watched.history_["loss"].tolist()
    assert seen[-1].loss == pytest.approx(plain.loss_, rel=1e-5)  # as the search saw it, and computed in full


@every_method
def test_a_fit_repeats_and_leaves_no_trace(method, iris, tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    before = global_random_state()
    first, second = (
        GradlessClassifier((4,), method=method, max_evals=700, random_state=0).fit(*iris) for _ in range(2)
    )
    assert np.array_equal(first.predict_proba(iris[0]), second.predict_proba(iris[0]))
    assert global_random_state() == before
    assert (capfd.readouterr(), list(tmp_path.iterdir()), recwarn.list) == (("", ""), [], [])


@each(LEARNERS)
def test_a_fit_reaches_a_clearly_lower_loss_than_random_search(method, iris):
    loss, control = (
        GradlessClassifier((4,), method=choice, max_evals=5000, random_state=0).fit(*iris).loss_
        for choice in (method, "random")
    )
    assert loss < control / 2
