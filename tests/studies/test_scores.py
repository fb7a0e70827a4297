"""Scores, splitters and learning curves on tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gradless import compare, load_dataset
from gradless.studies import Backprop

pytestmark = pytest.mark.usefixtures("no_drawing")

X, Y = make_classification(300, 5, weights=[0.88], class_sep=0.6, random_state=0)
RARE = X, np.where(Y, "yes", "no")
SPLITS = ShuffleSplit(4, test_size=0.3, random_state=0)


@pytest.mark.parametrize(
    ("data", "names"),
    [
        ((X, Y), {name: name for name in ("f1", "roc_auc", "neg_log_loss", "matthews_corrcoef", "accuracy")}),
        (load_dataset("iris"), {"recall": "recall_macro", "roc_auc": "roc_auc_ovr"}),
    ],
)
def test_each_score_is_scikit_learns_on_the_same_splits(data, names):
    labels = np.char.add("class ", np.asarray(data[1], str))  # for which its own F1 would find no class 1
    runs = compare((data[0], labels), "linear", scoring=list(names), folds=SPLITS, scaling="standard").runs
    twin = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    expected = cross_validate(twin, *data, scoring=names, cv=SPLITS, return_train_score=True)
    for column in (f"{part}_{name}" for name in names for part in ("train", "test")):
        np.testing.assert_allclose(runs[column], expected[column], rtol=1e-4)


def test_the_verdict_is_on_the_first_score_and_each_has_its_table(tmp_path):
    methods = {"plain": "linear", "weighted": {"method": "linear", "class_weight": "balanced"}}
    by_recall = compare(RARE, methods, scoring=["recall", "accuracy"], out=tmp_path)
    assert "weighted has the highest test recall" in by_recall.verdict
    assert "accuracy" not in by_recall.verdict
    assert by_recall.summary["test_score"].equals(by_recall.summary["test_recall"])
    assert {"recall.tex", "accuracy.tex"} <= {path.name for path in tmp_path.glob("tables/*")}
    assert "recall: of the class yes." in (tmp_path / "report.html").read_text("utf-8")
    assert compare(RARE, methods, scoring=["accuracy", "recall"], out=tmp_path).n_reused == 0


def test_an_imbalanced_table_is_judged_by_balanced_accuracy_too():
    methods = {"plain": "linear", "weighted": {"method": "linear", "class_weight": "balanced"}}
    study = compare({"rare": RARE, "even": "iris"}, methods)
    _, rare, even = study.verdict.splitlines()
    assert "plain has the highest test accuracy" in rare
    assert "weighted has the highest test balanced accuracy" in rare
    assert "balanced" not in even
    assert set(study.tests.query("measure == 'test_balanced_accuracy'")["dataset"]) == {"rare"}


@pytest.mark.usefixtures("no_report")
def test_a_users_scorer_gets_the_labels_and_a_change_to_it_is_noticed(tmp_path):
    def study(beta):
        own = metrics.make_scorer(lambda y, guess: metrics.fbeta_score(y, guess, beta=beta, pos_label="yes"))
        return compare(RARE, "linear", scoring={"../own": own, "f1": "f1"}, folds=3, out=tmp_path)

    assert study(1).runs["test_../own"].tolist() == pytest.approx(study(1).runs["test_f1"].tolist())
    assert (study(1).n_reused, study(2).n_reused) == (3, 0)


def test_each_table_takes_the_scores_that_suit_it():
    study = compare({"a": RARE, "b": (X, X[:, 0] ** 2)}, "linear", scoring=["f1", "neg_mean_absolute_error"])
    assert (study.summary["test_score"] > 0).tolist() == [True, False]
    assert "Test F1 or neg_mean_absolute_error" in repr(study)


def test_the_hidden_size_is_chosen_by_the_first_score():
    def widest(model, X, y):
        return len(model.intercepts_[0])

    runs = compare(RARE, "random", scoring=widest, hidden_choices=[1, 3, 2], folds=2, max_evals=5).runs
    assert runs["test_widest"].tolist() == [3, 3]


@pytest.mark.parametrize(("splitter", "ratio"), [(SPLITS, 90 / 210), (TimeSeriesSplit(4), 60 / 150)])
@pytest.mark.parametrize("repeats", [1, 5])
def test_an_interval_allows_for_a_splitters_shares_and_repeats_of_its_splits_add_nothing(
    splitter, ratio, repeats
):
    study = compare(RARE, "linear", folds=splitter, repeats=repeats)
    expected = stats.t.isf(0.025, 3) * study.runs["test_accuracy"][:4].std() * (1 / 4 + ratio) ** 0.5
    assert study.summary["margin"].item() == pytest.approx(expected)


@pytest.mark.usefixtures("no_report")
def test_other_forms_of_folds(tmp_path):
    def runs(folds, data=RARE, **settings):
        return compare(data, "linear", folds=folds, out=tmp_path, **settings)

    assert (runs(KFold(3, shuffle=True)).n_reused, runs(KFold(3, shuffle=True)).n_reused) == (0, 3)
    assert (runs(KFold(3)).n_reused, runs(KFold(3).split(X)).n_reused) == (0, 3)
    assert len(runs(GroupKFold(3), group=np.arange(300) // 9).runs) == 3
    assert set(runs(LeaveOneOut(), (X[:12], np.arange(12) % 2)).runs["test_accuracy"]) == {0, 1}
    assert "cover the seeds" in runs([(range(200), range(200, 300))]).document.subtitle


def test_a_learning_curve_fits_on_shares_of_the_training_rows_and_ends_at_the_run(tmp_path):
    study = compare("iris", "linear", folds=3, train_sizes=[1, 0.12, 0.5], out=tmp_path)
    points = study.learning_curves
    assert points["rows"].tolist() == [12, 50, 100] * 3
    assert points.query("share == 1")["test_score"].tolist() == study.runs["test_accuracy"].tolist()
    assert points.groupby("share")["test_score"].mean().idxmin() == 0.12
    assert "| iris | linear | 12 |" in (tmp_path / "tables/learning.md").read_text("utf-8")


@pytest.mark.parametrize("solver", ["lbfgs", "adam"])
@pytest.mark.parametrize("y", [Y, X[:, 0]])
def test_backprop_has_a_loss_curve(solver, y):
    curve = compare((X, y), Backprop(solver, max_iter=20), folds=2).curves.query("fold == 0")
    assert curve["evaluations"].iloc[-1] >= 20
    assert curve["loss"].iloc[-1] < curve["loss"].iloc[0]
    assert curve["seconds"].is_monotonic_increasing


def test_the_loss_table_has_the_spread_and_the_best(tmp_path):
    losses = compare("iris", "random", folds=3, max_evals=50, out=tmp_path).runs["loss"]
    cell = f"{losses.mean():#.3g} ± {losses.std():#.3g} ({losses.min():#.3g})"
    assert cell in (tmp_path / "tables/loss.md").read_text("utf-8")


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": "f2"}, "no score 'f2'"),
        ({"scoring": "r2"}, "None of the scores, r2, is one for classification"),
        ({"scoring": metrics.f1_score}, "make_scorer"),
        ({"scoring": ["f1", "f1"]}, "different names"),
        ({"scoring": "f1", "folds": LeaveOneOut()}, "f1 needs two rows"),
        ({"folds": [([0, 1], [1, 2])]}, "a row on both sides"),
        ({"folds": [([0, 1], [300])]}, "among the 300 rows"),
        ({"folds": KFold(2), "group": pd.Series(np.arange(300) % 7)}, "a group on both sides"),
        ({"train_sizes": [50]}, "shares of the training rows"),
    ],
)
def test_a_bad_request_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        compare(RARE, "linear", **settings)


def test_the_class_that_a_score_is_about_is_named_beside_it():
    X = np.random.default_rng(0).normal(size=(60, 2))
    text = repr(compare((X, np.where(X[:, 0] > 0.5, "fraud", "ok")), "linear", scoring="f1", folds=3))
    assert "Test F1 of the class ok" in text
    assert "a test F1 for the class ok of" in text
