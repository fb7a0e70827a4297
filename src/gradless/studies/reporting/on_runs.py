"""What a report says of methods on functions or on simulators."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from gradless.data.wording import count
from gradless.studies.analysis.independent import IndependentResults
from gradless.studies.analysis.targets import TOLERANCES, share_reached
from gradless.studies.reporting import tables, verdict
from gradless.studies.reporting.document import Cell, Finding, Picture, ReportTable, Section, listed, row
from gradless.studies.reporting.measures import figure_text

_MOST_IN_WORDS = 6  # With more problems than this, the verdict leaves each one to the tables.
_NOISY_LEFT_OUT = " Noisy functions are left out."


def design(results: IndependentResults) -> str:
    experiment = results.experiments[0]
    settings, size = experiment["settings"], results.datasets[experiment["dataset"]].get("size", 1)
    if "max_steps" in settings:
        budget = count(int(settings["max_steps"]), "step")
    elif "max_time" in settings:
        budget = f"{settings['max_time']} {'CPU seconds' if results.kind == 'function' else 'seconds'}"
    elif len({each["settings"]["max_evals"] for each in results.experiments}) > 1:
        budget = f"{int(settings['max_evals']) // size:,} evaluations for each variable"
    else:
        budget = count(int(settings["max_evals"]), "evaluation")
    runs = count(experiment["repeats"], "run")
    return f"On each {results.kind}, every method has {runs} of {budget}, with seed {experiment['seed']}."


def findings(results: IndependentResults) -> list[Finding]:
    found, kind = [], results.kind
    if times := results.target_times:
        shares = sorted(((np.isfinite(each).mean(), method) for method, each in times.items()), reverse=True)
        text = listed([f"{100 * share:.1f}% for {method}" for share, method in shares])
        found.append(Finding("Targets reached", f"{text}."))
    if ranking := results.ranking:
        found.append(
            Finding(f"Across {ranking.n_datasets} {kind}s", verdict.across(ranking, results.methods, kind))
        )
    if len(results.datasets) <= _MOST_IN_WORDS:
        found += [Finding(name, _within(results, name)) for name in results.datasets]
    if len(results.methods) > 1 and results.experiments[0]["repeats"] < results.runs_needed:
        text = f"Proving a difference on a single {kind} would take at least {results.runs_needed} repeats."
        found.append(Finding("Too few runs", text))
    elif len(results.methods) > 1 and len(results.datasets) > _MOST_IN_WORDS:
        found.append(Finding(f"On single {kind}s", _single_wins(results)))
    return found


def sections(results: IndependentResults) -> list[Section]:
    kind, measure = results.kind, _measure(results)
    details = [tables.time_table(results, "run"), tables.evaluations_table(results, "run")]
    rows = [tables.test_row(name, measure, pair, figure_text(pair.gap)) for name, _, pair in results.tests()]
    note = f"All these tests share the 5% level. On one {kind}, the rank-sum test, and the medians' lead."
    details.append(tables.tests_table(kind, sorted(rows, key=lambda cells: cells[0].text != "all"), note))
    outcomes = _final_tables(results)
    if len(results.datasets) > 1 and len(results.methods) > 1:
        outcomes.append(_wins_table(results))
    found = [
        Section("Targets", items=_targets(results) + _profiles(results) if kind == "function" else []),
        Section("Results", items=outcomes),
        Section("Convergence", items=[_convergence(results)]),
        Section("Ranks", items=tables.rank_pictures(results.ranking, "ranks", measure, kind)),
        Section("Details", items=[replace(table, folded=True) for table in details if table.rows]),
    ]
    for item in (item for section in found for item in section.items):
        item.name = f"{kind}s-{item.name}"
    return found


def _final_tables(results: IndependentResults) -> list[ReportTable | Picture]:
    sign, title = _sign(results), "Return on fresh episodes" if results.kind == "simulator" else "Final value"

    def spread(dataset: str, method: str) -> str:
        return tables.spread_text(sign * results.values(dataset, method, "loss"))

    def best(dataset: str, method: str) -> str:
        losses = results.values(dataset, method, "loss")
        return figure_text(sign * losses.min()) if len(losses) else ""

    note = "Mean ± standard deviation. The leader by ranks is bold, and ↓ marks those really behind it."
    if (results.runs["stop_reason"] == "target").any():
        note += " Of two runs that reached the last target, the quicker is the better."
    means = tables.marked(results, "final", title, spread, note, (results.leaders, results.pairs))
    return [
        replace(means, is_main=len(results.datasets) <= _MOST_IN_WORDS or not results.target_times),
        replace(tables.marked(results, "best", f"{title} of the best run", best, ""), folded=True),
    ]


def _measure(results: IndependentResults) -> str:
    return "return" if results.kind == "simulator" else "final value"


def _sign(results: IndependentResults) -> int:
    """A simulator's loss is its return, negated."""
    return -1 if results.kind == "simulator" else 1


