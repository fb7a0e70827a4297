"""How figures are named and written."""

from typing import NamedTuple

import numpy as np

from gradless.studies.analysis.cross_validation import TableResults

ABSENT = "n/a"

_TITLES = {"r2": "R²", "f1": "F1", "f1_macro": "macro F1", "roc_auc": "ROC AUC"}
_TITLES |= {"balanced_accuracy": "balanced accuracy", "average_precision": "average precision"}
_IN_PERCENT = ("accuracy", "balanced_accuracy")


class Measure(NamedTuple):
    """A score on tables, by its name in results.csv."""

    name: str

    @property
    def title(self) -> str:
        return _TITLES.get(self.name, self.name)

    @property
    def is_percent(self) -> bool:
        return self.name in _IN_PERCENT

    def figure(self, value: float) -> str:
        if self.is_percent:
            return f"{100 * value:.1f}"
        is_small = self.name.startswith("neg_") and abs(value) < 0.1  # An error is in the target's units.
        return figure_text(value) if is_small or abs(value) >= 10 else f"{value:.3f}"

    def text(self, value: float) -> str:
        return f"{self.figure(value)}%" if self.is_percent else self.figure(value)

    def gap(self, value: float) -> str:
        return f"{self.figure(value)} points" if self.is_percent else self.figure(value)


def measure_of(results: TableResults, dataset: str) -> Measure:
    return Measure(results.score_of(dataset))


def positive_class(results: TableResults, dataset: str) -> str | None:
    """The class that the score is about, if it is about one of two."""
    return results.datasets[dataset].get("positive", {}).get(results.score_of(dataset))


def measures_of(results: TableResults) -> list[Measure]:
    return sorted({measure_of(results, dataset) for dataset in results.datasets})


def figure_text(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    if np.isnan(value):
        return ABSENT
    return f"{value:z,.0f}" if value == 0 or 99.95 <= abs(value) < 1e7 else f"{value:#.3g}"
