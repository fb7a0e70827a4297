"""The tables and figures that every kind of problem has."""

from collections.abc import Callable

import numpy as np

from gradless.studies.analysis.results import Results, quartile_curves
from gradless.studies.analysis.statistics import Pair, Ranking
from gradless.studies.reporting.document import Cell, Picture, ReportTable, row
from gradless.studies.reporting.measures import ABSENT, figure_text
from gradless.studies.reporting.verdict import p_text

Tests = tuple[dict[str, list[str]], dict[str, list[Pair]]]  # the leaders and the pairs, by dataset

BANDS = "The median over all {}, in a band from the lower to the upper quartile."


def grid(results: Results, name: str, title: str, cell: Callable[[str, str], Cell], note: str) -> ReportTable:
    """A table of datasets by methods, with the longer list down the side and no empty method."""
    datasets, noun = list(results.datasets), "dataset" if results.kinds == ["table"] else results.kinds[0]
    methods = [m for m in results.methods if any(cell(dataset, m).text != ABSENT for dataset in datasets)]
    if not methods or len(methods) > len(datasets):
        rows = [row(method, *(cell(dataset, method) for dataset in datasets)) for method in methods]
        return ReportTable(name, title, ["method", *datasets], rows, note)
    rows = [row(dataset, *(cell(dataset, method) for method in methods)) for dataset in datasets]
    return ReportTable(name, title, [noun, *methods], rows, note)


def marked(
    results: Results,
    name: str,
    title: str,
    text: Callable[[str, str], str],
    note: str,
    tests: Tests | None = None,
) -> ReportTable:
    """A grid that marks failed runs and, given the `tests`, the leaders and those really behind them."""
    failed = set(zip(results.failures["dataset"], results.failures["method"], strict=True))

    def cell(dataset: str, method: str) -> Cell:
        if not (figures := text(dataset, method)):
            return Cell("failed" if (dataset, method) in failed else ABSENT)
        if (dataset, method) in failed:
            figures += " †"
        leaders, pairs = (tests[0][dataset], tests[1][dataset]) if tests else ([], [])
        is_beaten = any(pair.real and pair.worse == method and pair.better in leaders for pair in pairs)
        return Cell(f"↓ {figures}" if is_beaten else figures, bold=method in leaders)

    return grid(results, name, title, cell, f"{note} † Some runs failed." if failed else note)


def spread_text(values: np.ndarray) -> str:
    """Return the mean and the standard deviation, as "0.250 ± 0.0310", or nothing if there are no values."""
    spread = f" ± {figure_text(values.std(ddof=1))}" if len(values) > 1 and np.isfinite(values).all() else ""
    return f"{figure_text(values.mean())}{spread}" if len(values) else ""


def mean_table(results: Results, column: str, name: str, title: str, note: str) -> ReportTable:
    means = results.means(column)
    return grid(
        results, name, title, lambda dataset, method: Cell(figure_text(means.at[dataset, method])), note
    )


def time_table(results: Results, run: str) -> ReportTable:
    left_out = "compiling or choosing a hidden size" if run == "fit" else "compiling"
    note = f"Mean of the {run}s, without {left_out}."
    return mean_table(results, "cpu_seconds", "time", f"CPU seconds a {run}", note)


def evaluations_table(results: Results, run: str = "fit") -> ReportTable:
    note = f"Mean of the {run}s. A method that converges stops short of its budget."
    return mean_table(results, "evaluations", "evaluations", "Evaluations used", note)


def test_row(dataset: str | None, measure: str, pair: Pair, lead: str) -> list[Cell]:
    answer = Cell("real" if pair.real else "a tie" if pair.tied else "could be chance", bold=pair.real)
    where, lead = ("all", "") if dataset is None else (dataset, lead)
    return row(where, measure, pair.better, pair.worse, answer, lead, p_text(pair.p_value).lstrip("p ="))


def tests_table(noun: str, rows: list[list[Cell]], within: str) -> ReportTable:
    note = (
        f"{within} Across them, Wilcoxon's signed-rank test, which counts only if Friedman's test passes. "
        "Each p-value has Holm's correction for the number of pairs."
    )
    header = [noun, "measure", "ahead", "behind", "difference", "lead", "p"]
    return ReportTable("tests", "Every pair of methods", header, rows, note, n_labels=5)


def bands(results: Results, dataset: str, against: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each method's quartiles of the loss. One with a run that has no curve is left out."""
    curves = {method: results.values(dataset, method, "curve") for method in results.methods}
    return {
        method: quartile_curves(each, against)
        for method, each in curves.items()
        if min((len(curve["loss"]) for curve in each), default=0)
        and max(len(curve["loss"]) for curve in each) > 1
    }


def rank_pictures(ranking: Ranking | None, name: str, measure: str, noun: str) -> list[ReportTable | Picture]:
    if ranking is None:
        return []
    note = "A black bar joins methods among which no difference can be called real, and thins to pass others."
    note += " Of any other two the upper is really better, unless an arrow points from the lower to it."
    return [Picture(name, f"Mean rank by {measure}", lambda plots: plots.rank_diagram(ranking, noun), note)]