def _within(results: IndependentResults, name: str) -> str:
    if not (best := results.leaders[name]):
        return "No run finished."
    median = figure_text(_sign(results) * np.median(results.values(name, best[0], "loss")))
    verb = "has" if len(results.standings[name].columns) == 1 else "leads, with"
    text = f"{best[0]} {verb} a median {_measure(results)} of {median}."
    if len(best) > 1:
        text = f"{listed(best)} share the lead in {_measure(results)}."
    return f"{text} {verdict.leads(best[0], results.pairs[name], is_named=len(best) == 1)}".strip()


def _real_wins(results: IndependentResults) -> Counter[tuple[str, str]]:
    return Counter(
        (pair.better, pair.worse) for pairs in results.pairs.values() for pair in pairs if pair.real
    )


def _single_wins(results: IndependentResults) -> str:
    if not (wins := _real_wins(results)):
        return "None of the differences can be called real."
    best = next(iter(results.ranking.mean_ranks)) if results.ranking else results.methods[0]
    scores = [
        f"{wins[best, rival]} to {wins[rival, best]} against {rival}"
        for rival in results.methods
        if rival != best
    ]
    return f"In real wins to real losses, {best} stands {listed(scores)}."


def _wins_table(results: IndependentResults) -> ReportTable:
    wins, methods = _real_wins(results), results.methods
    rows = [row(one, *("" if one == other else wins[one, other] for other in methods)) for one in methods]
    note = f"On how many of the {len(results.datasets)} {results.kind}s the row really beats the column."
    return ReportTable("wins", "Real wins", ["method", *methods], rows, note)


def _most_evaluations(results: IndependentResults, more_than_size: int) -> float:
    sizes = results.runs["dataset"].map(lambda name: results.datasets[name]["size"])
    return float((results.runs["evaluations"] / (sizes + more_than_size)).max())


def _targets(results: IndependentResults) -> list[ReportTable | Picture]:
    if not (times := results.target_times):
        return []
    most, unit = _most_evaluations(results, 0), "evaluations for each variable"
    budgets = [*(10.0**power for power in range(1, 10) if 10**power < 0.9 * most), most]
    shares = {method: 100 * share_reached(each, budgets) for method, each in times.items()}
    best = np.max(list(shares.values()), axis=0)
    rows = []
    for method, each in shares.items():
        cells = [Cell(f"{share:.1f}", bold=share == top > 0) for share, top in zip(each, best, strict=True)]
        rows.append(row(method, *cells))
    note = "Five targets a decade, from 100 above the minimum down to 1e-8 (1e-6 in bbob-constrained)."
    if any(about["minimum"] is None for about in results.datasets.values()):
        note += " Functions whose minimum is unknown are left out."
    if results.noisy:
        note += _NOISY_LEFT_OUT
    header = ["method", *(f"{budget:,.0f}" if budget >= 10 else figure_text(budget) for budget in budgets)]

    def draw(plots: Any) -> Any:
        return plots.distributions({"": times}, results.methods, most, unit, "targets reached (%)")

    return [
        Picture("targets", "Targets reached against evaluations", draw, note),
        ReportTable("targets", f"Targets reached (%), by {unit}", header, rows, is_main=True),
    ]


def _profiles(results: IndependentResults) -> list[ReportTable | Picture]:
    if results.noisy == set(results.datasets):
        return []

    def draw(plots: Any) -> Any:
        panels = {f"tolerance {each:g}": results.profile_times(each) for each in TOLERANCES}
        unit = "simplex gradients (n + 1 evaluations)"
        return plots.distributions(
            panels, results.methods, _most_evaluations(results, 1), unit, "runs solved (%)"
        )

    note = (
        "After Moré and Wild. A run is solved once its error is the tolerance times that of its start. "
        "Where the minimum is unknown, the lowest value of any run stands for it."
    )
    if results.noisy:
        note += _NOISY_LEFT_OUT
    return [Picture("profiles", "Data profiles", draw, note)]


def _convergence(results: IndependentResults) -> Picture:
    if results.kind == "simulator":
        against, label = "steps", "return in training"
    else:
        problems = results.datasets.values()
        labels = {"lowest value" if about["minimum"] is None else "error" for about in problems}
        against, label = "evaluations", " or ".join(sorted(labels))

    def shown(name: str, losses: np.ndarray) -> np.ndarray:
        if (minimum := results.datasets[name].get("minimum")) is None:
            return _sign(results) * losses
        errors = losses - minimum  # A logarithmic axis has no place for zero.
        return np.maximum(errors, errors[errors > 0].min(initial=results.datasets[name]["last_target"]))

    def draw(plots: Any) -> Any:
        panels = {
            name: {
                method: (x, shown(name, band))
                for method, (x, band) in tables.bands(results, name, against).items()
            }
            for name in results.datasets
        }
        return plots.convergence(panels, results.methods, against, label, is_logarithmic=against != "steps")

    return Picture("convergence", f"By {against}", draw, tables.BANDS.format("runs"))
