"""The report of a comparison: the verdict, each kind of problem's sections, and the settings."""

from collections import Counter
from dataclasses import replace
from types import ModuleType

from gradless.data.wording import count
from gradless.studies.analysis.cross_validation import TableResults
from gradless.studies.analysis.parts import Part, parts_of
from gradless.studies.analysis.results import Results
from gradless.studies.reporting import on_runs, on_tables, verdict
from gradless.studies.reporting.document import Document, Section, listed
from gradless.studies.reporting.setup import setup_section


def comparison_document(results: Results) -> Document:
    parts = parts_of(results)
    findings = [finding for part in parts for finding in _writer(part).findings(part)]
    sections = [Section("Verdict", verdict.gaps(results) + findings)]
    for part in parts:
        whose = f" on {part.kinds[0]}s" if len(parts) > 1 else ""
        sections += [
            replace(each, title=each.title + whose) for each in _writer(part).sections(part) if each.items
        ]
    kinds = Counter(
        "dataset" if each["kind"] == "table" else each["kind"] for each in results.datasets.values()
    )
    problems = listed([count(number, kind) for kind, number in kinds.items()])
    subtitle = " ".join([*(_writer(part).design(part) for part in parts), verdict.MEANING_OF_REAL])
    title = f"{count(len(results.methods), 'method')} on {problems}"
    return Document(title, subtitle, [*sections, setup_section(results)])


def _writer(part: Part) -> ModuleType:
    return on_tables if isinstance(part, TableResults) else on_runs
