"""Weights on rows: the user's, and those that make a sample stand for its table."""

import numpy as np
import pytest
from fits import FRIEDMAN, IRIS, RARE, classifier, regressor, weights_of

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans.sampling import sample
from gradless.network import Loss, Network, Rows, losses


def both_ways(model, X, y, counts):
    """Fitted with the counts as weights, and as repeats."""
    X, y = np.asarray(X), np.asarray(y)
    yield model().fit(X, y, counts)
    yield model().fit(X.repeat(counts, axis=0), y.repeat(counts))


@pytest.mark.parametrize("settings", [{"effort": "plain"}, {"class_weight": "balanced", "effort": "plain"}])
@pytest.mark.parametrize("counts", [np.full(150, 30), np.arange(150) % 5 * 10], ids=["30 each", "0 to 40"])
def test_whole_weights_and_repeats_get_the_same_network_and_penalty(settings, counts):
    weighted, repeated = both_ways(lambda: classifier(**settings), *IRIS, counts)
    assert weighted.network_.layer_sizes == repeated.network_.layer_sizes
    assert weighted.alpha_ == pytest.approx(repeated.alpha_)


@pytest.mark.parametrize("settings", [{"effort": "quick"}, {"n_restarts": 2}])
@pytest.mark.parametrize("counts", [[30], [0, 10, 20, 30, 40]], ids=["30 each", "0 to 40"])
@pytest.mark.parametrize(("model", "table"), [(classifier, IRIS), (regressor, FRIEDMAN)])
def test_a_penalty_that_follows_the_noise_ends_alike_for_weights_and_repeats(model, table, counts, settings):
    weighted, repeated = both_ways(lambda: model(**settings), *table, np.resize(counts, len(table[1])))
    assert weighted.network_.layer_sizes == repeated.network_.layer_sizes
    assert weighted.alpha_ == pytest.approx(repeated.alpha_, rel=0.35)


@pytest.mark.parametrize("seed", range(3))
def test_only_rounding_parts_weights_from_repeats(seed):
    """On a table like that of scikit-learn's check. A linear model has one minimum for both to reach."""
    rng = np.random.default_rng(seed)
    X, y, counts = rng.random((15, 30)), rng.random(15), rng.integers(5, size=15)
    weighted, repeated = both_ways(lambda: regressor((), effort="plain", max_evals=20_000), X, y, counts)
    assert weighted.alpha_ == pytest.approx(repeated.alpha_, rel=1e-3)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=0.02)


def test_of_weights_that_are_not_whole_only_the_ratios_matter():
    ratios = np.random.default_rng(0).uniform(0.5, 2, 400)
    small, large = (regressor().fit(*FRIEDMAN, ratios * size) for size in (2.0**-20, 2.0**20))
    assert weights_of(small) == weights_of(large)


def test_a_samples_loss_estimates_the_tables_though_it_prefers_hard_rows():
    X, y = RARE
    model = classifier(8, effort="quick", scaling=None).fit(X, y)
    network = Network(model.network_.layer_sizes)
    weights, rng = np.array(weights_of(model)), np.random.default_rng(0)
    whole = TrainingLoss(
        Rows(X, 2.0 * y[:, None] - 1, rng.choice([1.0, 5.0], len(y))), Loss(losses.BINARY_LOG)
    )
    samples = [sample(whole, 400, rng, network, weights) for _ in range(200)]
    estimate = np.mean([part.objective(network).measure(weights)[1] for part in samples])
    assert estimate == pytest.approx(whole.objective(network).measure(weights)[1], rel=0.05)
    assert np.mean([np.mean(part.rows.targets > 0) for part in samples]) > 1.3 * y.mean()
