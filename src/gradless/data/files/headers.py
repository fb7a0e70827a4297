"""Finding where a table starts among a file's first rows, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.meaning.cells import GAPS, loosely, name_key
from gradless.data.meaning.styles import DATE_STYLES, is_value

_YEAR = re.compile(r"(?:19|20)\d\d")


class Expected(NamedTuple):
    """What a trained model knows about a file, which settles whether even a single row is a header."""

    names: Collection[str] = ()
    categories: Collection[str] = ()


class Sample:
    """Some rows of trimmed cells, each of which is a value (a number or a date), a word or a gap."""

    def __init__(self, cells: np.ndarray, widths: np.ndarray) -> None:
        self.cells, self.widths = cells, widths
        text = pa.array(cells.ravel(), pa.string())
        gaps = pc.is_in(text, pa.array(GAPS)).to_numpy(zero_copy_only=False).reshape(cells.shape)
        self.values = is_value(text).reshape(cells.shape)
        self.words = ~self.values & ~gaps
        self.filled = (cells != "").sum(axis=1)

    def numeric_columns(self, rows: slice) -> np.ndarray:
        return self.values[rows].sum(axis=0) > self.words[rows].sum(axis=0)


def find_start(head: Sample, header: bool | None, expected: Expected) -> tuple[int, bool]:
    """Return the table's first row, and whether that is a header."""
    if header is not False and (named := _row_of_names(head, expected.names)) is not None:
        return named, True

    # Rows of data are about as full as the later rows, and mostly values where those have values.
    later = slice(len(head.cells) // 2, None)
    numeric = head.numeric_columns(later)
    values, words = head.values[:, numeric].sum(axis=1), head.words[:, numeric].sum(axis=1)
    usual_fill, usual_width = np.median(head.filled[later]), np.median(head.widths[later])
    is_full = (head.filled > usual_fill / 2) & (head.widths >= min(usual_width - 1, usual_fill))
    is_data = is_full & (values > words)
    if not is_data.any():
        start = int(np.argmax(is_full & (head.widths == usual_width)))
        return start, _heads_words(head, start, expected) if header is None else header

    first = int(is_data.argmax())
    candidates = np.flatnonzero(is_full[:first] & (words[:first] > 0)).tolist()
    if header is not False and candidates:
        return max(candidates, key=lambda row: _merit_as_header(head, row, first, numeric)), True
    if header or (header is None and _is_numbered_header(head, first, numeric)):
        return first, True
    while first and _is_mostly_gaps(head, first - 1, numeric):
        first -= 1
    return first, False


def _row_of_names(head: Sample, names: Collection[str]) -> int | None:
    """The row that holds most of the names that a model expects."""
    if not (known := set(map(name_key, names))):
        return None
    found = [len(known.intersection(map(name_key, row))) for row in head.cells[:30]]
    return int(np.argmax(found)) if max(found) > len(known) / 2 else None


def _heads_words(head: Sample, row: int, expected: Expected) -> bool:
    """Whether a row is the header of a table of words alone. In a very short table, a tie means yes."""
    if expected.categories:
        return bool(sum(cell in expected.categories for cell in head.cells[row]) < head.filled[row] / 2)
    return _novelty(head.cells[row:]) + (len(head.cells) < 8) > 0


def _merit_as_header(head: Sample, row: int, first_data: int, numeric: np.ndarray) -> tuple[int, ...]:
    """The data's width counts most, then distinct names. Of equals, the last wins, unless it is like data."""
    has_values = head.values[row, numeric].any()
    is_like_data = has_values or _novelty(head.cells[row:, head.words[row] & ~numeric]) < 0
    return (
        head.widths[row] == head.widths[first_data],
        len(set(head.cells[row]) - {""}),
        not is_like_data,
        -row if is_like_data else row,
    )


def _is_mostly_gaps(head: Sample, row: int, numeric: np.ndarray) -> bool:
    """Whether a sparse row above the data belongs to it, and is no title."""
    is_title = head.words[row, 0] and head.filled[row] == 1
    return head.widths[row] == head.widths[row + 1] and not head.words[row, numeric].any() and not is_title


def later_start(head: Sample, first: int) -> int | None:
    """Where the table may really start, if most of the rows from `first` to there do not look like data."""
    numeric = head.numeric_columns(slice(len(head.cells) // 2, None))
    words = head.words[first:, numeric].sum(axis=1)
    odd = np.flatnonzero(words)
    if words.sum() < 2 or odd[-1] >= 2 * len(odd) + 1:
        return None
    last = first + int(odd[-1])
    is_header = head.words[last, numeric].all()
    return last if is_header else last + 1


def is_units_row(head: Sample, row: int) -> bool:
    """Whether the row under a header is a second one, such as "cm, cm, kg" or a line of dashes."""
    if row + 2 >= len(head.cells) or head.values[row].any():
        return False
    numeric = head.values[row + 1 :].mean(axis=0) > 0.5
    units = head.cells[row, head.words[row] & numeric]
    is_symbol = any(re.fullmatch(r"[(\[].*[)\]]|[$€£%]", unit) for unit in units)
    return (len(units) > 1 or is_symbol) and _novelty(head.cells[row:, head.words[row] & ~numeric]) >= 0


def _novelty(rows: np.ndarray) -> int:
    """How many more of the first row's cells are new to a column of repeating cells than recur in theirs."""
    votes = 0
    for first, *rest in rows.T:
        tally = Counter(map(loosely, rest))
        if first not in GAPS and loosely(first) in tally:
            votes -= 1
        elif first not in GAPS and sum(times == 1 for times in tally.values()) <= len(rest) / 4:
            votes += 1
    return votes


def _is_numbered_header(head: Sample, row: int, numeric: np.ndarray) -> bool:
    """Whether a row that is mostly numbers names the columns, as 0, 1, 2, years, dates or wavelengths do."""
    rows, words = head.cells[row:], head.words[row]
    if len(rows) < 3:
        return False
    numbers = rows[0, head.values[row] & numeric].tolist()
    novelty, misplaced = _novelty(rows[:, words]), (words & numeric).any()
    if novelty >= 0 and _are_periods(numbers, rows[1:, head.values[row] & numeric]):
        return True
    if len(numbers) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in numbers):
        return bool(misplaced and novelty > 1)
    steps = np.diff(np.array(numbers, float))
    if not (steps[0] and np.allclose(steps, steps[0], rtol=0.2)):
        return bool(misplaced and novelty > 1)
    if words.any():
        return bool(misplaced or novelty > 0)
    counting = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))
    return counting and not (rows[1:] == rows[0]).any(axis=0).all()


def _are_periods(names: list[str], below: np.ndarray) -> bool:
    """Whether cells are dates, or three or more years in order, that stand over columns of other things."""
    if len(names) > 2 and all(_YEAR.fullmatch(name) for name in names):
        is_alike = np.array([bool(_YEAR.fullmatch(cell)) for cell in below.ravel()])
        return names in (sorted(set(names)), sorted(set(names), reverse=True)) and is_alike.mean() < 0.2
    is_date = is_value(pa.array([*names, *below.ravel()], pa.string()), DATE_STYLES)
    return bool(len(names) > 1 and is_date[: len(names)].all() and not is_date[len(names) :].any())
