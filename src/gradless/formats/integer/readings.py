"""What a caller passes to an integer network: each number times its scale, and each category's index."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from gradless.data.inputs.encoding import Encoder, Table
from gradless.data.inputs.scaling import INPUT_LIMIT
from gradless.data.wording import listing

Scales: TypeAlias = float | Mapping[str, float] | None  # for every number, or by the columns' names

_MARGIN = 0.5  # of its training range: how far past it a number that the model never clips is followed
_RAMP_STEPS = 8  # a ramp asks for the resolution of a number whose spread is this many times its width
_LEAST_READINGS = 32  # within a number's range


class Readings(NamedTuple):
    """The numbers come first, and then the categories, with -1 for an unknown one."""

    encoder: Encoder
    scales: np.ndarray  # one for each number
    bits: int  # 16 or 32

    @classmethod
    def choose(cls, encoder: Encoder, steps: int, given: Scales = None) -> Self:
        """Powers of ten that put `steps` readings in each number's spread, in 16 bits if nearly so."""
        scaler, fixed = encoder.scaler, _given_scales(encoder, given)
        is_free, varies = np.isnan(fixed), scaler.scale != 0
        lowest, highest = _followed_ranges(encoder)
        trained = np.abs(np.clip([scaler.low, scaler.high], lowest, highest)).max(axis=0)
        followed = np.maximum(np.abs(lowest), np.abs(highest))
        if (is_coarse := (highest > lowest) & ((highest - lowest) * fixed < 1)).any():
            title = _title(encoder, is_coarse.argmax())
            raise ValueError(f"The scale of {title!r} is too coarse to tell its values apart.")
        wanted = np.maximum(np.ceil(np.log10(steps / _spreads(encoder))), 0)
        for bits in 16, 32:
            limit = 2 ** (bits - 1) - 1
            with np.errstate(divide="ignore", over="ignore"):
                room = np.floor(np.log10(limit / followed))
                room = np.where(trained <= limit + 1, np.maximum(room, 0), room)  # a sensor's own counts
                scales = np.where(is_free, np.where(varies, 10 ** np.minimum(wanted, room), 1), fixed)
                fits = ~varies | (trained * scales <= limit + 1)
            is_fine = ~(is_free & varies) | (room >= wanted) | (scales * _spreads(encoder) >= steps / 4)
            if fits.all() and is_fine.all() and all(len(c.levels) <= limit for c in encoder.categories):
                return cls(encoder, scales, bits)
        is_blurred = is_free & (highest > lowest) & ((highest - lowest) * scales < _LEAST_READINGS)
        if (is_too_long := ~fits | is_blurred).any():
            number = is_too_long.argmax()
            cure = "Subtract a round number from it before training." if fits[number] else "Lower its scale."
            raise ValueError(
                f"Column {_title(encoder, number)!r} needs readings of more than 32 bits. {cure}"
            )
        return cls(encoder, scales, bits)

    @property
    def size(self) -> int:
        return len(self.scales) + len(self.encoder.categories)

    @property
    def largest(self) -> int:
        return 2 ** (self.bits - 1) - 1

    @property
    def gap(self) -> int | None:
        """The reading that stands for a missing number, in a model that met some in training."""
        return -self.largest - 1 if len(self.encoder.scaler.flagged) else None

    @property
    def fill(self) -> np.ndarray:
        """The readings that take the place of gaps."""
        return self.rounded(self.encoder.scaler.fill)

    @property
    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest reading of each number that the network tells from those beyond."""
        lowest, highest = (values * self.scales for values in _followed_ranges(self.encoder))
        low = self._clipped(np.ceil(lowest - 1e-4))
        return low, np.maximum(low, self._clipped(np.floor(highest + 1e-4)))

    def of(self, X: Table) -> np.ndarray:
        """A row of readings for each row of a table."""
        readings, n_numbers = np.empty((len(X), self.size), np.int64), len(self.scales)
        missing = self.fill if self.gap is None else self.gap
        for rows, values in self.encoder.unscaled(X):
            readings[rows, :n_numbers] = np.where(np.isnan(values), missing, self.rounded(values))
        for index, codes in enumerate(self.encoder.codes(X), n_numbers):
            readings[:, index] = codes
        return readings

    def rounded(self, values: np.ndarray) -> np.ndarray:
        """The nearest readings to some rows of numbers, with halves going away from 0."""
        with np.errstate(over="ignore"):
            scaled = np.nan_to_num(values * self.scales)
        return self._clipped(np.trunc(scaled + np.copysign(0.5, scaled)))

    def _clipped(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values, -self.largest, self.largest).astype(np.int64)


def as_table(X: Any) -> Table:
    """Lists and other libraries' frames, as the estimators take them too."""
    if hasattr(X, "iloc") or isinstance(X, np.ndarray):
        return X
    return X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)


def _followed_ranges(encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """Where the model clips each number, or else somewhat past its training range."""
    scaler = encoder.scaler
    margin = _MARGIN * (scaler.high - scaler.low)
    scale = np.where(scaler.scale != 0, scaler.scale, np.inf)
    return (
        np.where(scaler.lower > -INPUT_LIMIT, scaler.offset + scaler.lower / scale, scaler.low - margin),
        np.where(scaler.upper < INPUT_LIMIT, scaler.offset + scaler.upper / scale, scaler.high + margin),
    )


def _spreads(encoder: Encoder) -> np.ndarray:
    """A change in each number that makes a real difference to the network."""
    scaler, ramps = encoder.scaler, encoder.ramps
    scaled = np.ones(len(scaler.scale))
    np.minimum.at(scaled, ramps.number, _RAMP_STEPS * (ramps.upper - ramps.lower) / ramps.scale)
    varies = (scaler.scale != 0) & (scaler.high > scaler.low)
    spreads = np.minimum(scaled / np.where(varies, scaler.scale, 1), scaler.high / 2 - scaler.low / 2)
    is_unscaled = (scaler.scale == 1) & (scaler.offset == 0)
    return np.where(varies, np.where(is_unscaled, scaler.high / 4 - scaler.low / 4, spreads), 1.0)


def _title(encoder: Encoder, number: int | np.integer) -> str:
    return encoder.titles[encoder.numbers[number].position]


def _given_scales(encoder: Encoder, given: Scales) -> np.ndarray:
    """NaN where none is given."""
    titles = [_title(encoder, number) for number in range(len(encoder.numbers))]
    if given is None:
        return np.full(len(titles), np.nan)
    named = given if isinstance(given, Mapping) else dict.fromkeys(titles, given)
    for title, scale in named.items():
        if title not in titles:
            raise ValueError(f"The model has no numeric column {title!r}. It has {listing(titles)}.")
        if not isinstance(scale, Real) or not 0 < float(scale) < np.inf:
            raise ValueError(f"The scale of {title!r} must be a positive number, not {scale!r}.")
    return np.array([named.get(title, np.nan) for title in titles], float)
