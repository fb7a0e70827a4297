"""Intervals and tests of the scores on tables, whose folds share rows."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gradless.studies.analysis import statistics
from gradless.studies.analysis.results import Results
from gradless.studies.analysis.statistics import Pair, Ranking


@dataclass(frozen=True)
class TableResults(Results):
    """`train_score` and `test_score` are each table's first score, or the one that `score` names."""

    score: str | None = None

    def by_score(self, name: str, only_if_judged: bool = False) -> "TableResults":
        """Take the tables that have this among their further scores."""
        further = {
            dataset
            for dataset, about in self.datasets.items()
            if name in about["scores"][1 : about["judged"] if only_if_judged else None]
        }
        experiments = [experiment for experiment in self.experiments if experiment["dataset"] in further]
        return TableResults({**self.plan, "trials": experiments}, self.records, name)

    def score_of(self, dataset: str) -> str:
        return self.score or self.datasets[dataset]["scores"][0]

    def margin(self, dataset: str, method: str, column: str) -> float:
        if (dataset, method) not in self.finished:
            return np.nan
        values = self._samples(dataset, self.finished[dataset, method][column]).dropna()
        return statistics.margin(values, self.datasets[dataset]["test_to_train"])

    def margins(self, column: str) -> pd.DataFrame:
        return self.grid(lambda dataset, method: self.margin(dataset, method, column))

    @cached_property
    def leaders(self) -> dict[str, list[str]]:
        """The methods that the tests put ahead on each dataset."""
        means = self.means("test_score").iterrows()
        return {name: statistics.leaders(row.dropna().index, self.score_pairs[name]) for name, row in means}

    @cached_property
    def score_pairs(self) -> dict[str, list[Pair]]:
        return {
            name: self._pairs(name, self.by_run(name, "test_score", self.methods)) for name in self.datasets
        }

    @cached_property
    def loss_pairs(self) -> dict[str, list[Pair]]:
        """Tests of the training loss, among the largest set of methods that minimise the same function."""
        pairs = {}
        for dataset in self.datasets:
            experiments = [
                each for each in self.experiments if each["dataset"] == dataset and each["objective"]
            ]
            counts = Counter(experiment["objective"] for experiment in experiments)
            commonest = max(counts, key=counts.__getitem__, default=None)
            methods = [each["method"] for each in experiments if each["objective"] == commonest]
            pairs[dataset] = self._pairs(dataset, -self.by_run(dataset, "loss", methods))
        return pairs

    @cached_property
    def ranking(self) -> Ranking | None:
        """Methods are ranked on the folds that all of them finished, since folds differ in difficulty."""
        scores = {name: self.by_run(name, "test_score", self.methods) for name in self.datasets}
        means = pd.DataFrame({name: folds.dropna().mean() for name, folds in scores.items()}, self.methods)
        return statistics.rank_across(means.T)

    def n_ahead(self, first: str, second: str) -> int:
        """Count the datasets on which the test of their scores has `first` ahead, if only by chance."""
        pairs = (pair for pairs in self.score_pairs.values() for pair in pairs if not pair.tied)
        return sum((pair.better, pair.worse) == (first, second) for pair in pairs)

    def summary(self) -> dict[str, pd.DataFrame]:
        columns = {"test_score": self.means("test_score"), "margin": self.margins("test_score")}
        names = ["train_score", "loss", "evaluations", "cpu_seconds"]
        names += [f"test_{name}" for name in self.scores]
        return columns | {name: self.means(name) for name in names}

    def tests(self) -> list[tuple[str | None, str, Pair]]:
        """Every test, with its dataset and its measure."""
        found: list[tuple[str | None, str, Pair]] = []
        for results in [self, *self.also_judged]:
            measure = f"test_{results.score or 'score'}"
            overall = [(None, results.ranking.pairs)] if results.ranking else []
            by_dataset: list[Any] = [*results.score_pairs.items(), *overall]
            found += [(dataset, measure, pair) for dataset, pairs in by_dataset for pair in pairs]
        return found + [(name, "loss", pair) for name, pairs in self.loss_pairs.items() for pair in pairs]

    @cached_property
    def also_judged(self) -> list["TableResults"]:
        """The further scores that get a verdict, as balanced accuracy does on an imbalanced table."""
        views = (self.by_score(name, only_if_judged=True) for name in self.scores)
        return [view for view in views if view.experiments]

    def _pairs(self, dataset: str, scores: pd.DataFrame) -> list[Pair]:
        if scores.empty:
            return []
        return statistics.pairs_within(
            self._samples(dataset, scores), self.datasets[dataset]["test_to_train"]
        )

    def _samples(self, dataset: str, values: Any) -> Any:
        """Repeats of a splitter's splits bring no new rows, so they count as one, unless it has only one."""
        about = self.datasets[dataset]
        return values.groupby("fold").mean() if about["splitter"] and about["test_to_train"] else values

    def _row(self, experiment: dict[str, Any], index: int, record: dict[str, Any]) -> dict[str, Any]:
        row = super()._row(experiment, index, record)
        if self.score:
            row |= {f"{part}_score": row.get(f"{part}_{self.score}") for part in ("train", "test")}
        return row
