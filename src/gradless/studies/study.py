"""What `compare` and `reproduce` return."""

import os
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from gradless.studies.analysis.parts import Part, parts_of
from gradless.studies.analysis.results import Results
from gradless.studies.papers.reproduction import reproduction_document
from gradless.studies.reporting.document import Document
from gradless.studies.reporting.folder import prepare_folder, write_folder
from gradless.studies.reporting.report import comparison_document
from gradless.studies.running.store import readable_store, writable_store


class Study:
    """A finished study. Print it for the verdict.

    `test_score` is a table's first score: by default the accuracy, from 0 to 1, or R² for regression.
    `n_reused` counts the runs that were found in the folder and not performed again.
    """

    def __init__(self, results: Results, n_reused: int = 0) -> None:
        self.results = results
        self.n_reused = n_reused

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        """Read the study that was last run in `folder`, by this release or an earlier one. Nothing is run."""
        with readable_store(Path(folder)) as store:
            plan = store.plan() or {"trials": []}
            records = store.records(key for experiment in plan["trials"] for key in experiment["keys"])
        if not records:
            raise ValueError(f"No run of the study in {folder} has finished.")
        return cls(Results(plan, records), len(records))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, as in results.csv."""
        return self.results.table()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Means for each dataset and method. `margin` is half the width of the test score's 95% interval."""
        frames = [pd.concat(part.summary(), axis="columns").stack(future_stack=True) for part in self._parts]
        protocols = [part.protocol for part in self._parts]
        summary = pd.concat(frames, keys=protocols, names=["protocol", "dataset", "method"])
        return summary if self._is_reproduction else summary.droplevel("protocol")

    @cached_property
    def tests(self) -> pd.DataFrame:
        """A row for each pairwise test. Those across all the datasets of a kind have no dataset."""
        rows = [
            dict(vars(pair), protocol=part.protocol, kind=part.kinds[0], dataset=dataset, measure=measure)
            for part in self._parts
            for dataset, measure, pair in part.tests()
        ]
        columns = ["dataset", "measure", "better", "worse", "gap", "p_value", "real"]
        if self._is_reproduction:
            columns.insert(0, "protocol")
        if len(self.results.kinds) > 1:
            columns.append("kind")
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each stored point of each run's loss curve."""
        return self.results.points("curve")

    @cached_property
    def learning_curves(self) -> pd.DataFrame:
        """With `train_sizes`, a row for each run and size."""
        return self.results.points("learning")

    @property
    def verdict(self) -> str:
        """Which differences are real, in plain words."""
        paragraphs = []
        for section in self.document.sections:
            lines = [f"{lead}{'' if lead.endswith('?') else ':'} {text}" for lead, text in section.findings]
            if lines:
                paragraphs.append("\n".join([section.title, *lines] if self._is_reproduction else lines))
        return "\n\n".join(paragraphs)

    @cached_property
    def document(self) -> Document:
        return (reproduction_document if self._is_reproduction else comparison_document)(self.results)

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write a study folder, and return the path of its report."""
        prepare_folder(Path(folder), inputs=[])
        with writable_store(Path(folder)) as store:
            records = self.results.records
            stored = store.records(records)
            store.add({key: record for key, record in records.items() if record != stored.get(key)})
            store.set_notes(plan=self.results.plan)
        write_folder(Path(folder), self.runs, self.document)
        return Path(folder, "report.html")

    def __repr__(self) -> str:
        if self._is_reproduction:
            return self.verdict
        blocks = []
        for table in self.document.main_tables:
            cells = pd.DataFrame(
                [[cell.text for cell in cells] for cells in table.rows], columns=table.header
            )
            blocks.append(f"{table.title}\n{cells.to_string(index=False)}")
        return "\n\n".join([*blocks, self.verdict])

    @property
    def _is_reproduction(self) -> bool:
        return "papers" in self.results.plan

    @cached_property
    def _parts(self) -> list[Part]:
        return parts_of(self.results)
