"""A loss on decisions is met from the probabilities of a fit on the log loss."""

import numpy as np
import pytest
from fits import RARE, classifier
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import thresholds
from gradless.network import Loss, Network, Rows, losses
from gradless.search import Space


def expected_loss(logits, weights, shift, scored, costs):
    chances = softmax(logits, axis=1) * weights[:, None]
    chosen = np.eye(logits.shape[1])[(logits + shift).argmax(axis=1)]
    if costs is not None:
        return (chances @ costs * chosen).sum() / weights.sum()
    return 1 - (2 * (chances * chosen).sum(axis=0) / (chances.sum(axis=0) + weights @ chosen))[scored].mean()


@pytest.mark.parametrize(
    ("count", "scored", "costs"),
    [
        (2, [1], None),
        (2, [0, 1], None),
        (4, [0, 1, 2, 3], None),
        (2, [], [[0, 1], [5, 0]]),
        (2, [], [[1, 0], [5, 0]]),
        (3, [], [[-1, 1, 1], [9, 0, 9], [4, 4, 3]]),
        (3, [], [[0, 1, 4], [1, 0, 1], [4, 1, 0]]),
    ],
)
def test_no_other_shift_of_a_class_has_less_expected_loss(count, scored, costs):
    rng, costs = np.random.default_rng(0), costs and np.array(costs, float)
    logits, weights = rng.normal(-np.arange(count), 1, (2000, count)), rng.uniform(0.5, 2, 2000)
    inputs = np.diff(logits) if count == 2 else logits
    network = Network((inputs.shape[1], inputs.shape[1]))
    space = Space.around(network.pack([np.eye(inputs.shape[1])], [0]))
    formula = Loss(losses.F_SCORE if costs is None else losses.COSTS, scored=tuple(scored))
    loss = TrainingLoss(Rows(inputs, inputs, weights), formula, costs=costs)
    shift = np.append(0, network.unpack(thresholds.shifted(network, space, loss))[1][0])[-count:]
    others = [shift + step * axis for axis in np.eye(count) for step in np.linspace(-3, 3, 25)]
    found, *tried = (expected_loss(logits, weights, each, scored, costs) for each in (shift, *others))
    assert found < min(tried) + 1e-3
    assert found < expected_loss(logits, weights, 0, scored, costs) - 0.01


def test_the_standard_fit_on_a_cost_is_the_log_losss_with_its_threshold_moved():
    plain, costly = classifier().fit(*RARE), classifier(loss="cost", cost_matrix=[[0, 1], [5, 0]]).fit(*RARE)
    np.testing.assert_allclose(costly.coefs_[0], plain.coefs_[0], atol=1e-6)
    assert costly.intercepts_[-1] - plain.intercepts_[-1] == pytest.approx(np.log(5), abs=1e-5)


@pytest.mark.parametrize("effort", ["standard", "quick"])
def test_f1_on_a_weak_signal_is_near_the_best_that_any_threshold_on_the_truth_gives(effort):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7500, 8))
    y = 0.6 * X[:, 0] + rng.logistic(size=len(X)) > 2
    best = max(f1_score(y[1500:], X[1500:, 0] > cut) for cut in np.linspace(-1, 2, 13))
    model = classifier(loss="f1", effort=effort).fit(X[:1500], y[:1500])
    assert f1_score(y[1500:], model.predict(X[1500:])) > best - 0.02


@pytest.mark.parametrize("settings", [{}, {"effort": "quick"}, {"max_evals": 900_000}])
def test_costs_that_depend_on_the_decision_come_near_the_cheapest_by_the_probabilities(settings):
    X, y = make_classification(3400, 6, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
    costs = np.array([[0, 1, 9], [8, 0, 1], [1, 7, 0]])
    model = classifier(loss="cost", cost_matrix=costs, **settings).fit(X[:400], y[:400])
    cheapest = (classifier(**settings).fit(X[:400], y[:400]).predict_proba(X[400:]) @ costs).argmin(axis=1)
    assert model.loss_on(X[400:], y[400:]) < 1.1 * costs[y[400:], cheapest].mean()
    assert model.n_evals_ == settings.get("max_evals", model.n_evals_)
