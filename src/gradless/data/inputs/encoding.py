"""Turning a raw table into a network's inputs, by rules learned from the training rows alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gradless.data import copies
from gradless.data.inputs import tables
from gradless.data.inputs.categories import Category, Effects, ridge_residuals, with_every_level
from gradless.data.inputs.scaling import INPUT_LIMIT, Columns, InfiniteValue, Scaler, blocks, rows_of
from gradless.data.inputs.shapes import Logs, Ramps, Waves
from gradless.data.inputs.shaping import WEEK, Detail, fit_shapes, with_wider_clips
from gradless.data.inputs.tables import Number, Table
from gradless.data.inputs.targets import n_target_columns, target_columns
from gradless.data.meaning import policy
from gradless.data.meaning.columns import DataWarning, codes_of, levels_of, positions_of

__all__ = ["DataWarning", "Encoder", "Number", "Table"]

MAX_ENCODED_BYTES = 32 * 2**30
_BLOCK_FLOATS, _LEAST_BLOCK_ROWS = 2**19, 4096


@dataclass(frozen=True, eq=False)
class Encoder:
    """The inputs are, in order: scaled numbers and dates, marks for gaps, ramps, waves, and categories."""

    n_columns: int
    names: tuple[str, ...] | None
    numbers: tuple[Number, ...]
    categories: tuple[Category, ...]
    scaler: Scaler
    logs: Logs = field(default_factory=Logs)
    ramps: Ramps = field(default_factory=Ramps)
    waves: Waves = field(default_factory=Waves)

    @classmethod
    def fit(
        cls,
        X: Table,
        target: np.ndarray | None = None,
        *,
        scaling: str | None = "standard",
        detail: Detail = Detail.RAMPS,
        sample_weight: np.ndarray | None = None,
        categorical: Iterable[Any] | None = (),
        drop: Iterable[Any] | None = (),
        keep: Iterable[Any] | None = (),
        defers_effects: bool = False,
    ) -> "Encoder":
        """Learn each column's meaning and scale. `categorical`, `drop` and `keep` hold names or positions.

        `target` holds class numbers as integers, or quantities as floats. `detail` is for `scaling="auto"`.
        A caller that needs the training inputs `defers_effects`, and gets both from `with_effects`.
        """
        names = tables.names_of(X)
        if sample_weight is not None and not sample_weight.all():
            rows = sample_weight > 0
            X, sample_weight, target = X[rows], sample_weight[rows], None if target is None else target[rows]
        forced, dropped, kept = (positions_of(chosen, X) for chosen in (categorical, drop, keep))
        # A bare array of numbers is the user's own choice of inputs, and `read_problem` has chosen already.
        chosen = tables.is_plain(X) if isinstance(X, np.ndarray) else X.attrs.get("chosen") == X.shape[1]
        if not forced and not dropped and tables.is_plain(X) and (chosen or policy.are_measurements(X)):
            numbers = [Number(position) for position in range(X.shape[1])]
            counts: dict[int, pd.Series] = {}
            columns = tables.select(X, names, numbers)
        else:
            kept = set(range(X.shape[1])) if chosen else kept
            numbers, counts, columns = tables.examine(X, target, names, forced, dropped, kept)
        if styles := tables.recorded_styles(X, names):
            numbers = [Number(position, styles.get(position, style)) for position, style in numbers]
        if not numbers and not counts:
            raise ValueError("No column is left to learn from: all are dropped, identifiers or free text.")
        try:
            scaler = Scaler.fit(columns, scaling, sample_weight)
        except InfiniteValue as error:
            raise tables.infinity_error(error, names, numbers) from None
        if scaling != "auto":
            return cls(X.shape[1], names, tuple(numbers), _only_marks(counts, names, forced), scaler)
        known = np.zeros(len(X)) if target is None else target
        shapes = fit_shapes(
            columns, [number.style for number in numbers], scaler, known, detail, sample_weight
        )
        if target is None:
            return cls(X.shape[1], names, tuple(numbers), _only_marks(counts, names, forced), *shapes)
        categories = tuple(with_every_level(*column, n_target_columns(target)) for column in counts.items())
        encoder = cls(X.shape[1], names, tuple(numbers), categories, *shapes)
        if defers_effects or not encoder._is_effect.any():
            return encoder
        return encoder.with_effects(X, target, sample_weight)[0]

    def without_ramps(self) -> "Encoder":
        return replace(self, ramps=Ramps())

    @property
    def lacks_ranges(self) -> bool:
        """True for a network that was trained elsewhere, on rows of which nothing is known."""
        scaler = self.scaler
        return bool(scaler.scale.any() and (scaler.low == scaler.high).all() and not self.categories)

    def with_ranges_of(self, X: Table) -> "Encoder":
        """For further training rows. Its inputs stay the same, but for values that were clipped."""
        columns = tables.select(self._align(X), self.names, self.numbers)
        try:
            seen = Scaler.fit(columns, None, None)
        except InfiniteValue as error:
            raise tables.infinity_error(error, self.names, self.numbers) from None
        if self.lacks_ranges:
            return replace(self, scaler=self.scaler._replace(low=seen.low, high=seen.high))
        return replace(self, scaler=with_wider_clips(self.scaler, seen, columns))

    def with_effects(
        self, X: Table, target: np.ndarray, weights: np.ndarray | None
    ) -> tuple["Encoder", np.ndarray]:
        """Fit the rare levels' effects. Returns inputs to learn from too: none holds its own row's target."""
        numbers, codes = self._read(X)
        inputs = self._encoded(len(X), numbers, codes)
        rare = [index for index, category in enumerate(self.categories) if len(category.effects)]
        if not rare:
            return self, inputs
        categories = list(self.categories)
        targets = target_columns(target, categories[rare[0]].effects.shape[1])
        residuals = ridge_residuals(inputs, self.is_linear & ~self._is_effect, targets)
        effects = Effects([categories[i] for i in rare], [codes[i] for i in rare], residuals, weights)
        for index, table in zip(rare, effects.tables(), strict=True):
            categories[index] = categories[index]._replace(effects=table)
        # For the moment each effect holds its row's level, so that only copies of a row have its inputs.
        levels = np.column_stack([codes[i] for i in rare])
        inputs[:, self._is_effect] = levels.repeat(targets.shape[1], axis=1)
        originals = copies.originals(inputs, targets, self.input_columns)
        inputs[:, self._is_effect] = np.hstack(effects.cross_fitted(originals))
        return replace(self, categories=tuple(categories)), inputs

    @cached_property
    def input_columns(self) -> np.ndarray:
        """For each input, the position of the column that it comes from."""
        numbers = np.array([number.position for number in self.numbers], np.intp)
        derived = (numbers[chosen] for chosen in (self.scaler.flagged, self.ramps.number, self.waves.number))
        levels = (np.full(category.n_inputs, category.position) for category in self.categories)
        return np.concatenate([numbers, *derived, *levels])

    @cached_property
    def n_inputs(self) -> int:
        return len(self.input_columns)

    @cached_property
    def is_linear(self) -> np.ndarray:
        """Marks the inputs that a linear model would have: all but the ramps that level off."""
        marks = np.ones(self.n_inputs, bool)
        marks[self.scaler.n_inputs :][: len(self.ramps.number)] = self.ramps.upper == INPUT_LIMIT
        return marks

    @cached_property
    def trends_and_seasons(self) -> np.ndarray:
        """Two rows of marks: the inputs that say how late a date is, and those that say the time of year."""
        marks, first_wave = np.zeros((2, self.n_inputs), bool), self.scaler.n_inputs + len(self.ramps.number)
        is_yearly = self.waves.period > WEEK
        if is_yearly.any():
            dates = self.input_columns[self.waves.number[is_yearly]]
            marks[0, :first_wave] = np.isin(self.input_columns[:first_wave], dates)
            marks[1, first_wave:][: len(is_yearly)] = is_yearly
        return marks

    @cached_property
    def _is_effect(self) -> np.ndarray:
        marks = np.zeros(self.n_inputs, bool)
        for category, inputs in self._category_inputs():
            marks[inputs][category.n_marks :] = True
        return marks

    def _category_inputs(self) -> Iterator[tuple[Category, slice]]:
        start = self.scaler.n_inputs + len(self.ramps.number) + len(self.waves.number)
        for category in self.categories:
            yield category, slice(start, start + category.n_inputs)
            start += category.n_inputs

    @cached_property
    def used(self) -> list[int]:
        """The positions of the columns that reach the network."""
        return np.unique(self.input_columns).tolist()

    @cached_property
    def titles(self) -> tuple[str, ...]:
        """Every column's name. Unnamed columns are called as in a file with no header."""
        return self.names or tuple(f"column{number}" for number in range(1, self.n_columns + 1))

    def transform(self, X: Table) -> np.ndarray:
        """Return finite float32 inputs of shape (rows, n_inputs). A frame's columns are matched by name."""
        return self._encoded(len(X), *self._read(X))

    def transform_in_blocks(self, X: Table) -> Iterator[tuple[slice, np.ndarray]]:
        """`transform`, a run of rows at a time, which is quicker than filling fresh memory for them all."""
        numbers, codes = self._read(X)
        step = max(_LEAST_BLOCK_ROWS, _BLOCK_FLOATS // self.n_inputs)
        for start in range(0, len(X), step):
            rows = slice(start, min(start + step, len(X)))
            yield (
                rows,
                self._encoded(rows.stop - start, rows_of(numbers, rows), [each[rows] for each in codes]),
            )

    def _read(self, X: Table) -> tuple[Columns, list[np.ndarray]]:
        X = self._align(X)
        return tables.select(X, self.names, self.numbers), self._codes(X)

    def _encoded(self, n_rows: int, numbers: Columns, codes: list[np.ndarray]) -> np.ndarray:
        if 4 * n_rows * self.n_inputs > MAX_ENCODED_BYTES:
            raise ValueError(
                f"{n_rows:,} rows of {self.n_inputs:,} inputs need {n_rows * self.n_inputs / 2**28:,.0f} GB, "
                f"and the limit is {MAX_ENCODED_BYTES // 2**30} GB. Use fewer rows, or drop columns."
            )
        out = np.zeros((self.n_inputs, n_rows), np.float32)
        try:
            for rows, block in blocks(numbers):
                self._write_numbers(block, out[:, rows])
        except InfiniteValue as error:
            raise tables.infinity_error(error, self.names, self.numbers) from None
        for (category, inputs), levels in zip(self._category_inputs(), codes, strict=True):
            category.write(levels, out[inputs])
        return out.T

    def _write_numbers(self, block: np.ndarray, out: np.ndarray) -> None:
        self.scaler.write(block, out)
        ramps_end = self.scaler.n_inputs + len(self.ramps.number)
        if len(self.ramps.number):
            self.ramps.write(out, out[self.scaler.n_inputs : ramps_end])
        if len(self.waves.number):
            self.waves.write(block, self.scaler.fill, out[ramps_end:][: len(self.waves.number)])
        if len(self.logs.number):
            self.logs.write(out)

    def codes(self, X: Table) -> list[np.ndarray]:
        """For each category, each row's level, or -1."""
        return self._codes(self._align(X))

    def _codes(self, X: Table) -> list[np.ndarray]:
        column = tables.column_getter(X, len(self.categories))
        return [
            codes_of(tables.name_at(self.names, position), column(position), levels)
            for position, levels, _ in self.categories
        ]

    def unscaled(self, X: Table) -> Iterator[tuple[slice, np.ndarray]]:
        """The columns of numbers as they are, a run of rows at a time. A float array is not copied."""
        columns = tables.select(self._align(X), self.names, self.numbers)
        if isinstance(columns, np.ndarray) and columns.dtype in (np.float32, np.float64):
            yield slice(None), columns.T
        else:
            yield from ((rows, block.T) for rows, block in blocks(columns, least_rows=2000))

    def _align(self, X: Table) -> Table:
        given = tables.names_of(X) if self.names else None
        if given and self.names and given != self.names:
            if missing := [self.names[i] for i in self.used if self.names[i] not in set(given)]:
                raise ValueError(
                    f"Columns that the model needs are missing: {', '.join(map(repr, missing))}."
                )
            X = pd.DataFrame(X).reindex(columns=self.names)
        if X.shape[1] != self.n_columns:
            raise ValueError(f"X has {X.shape[1]} features, but the model expects {self.n_columns}.")
        return tables.without_text(X, self._idle)

    @cached_property
    def _idle(self) -> list[int]:
        """Columns that were empty or all 0 in training. They have no effect, and may prove to hold words."""
        is_idle = (self.scaler.scale == 0) & (self.scaler.low == 0)
        is_idle[self.scaler.flagged] = False
        return [self.numbers[index].position for index in np.flatnonzero(is_idle)]


def _only_marks(
    counts: dict[int, pd.Series], names: tuple[str, ...] | None, forced: set[int]
) -> tuple[Category, ...]:
    return tuple(
        Category(position, levels_of(tables.name_at(names, position), rows, position in forced))
        for position, rows in counts.items()
    )
