"""Finding the table in a grid of cells: its header, and the titles, empty rows and footnotes around it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.cells import GAPS, is_value, loosely
from gradless.data.delimited import Grid

_SAMPLE_ROWS = 200
_SUMMARY = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|average|mean|count)\b.{0,20}")


@dataclass
class RawTable:
    """Named columns whose cells have no meaning yet. They are text, unless the format has types."""

    columns: dict[str, pa.ChunkedArray]
    rows: np.ndarray  # each row's number in the file, from 1
    form: str
    has_header: bool = True
    categorical: set[str] = field(default_factory=set)  # as the file itself declares
    notes: list[str] = field(default_factory=list)

    def keep(self, wanted: np.ndarray) -> None:
        """Keep only the rows that a mask marks."""
        kept = np.flatnonzero(wanted)
        whole = len(kept) and kept[-1] - kept[0] + 1 == len(kept)
        self.rows = self.rows[kept]
        for name, column in self.columns.items():
            self.columns[name] = column.slice(kept[0], len(kept)) if whole else column.take(kept)


class Expected(NamedTuple):
    """What a trained model knows about a file, which settles whether even a single row is a header."""

    names: Collection[str] = ()
    categories: Collection[str] = ()


def find_table(grid: Grid, header: bool | None, skip_rows: int, expected: Expected) -> RawTable:
    rows = np.arange(skip_rows, len(grid.widths))
    rows = np.setdiff1d(rows, _rows_like(grid, rows, [""] * len(grid.columns)), assume_unique=True)
    if not len(rows):
        raise ValueError("The file holds no table: it is empty.")
    head = _text(grid, rows[: max(30, min(_SAMPLE_ROWS, 100_000 // len(grid.columns)))])
    start, has_header = _find_start(head, grid.widths[rows[: len(head)]], header, expected)
    notes = [f"Skipped {count(start, 'row')} above the table."] if start else []
    body = rows[start + has_header :]
    titles = head[start].tolist() if has_header else []
    if has_header and len(repeats := _rows_like(grid, body, titles)) and sum(map(bool, titles)) > 1:
        body = np.setdiff1d(body, repeats, assume_unique=True)
        notes.append(f"Skipped {count(len(repeats), 'repeat')} of the header.")
    if not len(body):
        raise ValueError("The file has a header but no rows. If that row is data, pass --no-header.")
    width = (
        int(np.bincount(grid.widths[body[:_SAMPLE_ROWS]]).argmax())
        if len(body) > 4
        else grid.widths[body].max()
    )
    if has_header:
        if grid.widths[rows[start]] == width - 1 and head[start + 1 :, width - 1].any():
            titles = ["", *titles[:-1]]  # R writes no name above its row names
        width = max(width, _filled_width(titles))
    if footer := _footer_length(grid, body, width):
        notes.append(
            f"Left out {count(footer, 'row')} of totals or notes at the end, from row {body[-footer] + 1}."
        )
        body = body[:-footer]
    if empty := body[-1] - body[0] + 1 - np.count_nonzero((rows >= body[0]) & (rows <= body[-1])):
        notes.append(f"Skipped {count(empty, 'empty row')}.")
    notes += _check_widths(grid, body, width)

    table = RawTable({}, np.arange(1, len(grid.widths) + 1), grid.form, has_header, notes=notes)
    kept = _kept_columns(grid, body, titles, width, len(expected.names))
    names = (
        unique_names([titles[i] for i in kept])
        if has_header
        else [f"column{i + 1}" for i in range(len(kept))]
    )
    table.columns = {name: grid.columns[i] for name, i in zip(names, kept, strict=True)}
    table.keep(np.isin(table.rows - 1, body, kind="table"))
    return table


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def unique_names(titles: Sequence[str]) -> list[str]:
    """Tidy the header, and name blank and repeated columns as pandas does."""
    names: dict[str, None] = {}
    for position, title in enumerate(titles):
        title = " ".join((title.removeprefix("# ") if position == 0 else title).split())
        name, copies = title or f"Unnamed: {position}", 0
        while name in names:
            copies += 1
            name = f"{title}.{copies}"
        names[name] = None
    return list(names)


def _filled_width(cells: Sequence[str]) -> int:
    return max((position + 1 for position, cell in enumerate(cells) if cell), default=0)


def _trimmed(column: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    if not len(rows):
        return column[:0]
    return pc.utf8_trim_whitespace(column[rows[0] : rows[-1] + 1].take(rows - rows[0]))


def _text(grid: Grid, rows: np.ndarray) -> np.ndarray:
    return np.array([_trimmed(column, rows).to_pylist() for column in grid.columns], object).T


def _rows_like(grid: Grid, rows: np.ndarray, cells: Sequence[str]) -> np.ndarray:
    for column, cell in zip(grid.columns, cells, strict=True):
        if len(rows):
            rows = rows[pc.equal(_trimmed(column, rows), cell).to_numpy()]
    return rows


def _classify(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the cells that are values (numbers or dates), and those that are words."""
    text = pa.array(cells.ravel(), pa.string())
    values = is_value(text).reshape(cells.shape)
    gaps = pc.is_in(text, pa.array(GAPS)).to_numpy(zero_copy_only=False).reshape(cells.shape)
    return values, ~values & ~gaps


