"""Tests and profiles of the runs on functions or simulators, each of which stands alone."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gradless.studies.analysis import statistics
from gradless.studies.analysis.results import Results
from gradless.studies.analysis.statistics import Pair, Ranking
from gradless.studies.analysis.targets import TARGETS, Curve, hitting_times

Times = dict[str, NDArray[np.float64]]  # by method, with infinity for what was never reached


class IndependentResults(Results):
    """Problems of one kind. A failed run reaches no target, and is left out of the tests."""

    @property
    def kind(self) -> str:
        return self.kinds[0]

    @cached_property
    def standings(self) -> dict[str, pd.DataFrame]:
        """Each run's rank among all on its problem, from 0 to 1, by repeat and method. Higher is better.

        Runs that reached the last target are told apart by their evaluations, as in COCO.
        """
        found = {}
        for name in self.datasets:
            losses, used, reasons = (
                self.by_run(name, column, self.methods) for column in ("loss", "evaluations", "stop_reason")
            )
            is_solved = (reasons == "target").to_numpy(bool).ravel()
            places = pd.Series(losses.to_numpy(float).ravel()).mask(is_solved).rank()
            ahead = pd.Series(used.to_numpy(float).ravel()).where(is_solved).rank()
            places = (places + ahead.count()).fillna(ahead)
            shares = 1 - (places.to_numpy() - 0.5) / max(places.count(), 1)
            found[name] = pd.DataFrame(shares.reshape(losses.shape), losses.index, losses.columns)
        return found

    @cached_property
    def pairs(self) -> dict[str, list[Pair]]:
        return {
            name: statistics.independent_pairs(
                ranks, self.by_run(name, "loss", self.methods), self._n_families
            )
            for name, ranks in self.standings.items()
        }

    @cached_property
    def leaders(self) -> dict[str, list[str]]:
        return {
            name: statistics.leaders(ranks.columns, self.pairs[name])
            for name, ranks in self.standings.items()
        }

    @cached_property
    def ranking(self) -> Ranking | None:
        """Problems differ in scale, so methods are compared across them by their runs' mean rank."""
        means = pd.DataFrame({name: ranks.mean() for name, ranks in self.standings.items()}, self.methods)
        return statistics.rank_across(means.T, n_families=2)

    @property
    def runs_needed(self) -> int:
        """The fewest repeats with which a difference on one problem could be called real."""
        return statistics.runs_needed(self._n_families * max(map(len, self.pairs.values())))

    @cached_property
    def noisy(self) -> set[str]:
        """The functions on which a run has a value but no curve. Luck would decide the targets reached."""
        runs = self.runs[np.isfinite(self.runs["loss"])]
        return {run.dataset for run in runs.itertuples() if not run.curve["loss"]}

    @cached_property
    def target_times(self) -> Times:
        """The evaluations for each variable at which each run reached each target, where minima are known."""
        times: dict[str, list[Any]] = {}
        for about, method, _, curve in self._curves():
            if about.get("minimum") is not None:
                errors = np.subtract(curve["loss"], about["minimum"])
                reached = hitting_times(curve["evaluations"], errors, _targets_of(about))
                times.setdefault(method, []).append(reached / about["size"])
        return {method: np.concatenate(parts) for method, parts in times.items()}

    def profile_times(self, tolerance: float) -> Times:
        """The simplex gradients, of n + 1 evaluations, in which each run made all but that share of the gain.

        The gain is from the start to the minimum or, if that is unknown, to the lowest value of any run.
        """
        curves, starts = self._curves(), dict[tuple[str, int], float]()
        for about, _, repeat, curve in curves:
            if curve["loss"]:
                key = about["name"], repeat
                starts[key] = max(curve["loss"][0], starts.get(key, -np.inf))
        lowest = self.runs.groupby("dataset")["loss"].min()
        times: dict[str, list[float]] = {}
        for about, method, repeat, curve in curves:
            least = lowest[about["name"]] if about["minimum"] is None else about["minimum"]
            goal = least + tolerance * (starts.get((about["name"], repeat), np.nan) - least)
            goal = goal if about["minimum"] is None else max(goal, least + about["last_target"])
            (reached,) = hitting_times(curve["evaluations"], curve["loss"], [goal])
            times.setdefault(method, []).append(reached / (about["size"] + 1))
        return {method: np.array(each) for method, each in times.items()}

    def targets_reached(self, dataset: str, method: str) -> float:
        """The share of a problem's targets that a method's finished runs reached."""
        about, losses = self.datasets[dataset], self.values(dataset, method, "loss")
        if about.get("minimum") is None or dataset in self.noisy or not len(losses):
            return np.nan
        return float(np.mean(losses[:, None] - about["minimum"] <= _targets_of(about)))

    def summary(self) -> dict[str, pd.DataFrame]:
        names = ["loss", "evaluations", "cpu_seconds", *(["steps"] if self.kind == "simulator" else [])]
        columns = {name: self.means(name) for name in names}
        for name in ("median", "min"):
            columns[f"loss_{name}"] = self.runs.pivot_table("loss", "dataset", "method", name)
        return columns | ({"targets": self.grid(self.targets_reached)} if self.target_times else {})

    def tests(self) -> list[tuple[str | None, str, Pair]]:
        """Every test, with its dataset and its measure."""
        found = [(name, "loss", pair) for name, pairs in self.pairs.items() for pair in pairs]
        return [*found, *((None, "loss", pair) for pair in (self.ranking.pairs if self.ranking else ()))]

    @property
    def _n_families(self) -> int:
        """A suite has many problems. They share half of the level, and the tests across them get the rest."""
        return 2 * len(self.datasets) if len(self.datasets) > 1 else 1

    def _curves(self) -> list[tuple[dict[str, Any], str, int, Curve]]:
        nothing: Curve = {"evaluations": [], "loss": []}
        return [
            (self.datasets[run.dataset], run.method, run.repeat, nothing if run.error else run.curve)
            for run in self.runs.itertuples()
            if run.dataset not in self.noisy
        ]


def _targets_of(about: dict[str, Any]) -> NDArray[np.float64]:
    return TARGETS[about["last_target"] * (1 - 1e-9) <= TARGETS]
