"""Ordinary tables that a network gets badly wrong, unless its inputs and targets are prepared."""

import warnings

import numpy as np
import pandas as pd
import pytest
from fits import classifier, penalty, regressor
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import log_loss, mean_poisson_deviance, r2_score

from gradless import load, save
from gradless.data.inputs.encoding import DataWarning

pytestmark = pytest.mark.parametrize("effort", ["standard", "quick"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_next_years_temperatures_follow_the_seasons(effort, rng):
    days = pd.DataFrame({"day": pd.date_range("2019-01-01", "2022-12-31")})
    season = 11 - 9 * np.cos(2 * np.pi * (days["day"].dt.day_of_year.to_numpy() - 18) / 365)
    shortfalls = []
    for _ in range(3):  # warm and cold spells last for days, and a network could learn each by its date
        y = season + np.convolve(rng.normal(0, 2.5, len(days)), 0.75 ** np.arange(20))[: len(days)]
        model = regressor(effort=effort).fit(days[:1096], y[:1096])
        shortfalls.append(r2_score(y[1096:], season[1096:]) - model.score(days[1096:], y[1096:]))
    assert np.mean(shortfalls) < 0.06


def test_a_trend_holds_where_the_training_rows_end(effort, rng):
    hours = pd.DataFrame({"time": pd.date_range("2024-03-04", periods=24 * 42, freq="h")})
    usual = np.sin(2 * np.pi * hours["time"].dt.hour / 24) + (hours["time"].dt.day_of_week >= 5)
    y = usual + np.linspace(0, 1, len(hours)) + rng.normal(0, 0.1, len(hours))
    later = regressor(effort=effort).fit(hours, y).predict(hours + pd.Timedelta(weeks=520))
    assert np.abs(later - usual - 1).mean() < 0.2


def test_a_county_far_larger_than_the_rest_gets_a_likely_rate(effort, rng):
    people = rng.lognormal(10, 1.2, 800)
    X = pd.DataFrame(
        {"people": people, "homes": people * rng.uniform(0.3, 0.5, 800), "x": rng.normal(size=800)}
    )
    y = 24 - np.log(people) + 3 * X["x"] + rng.normal(0, 2, 800)
    largest = pd.DataFrame({"people": [40 * people.max()], "homes": [15 * people.max()], "x": [0.0]})
    assert regressor(effort=effort).fit(X, y).predict(largest) == pytest.approx(9, abs=5)


@pytest.mark.parametrize("levels", [None, 15])
def test_a_thousand_routes_of_four_rows_each_are_all_learnt(effort, rng, levels):
    routes, years = np.tile(np.arange(1100), 5), np.repeat(np.arange(5), 1100)
    X = pd.DataFrame({"route": [f"r{route}" for route in routes], "year": rng.permutation(years)})
    y = rng.normal(size=1100)[routes] + 0.3 * X["year"] + rng.normal(0, 0.4, len(X))
    model = regressor(effort=effort, weight_levels=levels).fit(X[:4400], y[:4400])
    assert model.score(X[4400:], y[4400:]) > 0.83


def test_shuffled_labels_are_not_learnt_from_many_categories(effort, rng):
    X = pd.DataFrame(
        {name: rng.integers(size, size=4000).astype(str) for name, size in {"a": 600, "b": 400}.items()}
    )
    X, y = "level " + X, rng.integers(2, size=4000)
    model = classifier(effort=effort).fit(X[:2500], y[:2500])
    with pytest.warns(DataWarning, match="not seen"):
        assert log_loss(y[2500:], model.predict_proba(X[2500:])) < np.log(2) + 0.005


def test_one_stray_cell_does_not_flatten_its_column(effort, rng):
    X = rng.normal(size=(900, 3))
    y = 2 * X[:, 0] + np.abs(X[:, 1]) + rng.normal(0, 0.1, 900)
    X[7, 0] = 9999
    assert regressor(effort=effort).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.99


@pytest.mark.parametrize("loss", ["absolute", "quantile"])
@pytest.mark.parametrize("outliers", [1, 40])
def test_wild_targets_do_not_move_a_median(effort, rng, loss, outliers):
    X = rng.normal(size=(900, 3))
    y = X @ [2, -1, 0.5] + rng.normal(0, 0.1, 900)
    y[:outliers] = 999_999
    predicted = regressor(effort=effort, loss=loss).fit(X[:600], y[:600]).predict(X[600:])
    assert np.abs(predicted - y[600:]).mean() < 0.12


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_counts_are_never_negative(effort, rng, loss):
    X = rng.normal(size=(3000, 3))
    means = np.exp(1.2 * X[:, 0] - 0.5 * X[:, 1] - 1)
    predicted = regressor(effort=effort, loss=loss).fit(X[:1500], rng.poisson(means[:1500])).predict(X[1500:])
    assert predicted.min() >= 0
    assert np.median(np.abs(predicted - means[1500:])) < (0.04 if loss == "poisson" else 0.12)


def test_poisson_loss_is_half_the_deviance_over_the_mean(effort, rng):
    X = rng.normal(size=(300, 2))
    y = rng.poisson(1000 * np.exp(X[:, 0] / 2))
    model = regressor(effort=effort, loss="poisson", warm_start=True).fit(X, y)
    deviance = mean_poisson_deviance(y, model.predict(X)) / y.mean()
    assert model.loss_ == pytest.approx(deviance / 2 + penalty(model, len(y)), rel=1e-3)
    with pytest.raises(ValueError, match="a target is -1"):
        model.fit(X, np.append(y[1:], -1))
    with pytest.raises(ValueError, match="cannot change to or from"):
        model.set_params(loss="squared").fit(X, y)


def test_several_labels_at_once(effort, tmp_path):
    X, Y = make_multilabel_classification(700, 12, n_classes=3, length=150, random_state=0)
    model = classifier(effort=effort).fit(X[:500], Y[:500])
    assert (model.predict(X[500:]) == Y[500:]).mean() > 0.9
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X) > 0.5)
    each = [log_loss(Y[:500, k], model.predict_proba(X[:500])[:, k]) for k in range(3)]
    assert model.loss_ == pytest.approx(sum(each) + penalty(model, 500), rel=1e-4)
    save(model, tmp_path / "labels.safetensors")
    np.testing.assert_array_equal(load(tmp_path / "labels.safetensors").predict(X), model.predict(X))
    with pytest.raises(ValueError, match="only 0 and 1"):
        model.fit(X, 2 * Y)


