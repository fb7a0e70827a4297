"""The last section of a report: the problems, the methods' settings and the machines."""

from collections import Counter

from gradless.data.wording import count, listing
from gradless.studies.analysis.results import Results
from gradless.studies.reporting.document import Picture, ReportTable, Section, row

_MOST_NAMES = 40


def setup_section(results: Results) -> Section:
    tables = [failures_table(results), data_table(results), problems_table(results)]
    items: list[ReportTable | Picture] = [table for table in tables if table.rows]
    return Section("Settings", items=[*items, settings_table(results), machines_table(results)])


def failures_table(results: Results) -> ReportTable:
    counts = results.failures.groupby(["dataset", "method", "error"], sort=False).size()
    rows = [row(*names, runs) for names, runs in counts.items()]
    return ReportTable(None, "Failed runs", ["dataset", "method", "error", "runs"], rows, n_labels=3)


def data_table(results: Results) -> ReportTable:
    rows = []
    for name, dataset in Results.of(results, "table").datasets.items():
        classes = [f"{label} ({size:,})" for label, size in (dataset["classes"] or {}).items()]
        target = f"{dataset['target']}: {listing(classes, _MOST_NAMES) or 'a number'}"
        target = ". ".join(filter(None, [target, dataset["score_note"]]))
        groups = f" in {count(dataset['groups'], 'group')}" if dataset["groups"] else ""
        columns = " ".join([f"{listing(dataset['columns'], _MOST_NAMES)}.", *dataset["notes"]])
        rows.append(row(name, f"{dataset['rows']:,}{groups}", target, columns))
    return ReportTable(None, "Data", ["dataset", "rows", "target", "columns"], rows, n_labels=4)


def problems_table(results: Results) -> ReportTable:
    others = {name: about for name, about in results.datasets.items() if about["kind"] != "table"}
    rows = [row(name, about["about"], about.get("size", "")) for name, about in others.items()]
    header = ["problem", "what it is", "variables"]
    return ReportTable(None, "Problems", header, rows, n_labels=2, folded=len(rows) > 10)


def settings_table(results: Results) -> ReportTable:
    """List each method's options and estimator settings, naming datasets only where they differ."""
    uses: dict[str, dict[tuple[str, str], list[str]]] = {}
    for experiment in results.experiments:
        label = ": ".join(filter(None, [experiment["protocol"], experiment["method"]]))
        settings = ", ".join(f"{name}={value}" for name, value in experiment["settings"].items())
        variant = experiment["options"], settings or "defaults"
        uses.setdefault(label, {}).setdefault(variant, []).append(experiment["dataset"])
    rows = [
        row(label if len(variants) == 1 else f"{label} on {listing(datasets, 4)}", *variant)
        for label, variants in uses.items()
        for variant, datasets in variants.items()
    ]
    note = "Every setting that is not listed has its default."
    return ReportTable(None, "Methods", ["method", "options", "settings"], rows, note, n_labels=3)


def machines_table(results: Results) -> ReportTable:
    keys = {key for experiment in results.experiments for key in experiment["keys"]}
    machines = (record["machine"] for key, record in results.records.items() if key in keys)
    counts = Counter((machine["hardware"], machine["versions"]) for machine in machines)
    rows = [row(*machine, f"{runs:,}") for machine, runs in sorted(counts.items())]
    note = "Times from different machines cannot be compared." if len(counts) > 1 else ""
    return ReportTable(None, "Machine and versions", ["machine", "versions", "runs"], rows, note, n_labels=2)
