"""Scaling numeric columns, a block of rows at a time so that a large table is never copied."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

SCALINGS = ("auto", "standard", "min-max", None)
# Inputs are clipped here, as a network's signals are, so that no finite cell can overflow float32.
INPUT_LIMIT = 1e15

Columns = np.ndarray | list[np.ndarray]  # one row, or one array, for each column


class Scaler(NamedTuple):
    """Each column becomes `clip((value - offset) * scale, lower, upper)`, with `fill` for a gap."""

    offset: np.ndarray
    scale: np.ndarray
    fill: np.ndarray
    low: np.ndarray  # the range of the training values
    high: np.ndarray
    flagged: np.ndarray  # columns that had gaps in training: each gains an input that marks them
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def fit(cls, columns: Columns, scaling: str | None, weights: np.ndarray | None) -> "Scaler":
        if scaling not in SCALINGS:
            raise ValueError(f"scaling must be 'auto', 'standard', 'min-max' or None, not {scaling!r}.")
        low, high = np.full((2, len(columns)), np.nan)
        for _, block in blocks(columns):
            low = np.fmin(low, np.fmin.reduce(block, axis=1))
            high = np.fmax(high, np.fmax.reduce(block, axis=1))
        empty = np.isnan(low)
        low[empty] = high[empty] = 0.0
        _refuse_infinity(low, high)

        # Moments are taken on [0, 2], where neither a large offset nor a large range costs precision.
        half_range = high / 2 - low / 2
        varies = half_range > np.maximum(np.abs(high) * 1e-15, 1e-300)
        unit = np.where(varies, half_range, 1.0)
        mean, variance, gappy = _moments(columns, low, unit, weights)
        fill = low + mean * (unit / 2) + mean * (unit / 2)
        if scaling in ("auto", "standard"):
            offset, scale = fill, varies / unit / np.sqrt(np.where(variance > 0, variance, 1.0))
        elif scaling == "min-max":
            offset, scale = low, varies / unit / 2
        else:
            offset, scale = np.zeros(len(low)), np.where(empty, 0.0, 1.0)
        limit = np.full(len(low), INPUT_LIMIT)
        return cls(offset, scale, fill, low, high, np.flatnonzero(gappy & ~empty), -limit, limit)

    @property
    def n_inputs(self) -> int:
        return len(self.offset) + len(self.flagged)

    def write(self, block: np.ndarray, out: np.ndarray) -> None:
        """Fill the first `n_inputs` rows of `out`, which is zero and has shape (inputs, table rows)."""
        scaled = out[: len(block)]
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(block - self.offset[:, None], self.scale[:, None], out=scaled)
            if not np.isfinite(scaled).all():
                _refuse_infinity(block)
                gaps = np.isnan(block)
                out[len(block) : self.n_inputs] = gaps[self.flagged]
                np.copyto(scaled, ((self.fill - self.offset) * self.scale)[:, None], where=gaps)
        np.fmin(scaled, self.upper.astype(np.float32)[:, None], out=scaled)
        np.fmax(scaled, self.lower.astype(np.float32)[:, None], out=scaled)


def blocks(columns: Columns, least_rows: int = 256) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield float64 copies, of shape (columns, some rows), that fit in the processor's cache."""
    if not len(columns):
        return
    step = max(least_rows, 32_768 // len(columns))
    for start in range(0, len(columns[0]), step):
        rows = slice(start, start + step)
        yield rows, np.array(rows_of(columns, rows), np.float64, order="C")


def rows_of(columns: Columns, rows: slice) -> Columns:
    return columns[:, rows] if isinstance(columns, np.ndarray) else [column[rows] for column in columns]


def _moments(
    columns: Columns, low: np.ndarray, unit: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean and variance of `(columns - low) / unit` without gaps, and which columns have gaps."""
    total, first, second = np.zeros((3, len(columns)))
    gappy = np.zeros(len(columns), bool)
    for rows, block in blocks(columns):
        block *= 0.5  # so that the subtraction cannot overflow
        block -= low[:, None] / 2
        block *= 2 / unit[:, None]
        weight = np.ones(block.shape[1]) if weights is None else weights[rows]
        gaps = np.isnan(block)
        total += weight.sum()
        if gaps.any():
            gappy |= gaps.any(axis=1)
            total -= np.einsum("ij,j->i", gaps, weight)
            block[gaps] = 0.0
        weighted = block if weights is None else block * weight
        first += weighted.sum(axis=1)
        second += np.einsum("ij,ij->i", weighted, block)
    total[total <= 0] = 1.0
    mean = first / total
    return mean, second / total - mean * mean, gappy


def _refuse_infinity(*arrays: np.ndarray) -> None:
    for array in arrays:
        if np.isinf(array).any():
            raise InfiniteValue(int(np.nonzero(np.isinf(array))[0][0]))


class InfiniteValue(ValueError):
    """Carries the position of the column at fault."""
