"""Two threads against one, `predict` beside scikit-learn, and the cost of a move or a pass across shapes."""

import common  # isort: skip

import argparse
import time
import timeit
import warnings

import numpy as np
import pandas as pd
import workloads
from sklearn.datasets import make_classification
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gradless import GradlessClassifier, GradlessRegressor, Network


def threads():
    common.start_table("fit", "workload", "seconds on one thread", "n_jobs=2")
    for name, target, settings in [
        ("L", 1.7, {"method": "genetic", "max_evals": 20_000}),
        ("M", 1.7, {"method": "genetic", "max_evals": 200_000}),
        ("S", 1.0, {"method": "genetic", "max_evals": 10**6}),
        ("M", 1.7, {"method": "annealing", "n_restarts": 4, "max_evals": 2 * 10**6}),
        ("L", 1.7, {"n_restarts": 4}),
        ("100000x20-16-2", 1.7, {"effort": "plain", "max_evals": 20_000}),
        ("100000x20-16-2", 1.7, {}),
        ("100000x20-16-2", 1.7, {"method": "nelder-mead", "max_evals": 2000}),
        ("L", 1.0, {}),
        ("S", 1.0, {}),
    ]:
        work, times = workloads.load(name), {1: [], 2: []}
        for jobs in (1, 2) * 5:
            model = GradlessClassifier(work.hidden, n_jobs=jobs, random_state=0, **settings)
            times[jobs].append(
                common.seconds(lambda: model.fit(work.inputs, work.labels), clock=time.perf_counter)
            )
        label = ", ".join(f"{key}={value}" for key, value in settings.items() if key != "max_evals")
        label = label or ("coordinate, with a budget" if settings else "defaults")
        common.print_row(
            label, name, f"{min(times[1]):.3f}", common.against(min(times[1]) / min(times[2]), target)
        )


def each_call(function):
    timer = timeit.Timer(function, timer=time.process_time)
    count = timer.autorange()[0]
    return min(timer.repeat(3, count)) / count


def predicting():
    forms = {
        "float64": np.asarray,
        "float32": np.float32,
        "frame": lambda table: pd.DataFrame(table).add_prefix("x"),
    }
    common.start_table("shape", "ours, ms", *(f"{form}: one row, all rows" for form in forms))
    for name in (
        "1000000x2-3-2",
        "1000000x20-32-10",
        "1000000x16-21-11-9-26",
        "1000000x100-128-64-3",
        "200000x500-17-3",
    ):
        work, cells = workloads.load(name), []
        for convert in forms.values():
            table = convert(work.inputs)
            ours = GradlessClassifier(work.hidden, effort="plain", scaling="standard", max_evals=100)
            theirs = make_pipeline(StandardScaler(), MLPClassifier(work.hidden, max_iter=2))
            models = [model.fit(table[:2000], work.labels[:2000]) for model in (ours, theirs)]
            times = [
                [each_call(lambda: model.predict(rows)) for model in models] for rows in (table[:1], table)
            ]
            cells = cells or [f"{1e3 * times[1][0]:.3g}"]
            cells.append(", ".join(common.against(other / mine, 2) for mine, other in times))
        common.print_row(name, *cells)
    network, row = Network((4, 8, 2), "tanh"), np.ones(4)
    weights = network.initial_weights(0)
    spent = each_call(lambda: network.forward(weights, row))
    print(f"\nNetwork.forward on one row of a 4-8-2 network: {1e6 * spent:.1f} us.")


def predicting_by_default():
    X, y = make_classification(205_000, 20, n_informative=10, random_state=0)
    common.start_table("fitted on 5,000 rows of 20 columns", "layers", "ms for 200,000 rows")
    for name, model in {
        "our default fit": GradlessClassifier(random_state=0),
        "our quick fit": GradlessClassifier(effort="quick", random_state=0),
        "scikit-learn's default MLP": MLPClassifier(random_state=0),
    }.items():
        model.fit(X[:5000], y[:5000])
        sizes = [len(model.coefs_[0]), *map(len, model.intercepts_)]
        common.print_row(
            name, "-".join(map(str, sizes)), f"{1e3 * each_call(lambda: model.predict(X[5000:])):.0f}"
        )


def options():
    """Each loss and activation should cost about what its neighbours do."""
    work = workloads.load("3000x20-17-4")
    costs = {"loss": "cost", "cost_matrix": 1 - np.eye(4)}
    variants = [
        (GradlessClassifier, {"activation": name})
        for name in ("relu", "tanh", "logistic", "identity", "step")
    ]
    variants += [
        (GradlessClassifier, {"loss": name}) for name in ("squared", "rms", "error-rate", "macro-f1")
    ]
    variants += [(GradlessClassifier, costs), (GradlessClassifier, {"output_layer": "least-squares"})]
    variants += [(GradlessRegressor, {"loss": name}) for name in ("squared", "absolute", "quantile")]
    common.start_table("3,000 rows, 20-17-4: us an evaluation", "coordinate", "genetic")
    for estimator, settings in variants:
        cells = []
        for method in "coordinate", "genetic":
            model = estimator(17, method=method, max_time=0.2, random_state=0, **settings).fit(
                work.inputs, work.labels
            )
            cells.append(f"{1e6 * model.history_['seconds'][-1] / model.n_evals_:.1f}")
        common.print_row(f"{estimator.__name__[8:].lower()}, {next(iter(settings.values()))}", *cells)


if __name__ == "__main__":
    parts = {"threads": threads, "predict": predicting, "defaults": predicting_by_default, "options": options}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    warnings.simplefilter("ignore")  # the MLP's iteration limit
    for part in parser.parse_args().parts:
        parts[part]()
