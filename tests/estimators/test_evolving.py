"""The plan for wide and long tables."""

import numpy as np
import pytest
from fits import classifier, penalty, regressor, weights_of
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from gradless.estimators.plans import evolving
from gradless.methods import Coordinate


def table(rows=2000, noise=0.0):
    shape = {"n_informative": 8, "n_redundant": 60, "n_classes": 3, "flip_y": noise, "random_state": 0}
    X, y = make_classification(rows + 2000, 80, **shape)
    return (X[:rows], y[:rows]), (X[rows:], y[rows:])


WIDE, NEW = table()
GENERATION = 81 * 12 + 13 * 3 + 1  # with 12 units


def quick(**settings):
    return classifier(12, **{"effort": "quick", "scaling": "standard"} | settings)


def has_evolved(model):
    """Its iterations are then generations, where single moves make a few dozen sweeps."""
    return model.n_iter_ >= 99 and model.n_evals_ >= model.n_iter_ * model.network_.n_weights


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
@pytest.mark.parametrize("hidden", ["auto", (24, 12)])
def test_it_beats_a_linear_model_and_reports_the_loss_on_all_the_rows(activation, hidden):
    model = classifier(hidden, activation, effort="quick").fit(*WIDE)
    assert has_evolved(model)
    assert model.score(*NEW) > LogisticRegression().fit(*WIDE).score(*NEW) + 0.08
    loss = log_loss(WIDE[1], model.predict_proba(WIDE[0])) + penalty(model, 2000)
    assert [model.loss_, model.history_["loss"][-1]] == pytest.approx([loss] * 2, rel=1e-4)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_it_fits_several_quantities(loss):
    X, y = make_regression(2500, 100, n_targets=2, noise=10, random_state=0)
    model = regressor(effort="quick", loss=loss).fit(X[:2000], y[:2000])
    assert has_evolved(model)
    assert model.score(X[2000:], y[2000:]) > 0.98


def test_small_tables_short_budgets_and_other_methods_keep_single_moves():
    assert not has_evolved(quick().fit(WIDE[0][:500], WIDE[1][:500]))
    for settings in {"max_evals": 50 * GENERATION}, {"method": Coordinate(restarts=0)}:
        assert not has_evolved(quick(**settings).fit(*WIDE))


def test_noise_raises_the_penalty_unless_it_is_given():
    noisy = table(noise=0.5)[0]
    assert quick().fit(*noisy).alpha_ > 1.5 * quick().fit(*WIDE).alpha_
    assert quick(alpha=0.3).fit(*noisy).alpha_ == 0.3


def test_rows_count_by_their_weights():
    X, y = WIDE
    is_wrong = np.arange(len(y)) % 2 == 0
    model = quick().fit(X, (y + is_wrong) % 3, sample_weight=np.where(is_wrong, 0.01, 1))
    assert model.score(*NEW) > 0.7


@pytest.mark.parametrize("settings", [{"n_jobs": 2}, {"stall_evals": 10**9}, {"target_loss": -1}])
def test_threads_and_limits_that_do_not_fire_change_nothing(settings):
    assert weights_of(quick(**settings).fit(*WIDE)) == weights_of(quick().fit(*WIDE))


@pytest.mark.parametrize("settings", [{}, {"weight_levels": 3}, {"loss": "macro-f1"}, {"n_restarts": 2}])
def test_a_budget_is_spent_exactly(settings):
    model = quick(max_evals=210_001, **settings).fit(*WIDE)
    assert (model.n_evals_, model.score(*NEW) > 0.7) == (210_001, True)
    assert quick(max_iter=205, **settings).fit(*WIDE).n_iter_ == 205


def test_a_vast_budget_waits_for_a_limit_and_one_that_does_not_fire_changes_nothing():
    model = quick(max_evals=10**12, target_loss=1).fit(*WIDE)
    assert (model.stop_reason_, model.loss_ <= 1) == ("target", True)
    assert quick(max_evals=10**12, stall_evals=10**6, tol=0.05).fit(*WIDE).stop_reason_ == "stalled"
    free, limited = (quick(max_evals=7 * 10**6, target_loss=target).fit(*WIDE) for target in (None, -1))
    assert (weights_of(free), free.n_evals_) == (weights_of(limited), 7 * 10**6)


@pytest.mark.parametrize("generations", [120.9, 7000.9])
def test_a_budget_goes_to_generations_and_not_to_slow_single_moves(generations):
    model = quick(max_evals=int(generations * GENERATION)).fit(*WIDE)
    assert model.n_evals_ - model.history_["evaluations"][1] <= 12
    model = quick(max_iter=int(generations)).fit(*WIDE)
    assert model.n_evals_ == pytest.approx(int(generations) * GENERATION, abs=20)


@pytest.mark.parametrize("settings", [{"weight_levels": 3}, {"activation": "step"}])
def test_a_table_too_large_for_a_sweep_of_single_moves_gets_none(settings, monkeypatch):
    monkeypatch.setattr(evolving, "_LAST_WORK", 0)
    model = quick(**settings).fit(*WIDE)
    assert model.n_evals_ == pytest.approx(model.n_iter_ * GENERATION, abs=30)  # a sweep is over 1,000


def test_a_callback_stops_it_with_what_it_has_learnt():
    model = quick(callback=lambda progress: progress.evaluations > 30 * GENERATION).fit(*WIDE)
    assert (model.stop_reason_, model.score(*NEW) > 0.55) == ("callback", True)


@pytest.mark.parametrize("settings", [{"weight_levels": 3}, {"activation": "step"}])
def test_three_levels_and_step_units_lose_little(settings):
    model = classifier(48, effort="quick", **settings).fit(*WIDE)
    assert model.n_iter_ > 300
    assert model.score(*NEW) > classifier(48, effort="quick").fit(*WIDE).score(*NEW) - 0.08
    assert "activation" in settings or all(len(np.unique(coef)) <= 3 for coef in model.coefs_)