def test_keep_overrules_the_guess_that_a_column_is_an_identifier(effort, rng):
    X = pd.DataFrame({"id": np.arange(100), "a": rng.normal(size=100), "b": rng.normal(size=100)})
    with pytest.warns(DataWarning, match="`keep` overrules"):
        assert regressor(effort=effort).fit(X, X["id"]).encoder_.used == [1, 2]
    assert regressor(effort=effort, keep=["id"]).fit(X, X["id"]).score(X, X["id"]) > 0.99


def test_a_warm_start_learns_from_rows_beyond_the_first_ones(effort, rng):
    X = rng.normal(size=(600, 3))
    later = X + np.array([10, 0, 0])
    later[7, 0] = 9999
    y = X[:, 0] + 10
    model = regressor(effort=effort, warm_start=True).fit(X[:300], X[:300, 0]).fit(later[:300], y[:300])
    assert model.score(later[300:], y[300:]) > 0.9


@pytest.mark.parametrize("shape", ["auto", ()])
def test_far_values_that_the_target_follows_are_no_strays(effort, rng, shape):
    X = rng.uniform(0, 5, (1200, 3))
    X[::30, 0] = rng.uniform(100, 1000, 40)
    y = X[:, 0] + rng.normal(size=1200)
    assert regressor(shape, effort=effort).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95


@pytest.mark.parametrize("kind", [float, object, "str"])
def test_a_column_that_was_empty_in_training_may_hold_words_later(kind, effort):
    X = pd.DataFrame({"x": np.linspace(0, 1, 50), "remark": pd.Series([np.nan] * 50, dtype=kind)})
    model, later = regressor(effort=effort).fit(X, X["x"]), X.assign(remark="checked")
    np.testing.assert_array_equal(model.predict(later), model.predict(X))
    assert (later["remark"] == "checked").all()


def test_a_rare_category_does_not_leak_a_target_through_copies_of_its_row(rng, effort):
    X = pd.DataFrame({"x": rng.normal(size=5000), "shop": [f"s{i}" for i in rng.integers(300, size=5000)]})
    y, resampled = 0.7 * X["x"] + rng.normal(size=5000), rng.integers(1000, size=3000)
    model = regressor(effort=effort).fit(X.iloc[resampled], y.iloc[resampled])
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # a few shops are new
        assert model.score(X[1000:], y[1000:]) > 0.28
