"""The default fit beside scikit-learn's MLPs, on tables that were not used for tuning. One core, warm."""

import common  # isort: skip

import argparse
import warnings

import numpy as np
import tables
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from gradless import GradlessClassifier, GradlessRegressor

LBFGS = {"hidden_layer_sizes": (32,), "solver": "lbfgs", "alpha": 1}
TASKS = {
    "classification": (
        StratifiedKFold,
        GradlessClassifier(),
        MLPClassifier(),
        MLPClassifier(**LBFGS),
        LogisticRegression(max_iter=1000),
    ),
    "regression": (KFold, GradlessRegressor(), MLPRegressor(), MLPRegressor(**LBFGS), Ridge()),
}


def cross_validate(model, X, y, folds, is_scaled):
    """The mean score in percent, and the mean seconds of a fit. The rivals' scaling is not timed."""
    results = []
    for seed, (train, test) in enumerate(folds):
        inputs, target = X, y
        if is_scaled:
            inputs = StandardScaler().fit(X[train]).transform(X)
            target = (y - y[train].mean()) / y[train].std() if y.dtype.kind == "f" else y
        fitted, rows = clone(model).set_params(random_state=seed), (inputs[train], target[train])
        spent = common.seconds(lambda: fitted.fit(*rows))
        results.append((100 * fitted.score(inputs[test], target[test]), spent))
    return np.mean(results, axis=0)


def report(task, names, n_folds):
    splitter, ours, *rivals = TASKS[task]
    headings = "ours", "default MLP", "L-BFGS MLP", "linear", "our ms", "default MLP / ours", "L-BFGS / ours"
    common.start_table(task, "shape", *headings)
    rows = []
    for name in names:
        X, y = tables.load(name)
        clone(ours).fit(X[::5], y[::5])
        folds = list(splitter(n_folds, shuffle=True, random_state=0).split(X, y))
        scores, times = np.transpose(
            [cross_validate(model, X, y, folds, model is not ours) for model in (ours, *rivals)]
        )
        rows.append([*scores, 1000 * times[0], *times[1:3] / times[0]])
        common.print_row(name, f"{len(X):,} x {X.shape[1]}", *(f"{cell:.1f}" for cell in rows[-1]))
    rows = np.array(rows)
    milliseconds, against_default, against_lbfgs = gmean(rows[:, 4:])
    means = (f"{mean:.2f}" for mean in rows[:, :4].mean(axis=0))
    ratios = common.against(against_default, 10), common.against(against_lbfgs, 3)
    common.print_row("mean (geometric for times)", "", *means, f"{milliseconds:.1f}", *ratios)
    trailing = np.sum(rows[:, 1:3].max(axis=1) - rows[:, 3] >= 3)
    print(
        f"\nThe linear model trails the better MLP by 3 points or more on {trailing} of {len(rows)} tables."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the tuning tables")
    parser.add_argument("--folds", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the rivals' iteration limits
    common.pin_to_one_core()
    for task, names in (tables.TUNING if arguments.tuning else tables.HELD_OUT).items():
        report(task, names, arguments.folds)
