"""What a fit promises, whichever stages it goes through."""

import numpy as np
import pandas as pd
import pytest
import twin
from fits import FRIEDMAN, IRIS, RARE, classifier, penalty, regressor
from scipy.special import expit
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss, mean_pinball_loss, mean_squared_error

from gradless import GradlessClassifier

COSTS = np.array([[0, 1], [5, 0]])


def raw_outputs(model, X):
    return twin.outputs(model.coefs_, model.intercepts_, model.activation_, model.encoder_.transform(X))


@pytest.mark.parametrize("rows", [150, 12_000])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_automatic_fit_reports_the_lowest_loss_on_all_rows(rows, classes):
    X, y = make_classification(rows, 6, n_informative=4, n_classes=classes, random_state=0)
    model = classifier((8,)).fit(X, y)
    assert model.loss_ == pytest.approx(log_loss(y, model.predict_proba(X)) + penalty(model, rows), rel=1e-5)
    assert model.history_["loss"][-1] == model.loss_ < 0.8 * model.history_["loss"][0]
    assert (np.diff(model.history_["loss"]) <= 0).all()
    assert (np.diff(model.history_["evaluations"]) > 0).all()
    assert model.history_["evaluations"][-1] == model.n_evals_
    assert classifier((8,)).fit(X, y).loss_ == model.loss_


def test_the_automatic_penalty_follows_the_noise_and_a_given_one_stays():
    X, clean = make_friedman1(300, noise=0, random_state=0)
    noisy = clean + np.random.default_rng(0).normal(0, 5, len(clean))
    assert regressor().fit(X, noisy).alpha_ > 2 * regressor().fit(X, clean).alpha_
    assert regressor(alpha=0.25).fit(X, noisy).alpha_ == 0.25


def test_sorted_rows_and_a_rare_class_survive_sampling():
    y = np.repeat([0, 1, 2], [15_000, 15_000, 30])
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 8 * np.eye(3)[y]
    assert balanced_accuracy_score(y, classifier((8,)).fit(X, y).predict(X)) > 0.98


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"loss": "error-rate"}, lambda y, guess: np.mean(y != guess)),
        ({"loss": "balanced-error"}, lambda y, guess: 1 - balanced_accuracy_score(y, guess)),
        ({"loss": "f1"}, lambda y, guess: 1 - f1_score(y, guess)),
        ({"loss": "macro-f1"}, lambda y, guess: 1 - f1_score(y, guess, average="macro")),
        ({"loss": "cost", "cost_matrix": COSTS}, lambda y, guess: COSTS[y, guess].mean()),
    ],
)
def test_a_decision_loss_is_reported_as_itself_and_beats_log_loss_at_it(settings, expected):
    X, y = RARE
    model = classifier(max_evals=20_000, **settings).fit(X, y)
    assert model.n_evals_ <= 20_000
    assert model.loss_ == pytest.approx(expected(y, model.predict(X)), rel=1e-5)
    assert model.loss_ < expected(y, classifier(max_evals=20_000).fit(X, y).predict(X))


