"""Which rows each run on a table trains on, and which it is tested on."""

import copy
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any

import numpy as np

from gradless.data.folds import Split, fold_numbers, split_on
from gradless.data.meaning.time_order import TimeOrder
from gradless.search.limits import check_count
from gradless.studies.planning.plan import shown
from gradless.studies.planning.problem import Design
from gradless.studies.problems.datasets import Dataset

_ENOUGH_ROWS = 10  # in a block in time. On fewer, an R² is far too low.


class Splits(ABC):
    count: int  # in each repeat
    fewest_test_rows: int
    recipe: Any

    @abstractmethod
    def split(self, repeat: int, fold: int) -> Split: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """`test_to_train` is the ratio of rows that the statistics allow for, and `splitter` the user's."""


def splits_of(dataset: Dataset, design: Design) -> Splits:
    is_number = isinstance(design.folds, Integral | float | str) or design.folds is None
    if not is_number:
        return _Given(dataset, design)
    if dataset.time_order is None or dataset.groups is not None:
        return _Folds(dataset, design)
    return _InTime(dataset, dataset.time_order, design)


class _Folds(Splits):
    """Stratified folds, drawn anew for each repeat."""

    def __init__(self, dataset: Dataset, design: Design) -> None:
        self.count = self.recipe = check_count("folds", design.folds, 2)
        how: dict[str, Any] = {"regression": dataset.regression, "groups": dataset.groups}
        if dataset.has_copies and self.count <= len(dataset.y):  # The user counted rows, and not originals.
            self.count = min(self.count, len(set(how["groups"])))
        seeds = (design.seed_for(repeat, 0, 0) for repeat in range(design.repeats))
        small = np.min_scalar_type(self.count)  # They go to a worker with every run.
        self._numbers = [fold_numbers(dataset.y, self.count, seed=s, **how).astype(small) for s in seeds]
        self.fewest_test_rows = int(min(np.bincount(numbers).min() for numbers in self._numbers))

    def split(self, repeat: int, fold: int) -> Split:
        return split_on(self._numbers[repeat] == fold)

    def describe(self) -> dict[str, Any]:
        return {"test_to_train": 1 / (self.count - 1), "splitter": None}


class _Listed(Splits):
    """Every repeat has the same splits, and only other seeds."""

    def __init__(self, splits: list[Split], name: str) -> None:
        self._splits, self._name = splits, name
        self.count, self.recipe = len(splits), splits
        self.fewest_test_rows = min(len(split.test) for split in splits)

    def split(self, repeat: int, fold: int) -> Split:
        return self._splits[fold]

    def describe(self) -> dict[str, Any]:
        train, test = np.sum([list(map(len, split)) for split in self._splits], axis=0)
        return {"test_to_train": float(test / train) if self.count > 1 else 0.0, "splitter": self._name}


class _InTime(_Listed):
    """The later half of the rows in blocks, each tested after training on all the rows before it.

    In a random fold, each test row would have its neighbours in time among the training rows.
    """

    def __init__(self, dataset: Dataset, order: TimeOrder, design: Design) -> None:
        count, self._column = check_count("folds", design.folds, 2), order.column
        share, rows = 1 - 0.5 ** (1 / count), np.arange(len(order.times))
        least = np.clip(len(rows) // count, 2, _ENOUGH_ROWS)
        splits: list[Split] = []
        # A short table, or one with many rows to a moment, has larger blocks and so fewer.
        while len(splits) < count and (not splits or len(rows) > max(len(order.times) / 3, least)):
            earlier = order._replace(times=order.times[rows])
            train, test = earlier.hold_out_latest(max(share, least / len(rows)))
            splits.insert(0, Split(rows[train], rows[test]))
            rows = rows[train]
        if not dataset.regression:  # Nothing can be fitted before a second class has appeared.
            splits = [split for split in splits if len(set(dataset.y[split.train])) > 1]
        if not splits:
            raise ValueError(
                f"By the order of {order.column!r}, all but the latest rows have one class, so there is "
                'nothing to train on. time="none" (--time none) draws folds at random.'
            )
        super().__init__(splits, "the order in time")

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"time": self._column}


class _Given(_Listed):
    """A splitter's, or a list of pairs."""

    def __init__(self, dataset: Dataset, design: Design) -> None:
        pairs = splitter = design.folds
        name = shown(splitter) if hasattr(splitter, "split") else "a list"
        if hasattr(splitter, "split"):
            if getattr(splitter, "random_state", 0) is None:  # so that the study can be resumed
                (splitter := copy.copy(splitter)).random_state = design.seed_for()
            pairs = splitter.split(dataset.X, dataset.y, dataset.groups)
        if not (splits := [_checked(pair, dataset) for pair in pairs]):
            raise ValueError("`folds` gives no split.")
        super().__init__(splits, name)


def _checked(pair: Any, dataset: Dataset) -> Split:
    rows = np.arange(len(dataset.y))
    try:
        train, test = (rows[np.asarray(part)] for part in pair)
    except (IndexError, TypeError, ValueError):
        raise ValueError(
            f"Each split must be a pair of training and test positions among the {len(rows):,} rows that "
            "have a target, and neither may be empty."
        ) from None
    if not (train.size and test.size):
        raise ValueError("A split has no training rows, or no test rows.")
    units, unit = (rows, "row") if dataset.groups is None else (dataset.groups, "group")
    if np.isin(units[test], units[train]).any():
        hint = " Use a splitter that keeps groups whole, such as GroupKFold." if unit == "group" else ""
        raise ValueError(
            f"A split has a {unit} on both sides, so it would be tested on what it learnt.{hint}"
        )
    return Split(train, test)
