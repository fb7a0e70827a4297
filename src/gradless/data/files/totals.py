"""Rows that add up other rows, wherever they stand, as a spreadsheet's subtotals do."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.files.table import take
from gradless.data.meaning.cells import Cells
from gradless.data.meaning.styles import NUMBER_STYLES

_TOTAL = r"(?i)totale?s?\b|\bsum\b|summe\b|ergebnis\b|gesamt\b"
_MOST_SHARE = 0.25  # of the rows: more totals, as in "men, women, total", are what the table is about
_NAMING_COLUMNS, _CHECKED_COLUMNS = 2, 30


def find_totals(columns: Sequence[pa.ChunkedArray], body: np.ndarray, worded: np.ndarray) -> np.ndarray:
    """Mark the rows of `body` that a `worded` column calls a total, and whose numbers bear that out."""
    is_total = np.zeros(len(body), bool)
    for position in np.flatnonzero(worded)[:_NAMING_COLUMNS]:
        is_total |= pc.match_substring_regex(take(columns[position], body), _TOTAL).to_numpy()
    named = np.flatnonzero(is_total)
    votes = np.zeros(len(named), int)
    if 0 < len(named) <= _MOST_SHARE * len(body):
        for column in columns[:_CHECKED_COLUMNS]:
            votes += _votes(Cells("", take(column, body), body), named)
    # Among many rows of a product called Total, a few add up by chance.
    is_total[named] = (votes > 0) & (np.count_nonzero(votes > 0) > len(named) / 2)
    return is_total


def _votes(cells: Cells, named: np.ndarray) -> np.ndarray:
    """For each row in `named`: 2 if its number is a sum, -1 if it is another, and 0 if it has none."""
    votes = np.zeros(len(named), int)
    for style in set(cells.styles) & set(NUMBER_STYLES):
        values = cells.convert(style)
        stated, parts = np.nan_to_num(values[named]), np.nan_to_num(values)
        parts[named] = 0
        # The rows up to each total, and after the last. A total stands under its rows or over them.
        starts = np.r_[0, named]
        is_several = np.add.reduceat(parts != 0, starts, dtype=int) > 1
        if len(named) == 1:  # a few rows at the table's edge may add up by chance
            is_several &= np.diff(starts, append=len(values)) > len(values) / 2
        sums = np.where(is_several, np.add.reduceat(parts, starts), np.nan)
        choices = np.broadcast_arrays(sums[:-1], sums[1:], parts.sum())
        is_sum = np.isclose(stated, choices, rtol=2e-3, atol=0).any(axis=0) | (votes > 0)
        votes = np.where(stated == 0, 0, np.where(is_sum, 2, -1))
    return votes