@pytest.mark.parametrize("loss", ["squared", "rms"])
def test_the_papers_losses_have_a_sigmoid_for_each_class(loss):
    X, y = RARE
    model = classifier(loss=loss, alpha=0, max_evals=2000).fit(X, y)
    squares = (expit(raw_outputs(model, X)) - np.eye(2)[y]) ** 2
    assert model.loss_ == pytest.approx(
        squares.sum(axis=1).mean() if loss == "squared" else squares.mean() ** 0.5, rel=1e-5
    )
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("squared", lambda error: (error**2).mean() / 2),
        ("rms", lambda error: (error**2).mean() ** 0.5),
        ("absolute", lambda error: np.abs(error).mean()),
        ("quantile", lambda error: mean_pinball_loss(error, 0 * error, alpha=0.9)),
    ],
)
def test_regression_losses_are_on_standardised_targets(loss, expected):
    X, y = FRIEDMAN
    targets = np.c_[1.7e9 + 1e3 * y, 1e-9 * X[:, 0]]
    model = regressor(
        loss=loss, quantile=0.9 if loss == "quantile" else 0.5, scaling="standard", effort="quick"
    ).fit(X, targets)
    errors = (targets - model.predict(X)) / targets.std(axis=0)
    assert model.loss_ == pytest.approx(expected(errors) + penalty(model, len(y)), rel=1e-5)
    assert np.mean(errors <= 0) == pytest.approx(0.9 if loss == "quantile" else 0.5, abs=0.06)
    assert model.score(X, targets) > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_defaults_learn_a_truth_table_and_a_wavy_curve(seed):
    corners, x = [[0, 0], [0, 1], [1, 0], [1, 1]], np.linspace(0, 10, 200)[:, None]
    assert classifier(random_state=seed).fit(corners, [0, 1, 1, 0]).predict(corners).tolist() == [0, 1, 1, 0]
    assert regressor(random_state=seed).fit(x, np.sin(2 * x[:, 0])).score(x, np.sin(2 * x)) > 0.9


def test_a_labelled_cost_matrix_is_read_by_label():
    backwards = pd.DataFrame(COSTS).iloc[::-1, ::-1]
    losses = (classifier(loss="cost", cost_matrix=costs).fit(*RARE).loss_ for costs in (COSTS, backwards))
    assert len(set(losses)) == 1


@pytest.mark.parametrize("settings", [{}, {"loss": "quantile", "output_layer": "least-squares"}])
def test_a_quantile_that_would_be_ignored_is_refused(settings):
    with pytest.raises(ValueError, match="quantile"):
        regressor(quantile=0.9, **settings).fit(*FRIEDMAN)


def test_a_constant_target_is_predicted():
    assert regressor().fit(FRIEDMAN[0], np.full(400, 0.1)).predict(FRIEDMAN[0]) == pytest.approx(0.1)


@pytest.mark.parametrize("output_layer", ["searched", "least-squares"])
def test_a_callable_loss_sees_class_indices_and_probabilities_within_the_budget(output_layer):
    X, y = IRIS
    calls = []

    def worst_row(truth, probabilities):
        calls.append(1)
        return 1 - probabilities[np.arange(len(truth)), truth].min()

    model = classifier(loss=worst_row, max_evals=2000, output_layer=output_layer).fit(X, y)
    assert 0 < len(calls) <= 2000
    assert model.loss_ == pytest.approx(worst_row(pd.factorize(y)[0], model.predict_proba(X)), rel=1e-5)


def test_a_callable_loss_gets_the_weights_or_is_refused():
    X, y = np.zeros((200, 1)), np.arange(200) % 2
    model = regressor(4, loss=mean_squared_error, max_evals=200).fit(X, y, sample_weight=1 + 8 * y)
    assert model.predict([[0]]) == pytest.approx(0.9, abs=0.01)
    with pytest.raises(ValueError, match="must take sample_weight"):
        model.set_params(loss=lambda truth, guess: 0).fit(X, y, sample_weight=1 + 8 * y)


def test_a_regressors_callable_sees_the_raw_scale():
    X, y = FRIEDMAN[0], 1000 * FRIEDMAN[1]
    model = regressor(loss=lambda truth, guess: np.abs(truth - guess).max(), max_evals=3000).fit(X, y)
    assert model.loss_ == pytest.approx(np.abs(y - model.predict(X)).max(), rel=1e-5)


