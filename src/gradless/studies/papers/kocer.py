"""Kocer, Merdan and Ibrahim (2018): Nelder-Mead, with and without a particle swarm step.

The paper gives both methods 1,000 iterations, but a swarm step evaluates every vertex again. A second
protocol gives both the same network and the same evaluations: as many as 1,000 swarm steps take.
"""

from dataclasses import replace

import pandas as pd

from gradless.methods import NelderMead, NelderMeadPSO
from gradless.studies.analysis.cross_validation import TableResults
from gradless.studies.analysis.results import Results
from gradless.studies.planning.entrants import Entrant
from gradless.studies.planning.plan import Experiment
from gradless.studies.planning.problem import Design
from gradless.studies.problems.datasets import bundled
from gradless.studies.problems.tables import TableProblem
from gradless.studies.reporting import on_tables
from gradless.studies.reporting.document import Cell, Finding, Picture, ReportTable, Section, listed, row
from gradless.studies.reporting.verdict import p_text, support

STANDARD, IMPROVED = METHODS = ["nelder-mead", "nelder-mead-pso"]
AS_PRINTED, EQUAL = "kocer", "kocer-equal-evaluations"
ITERATIONS = 1_000
CLOSE_ENOUGH = 0.03  # in mean test accuracy, to call the table reproduced

TABLE_2 = pd.DataFrame.from_dict(
    {
        "balance": [0.789, 0.792, 0.330, 9, 0.908, 0.902, 0.138, 3],
        "shuttle-landing": [0.889, 0.892, 0.181, 7, 0.990, 0.955, 0.015, 7],
        "lymphography": [0.615, 0.648, 0.515, 12, 0.902, 0.710, 0.169, 22],
        "breast-cancer": [0.970, 0.970, 0.055, 10, 0.983, 0.990, 0.031, 5],
        "iris": [0.845, 0.892, 0.291, 9, 0.988, 0.953, 0.024, 8],
        "wine": [0.992, 0.928, 0.42, 12, 0.984, 0.931, 0.030, 17],
        "thyroid": [0.816, 0.802, 0.325, 3, 0.983, 0.956, 0.029, 10],
        "ecoli": [0.592, 0.577, 0.602, 4, 0.840, 0.810, 0.276, 10],
        "glass": [0.375, 0.386, 0.748, 4, 0.682, 0.619, 0.507, 11],
    },
    orient="index",
).set_axis(pd.MultiIndex.from_product([METHODS, ["train_score", "test_score", "loss", "hidden"]]), axis=1)

SETTINGS = {
    "effort": "plain",
    "scaling": "min-max",
    "activation": "logistic",
    "loss": "squared",
    "alpha": 0.0,
    "init_range": 10.0,
}


def experiments(seed: int) -> list[Experiment]:
    methods = {STANDARD: NelderMead.kocer(), IMPROVED: NelderMeadPSO.kocer()}
    as_printed, equal = [], []
    for name, units in _printed("hidden").iterrows():
        dataset = bundled(name)
        n_inputs, n_classes = dataset.X.shape[1], len(set(dataset.y))
        n_vertices = (n_inputs + 1) * units[IMPROVED] + (units[IMPROVED] + 1) * n_classes + 1
        shared = {"hidden_layer_sizes": (int(units[IMPROVED]),), "max_evals": ITERATIONS * int(n_vertices)}
        one = TableProblem(dataset, "accuracy", design=Design(10, 1, seed, AS_PRINTED))
        other = TableProblem(dataset, "accuracy", design=Design(10, 1, seed, EQUAL))
        for label, method in methods.items():
            own = {"hidden_layer_sizes": (int(units[label]),), "max_iter": ITERATIONS}
            as_printed.append(Experiment(one, Entrant(label, method, SETTINGS | own)))
            equal.append(Experiment(other, Entrant(label, method, SETTINGS | shared)))
    return as_printed + equal


def findings(everything: Results) -> list[Finding]:
    results = TableResults.of(everything, "table", AS_PRINTED)
    equal = TableResults.of(everything, "table", EQUAL)
    evaluations = results.means("evaluations")
    ratios = evaluations[IMPROVED] / evaluations[STANDARD]
    unequal = (
        f"As printed, the swarm step gets {ratios.min():.0f} to {ratios.max():.0f} times the evaluations."
    )
    standard, improved = equal.means("test_score").mean()
    means = (
        f"With equal ones, the mean test accuracy is {standard:.3f} without it and {improved:.3f} with it."
    )
    return [
        Finding("The accuracies of Table 2", _printed_accuracies(results)),
        Finding("The swarm step is more accurate on every dataset", _more_accurate(results)),
        Finding("The swarm step has the lower error on every dataset", _lower_error(results)),
        Finding(
            "Not in the paper: more accurate at equal evaluations?",
            f"{_more_accurate(equal)} {unequal} {means}",
        ),
        Finding("Not in the paper: lower error at equal evaluations?", _lower_error(equal)),
    ]


