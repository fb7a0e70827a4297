"""The quick fit is safe from a weak signal, and still finds one that is only hard to find."""

import numpy as np
import pytest
from fits import classifier, regressor
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss


def table(rows, columns):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows + 4000, columns))
    return X, X @ rng.normal(0, 0.03, columns), rng


@pytest.mark.parametrize("settings", [{}, {"n_restarts": 2}, {"weight_levels": 15}])
@pytest.mark.parametrize(("rows", "columns"), [(200, 10), (1200, 30), (5000, 60)])
def test_a_weak_signal_is_about_as_good_as_a_constant_on_new_rows(rows, columns, settings):
    X, signal, rng = table(rows, columns)
    y, classes = signal + rng.normal(size=len(X)), signal + rng.logistic(size=len(X)) > 1.5
    assert regressor(effort="quick", **settings).fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) > -0.02
    model = classifier(effort="quick", **settings).fit(X[:rows], classes[:rows])
    constant = log_loss(classes[rows:], np.full(4000, classes[:rows].mean()))
    assert log_loss(classes[rows:], model.predict_proba(X[rows:])) < 1.02 * constant


@pytest.mark.parametrize(("rows", "columns"), [(300, 10), (3000, 40)])
def test_copies_of_rows_do_not_pass_for_a_signal(rows, columns):
    X, signal, rng = table(rows, columns)
    y, resampled = signal + rng.normal(size=len(X)), rng.integers(rows, size=3 * rows)
    assert regressor(effort="quick").fit(X[resampled], y[resampled]).score(X[rows:], y[rows:]) > -0.05


def test_early_stopping_does_not_validate_on_copies():
    X, _, rng = table(200, 10)
    X, y = X[:200].repeat(5, axis=0), rng.normal(size=200).repeat(5)
    assert max(regressor(early_stopping=True, alpha=0).fit(X, y).validation_scores_) < 0.3


@pytest.mark.parametrize(("rows", "columns"), [(3000, 16), (10_000, 40)])
def test_a_signal_that_a_short_search_misses_is_not_penalised_away(rows, columns):
    X, _, rng = table(rows, columns)
    y = X[:, :3].prod(axis=1) + rng.normal(0, 0.7, len(X))
    assert regressor(effort="quick").fit(X[:rows], y[:rows]).score(X[rows:], y[rows:]) > 0.3


def test_a_signal_among_many_classes_is_not_taken_for_a_weak_one():
    shape = {"n_informative": 20, "n_classes": 100, "class_sep": 1.5}
    X, y = make_classification(4000, 30, **shape, random_state=0)
    model = classifier(effort="quick").fit(X[:1500], y[:1500])
    assert log_loss(y[1500:], model.predict_proba(X[1500:])) < 0.9 * np.log(100)
