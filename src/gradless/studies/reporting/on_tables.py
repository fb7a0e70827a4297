"""What a report says of methods on tables."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from gradless.data.wording import count
from gradless.studies.analysis.cross_validation import TableResults
from gradless.studies.analysis.statistics import leaders
from gradless.studies.reporting import tables, verdict
from gradless.studies.reporting.document import Cell, Finding, Picture, ReportTable, Section, listed, row
from gradless.studies.reporting.measures import (
    ABSENT,
    Measure,
    figure_text,
    measure_of,
    measures_of,
    positive_class,
)

_AGAINST = {"evaluations": "evaluations", "iterations": "iterations", "seconds": "time"}


def design(results: TableResults) -> str:
    ordered = _ordered_in_time(results)  # These have a finding of their own.
    experiment = min(results.experiments, key=lambda each: each["dataset"] in ordered)
    about = results.datasets[experiment["dataset"]]
    repeats = f", repeated {experiment['repeats']} times" if experiment["repeats"] > 1 else ""
    splits = f"{experiment['folds']}-fold cross-validation"
    if about["splitter"]:
        splits = f"Splits from {about['splitter']}"
    text = f"{splits}{repeats}, with seed {experiment['seed']}."
    if not about["test_to_train"]:
        text += " With one split, intervals and tests cover the seeds, and not the choice of rows."
    if searches := [each["settings"] for each in results.experiments if not each["reference"]]:
        evaluations, seconds = searches[0].get("max_evals"), searches[0].get("max_time")
        budget = f"{seconds} CPU seconds" if seconds else count(int(evaluations), "evaluation")
        text += f" Every method has the same folds, and {budget} a fit."
    if any(experiment["reference"] for experiment in results.experiments):
        text += " The reference models run to their own stopping rules."
    return text


def findings(results: TableResults) -> list[Finding]:
    found = []
    if ordered := _ordered_in_time(results):
        names = listed([f"{name} (by {column})" for name, column in ordered.items()])
        text = f"{names}. Each fold trains on the rows before its test rows; --time none overrules."
        found.append(Finding("Ordered in time", text))
    for view in [results, *results.also_judged]:
        if ranking := view.ranking:
            which = f"imbalanced datasets, by {Measure(view.score).title}" if view.score else "datasets"
            text = verdict.across(ranking, view.methods, "dataset")
            found.append(Finding(f"Across {ranking.n_datasets} {which}", text))
    for dataset in results.datasets:
        sentences = [_scores_within(results, dataset)]
        for view in results.also_judged:
            if dataset in view.datasets and any(name == dataset for name, _ in results.finished):
                sentences += [
                    "The classes are imbalanced, so accuracy may mislead.",
                    _scores_within(view, dataset),
                ]
        found.append(Finding(dataset, " ".join(filter(None, [*sentences, _losses_within(results, dataset)]))))
    return found


def sections(results: TableResults) -> list[Section]:
    further = [view for name in results.scores if (view := results.by_score(name)).experiments]
    scores = [score_table(results)]
    for number, view in enumerate(further, 2):
        is_named = (name := _file_name(view)) not in ("score", scores[0].name) and view.score != "r2"
        scores.append(replace(score_table(view), name=name if is_named else f"score-{number}"))
    details = [score_table(results, "train"), tables.evaluations_table(results), hidden_table(results)]
    details.append(tests_table(results))
    convergence: list[Any] = convergence_pictures(results)
    if results.runs["loss"].notna().any():
        convergence.append(loss_table(results))
    return [
        Section(
            "Results",
            items=[*(replace(each, is_main=True) for each in scores), tables.time_table(results, "fit")],
        ),
        Section("Charts", items=[score_bars(results), time_bars(results)]),
        Section("Convergence", items=convergence),
        Section("Learning curves", items=_learning_curves(results)),
        Section("Ranks", items=tables.rank_pictures(results.ranking, "ranks", "test score", "dataset")),
        Section("Details", items=[replace(table, folded=True) for table in details if table.rows]),
    ]


def score_with_margin(results: TableResults, dataset: str, method: str, part: str = "test") -> str:
    """Return "96.0 ± 2.1", or nothing if no run finished."""
    if not len(scores := results.values(dataset, method, f"{part}_score")):
        return ""
    figures = scores.mean(), results.margin(dataset, method, f"{part}_score")
    return " ± ".join(measure_of(results, dataset).figure(each) for each in figures if np.isfinite(each))


def score_table(results: TableResults, part: str = "test") -> ReportTable:
    def text(dataset: str, method: str) -> str:
        return score_with_margin(results, dataset, method, part)

    titles = (f"{each.title} (%)" if each.is_percent else each.title for each in measures_of(results))
    measures = " or ".join(titles)
    note = "Mean and 95% interval, widened for overlapping folds."
    positives = {name: label for name in results.datasets if (label := positive_class(results, name))}
    if len(positives) == len(results.datasets) == 1:
        measures += f" of the class {next(iter(positives.values()))}"
    elif positives:
        note += f" It is of the class {listed([f'{label} in {name}' for name, label in positives.items()])}."
    if part == "train":
        return tables.marked(results, f"training-{_file_name(results)}", f"Training {measures}", text, note)
    best = "leader on shared folds" if len(results.failures) or results.n_unfinished else "highest"
    note += f" The {best} is bold, and ↓ marks those that are really below it."
    tests = results.leaders, results.score_pairs
    return tables.marked(results, _file_name(results), f"Test {measures}", text, note, tests)


def loss_table(results: TableResults) -> ReportTable:
    def text(dataset: str, method: str) -> str:
        losses = results.values(dataset, method, "loss")
        return f"{tables.spread_text(losses)} ({figure_text(losses.min())})" if len(losses) else ""

    note = (
        "Mean ± standard deviation of the fits, and the best in brackets, with the penalty if there is one."
    )
    return tables.marked(results, "loss", "Training loss", text, note)


def hidden_table(results: TableResults) -> ReportTable:
    def cell(dataset: str, method: str) -> Cell:
        networks = [*filter(None, results.values(dataset, method, "hidden"))]
        sizes, fits = np.unique(networks, return_counts=True)
        if len(sizes) < 2:
            return Cell(str(next(iter(sizes), ABSENT)))
        return Cell(", ".join(f"{sizes[i]} ({fits[i]})" for i in np.argsort(-fits, kind="stable")))

    note = "Where they differ between folds, each size has its number of fits in brackets."
    return tables.grid(results, "hidden-sizes", "Hidden units", cell, note)


def tests_table(results: TableResults) -> ReportTable:
    rows = []
    for dataset, column, pair in sorted(results.tests(), key=lambda test: test[0] is not None):
        name = column.removeprefix("test_")
        measure = measure_of(results, dataset) if dataset and name == "score" else Measure(name)
        if name == "loss":
            rows.append(tables.test_row(dataset, "training loss", pair, figure_text(pair.gap)))
        else:
            rows.append(tables.test_row(dataset, f"test {measure.title}", pair, measure.figure(pair.gap)))
    return tables.tests_table("dataset", rows, "Within a dataset, the corrected resampled t-test.")


def score_bars(results: TableResults, printed: Any = None) -> Picture:
    """Draw test scores. Beside accuracies, R² is shown in percent too."""
    measures = measures_of(results)
    is_percent = any(measure.is_percent for measure in measures)
    scale, unit = (100, " (%)") if is_percent else (1, "")
    label = f"test {' or '.join(measure.title for measure in measures)}{unit}"
    means, margins = scale * results.means("test_score"), scale * results.margins("test_score")
    note = "Means, with 95% intervals widened for overlapping folds."

    def draw(plots: Any) -> Any:
        return plots.bars(means, margins, label, printed, is_percent=is_percent)

    return Picture(_file_name(results), f"T{label[1:]}", draw, note)


def time_bars(results: TableResults, printed: Any = None) -> Picture:
    means, margins = results.means("cpu_seconds"), results.margins("cpu_seconds")

    def draw(plots: Any) -> Any:
        return plots.bars(means, margins, "CPU seconds", printed, may_be_logarithmic=True)

    return Picture("time", "CPU time a fit", draw, "Means, with 95% intervals.")


def convergence_pictures(results: TableResults) -> list[Picture]:
    """By evaluations, by iterations and by time. The curves of format 1 have no iterations."""
    note = tables.BANDS.format("fits")
    if any(
        each["reference"] and len(results.values(each["dataset"], each["method"], "curve"))
        for each in results.experiments
    ):
        note += " For backprop it is its own loss and penalty, and a pass over the rows counts as one."

    def picture(against: str) -> Picture:
        def draw(plots: Any) -> Any:
            panels = {name: tables.bands(results, name, against) for name in results.datasets}
            x_label = "CPU seconds" if against == "seconds" else against
            return plots.convergence(panels, results.methods, x_label, "best training loss")

        return Picture(f"convergence-{_AGAINST[against]}", f"By {_AGAINST[against]}", draw, note)

    curves = results.runs["curve"].dropna()
    return [picture(against) for against in _AGAINST if len(curves) and against in curves.iloc[0]]


def _learning_curves(results: TableResults) -> list[ReportTable | Picture]:
    if (points := results.points("learning")).empty:
        return []
    by_share = points.groupby(["dataset", "method", "share"], sort=False)
    means = by_share[["rows", "train_score", "test_score"]].mean()
    measures = {name: measure_of(results, name) for name in results.datasets}
    rows = [
        row(dataset, method, f"{size:,.0f}", *map(measures[dataset].text, scores))
        for (dataset, method, _), size, *scores in means.itertuples()
    ]
    label = " or ".join(measure.title for measure in measures_of(results))
    note = "Means of fits with the whole budget. Solid lines are test rows, and dotted ones training rows."
    header = ["dataset", "method", "training rows", "training", "test"]
    return [
        Picture(
            "learning",
            f"By training rows: {label}",
            lambda plots: plots.learning(means, results.methods, label),
            note,
        ),
        ReportTable("learning", f"The figures: {label}", header, rows, n_labels=2, folded=True),
    ]


def _ordered_in_time(results: TableResults) -> dict[str, str]:
    """The column that orders each such table."""
    return {name: about["time"] for name, about in results.datasets.items() if about.get("time")}


def _file_name(results: TableResults) -> str:
    """The score's name, unless it is the user's own, which may be no name for a file."""
    names = {measure.name for measure in measures_of(results)}
    if names <= {"accuracy", "r2"}:
        return "accuracy"
    return names.pop().replace("_", "-") if len(names) == 1 and names <= set(get_scorer_names()) else "score"


def _scores_within(results: TableResults, dataset: str) -> str:
    means = results.means("test_score").loc[dataset].dropna()
    if means.empty:
        return "No run finished with a score."
    measure = measure_of(results, dataset)
    title, highest = f"test {measure.title}", measure.text(means.max())
    if label := positive_class(results, dataset):
        title += f" for the class {label}"
    if len(means) == 1:
        return f"{means.index[0]} has a {title} of {highest}."
    best = results.leaders[dataset]
    if np.allclose(means[best], means.max(), rtol=0, atol=1e-9):
        text = f"{listed(best)} {'has' if len(best) == 1 else 'share'} the highest {title}, {highest}."
    else:
        text = f"On shared folds, {listed(best)} {'leads' if len(best) == 1 else 'lead'} in {title}."
    tests = verdict.leads(best[0], results.score_pairs[dataset], measure.gap, is_named=len(best) == 1)
    return f"{text} {tests}".strip()


def _losses_within(results: TableResults, dataset: str) -> str:
    pairs = results.loss_pairs[dataset]
    if not pairs:
        return ""
    n_searches = results.means("loss").loc[dataset].count()
    tested = list(dict.fromkeys(method for pair in pairs for method in (pair.better, pair.worse)))
    among = "" if len(tested) == n_searches else f" among the {len(tested)} that minimise the same function"
    if not any(pair.real for pair in pairs):
        return f"No difference in training loss{among} can be called real."
    best = leaders(tested, pairs)
    text = f"{listed(best)} {'reaches' if len(best) == 1 else 'share'} the lowest training loss{among}"
    if any(pair.real and pair.worse == best[0] for pair in pairs):  # as only failed runs can bring about
        return f"In training loss{among}: {verdict.leads(best[0], pairs)}"
    unproven = verdict.unproven_leads(
        best[0], [pair for pair in pairs if not {pair.better, pair.worse} <= set(best)]
    )
    return f"{text}, though the {unproven}." if unproven else f"{text}, by a real margin."
