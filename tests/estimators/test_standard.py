"""The standard effort: penalties from held-out rows, and several networks as one."""

import numpy as np
import pytest
from fits import FRIEDMAN, IRIS, RARE, classifier, regressor, weights_of
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error

from gradless.estimators.plans import averaging
from gradless.estimators.plans.averaging import Weighted, balanced
from gradless.estimators.plans.schedule import Schedule
from gradless.network import Network
from gradless.search import Limits

ROWS = np.random.default_rng(0).normal(size=(20, 4))


def random_network(*sizes, seed=0):
    return Weighted(Network(sizes), Network(sizes).initial_weights(seed))


def outputs(weighted, rows=ROWS):
    return weighted.network.forward(weighted.weights, rows)


def test_networks_and_a_linear_model_add_up_as_one_network():
    first, second, linear = random_network(4, 5, 3), random_network(4, 7, 3, seed=1), random_network(2, 3)
    marks, constant = np.array([True, False, False, True]), np.array([1.0, -2.0, 3.0])
    parts = [first, second, averaging.as_relu_units(linear, marks)]
    whole = averaging.weighted_sum(parts, [0.2, 0.3, 0.4], constant)
    expected = 0.2 * outputs(first) + 0.3 * outputs(second) + 0.4 * outputs(linear, ROWS[:, marks])
    np.testing.assert_allclose(outputs(whole), expected + 0.1 * constant, atol=1e-5)


def test_dropping_dead_units_and_balancing_change_no_output():
    wide = random_network(4, 6, 2)
    wide.layers[0][:2] = [[0, 0, 0, 0, 1.5], [0, 0, 0, 0, -1.5]]
    wide.layers[1][:, 2] = 0
    network, weights = averaging.without_dead_units(wide)
    assert network.layer_sizes == (4, 3, 2)
    tidy = Weighted(network, balanced(network, weights, np.array([1.0, 4, 9, 16])))
    np.testing.assert_allclose(outputs(tidy), outputs(wide), atol=1e-5)
    np.testing.assert_allclose(
        np.square(tidy.layers[0][:, :-1]) @ [1, 4, 9, 16],
        np.square(tidy.layers[1][:, :-1]).sum(axis=0),
        rtol=0.02,
    )


def test_it_predicts_better_than_quick():
    X, y = make_friedman1(2500, noise=1, random_state=0)
    standard, quick = (
        root_mean_squared_error(y[500:], regressor(effort=effort).fit(X[:500], y[:500]).predict(X[500:]))
        for effort in (None, "quick")
    )
    assert standard < 0.97 * quick


@pytest.mark.parametrize("shape", [(), ((),), (12,)], ids=["auto", "linear", "given"])
@pytest.mark.parametrize("strength", [0, 0.08])
def test_weak_signals_for_a_rare_class_do_as_well_as_a_linear_model(shape, strength):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 60))
    y = X @ rng.normal(0, strength, 60) + rng.logistic(size=len(X)) > 2.8
    peer = LogisticRegressionCV(
        Cs=np.logspace(-4, 0, 5), l1_ratios=[0], scoring="neg_log_loss", use_legacy_attributes=False
    )
    ours, theirs = (
        log_loss(y[1500:], model.fit(X[:1500], y[:1500]).predict_proba(X[1500:]))
        for model in (classifier(*shape), peer)
    )
    assert ours < 1.02 * theirs


@pytest.mark.parametrize(("rows", "columns", "noise"), [(150, 30, 1), (300, 10, 0.01), (60, 200, 10)])
def test_a_linear_truth_is_learnt_as_well_as_by_ridge_regression(rows, columns, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 2000, columns))
    X[rows:] = X[rows:].clip(X[:rows].min(axis=0), X[:rows].max(axis=0))
    y = X @ rng.normal(size=columns) + rng.normal(0, noise, len(X))
    ours, theirs = (
        root_mean_squared_error(y[rows:], model.fit(X[:rows], y[:rows]).predict(X[rows:]))
        for model in (regressor(), RidgeCV(np.logspace(-4, 4, 17)))
    )
    assert ours < 1.05 * theirs


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("sizes", [(), (5,), (6, 4)])
def test_a_given_shape_is_the_models(sizes, activation):
    model = classifier(sizes, activation).fit(*IRIS)
    assert model.network_.layer_sizes[1:-1] == sizes
    assert model.score(*IRIS) > 0.93


