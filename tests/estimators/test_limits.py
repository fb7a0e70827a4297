"""A limit only stops a fit, and a budget fits the plan to itself."""

import numpy as np
import pytest
from fits import FRIEDMAN, IRIS, RARE, brier, classifier, penalty, regressor, weights_of
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import log_loss

from gradless.search import CLOCK

DIGITS = load_digits(return_X_y=True)
STAGED = [{}, {"loss": "macro-f1"}, {"weight_levels": 3}, {"loss": brier}, {"n_restarts": 3}]


@pytest.mark.parametrize("limit", [{"stall_evals": 10**9}, {"target_loss": -1}, {"tol": 0.5}])
@pytest.mark.parametrize("settings", [{}, {"effort": "plain"}, {"max_evals": 3000}, {"loss": "f1"}])
def test_a_limit_that_does_not_fire_changes_nothing(limit, settings):
    free, limited = classifier(**settings).fit(*RARE), classifier(**settings, **limit).fit(*RARE)
    assert weights_of(limited) == weights_of(free)
    assert (limited.alpha_, limited.n_evals_) == (free.alpha_, free.n_evals_)


@pytest.mark.parametrize("settings", [{}, {"loss": "f1", "effort": "plain"}, {"weight_levels": 15}])
def test_a_fit_either_says_that_a_limit_fired_or_is_unchanged(settings):
    free, fired = classifier(**settings).fit(*RARE), set()
    limits = [{"stall_evals": count} for count in (5, 50, 300, 2000)]
    for limit in [*limits, *({"target_loss": free.loss_ * factor} for factor in (0.9, 0.99, 1.1, 2))]:
        model = classifier(**settings, **limit).fit(*RARE)
        fired.add(model.stop_reason_)
        if model.stop_reason_ == "target":
            assert model.loss_ <= limit["target_loss"]
        elif model.stop_reason_ != "stalled":
            assert weights_of(model) == weights_of(free)
    assert fired == {"target", "stalled", "max_evals"}


@pytest.mark.parametrize("settings", [{}, {"effort": "plain"}, {"max_evals": 10**12}])
def test_a_target_loss_ends_the_fit(settings):
    model = classifier(target_loss=0.5, **settings).fit(*IRIS)
    assert (model.stop_reason_, 0.3 < model.loss_ <= 0.5) == ("target", True)
    loss = log_loss(IRIS[1], model.predict_proba(IRIS[0])) + penalty(model, 150)
    assert model.loss_ == pytest.approx(loss, rel=1e-5)


@pytest.mark.parametrize("limit", [{"target_loss": 0.3}, {"stall_evals": 2000}])
def test_a_vast_budget_is_not_spent_before_a_limit_can_fire(limit):
    assert classifier(max_evals=10**12, **limit).fit(*RARE).n_evals_ < 10**6
    assert classifier(loss="error-rate", max_evals=10**12, **limit).fit(*RARE).n_evals_ < 10**7


def test_a_target_that_only_the_last_weights_meet_is_reported():
    assert classifier(loss="f1", target_loss=0.9).fit(*RARE).stop_reason_ == "target"


@pytest.mark.parametrize("budget", [1, 2, 5, 333, 4000, 30_000])
@pytest.mark.parametrize("effort", ["quick", "plain"])
@pytest.mark.parametrize(
    "settings", [{"loss": "macro-f1", "activation": "step", "weight_levels": 3}, *STAGED]
)
def test_stages_and_restarts_spend_one_budget_exactly(budget, effort, settings):
    budget = min(budget, 4000) if callable(settings.get("loss")) else budget
    assert classifier(max_evals=budget, effort=effort, **settings).fit(*IRIS).n_evals_ == budget


@pytest.mark.parametrize("budget", [1, 3, 40])
@pytest.mark.parametrize("settings", STAGED)
def test_stages_and_restarts_share_the_iterations(budget, settings):
    assert classifier(3, max_iter=budget, **settings).fit(*IRIS).n_iter_ == budget


@pytest.mark.parametrize(
    ("name", "small", "large"), [("max_evals", 2000, 200_000), ("max_time", 0.002, 1), ("max_iter", 2, 50)]
)
def test_a_small_budget_narrows_the_network_and_keeps_a_given_width(name, small, large):
    def width(*shape, budget):
        model = classifier(*shape, effort="quick", callback=lambda _: True, **{name: budget})
        return model.fit(*DIGITS).network_.layer_sizes[1]

    assert width(budget=small) < width(budget=large) == width(budget=None) == 64
    assert width(50, budget=small) == 50


@pytest.mark.parametrize("budget", [500, 3000, 30_000])
def test_a_budget_buys_more_than_one_plain_search_does(budget):
    def held_out_loss(seed, effort):
        X, y = make_classification(3000, 30, n_informative=8, random_state=seed)
        model = classifier(max_evals=budget, effort=effort).fit(X[:2000], y[:2000])
        return log_loss(y[2000:], model.predict_proba(X[2000:]))

    quick, plain = (
        np.mean([held_out_loss(seed, effort) for seed in range(8)]) for effort in ("quick", "plain")
    )
    assert quick < plain


@pytest.mark.parametrize(
    "settings", [{"method": "annealing"}, {"early_stopping": True}, {"output_layer": "least-squares"}]
)
def test_no_effort_means_plain_where_the_automatic_fit_was_not_made_for_the_settings(settings):
    unnamed, plain, quick = (
        regressor(effort=effort, max_evals=3000, **settings).fit(*FRIEDMAN)
        for effort in (None, "plain", "quick")
    )
    assert weights_of(unnamed) == weights_of(plain) != weights_of(quick)
    assert plain.network_.layer_sizes == (10, 16, 1)
    assert quick.score(*FRIEDMAN) > 0.7


@pytest.mark.parametrize("seconds_each", [0.05, 0.7, 5])
@pytest.mark.parametrize("settings", [{}, {"effort": "plain"}, {"n_restarts": 30}, {"early_stopping": True}])
def test_max_time_is_overrun_by_at_most_one_evaluation(seconds_each, settings):
    """On a clock that only the user's loss moves. The budget of evaluations ends the compiled stages."""
    calls = []
    model = classifier(1, loss=lambda *both: calls.append(1) or brier(*both), max_time=2, max_evals=9000)
    token = CLOCK.set(lambda: len(calls) * seconds_each)
    try:
        model.set_params(**settings).fit(*IRIS)
    finally:
        CLOCK.reset(token)
    assert 2 <= len(calls) * seconds_each <= 2 + seconds_each + 1e-9
    assert (model.stop_reason_, np.isfinite(model.loss_)) == ("max_time", True)
