"""What has no gradient: weights on a grid, step units, a cost matrix and F1. No figure here is a time."""

import common  # isort: skip
import argparse
import warnings

import numpy as np
import tables
from sklearn.datasets import make_classification
from sklearn.metrics import confusion_matrix, f1_score, make_scorer
from sklearn.model_selection import (
    StratifiedKFold,
    StratifiedShuffleSplit,
    TunedThresholdClassifierCV,
    cross_val_score,
)
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gradless import GradlessClassifier, load_dataset
from gradless.data import DATASETS

COSTS = np.array([[0, 1], [5, 0]])  # missing the rare class costs five false alarms


def discrete_networks():
    variants = {"float": {}, "three levels": {"weight_levels": 3}, "step units": {"activation": "step"}}
    common.start_table("ten-fold accuracy, %", *variants)
    folds, rows = StratifiedKFold(10, shuffle=True, random_state=0), []
    for name in DATASETS:
        models = (
            GradlessClassifier(effort="quick", random_state=0, **settings) for settings in variants.values()
        )
        rows.append([100 * cross_val_score(model, *load_dataset(name), cv=folds).mean() for model in models])
        common.print_row(name, *(f"{score:.1f}" for score in rows[-1]))
    common.print_row("mean", *(f"{score:.1f}" for score in np.mean(rows, axis=0)))


def imbalanced_tables(tuning):
    """Each table's rarest class with at least 100 rows, against the rest."""
    names = (
        ("german", "saheart", "phoneme", "vehicle", "letter")
        if tuning
        else ("contraceptive", "page-blocks", "satimage", "yeast")
    )
    for name in names:
        X, y = tables.load(name)
        counts = np.bincount(y)
        yield name, X, y == np.where(counts >= 100, counts, len(y)).argmin()
    seed = 0 if tuning else 1
    yield (
        "synthetic",
        *make_classification(
            4000, 12, n_informative=6, weights=[0.93], flip_y=0.03, class_sep=0.8, random_state=seed
        ),
    )


def mean_cost(y, predicted):
    return (confusion_matrix(y, predicted) * COSTS).sum() / len(y)


def decisions(title, metric, sign, settings, arguments):
    scorer = make_scorer(metric, greater_is_better=sign > 0)
    mlp = make_pipeline(StandardScaler(), MLPClassifier((32,), solver="lbfgs", alpha=1, random_state=0))
    models = {
        "trained on log loss": GradlessClassifier(random_state=0),
        "trained on it": GradlessClassifier(random_state=0, **settings),
        "quick, on it": GradlessClassifier(effort="quick", random_state=0, **settings),
    }
    if not arguments.tuning:
        models["MLP, tuned threshold"] = TunedThresholdClassifierCV(mlp, scoring=scorer, cv=3)
    common.start_table(f"held-out {title}", "rare class", *models)
    splits, rows = StratifiedShuffleSplit(5, test_size=0.3, random_state=0), []
    for name, X, y in imbalanced_tables(arguments.tuning):
        rows.append(
            [
                sign * cross_val_score(model, X, y, scoring=scorer, cv=splits).mean()
                for model in models.values()
            ]
        )
        common.print_row(name, f"{y.mean():.0%}", *(f"{score:.3f}" for score in rows[-1]))
    common.print_row("mean", "", *(f"{score:.3f}" for score in np.mean(rows, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the tuning tables, and no rival")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # ecoli's tiny classes, and L-BFGS's iteration limit
    if not arguments.tuning:
        discrete_networks()
    decisions("cost at 5:1", mean_cost, -1, {"loss": "cost", "cost_matrix": COSTS}, arguments)
    decisions("F1", f1_score, 1, {"loss": "f1"}, arguments)
