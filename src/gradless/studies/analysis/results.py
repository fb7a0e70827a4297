"""A study's records as tables of figures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gradless.studies.analysis.targets import Curve

RUN = ["protocol", "dataset", "method", "repeat", "fold"]  # the columns that name a run

_FIGURES = ["loss", "evaluations", "steps", "cpu_seconds", "selection_seconds"]
_WORDS = ["stop_reason", "error"]
_OF_ONE_KIND = {"steps": "simulator", "selection_seconds": "table", "hidden": "table"}


@dataclass(frozen=True)
class Results:
    """`plan` and `records` are the JSON values of the study folder. Any problem is a `dataset` there."""

    plan: dict[str, Any]
    records: dict[str, dict[str, Any]]
    _values: dict[tuple[str, str, str], Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, whole: "Results", kind: str, protocol: str | None = None) -> Self:
        """Take the problems of one kind and, in a reproduction, of one protocol."""
        experiments = [
            experiment
            for experiment in whole.experiments
            if whole.datasets[experiment["dataset"]]["kind"] == kind
            and protocol in (None, experiment["protocol"])
        ]
        return cls({**whole.plan, "trials": experiments}, whole.records)

    @property
    def experiments(self) -> list[dict[str, Any]]:
        return self.plan["trials"]

    @cached_property
    def datasets(self) -> dict[str, dict[str, Any]]:
        described = {dataset["name"]: dataset for dataset in self.plan["datasets"]}
        return {experiment["dataset"]: described[experiment["dataset"]] for experiment in self.experiments}

    @cached_property
    def methods(self) -> list[str]:
        return _distinct(experiment["method"] for experiment in self.experiments)

    @property
    def protocol(self) -> str:
        """The first experiment's. It is empty in a comparison."""
        return self.experiments[0]["protocol"]

    @property
    def kinds(self) -> list[str]:
        return _distinct(dataset["kind"] for dataset in self.datasets.values())

    @property
    def scores(self) -> list[str]:
        """The names of the tables' scores."""
        return _distinct(name for dataset in self.datasets.values() for name in dataset.get("scores", ()))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run that has ended, in the plan's order."""
        rows = [
            self._row(experiment, index, record)
            for experiment in self.experiments
            for index, key in enumerate(experiment["keys"])
            if (record := self.records.get(key))
        ]
        scores = [f"{part}_{name}" for name in ["score", *self.scores] for part in ("train", "test")]
        runs = pd.DataFrame(rows, columns=[*RUN, *scores, *_FIGURES, "hidden", *_WORDS, "curve", "learning"])
        runs = runs.astype(dict.fromkeys(scores + _FIGURES, float) | dict.fromkeys(_WORDS, object))
        return runs.fillna(dict.fromkeys(_WORDS, ""))

    @property
    def failures(self) -> pd.DataFrame:
        return self.runs[self.runs["error"] != ""]

    @property
    def n_unfinished(self) -> int:
        return sum(len(experiment["keys"]) for experiment in self.experiments) - len(self.runs)

    def values(self, dataset: str, method: str, column: str) -> Any:
        """Return one column over the finished runs of an experiment."""
        if (dataset, method, column) not in self._values:
            experiment = self.finished.get((dataset, method))
            found = np.empty(0) if experiment is None else experiment[column].dropna().to_numpy()
            self._values[dataset, method, column] = found
        return self._values[dataset, method, column]

    def means(self, column: str) -> pd.DataFrame:
        """Return datasets by methods, with NaN where no run finished."""
        return self.grid(lambda dataset, method: _mean(self.values(dataset, method, column)))

    def grid(self, figure: Callable[[str, str], float]) -> pd.DataFrame:
        cells = [[figure(dataset, method) for method in self.methods] for dataset in self.datasets]
        return pd.DataFrame(cells, index=list(self.datasets), columns=self.methods, dtype=float)

    def by_run(self, dataset: str, column: str, methods: list[str]) -> pd.DataFrame:
        """Return repeats and folds by methods."""
        ran = [method for method in methods if (dataset, method) in self.finished]
        return pd.DataFrame({method: self.finished[dataset, method][column] for method in ran})

    def table(self) -> pd.DataFrame:
        """Return the rows of results.csv."""
        names = _distinct(["accuracy", *self.scores]) if self.scores else []
        scores = [f"{part}_{name}" for part in ("train", "test") for name in names]
        others = [name for name in [*_FIGURES, "hidden"] if _OF_ONE_KIND.get(name) in (None, *self.kinds)]
        table = self.runs.reindex(columns=[*self._run_columns, *scores, *others, *_WORDS])
        return table.astype({name: "Int64" for name in ("evaluations", "steps") if name in table})

    def points(self, column: str) -> pd.DataFrame:
        """Return a row for each point of each run's "curve", or of its "learning" curve."""
        frames = [
            pd.DataFrame(run[column]).assign(**{name: run[name] for name in self._run_columns})
            for run in self.runs.dropna(subset=column).to_dict("records")
        ]
        points = pd.concat(frames or [pd.DataFrame(columns=self._run_columns)], ignore_index=True)
        return points[_distinct([*self._run_columns, *points.columns])]

    @cached_property
    def finished(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The runs that succeeded, by dataset and method."""
        finished = self.runs[self.runs["error"] == ""].set_index(["repeat", "fold"])
        return dict(iter(finished.groupby(["dataset", "method"])))

    @property
    def _run_columns(self) -> list[str]:
        return RUN if self.protocol else RUN[1:]

    def _row(self, experiment: dict[str, Any], index: int, record: dict[str, Any]) -> dict[str, Any]:
        names = *(experiment[name] for name in RUN[:3]), *divmod(index, experiment["folds"])
        row = record | dict(zip(RUN, names, strict=True))
        row["hidden"] = "-".join(map(str, record.get("hidden", ())))
        if "test_score" in record:
            first = self.datasets[experiment["dataset"]]["scores"][0]
            row |= {f"{part}_{first}": record[f"{part}_score"] for part in ("train", "test")}
        return row


def quartile_curves(curves: Sequence[Curve], against: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Read the runs' staircases on one grid, from the latest start. An ended run keeps its last loss."""
    start = max(max(curve[against][0] for curve in curves), 1e-6 if against == "seconds" else 1)
    spaced = np.linspace if against == "steps" else np.geomspace  # as each is drawn
    x = spaced(start, max(start, *(curve[against][-1] for curve in curves)), 80)
    x = np.maximum(x, start)  # A point rounded to before the start would read a staircase from its end.
    losses = [
        np.take(curve["loss"], np.searchsorted(curve[against], x, side="right") - 1) for curve in curves
    ]
    return x, np.percentile(losses, [25, 50, 75], axis=0)


def _mean(values: Any) -> float:
    return values.mean() if len(values) else np.nan


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
