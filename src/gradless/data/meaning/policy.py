"""Which columns a model learns from. Files and data frames are both judged here."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gradless.data.meaning.cells import GAPS
from gradless.data.meaning.identifiers import is_free_text, is_identifier, is_named_identifier
from gradless.data.meaning.styles import NUMBER_STYLES, WITH_UNIT, family_of

CONSTANT = "empty or constant"
NUMBERING = "identifiers or row numbers"
FREE_TEXT = "identifiers or free text"


class Column(NamedTuple):
    name: Any
    values: Any  # an array of numbers with NaN for gaps, or a pandas Categorical
    style: str | None  # None for categories


def left_out(columns: Sequence[Column], target: np.ndarray | None, kept: Collection[Any]) -> dict[Any, str]:
    """The flaw of each column that has one and is not `kept`. An integer `target` numbers the classes."""
    flaws = {column.name: _flaw(column, target) for column in columns if column.name not in kept}
    # A table with just one thing to learn from means it to be learned from, though it counts 1, 2, 3.
    candidates = [
        name
        for name, values, _ in columns
        if flaws.get(name) != CONSTANT
        and not (flaws.get(name) == NUMBERING and len(columns) > 1 and is_named_identifier(name, values))
    ]
    if len(candidates) == 1 and flaws.get(candidates[0]) == NUMBERING:
        del flaws[candidates[0]]
    return {name: flaw for name, flaw in flaws.items() if flaw}


def are_measurements(numbers: pd.DataFrame) -> bool:
    """A quick look at the first rows: numbers with fractions are never identifiers."""
    head = numbers.iloc[:50].to_numpy(np.float64)
    return bool((np.ceil(head) > head).any(axis=0).all())


def _flaw(column: Column, target: np.ndarray | None) -> str | None:
    name, values, style = column
    if style is None:
        return _flaw_of_words(name, values)
    present = ~np.isnan(values)
    if not present.any() or (present.all() and values.min() == values.max()):
        return CONSTANT
    if family_of(style) != NUMBER_STYLES or values.dtype.kind == "b":
        return None
    if not present.all():
        values, target = values[present], None if target is None else target[present]
    return NUMBERING if is_identifier(name, values.astype(np.float64, copy=False), target) else None


def _flaw_of_words(name: Any, words: pd.Categorical) -> str | None:
    counts = words.value_counts(dropna=True).drop(list(GAPS), errors="ignore")
    if len(counts) == 0 or (len(counts) == 1 and counts.sum() == len(words)):
        return CONSTANT
    if not is_free_text(counts.to_numpy()):
        return None
    matches = [WITH_UNIT.fullmatch(word) for word in counts.index[:1000].tolist()]
    units = [match["unit"] for match in matches if match and match["space"]]
    if len(units) >= 0.9 * len(matches) and 1 < len(set(units)) <= 4:
        raise ValueError(
            f"Column {name!r} mixes units: {', '.join(dict.fromkeys(units))}. "
            "Write all its cells in one, or drop the column."
        )
    return FREE_TEXT