@pytest.mark.parametrize("levels", [3, 15, 255])
@pytest.mark.parametrize("settings", [{}, {"method": "annealing"}, {"method": "genetic"}, {"max_evals": 1}])
def test_weights_lie_exactly_on_their_grid(levels, settings):
    model = classifier((12,), weight_levels=levels, **settings).fit(*IRIS)
    for coef, step in zip(model.coefs_, model.weight_steps_, strict=True):
        assert set(np.unique(coef / step)) <= set(range(-(levels // 2), levels // 2 + 1))
    assert model.loss_ == pytest.approx(
        log_loss(IRIS[1], model.predict_proba(IRIS[0])) + penalty(model, 150), rel=1e-5
    )
    assert model.n_evals_ == 1 if "max_evals" in settings else model.score(*IRIS) > 0.92


def test_pinning_in_rounds_beats_rounding_all_the_weights_at_once(monkeypatch):
    def mean_loss():
        """On arriving at the grid."""
        fits = (regressor(24, weight_levels=3, random_state=seed).fit(*FRIEDMAN) for seed in range(6))
        return np.mean([model.history_["loss"][0] for model in fits])

    in_rounds = mean_loss()
    monkeypatch.setattr("gradless.estimators.plans.discrete._PINNED_SHARES", ())
    assert in_rounds < 0.7 * mean_loss()


@pytest.mark.parametrize("seed", range(4))
def test_a_plain_search_keeps_a_wavy_curve_on_a_grid(seed):
    days = pd.DataFrame({"day": pd.date_range("2019-01-01", periods=1000)})
    y = np.cos(np.arange(1000) / 58) + np.arange(1000) / 1800
    assert regressor(effort="plain", weight_levels=7, random_state=seed).fit(days, y).score(days, y) > 0.4


def test_step_units_learn():
    model = classifier(activation="step").fit(*IRIS)
    assert np.mean(model.classes_[raw_outputs(model, IRIS[0]).argmax(axis=1)] == IRIS[1]) > 0.95


def test_five_relu_layers_with_huge_weights_and_inputs_stay_finite():
    X, y = IRIS[0] * 1e30, IRIS[1]
    model = classifier((9,) * 5, scaling=None, init_range=1e12, max_evals=300).fit(X, y)
    assert np.isfinite(model.loss_)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_weights_of_rows_and_classes():
    X, y = RARE
    plain, balanced = classifier().fit(X, y), classifier(class_weight="balanced").fit(X, y)
    assert balanced.predict(X).sum() > 1.2 * plain.predict(X).sum()
    weights = np.where(y == 1, 3.0, 1.0)
    by_class = classifier(class_weight={1: 3}, alpha=0, max_evals=500).fit(X, y)
    assert by_class.loss_ == pytest.approx(
        log_loss(y, by_class.predict_proba(X), sample_weight=weights), rel=1e-5
    )
    junk = classifier(max_evals=500).fit(
        np.r_[X, X[:9] * 1e6], np.r_[y, 1 - y[:9]], np.r_[weights, np.zeros(9)]
    )
    np.testing.assert_allclose(
        junk.predict_proba(X), classifier(max_evals=500).fit(X, y, weights).predict_proba(X)
    )


def test_early_stopping_keeps_the_weights_that_validated_best():
    X, y = make_classification(300, 20, flip_y=0.3, random_state=0)
    model = classifier(early_stopping=True, alpha=0, max_evals=10**6, n_iter_no_change=3).fit(X, y)
    assert model.stop_reason_ == "early_stopping"
    assert len(model.loss_curve_) == len(model.validation_losses_) == len(model.validation_scores_) >= 4
    assert model.loss_ == model.loss_curve_[np.argmin(model.validation_losses_)] > model.loss_curve_[-1]


@pytest.mark.parametrize("settings", [{}, {"weight_levels": 3}, {"output_layer": "least-squares"}])
def test_warm_start_goes_on_from_the_last_weights(settings):
    model = classifier(warm_start=True, max_evals=300, **settings).fit(*IRIS)
    loss = model.loss_
    assert model.fit(*IRIS).history_["loss"][0] == pytest.approx(loss, rel=1e-5)
    assert model.loss_ < loss
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(hidden_layer_sizes=3).fit(*IRIS)


@pytest.mark.parametrize("settings", [{"method": "pso"}, {"effort": "plain"}, {"hidden_layer_sizes": 8}])
def test_threads_do_not_change_the_result(settings):
    X, y = make_classification(40_000, 6, random_state=0)
    alone, shared = (classifier(n_jobs=jobs, max_evals=600, **settings).fit(X, y) for jobs in (1, 2))
    assert alone.loss_ == shared.loss_


@pytest.mark.parametrize(
    "labels",
    [["no", "yes"], [7, -1], [True, False], [2.0, 1.0], np.array([3, 5], object), pd.cut([9, 1], 2)],
)
def test_labels_come_back_as_given(labels):
    X, y = np.arange(20.0)[:, None], np.repeat(np.asarray(labels), 10)
    assert classifier().fit(X, y).predict(X[[0, -1]]).tolist() == list(labels)


def test_a_raw_frame_is_matched_by_name():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"colour": rng.choice(["red", "blue", None], 200), "size": rng.normal(1e9, 1, 200)})
    y = (X["colour"] == "red") ^ (X["size"] > 1e9)
    X.loc[::17, "size"] = np.nan
    assert classifier().fit(X, y).score(X[["size", "colour"]], y) > 0.93


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_evals": 0}, "max_evals must be at least 1"),
        ({"max_iter": -1}, "max_iter must be at least 1"),
        ({"max_time": 0}, "max_time must be a positive"),
        ({"effort": "great"}, "Unknown effort 'great'"),
        ({"alpha": -1}, "alpha must be zero or a positive"),
        ({"method": "gradient"}, "no method 'gradient'"),
        ({"loss": "hinge"}, "Unknown loss 'hinge'"),
        ({"loss": "f1"}, "macro-f1"),
        ({"loss": "cost"}, "3 by 3"),
        ({"cost_matrix": np.eye(3)}, "only with"),
        ({"loss": lambda y, p: np.nan, "max_evals": 20}, "NaN or infinite"),
        ({"loss": lambda y, p: p, "max_evals": 20}, "one number"),
        ({"weight_levels": 4}, "must be odd"),
        ({"hidden_layer_sizes": (8, 0)}, "at least 1"),
        ({"hidden_layer_sizes": 10**8}, "The limits are"),
        ({"hidden_layer_sizes": (300, 300), "method": "nelder-mead"}, "the limit is 1 GiB"),
        ({"early_stopping": True, "validation_fraction": 1}, "between 0 and 1"),
    ],
)
def test_bad_settings_get_a_clear_message_and_leave_the_old_model(settings, message):
    model = classifier(max_evals=50).fit(*RARE)
    before = model.predict_proba(RARE[0])
    with pytest.raises(ValueError, match=message):
        model.set_params(**{"max_evals": None} | settings).fit(*IRIS)
    assert model.predict_proba(RARE[0]).tolist() == before.tolist()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 4, "only one class"),
        (["a", np.nan, "b", "b"], "missing"),
        (["a", None, "b", "b"], "missing"),
        (np.array(["a", 1, 1, "a"], object), "mix"),
    ],
)
def test_bad_labels_get_a_clear_message(y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(np.eye(4), y)


def test_fitting_is_silent_and_leaves_global_random_state_alone(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    GradlessClassifier().fit(*IRIS)
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    classifier(verbose=True, max_evals=100).fit(*IRIS)
    assert "100 evaluations" in capfd.readouterr().err


@pytest.mark.parametrize("settings", [{"effort": "plain"}, {"method": "annealing"}, {"early_stopping": True}])
def test_a_plain_fit_is_safe_from_a_later_date_and_a_stray_cell(settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2019-01-01", periods=480, freq="3D"), "x": rng.normal(size=480)})
    y = 9 * np.cos(2 * np.pi * X["day"].dt.day_of_year / 365) + 4 * X["x"] + rng.normal(size=480)
    X.loc[7, "x"] = 9999
    assert regressor(**settings).fit(X[:365], y[:365]).score(X[365:], y[365:]) > 0.9