def test_only_the_standard_effort_has_ramps_and_levels_get_only_clips():
    X = np.c_[FRIEDMAN[0], np.exp(8 * FRIEDMAN[0][:, 5] ** 3)]

    def shapes(**settings):
        encoder = regressor(**settings).fit(X, FRIEDMAN[1]).encoder_
        return len(encoder.ramps.number) > 0, len(encoder.logs.number) > 0, encoder.scaler.upper.max() < 1e15

    assert shapes() == (True, True, True)
    assert shapes(effort="quick") == shapes(effort="plain") == shapes(max_evals=500) == (False, True, True)
    assert shapes(weight_levels=15) == shapes(hidden_layer_sizes=()) == (False, False, True)
    assert shapes(effort="plain", scaling="standard") == shapes(scaling="standard") == (False, False, False)


@pytest.mark.parametrize("limit", [{}, {"target_loss": -1}])
def test_an_ample_budget_is_spent_exactly_on_the_same_plan(limit):
    model = classifier(max_evals=600_000, **limit).fit(*IRIS)
    assert (model.n_evals_, len(model.encoder_.ramps.number) > 0) == (600_000, True)
    assert model.score(*IRIS) > 0.95


def test_stopping_at_any_stage_leaves_a_model_that_works():
    calls = []
    classifier(callback=calls.append).fit(*IRIS)
    for count in range(len(calls) // 4, len(calls), len(calls) // 12):
        left = iter(range(count, -1, -1))
        model = classifier(callback=lambda _, left=left: next(left) == 0).fit(*IRIS)
        assert (model.stop_reason_, model.score(*IRIS) > 0.85) == ("callback", True)


def test_the_units_of_the_columns_and_the_target_do_not_matter():
    X, y = RARE[0][:300], RARE[0][:300, 0] ** 2
    assert weights_of(regressor().fit(X, y)) == weights_of(regressor().fit(X * 1024, y / 64))


def test_a_large_table_trains_on_samples_and_still_beats_quick():
    X, y = make_friedman1(5000, 20, noise=1, random_state=0)
    standard, quick = (
        [regressor(effort=effort, random_state=seed).fit(X[:2000], y[:2000]) for seed in range(3)]
        for effort in (None, "quick")
    )
    assert Schedule(2000, standard[0].encoder_.n_inputs, 1, None).evolves(standard[0].network_.layer_sizes)
    standard, quick = ([model.score(X[2000:], y[2000:]) for model in models] for models in (standard, quick))
    assert np.mean(standard) > np.mean(quick)


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs", "suits"),
    [
        (9, 5, 1, False),
        (10, 5, 1, True),
        (26, 35, 26, False),
        (33, 35, 26, True),
        (100_000, 60, 1, True),
        (10**6, 20, 1, False),
        (60_000, 784, 10, False),
    ],
)
def test_tiny_and_huge_tables_are_left_to_the_quick_effort(rows, inputs, outputs, suits):
    assert Schedule(rows, inputs, outputs, None).suits(Limits()) == suits


@pytest.mark.parametrize("rows", [12, 20, 30])
def test_a_few_rows_of_noise_give_little_more_than_a_constant(rows):
    ratios = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X, y, classes = rng.normal(size=(500, 3)), rng.normal(size=500), np.arange(500) % 2
        predicted = regressor().fit(X[:rows], y[:rows]).predict(X[rows:])
        probabilities = classifier().fit(X[:rows], classes[:rows]).predict_proba(X[rows:])
        squares = np.square(predicted - y[rows:]).mean() / np.square(y[:rows].mean() - y[rows:]).mean()
        ratios.append((squares, log_loss(classes[rows:], probabilities) / np.log(2)))
    assert np.median(ratios, axis=0).max() < 1.1


@pytest.mark.parametrize(("bits", "rows"), [(4, 10), (4, 16), (5, 32)])
def test_a_truth_table_is_learnt_by_heart(bits, rows):
    X = np.arange(rows)[:, None] >> np.arange(bits) & 1
    y = X[:, :3].sum(axis=1) % 2
    assert classifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("seed", [0, 3])
def test_a_quantile_covers_its_share_of_new_rows(seed):
    X, y = make_friedman1(2500, noise=2, random_state=0)
    predicted = (
        regressor(loss="quantile", quantile=0.8, random_state=seed).fit(X[:500], y[:500]).predict(X[500:])
    )
    assert np.mean(y[500:] <= predicted) == pytest.approx(0.8, abs=0.05)


def test_a_class_of_one_heavy_row_does_not_make_the_model_a_constant():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.append(2, X[1:, 0] > 0)
    assert classifier(class_weight="balanced").fit(X, y).score(X, y) > 0.9


def test_copies_of_rows_do_not_pass_for_a_signal():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 5)), rng.normal(size=600)
    assert regressor().fit(np.tile(X[:100], (3, 1)), np.tile(y[:100], 3)).score(X[100:], y[100:]) > -0.1


def test_rows_that_are_alike_by_chance_are_no_copies():
    X = np.random.default_rng(0).integers(2, size=(600, 5))
    y = X.sum(axis=1) % 2
    assert classifier().fit(X, y).score(X, y) == 1