def _find_start(
    head: np.ndarray, widths: np.ndarray, header: bool | None, expected: Expected
) -> tuple[int, bool]:
    """Return the table's first row, and whether that is a header."""
    known = {loosely(name) for name in expected.names}
    named = [len(known.intersection(map(loosely, row))) for row in head[:30]] if known else [0]
    if header is not False and max(named) > len(known) / 2:
        return int(np.argmax(named)), True

    values, words = _classify(head)
    body = slice(len(head) // 2, None)
    numeric = values[body].sum(axis=0) > words[body].sum(axis=0)
    filled = (head != "").sum(axis=1)
    usual = np.median(filled[body])
    wide = (filled > usual / 2) & (widths >= min(np.median(widths[body]) - 1, usual))
    is_data = wide & (values[:, numeric].sum(axis=1) > words[:, numeric].sum(axis=1))
    if not is_data.any():  # a table of words alone
        start = int(np.argmax(wide & (widths == np.median(widths[body]))) if wide.any() else 0)
        if header is None and expected.categories:
            header = sum(cell in expected.categories for cell in head[start]) * 2 < filled[start]
        return start, _stands_apart(head[start:]) > 0 if header is None else header

    first = int(is_data.argmax())
    above = np.flatnonzero(wide[:first] & words[:first, numeric].any(axis=1))
    if header is not False and len(above):
        fit = [(widths[row] == widths[first], len(set(head[row]) - {""})) for row in above]
        return int(above[fit.index(max(fit))]), True
    if header is None:
        header = _is_numbered_header(head[first:], values[first:], words[first:], numeric)
    while not header and first and widths[first - 1] == widths[first] and not words[first - 1, numeric].any():
        if words[first - 1, 0] and filled[first - 1] == 1:
            break
        first -= 1  # a row of data that is mostly gaps
    return first, header


def _stands_apart(rows: np.ndarray) -> int:
    """How many more of the first row's cells are new to a column of repeating words than recur in it."""
    votes = 0
    for first, *rest in rows.T:
        tally = Counter(map(loosely, rest))
        if first not in GAPS and loosely(first) in tally:
            votes -= 2
        elif first not in GAPS and sum(times == 1 for times in tally.values()) <= len(rest) / 4:
            votes += 1
    titles = [cell for cell in rows[0] if cell]
    return votes - (len(titles) - len(set(titles))) + (len(rows) < 8)


def _is_numbered_header(rows: np.ndarray, values: np.ndarray, words: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether a first row that is mostly numbers names the columns, as 0, 1, 2 or years or wavelengths do."""

    def ordered(row: int) -> bool:
        cells = rows[row, values[row] & numeric]
        if len(cells) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
            return False
        steps = np.diff(cells.astype(float))
        return bool(steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.2))

    if len(rows) < 3:
        return False
    titled = words[0, numeric].any() or (
        words[0].any() and _stands_apart(rows[:, words[0]]) > (len(rows) < 8)
    )
    if not ordered(0):
        return bool(words[0, numeric].any() and _stands_apart(rows[:, words[0]]) > 1)
    counting = rows[0, values[0]].tolist() == [str(i) for i in range(values[0].sum())] and not words[0].any()
    return bool(titled or (counting and (values[0].sum() > 3 or not np.isin(rows[1:, :2], rows[0]).all())))


def _footer_length(grid: Grid, body: np.ndarray, width: int) -> int:
    """Count the last rows that are totals or notes: they open with a word that does not fit their column."""
    tail = _text(grid, body[-60:])
    values, words = _classify(tail)
    numeric = values.sum(axis=0) > np.maximum(words.sum(axis=0) - 1, 0)
    length = 0
    for row in range(len(tail) - 1, 0, -1):
        position = body[row - len(tail)]
        filled = np.flatnonzero(tail[row] != "")
        lead = filled[0]
        opening = tail[row, lead]
        summary = any(
            _SUMMARY.fullmatch(tail[row, i])
            and (numeric[i] or i == lead)
            and (tail[:, i] == tail[row, i]).sum() == 1
            for i in filled
        ) and (numeric[lead] or not words[row, filled[1:]].any())
        alone = len(filled) == 1 and lead <= 1 < width and (" " in opening or (numeric[lead] and width > 2))
        misshapen = grid.widths[position] != width and (numeric[lead] or not values[row, numeric].any())
        prose = numeric[lead] and not values[row].any() and " " in opening
        if not (summary or (words[row, lead] and (alone or misshapen or prose))):
            break
        length += 1
    return length


def _check_widths(grid: Grid, body: np.ndarray, width: int) -> list[str]:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    widths = grid.widths[body]
    long = body[widths > width]
    spilling = np.setdiff1d(
        long,
        _rows_like(grid._replace(columns=grid.columns[width:]), long, [""] * (len(grid.columns) - width)),
    )
    if len(spilling):
        raise ValueError(
            f"Row {spilling[0] + 1} has {grid.widths[spilling[0]]} cells, and the table has {width} columns. "
            "Put quotes around a cell that holds the delimiter, or give --delimiter or --skip-rows."
        )
    short = body[widths < width]
    if not len(short):
        return []
    message = f"Row {short[0] + 1} has {grid.widths[short[0]]} cells, and the table has {width} columns"
    if grid.form.startswith("space") and (grid.widths[short] > 1).any():
        raise ValueError(
            f"{message}. Spaces cannot show which is missing: write ? for a gap, or give --delimiter."
        )
    return [f"{message}. In {count(len(short), 'short row')}, the last columns are read as gaps."]


def _kept_columns(grid: Grid, body: np.ndarray, titles: list[str], width: int, n_expected: int) -> list[int]:
    """All columns but the empty, nameless ones at either edge, which a trailing delimiter or a margin leaves."""

    def is_margin(position: int) -> bool:
        if titles and titles[position]:
            return False
        return all(
            pc.all(pc.equal(_trimmed(grid.columns[position], rows), "")).as_py() for rows in (body[:9], body)
        )

    kept = list(range(width))
    for edge in (-1, 0):
        while len(kept) > (1 if titles else max(1, n_expected)) and is_margin(kept[edge]):
            kept.pop(edge)
    return kept