def sections(everything: Results) -> list[Section]:
    results = TableResults.of(everything, "table", AS_PRINTED)
    equal = TableResults.of(everything, "table", EQUAL)
    printed_items: list[ReportTable | Picture] = [
        *(_table_2(results, method) for method in METHODS),
        replace(on_tables.score_bars(results, 100 * _printed("test_score")), name="kocer-accuracy"),
        replace(on_tables.tests_table(results), name="kocer-tests", folded=True),
    ]
    equal_items: list[ReportTable | Picture] = [
        _equal_table(equal),
        replace(
            on_tables.convergence_pictures(equal)[0], name="kocer-equal-convergence", title="Convergence"
        ),
        replace(on_tables.tests_table(equal), name="kocer-equal-tests", folded=True),
    ]
    return [
        Section("Kocer et al.: as printed", items=printed_items),
        Section("Kocer et al.: at equal evaluations", items=equal_items),
    ]


def _printed(column: str) -> pd.DataFrame:
    return TABLE_2.xs(column, axis="columns", level=1)


def _table_2(results: TableResults, method: str) -> ReportTable:
    columns = ["train_score", "test_score", "loss"]
    printed, ours = TABLE_2[method], pd.DataFrame({name: results.means(name)[method] for name in columns})
    evaluations = results.means("evaluations")[method]

    def beside(theirs: pd.Series, mine: pd.Series) -> list[str]:
        return [f"{theirs[name]:.3f} / {mine[name]:.3f}" for name in columns]

    rows = [
        row(
            name,
            printed.at[name, "hidden"],
            *beside(printed.loc[name], ours.loc[name]),
            f"{evaluations[name]:,.0f}",
        )
        for name in results.datasets
    ]
    rows.append(row("mean", "", *(Cell(text, bold=True) for text in beside(printed.mean(), ours.mean())), ""))
    header = ["dataset", "hidden", "training accuracy", "test accuracy", "squared error", "our evaluations"]
    note = "Each pair is the printed figure, then our mean over 10 folds."
    return ReportTable(f"kocer-table-2-{method}", f"Kocer's Table 2: {method}", header, rows, note)


def _equal_table(equal: TableResults) -> ReportTable:
    scores, losses, evaluations = (equal.means(name) for name in ("test_score", "loss", "evaluations"))

    def beside(pair: pd.Series, form: str = ".3f") -> str:
        return " / ".join(format(pair[method], form) for method in METHODS)

    units = _printed("hidden")[IMPROVED]
    rows = [
        row(
            name,
            units[name],
            beside(scores.loc[name]),
            beside(losses.loc[name]),
            beside(evaluations.loc[name], ",.0f"),
        )
        for name in equal.datasets
    ]
    rows.append(row("mean", "", *(Cell(beside(means.mean()), bold=True) for means in (scores, losses)), ""))
    header = ["dataset", "hidden", "test accuracy", "squared error", "evaluations"]
    note = f"Each pair is {STANDARD}, then {IMPROVED}."
    return ReportTable(
        "kocer-equal-evaluations", "Kocer's methods on one network and one budget", header, rows, note
    )


def _printed_accuracies(results: TableResults) -> str:
    ours, printed = results.means("test_score"), _printed("test_score")
    answer = "Reproduced" if ((ours - printed).mean().abs() <= CLOSE_ENOUGH).all() else "Not reproduced"
    means = [
        f"{ours[method].mean():.3f} for {method} (printed: {printed[method].mean():.3f})"
        for method in METHODS
    ]
    gaps = (ours - printed).abs().stack()
    dataset, method = gaps.idxmax()
    return (
        f"{answer} on average. Our mean test accuracy is {listed(means)}. "
        f"The widest single gap is {100 * gaps.max():.1f} points, for {method} on {dataset}."
    )


def _more_accurate(results: TableResults) -> str:
    assert results.ranking
    (overall,) = results.ranking.pairs
    ahead, n_datasets = results.n_ahead(IMPROVED, STANDARD), len(results.datasets)
    real = [pair.better for pairs in results.score_pairs.values() for pair in pairs if pair.real]
    if overall.real and overall.better == IMPROVED:
        answer = "Supported" if ahead == n_datasets else "Supported on the whole"
    else:
        answer = "Not supported"
    side = "better" if overall.better == IMPROVED else "worse"
    across = f"it is really {side}" if overall.real else "the difference could be chance"
    return (
        f"{answer}. It is ahead on {ahead} of {n_datasets} datasets, really so on {real.count(IMPROVED)}, "
        f"and really behind on {real.count(STANDARD)}. Across them all, {across} ({p_text(overall.p_value)})."
    )


def _lower_error(results: TableResults) -> str:
    losses = results.means("loss")
    wins = int((losses[IMPROVED] < losses[STANDARD]).sum())
    answer = support(wins == len(losses), 2 * wins > len(losses))
    return f"{answer}. Its mean training error is lower on {wins} of {len(losses)} datasets."
