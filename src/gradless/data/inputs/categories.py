"""Categories as inputs: a mark for each common level, and for the rare ones, their effect on the target.

An effect is a level's mean residual, shrunk as in a random-effects model. A training row is given the effects
that the other rows imply, since one that held its own target would leak it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

MOST_MARKS = 64  # for one column
_LEAST_ROWS = 8  # for a level to earn a mark, in a column with more levels than that
_FOLDS = 10
_RIDGE = 10.0
_RIDGE_ROWS, _RIDGE_INPUTS = 20_000, 512
_LEAST_SPREAD = 0.15  # of the target's: weaker effects are not scaled up to a full input


class Category(NamedTuple):
    """Its inputs are the marks and then the effects. A level has one or the other, unless it is unseen."""

    position: int
    levels: tuple[str, ...]  # "" stands for a gap
    effects: np.ndarray = np.empty((0, 0), np.float32)  # a row for each of the last levels

    @property
    def n_marks(self) -> int:
        return len(self.levels) - len(self.effects)

    @property
    def n_inputs(self) -> int:
        return self.n_marks + self.effects.shape[1]

    def write(self, codes: np.ndarray, out: np.ndarray) -> None:
        """Fill `out`, which is zero and has a row for each input. A code of -1 is an unseen level."""
        marked = np.flatnonzero((codes >= 0) & (codes < self.n_marks))
        out[codes[marked], marked] = 1.0
        if len(self.effects):
            rare = np.flatnonzero(codes >= self.n_marks)
            out[self.n_marks :, rare] = self.effects[codes[rare] - self.n_marks].T


def with_every_level(position: int, counts: pd.Series, n_targets: int) -> Category:
    """Choose the levels that get marks. The others' effects are zero until they are fitted."""
    if len(counts) <= MOST_MARKS:
        return Category(position, tuple(counts.index))
    common = counts[counts >= _LEAST_ROWS].nlargest(MOST_MARKS).index
    rare = counts.index.difference(common)
    return Category(position, (*sorted(common), *rare), np.zeros((len(rare), n_targets), np.float32))


class Effects:
    """The effects of some categories' rare levels on what a linear model of the other inputs leaves."""

    def __init__(
        self,
        categories: Sequence[Category],
        codes: Sequence[np.ndarray],
        residuals: np.ndarray,
        weights: np.ndarray | None,
    ) -> None:
        self._sizes = [len(category.effects) + 1 for category in categories]
        # Code 0 gathers the rows that have no effect.
        self._codes = [np.maximum(c - each.n_marks + 1, 0) for c, each in zip(codes, categories, strict=True)]
        self._weights = np.ones(len(residuals)) if weights is None else weights / weights.mean()
        self._residuals = residuals

    def tables(self) -> list[np.ndarray]:
        """For each category, its `effects`."""
        return [table[1:].astype(np.float32) for table in self._fit(self._weights)]

    def cross_fitted(self, originals: np.ndarray) -> list[np.ndarray]:
        """For each category, each row's effects, as other folds imply them. Copies share a fold."""
        folds = np.random.default_rng(0).permutation(len(self._weights))[originals] % _FOLDS
        results = [np.zeros(self._residuals.shape, np.float32) for _ in self._codes]
        for fold in range(_FOLDS):
            rows, tables = np.flatnonzero(folds == fold), self._fit(self._weights * (folds != fold))
            for result, table, codes in zip(results, tables, self._codes, strict=True):
                result[rows] = table[codes[rows]]
        return results

    def _fit(self, weights: np.ndarray) -> list[np.ndarray]:
        """Backfitting: each category in turn explains what the others leave."""
        residuals = self._residuals.copy()
        tables = [np.zeros((size, residuals.shape[1])) for size in self._sizes]
        for _ in range(1 if len(tables) == 1 else 3):
            for table, codes in zip(tables, self._codes, strict=True):
                residuals += table[codes]
                table[:] = _shrunk_means(codes, len(table), residuals, weights * (codes > 0))
                residuals -= table[codes]
        for table, codes in zip(tables, self._codes, strict=True):
            spread = np.sqrt(weights @ np.square(table).sum(axis=1)[codes] / (weights.sum() or 1))
            table /= max(spread, _LEAST_SPREAD)
        return tables


def ridge_residuals(inputs: np.ndarray, is_used: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """What a ridge regression on the inputs that are marked leaves."""
    rows = np.sort(np.random.default_rng(0).permutation(len(targets))[:_RIDGE_ROWS])
    used = np.flatnonzero(is_used)[:_RIDGE_INPUTS]
    centred = inputs.T[np.ix_(used, rows)].astype(np.float64)
    means = centred.mean(axis=1)
    centred -= means[:, None]
    slopes = np.zeros((len(is_used), targets.shape[1]), np.float32)
    slopes[used] = np.linalg.solve(centred @ centred.T + _RIDGE * np.eye(len(used)), centred @ targets[rows])
    return targets - inputs @ slopes + means @ slopes[used]


def _shrunk_means(codes: np.ndarray, size: int, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each level's mean, shrunk by the ratio of the variances within and between levels."""
    counts = np.bincount(codes, weights, size)
    sums = np.column_stack([np.bincount(codes, weights * column, size) for column in values.T])
    seen = counts > 0
    explained = (np.square(sums[seen]).sum(axis=1) / counts[seen]).sum()
    spare_rows = np.count_nonzero(weights) - seen.sum()
    if spare_rows <= 0 or explained == 0:
        return np.zeros_like(sums)
    within = max(weights @ np.square(values).sum(axis=1) - explained, 1e-9 * explained) / spare_rows
    between = max((explained - seen.sum() * within) / counts.sum(), within / 200)
    return sums / (counts + within / between)[:, None]
