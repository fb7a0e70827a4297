"""Ghosh, Ghosh, Yearwood and Bagirov: a genetic algorithm, annealing and the cutting angle method.

The paper gives no split, network size or budget. The protocol below was fixed before any result was seen.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from gradless.methods import Annealing, Genetic
from gradless.studies.analysis.cross_validation import TableResults
from gradless.studies.analysis.results import Results, quartile_curves
from gradless.studies.analysis.statistics import Pair
from gradless.studies.planning.entrants import Entrant, method_with
from gradless.studies.planning.plan import Experiment
from gradless.studies.planning.problem import Design
from gradless.studies.problems.datasets import Dataset, bundled
from gradless.studies.problems.tables import TableProblem
from gradless.studies.reporting import on_tables
from gradless.studies.reporting.document import Finding, Picture, ReportTable, Section, listed, row
from gradless.studies.reporting.measures import figure_text
from gradless.studies.reporting.verdict import support

GENETIC, ANNEALING, CUTTING_ANGLE = METHODS = ["genetic", "annealing", "cutting-angle"]
CONTROL, LINEAR = "no search", "linear"
DATASETS = ["australian", "breast-cancer", "cleveland", "diabetes"]

# Tables 2 and 3.
ACCURACY = pd.DataFrame(
    [[88.5, 89, 92.2], [96.5, 98.8, 100], [89.7, 87.5, 89.7], [82.3, 79.8, 81.5]], DATASETS, METHODS
)
SECONDS = pd.DataFrame(
    [[89, 75.4, 85.6], [75, 69.8, 70.3], [40, 35.5, 45], [51, 46.5, 49.8]], DATASETS, METHODS
)

SETTINGS = {
    "effort": "plain",
    "scaling": "min-max",
    "hidden_layer_sizes": (8,),
    "activation": "logistic",
    "loss": "rms",
    "alpha": 0.0,
    "output_layer": "least-squares",
    "init_range": 1.0,
    "max_evals": 2_000,
}

CLEARLY_SLOWER = 1.25  # a ratio of times. A smaller one is within what load and caches can do.

WHY_NO_DIABETES = (
    "This row is absent. The Pima table holds patients' records that its distributors have withdrawn, so "
    "it is not bundled. If you may use a copy, give it with --diabetes FILE."
)


def experiments(seed: int, diabetes: Dataset | None) -> list[Experiment]:
    entrants = [
        Entrant(GENETIC, Genetic.ghosh(), SETTINGS),
        Entrant(ANNEALING, Annealing.ghosh(), SETTINGS),
        Entrant(CUTTING_ANGLE, method_with(CUTTING_ANGLE), SETTINGS),
        # One evaluation: hidden weights as drawn, and least squares on top.
        Entrant(CONTROL, method_with("random"), {**SETTINGS, "max_evals": 1}),
        Entrant(LINEAR, method_with(LINEAR), {"scaling": "standard"}),
    ]
    datasets = [bundled(name) for name in DATASETS[:-1]] + ([diabetes] if diabetes else [])
    design = Design(folds=10, repeats=3, seed=seed, protocol="ghosh")
    problems = [TableProblem(dataset, "accuracy", design=design) for dataset in datasets]
    return [Experiment(problem, entrant) for problem in problems for entrant in entrants]


def findings(everything: Results) -> list[Finding]:
    results = TableResults.of(everything, "table", "ghosh")
    found = [
        Finding("The accuracies of Table 2", _printed_accuracies(results)),
        Finding(
            "Cutting angle and genetic beat annealing everywhere",
            _beats(results, [(CUTTING_ANGLE, ANNEALING), (GENETIC, ANNEALING)]),
        ),
        Finding(
            "Cutting angle is mostly a little ahead of genetic", _beats(results, [(CUTTING_ANGLE, GENETIC)])
        ),
        Finding("Annealing converges first, and genetic last", _convergence(results)),
        Finding("Annealing takes the least time", _times(results)),
        Finding("Not in the paper: does the search help?", _control(results)),
    ]
    return found if "diabetes" in results.datasets else [*found, Finding("diabetes", WHY_NO_DIABETES)]


def sections(everything: Results) -> list[Section]:
    results = TableResults.of(everything, "table", "ghosh")
    by_evaluations, *_, by_time = on_tables.convergence_pictures(results)
    items: list[ReportTable | Picture] = [
        _accuracy_table(results),
        _time_table(results),
        replace(
            on_tables.score_table(results), name="ghosh-controls", title="Test accuracy (%) with the controls"
        ),
        replace(on_tables.score_table(results, "train"), name="ghosh-training-accuracy"),
        replace(on_tables.loss_table(results), name="ghosh-loss", title="Training loss (RMS error)"),
        replace(
            on_tables.score_bars(results, ACCURACY), name="ghosh-figure-1", title="Figure 1: test accuracy"
        ),
        replace(
            on_tables.time_bars(results, SECONDS), name="ghosh-figure-2", title="Figure 2: CPU time a fit"
        ),
        replace(by_evaluations, name="ghosh-figure-3", title="Figure 3: convergence by evaluations"),
        replace(by_time, name="ghosh-figure-3-time", title="Figure 3: convergence by time"),
        replace(on_tables.tests_table(results), name="ghosh-tests", folded=True),
    ]
    return [Section("Ghosh et al.: tables and figures", items=items)]


def _accuracy_table(results: TableResults) -> ReportTable:
    rows = []
    for dataset in results.datasets:
        for method in METHODS:
            printed, folds = ACCURACY.at[dataset, method], 100 * results.values(dataset, method, "test_score")
            spread = f"{folds.min():.1f} to {folds.max():.1f}"
            reaching = f"{(folds.round(1) >= printed).sum()} of {len(folds)}"
            ours = on_tables.score_with_margin(results, dataset, method)
            rows.append(row(dataset, method, f"{printed:.1f}", ours, spread, reaching))
    header = ["dataset", "method", "printed", "ours", "single folds", "folds that reach it"]
    note = "Ours is the mean and its 95% interval over 10 folds, repeated 3 times."
    return ReportTable("ghosh-table-2", "Ghosh's Table 2: test accuracy (%)", header, rows, note, n_labels=2)


def _time_table(results: TableResults) -> ReportTable:
    ours = results.means("cpu_seconds")
    rows = [
        row(dataset, method, f"{SECONDS.at[dataset, method]:.1f}", figure_text(ours.at[dataset, method]))
        for dataset in results.datasets
        for method in METHODS
    ]
    note = "The paper names neither its machine nor its budget."
    header = ["dataset", "method", "printed", "ours"]
    return ReportTable("ghosh-table-3", "Ghosh's Table 3: CPU seconds a fit", header, rows, note, n_labels=2)


def _printed_accuracies(results: TableResults) -> str:
    means, margins = 100 * results.means("test_score"), 100 * results.margins("test_score")
    excess = ACCURACY.loc[means.index] - means[METHODS]
    inside = int((excess.abs() <= margins[METHODS]).sum().sum())
    answer = "Mostly reproduced" if 2 * inside > excess.size else "Not reproduced"
    if inside == excess.size:
        answer = "Reproduced"
    from_linear = means[METHODS].sub(means[LINEAR], axis="index").abs().max().max()
    return (
        f"{answer}. Our 95% intervals hold {inside} of the {excess.size} printed "
        f"figures, which on average exceed our means by {excess.mean().mean():.1f} points. "
        f"Our three methods all lie within {from_linear:.1f} points of logistic regression."
    )


def _beats(results: TableResults, claims: list[tuple[str, str]]) -> str:
    """Judge claims of the form "the first method is more accurate than the second" on every dataset."""
    means = results.means("test_score")
    cases = len(claims) * len(means)
    ahead = sum(results.n_ahead(first, second) for first, second in claims)
    real = [
        (pair.better, pair.worse) for pairs in results.score_pairs.values() for pair in pairs if pair.real
    ]
    confirmed = sum(pair in claims for pair in real)
    refuted = sum(pair[::-1] in claims for pair in real)
    answer = support(confirmed == cases, confirmed > refuted)
    widest = 100 * max((means[first] - means[second]).abs().max() for first, second in claims)
    return (
        f"{answer}. The claimed winner is ahead in {ahead} of {cases} comparisons, and the widest gap "
        f"either way is {widest:.1f} points. Real differences: {confirmed} for the claim, {refuted} against."
    )


def _convergence(results: TableResults) -> str:
    """Compare how soon the median curves of Figure 3 reach the loss at which the poorest of them ends."""
    curves = {
        method: quartile_curves(results.values("australian", method, "curve"), "evaluations")
        for method in METHODS
    }
    level = max(quartiles[1, -1] for _, quartiles in curves.values())
    needed = {method: x[np.argmax(quartiles[1] <= level)] for method, (x, quartiles) in curves.items()}
    order = sorted(METHODS, key=needed.__getitem__)
    is_first = needed[ANNEALING] < min(needed[GENETIC], needed[CUTTING_ANGLE])
    is_last = needed[GENETIC] > max(needed[ANNEALING], needed[CUTTING_ANGLE])
    answer = support(is_first and is_last, is_first or is_last)
    counts = listed([f"{round(needed[method], -1):,.0f} for {method}" for method in order])
    return f"{answer}. Evaluations until the median loss on australian falls to {level:.3f}: about {counts}."


def _times(results: TableResults) -> str:
    """Judge by the median ratio within a fold, over all datasets. Quote no figure that the clock moves."""
    seconds = pd.concat(results.by_run(dataset, "cpu_seconds", METHODS) for dataset in results.datasets)
    ratios = seconds[[GENETIC, CUTTING_ANGLE]].div(seconds[ANNEALING], axis="index").median()
    slower, quicker = ratios > CLEARLY_SLOWER, ratios < 1 / CLEARLY_SLOWER
    answer = support(slower.all(), slower.any() and not quicker.any())
    groups = {"quicker than": slower, "level with": ~(slower | quicker), "slower than": quicker}
    words = [f"{word} {listed(list(ratios.index[group]))}" for word, group in groups.items() if group.any()]
    return f"{answer}. At equal evaluations it is {listed(words)}. Times within a quarter count as level."


def _control(results: TableResults) -> str:
    def real_wins(tests: dict[str, list[Pair]]) -> int:
        pairs = (pair for pairs in tests.values() for pair in pairs)
        return sum(pair.real and pair.worse == CONTROL and pair.better in METHODS for pair in pairs)

    means = 100 * results.means("test_score")
    gain = means[METHODS].sub(means[CONTROL], axis="index")
    fit = 100 * results.means("train_score")
    gain_in_training = fit[METHODS].sub(fit[CONTROL], axis="index").mean().mean()
    return (
        f"Against least squares on random hidden weights, searching really lowers the training loss in "
        f"{real_wins(results.loss_pairs)} of {gain.size} cases, and really raises test accuracy in "
        f"{real_wins(results.score_pairs)}. On average, accuracy changes by {gain_in_training:+.1f} points "
        f"on the training rows and {gain.mean().mean():+.1f} on the test rows."
    )
