"""What one column of a data frame or an array holds: numbers, dates or categories."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from gradless.data.meaning.cells import GAPS, Cells, loosely
from gradless.data.meaning.identifiers import MAX_COMMON_CATEGORIES
from gradless.data.meaning.policy import Column
from gradless.data.meaning.styles import DATE_STYLES, EITHER_ORDER, NUMBER_STYLES, family_of, is_date
from gradless.data.meaning.typed import spell_all

MAX_CATEGORIES = 10_000
_GAPS = frozenset(GAPS)


class DataWarning(UserWarning):
    """A column was left out, or a category was not seen in training."""


def is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def positions_of(chosen: Any, X: pd.DataFrame | np.ndarray) -> set[int]:
    """Resolve one or several names, or positions from 0."""
    names, width = [name for name in getattr(X, "columns", ()) if isinstance(name, str)], X.shape[1]
    names = names if len(names) == width else []
    positions = set()
    for column in () if chosen is None else [chosen] if np.isscalar(chosen) else chosen:
        if column in names:
            positions.add(names.index(str(column)))
        elif (
            isinstance(column, int | np.integer) and not isinstance(column, bool) and -width <= column < width
        ):
            positions.add(int(column) % width)
        else:
            known = ", ".join(names) if names else f"0 to {width - 1}"
            raise ValueError(f"There is no column {column!r}. The columns are: {known}.")
    return positions


def column_of(name: Any, column: pd.Series, forced: bool) -> Column:
    """Read a column as a file's would be read. If `forced`, it holds categories whatever it looks like."""
    is_long = column.dtype.kind in "iu" and column.iloc[:200].astype(float).abs().max() >= 2**53
    if not forced and is_numeric(column.dtype) and not is_long:
        return Column(name, column.to_numpy(), "decimal-point")
    cells = Cells.of(name, column)
    if forced or not (cells.styles or cells.is_boolean()):
        return Column(name, cells.words().array, None)
    style = EITHER_ORDER if cells.styles == DATE_STYLES else (cells.styles or NUMBER_STYLES)[0]
    return Column(name, _parse(cells, style), style)


def values_of(name: Any, column: pd.Series, style: str) -> np.ndarray:
    if is_numeric(column.dtype):
        return column.to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    return _parse(Cells.of(name, column), style)


def _parse(cells: Cells, style: str) -> np.ndarray:
    """Read cells in the style of training, unless they show themselves which of two styles they have."""
    if cells.is_typed and not is_date(cells.styles[0] if cells.styles else ""):
        return cells.parse("decimal-point")  # a frame may hold dates as seconds already
    family = family_of(style)
    if family in (NUMBER_STYLES, DATE_STYLES) and len(cells.styles) == 1 and cells.styles[0] in family:
        return cells.parse(cells.styles[0])
    if style == EITHER_ORDER and (doubt := cells.first_doubt(DATE_STYLES)) is not None:
        raise ValueError(f"{cells.where(doubt)} may be day-first or month-first. Use pandas.to_datetime.")
    return cells.parse(style)


def _words(column: pd.Series | pd.Categorical) -> tuple[np.ndarray, list[str]]:
    """Each row's index into a list of spellings, in which "" is a gap."""
    codes, values = pd.factorize(column)
    words = ["" if word in _GAPS else word for word in spell_all(values)]
    return np.where(codes < 0, len(words), codes), [*words, ""]


def level_counts(column: pd.Categorical) -> pd.Series:
    """How many rows hold each level, in the order of the levels."""
    codes, words = _words(column)
    counts = pd.Series(np.bincount(codes, minlength=len(words))).groupby(words).sum()
    return counts[counts > 0]


def levels_of(name: Any, counts: pd.Series, forced: bool) -> tuple[str, ...]:
    """The levels to keep, where each needs an input of its own."""
    if forced and len(counts) > MAX_CATEGORIES:
        raise ValueError(
            f"Column {name!r} has {len(counts):,} categories, and the limit is {MAX_CATEGORIES:,}. "
            "Merge the rare ones, or drop the column."
        )
    if forced:
        return tuple(counts.index)
    if len(counts) > MAX_COMMON_CATEGORIES:
        message = (
            f"Column {name!r} has {len(counts):,} categories: the {MAX_COMMON_CATEGORIES} commonest are used."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return tuple(sorted(counts.nlargest(MAX_COMMON_CATEGORIES).index))


def codes_of(name: Any, column: pd.Series, levels: tuple[str, ...]) -> np.ndarray:
    """Each row's level, or -1. A spelling that is no level may match one loosely."""
    rows, words = _words(column)
    known = {level: code for code, level in enumerate(levels)}
    if others := set(words).difference(known, [""]):
        loose = {loosely(level): code for code, level in reversed(list(enumerate(levels)))}
        known |= {word: loose.get(loosely(word), -1) for word in others}
    codes = np.array([known.get(word, -1) for word in words])
    unseen = ((codes < 0) & (np.array(words, object) != ""))[rows]
    if unseen.any():
        warnings.warn(
            f"Column {name!r}: {unseen.sum():,} of {len(rows):,} rows hold a category that the model has not "
            f"seen, such as {words[rows[unseen.argmax()]][:40]!r}, and it is treated as unknown.",
            DataWarning,
            stacklevel=2,
        )
    return codes[rows]
