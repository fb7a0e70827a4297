"""Finding the table in a grid of cells, among titles, empty rows, totals and footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.files.delimited import Grid
from gradless.data.files.headers import Expected, Sample, find_start, is_units_row, later_start
from gradless.data.files.table import RawTable, explained_by, take, unique_names
from gradless.data.files.totals import find_totals
from gradless.data.meaning.cells import Cells
from gradless.data.meaning.styles import is_value
from gradless.data.wording import count, listing

_SAMPLE_ROWS = 200
_SUMMARY = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|average|mean|count)(?: ?\(.*\))?:?")
_MEAN = re.compile(r"(?i)(?:mean|average):?")
# These may be names or codes too, so they count only below a mean.
_STATISTIC = re.compile(
    r"(?i)(?:median|sd|sem?|st(?:d|andard)?\.? ?(?:dev\w*)?|variance|m(?:in|ax)(?:imum)?|n):?"
)


def find_table(grid: Grid, header: bool | None, skip_rows: int, expected: Expected) -> RawTable:
    rows = np.arange(skip_rows, len(grid.widths))
    rows = rows[~_are_blank(grid.columns, rows)]
    if not len(rows):
        raise ValueError("The file holds no table: it is empty.")
    head = _sample(grid, rows[: max(30, min(_SAMPLE_ROWS, 100_000 // len(grid.columns)))])
    start, has_header = find_start(head, header, expected)
    notes = [f"Skipped {count(start, 'row')} above the table."] if start else []
    titles, first = head.cells[start].tolist() if has_header else [], start + has_header
    if has_header and is_units_row(head, first):
        notes.append(f"Skipped row {rows[first] + 1}, which continues the header.")
        first += 1
    body = _without_repeats(grid, rows[first:], titles, notes)
    if not len(body):
        raise ValueError("The file has a header but no rows. If that row is data, pass --no-header.")
    doubt = ""
    if (later := later_start(head, first)) is not None and later < len(rows):
        doubt = f"The table seems to start at row {rows[later] + 1}: if so, give --skip-rows {rows[later]}."

    widths = grid.widths[body[:_SAMPLE_ROWS]]
    width = int(np.bincount(widths).argmax() if len(body) > 4 else widths.max())
    lacks_a_name = has_header and head.widths[start] == width - 1
    if lacks_a_name and np.mean(head.cells[start + 1 :, width - 1] != "") > 0.5:
        titles = ["", *titles[:-1]]  # R writes no name above its row names
    width = max([width, *(position + 1 for position, title in enumerate(titles) if title)])
    if footer := _footer_length(grid, body, width, expected):
        row = body[-footer] + 1
        notes.append(f"Left out {count(footer, 'row')} of totals or notes at the end, from row {row}.")
        body = body[:-footer]
    if empty := body[-1] - body[0] + 1 - np.count_nonzero((rows >= body[0]) & (rows <= body[-1])):
        notes.append(f"Skipped {count(empty, 'empty row')}.")
    worded = head.words[first:].any(axis=0)
    if (is_total := find_totals(grid.columns, body, worded)).any():
        totals, body = body[is_total], body[~is_total]
        notes.append(f"Left out {count(len(totals), 'total')} of other rows (row {listing(totals + 1, 5)}).")
    if not doubt:
        body = _without_section_titles(grid, body, head, width, notes)
    with explained_by(doubt):
        notes += _check_long_rows(grid, body, width) + _check_short_rows(grid, body, width)

    kept = _without_margins(grid, body, titles, width, 1 if has_header else max(1, len(expected.names)))
    names = unique_names([titles[i] if has_header else f"column{n}" for n, i in enumerate(kept, 1)])
    cells = grid.typed or grid.columns
    columns = {name: take(cells[i], body) for name, i in zip(names, kept, strict=True)}
    return RawTable(columns, body + 1, grid.form, has_header, notes=notes, doubt=doubt)


def _sample(grid: Grid, rows: np.ndarray) -> Sample:
    columns = [[cell.strip() for cell in take(column, rows).to_pylist()] for column in grid.columns]
    return Sample(np.array(columns, object).T, grid.widths[rows])


def _are_like(columns: Sequence[pa.ChunkedArray], rows: np.ndarray, cells: Sequence[str]) -> np.ndarray:
    """Mark the rows that hold just these cells."""
    alike = np.ones(len(rows), bool)
    for column, cell in zip(columns, cells, strict=True):
        if not alike.any():
            break
        alike[alike] = pc.equal(pc.utf8_trim_whitespace(take(column, rows[alike])), cell).to_numpy()
    return alike


def _are_blank(columns: Sequence[pa.ChunkedArray], rows: np.ndarray) -> np.ndarray:
    return _are_like(columns, rows, [""] * len(columns))


def _without_repeats(grid: Grid, body: np.ndarray, titles: list[str], notes: list[str]) -> np.ndarray:
    if sum(map(bool, titles)) < 2 or not (repeats := _are_like(grid.columns, body, titles)).any():
        return body
    notes.append(f"Skipped {count(repeats.sum(), 'repeat')} of the header.")
    return body[~repeats]


def _without_section_titles(
    grid: Grid, body: np.ndarray, head: Sample, width: int, notes: list[str]
) -> np.ndarray:
    """Leave out the rows that hold one word alone, in a first column of values."""
    first = int((head.cells != "").any(axis=0).argmax())
    if first + 1 >= width or not head.numeric_columns(slice(None))[first]:
        return body
    alone = body[_are_blank(grid.columns[first + 1 :], body)]
    if not len(alone):
        return body
    cells = Cells("", take(grid.columns[first], alone), alone)
    titles = alone[~is_value(cells.text) & ~cells.gaps]
    if not 0 < len(titles) < len(body) / 2:
        return body
    notes.append(f"Skipped {count(len(titles), 'title')} inside the table (row {listing(titles + 1, 5)}).")
    return np.setdiff1d(body, titles, assume_unique=True)


def _footer_length(grid: Grid, body: np.ndarray, width: int, expected: Expected) -> int:
    """Count the last rows that are totals or notes. One row always stays."""
    tail = _sample(grid, body[-60:])
    numeric = tail.values.sum(axis=0) > np.maximum(tail.words.sum(axis=0) - 1, 0)
    length, lacks_mean = 0, False
    for row in range(len(tail.cells) - 1, 0, -1):
        cells, words = tail.cells[row], tail.words[row]
        if any(word in expected.categories for word in cells[words]):
            break
        above = slice(max(row - 6, 1), row)
        is_below_mean = any(map(_MEAN.fullmatch, tail.cells[above][tail.words[above]]))
        names = (_SUMMARY, _STATISTIC) if is_below_mean else (_SUMMARY,)
        if summaries := [i for i in np.flatnonzero(words) if any(name.fullmatch(cells[i]) for name in names)]:
            # "Total" marks a footer among numbers, or as the one word of a row, unless it is a category.
            position = summaries[0]
            is_once = _are_like([grid.columns[position]], body, [cells[position]]).sum() == 1
            is_footer = numeric[position] or (is_once and words.sum() == 1)
            if not _SUMMARY.fullmatch(cells[position]):
                lacks_mean = True
            elif _MEAN.fullmatch(cells[position]):
                lacks_mean = False
        else:
            is_footer = _is_note(tail, row, numeric, width)
        if not is_footer:
            break
        if not lacks_mean:  # or it may yet turn out that "mean" and "max" are categories
            length = len(tail.cells) - row
    return length


def _is_note(tail: Sample, row: int, numeric: np.ndarray, width: int) -> bool:
    """Whether a row begins with a word, and lacks the shape or the values of a row of data."""
    lead, *others = np.flatnonzero(tail.cells[row] != "")
    if not tail.words[row, lead]:
        return False
    is_phrase, is_among_values, values = " " in tail.cells[row, lead], numeric[lead], tail.values[row]
    if not others and lead <= 1 < width and (is_phrase or (is_among_values and width > 2)):
        return True
    if tail.widths[row] != width and (is_among_values or not values[numeric].any()):
        return True
    return bool(is_phrase and is_among_values and not values.any())


def _misfit(grid: Grid, row: int, width: int) -> str:
    return f"Row {row + 1} has {count(grid.widths[row], 'cell')}, and the table has {width} columns."


def _check_long_rows(grid: Grid, body: np.ndarray, width: int) -> list[str]:
    """Refuse rows whose cells may have slipped. Words after a last column of values are only a remark."""
    long = body[grid.widths[body] > width]
    long = long[~_are_blank(grid.columns[width:], long)]
    if not len(long):
        return []
    last, *beyond = (Cells("", take(column, long), long) for column in grid.columns[width - 1 :])
    is_remark = is_value(last.text) & ~is_value(beyond[0].text) & ~beyond[0].gaps
    if not (is_remark.all() and _sample(grid, body[:_SAMPLE_ROWS]).values[:, width - 1].mean() > 0.5):
        advice = "Put quotes around a cell that holds the delimiter, delete a stray one, or give --delimiter."
        raise ValueError(f"{_misfit(grid, long[is_remark.argmin()], width)} {advice}")
    return [
        f"Skipped the remark after the last column in {count(len(long), 'row')} (row {listing(long + 1, 5)})."
    ]


def _check_short_rows(grid: Grid, body: np.ndarray, width: int) -> list[str]:
    short = body[grid.widths[body] < width]
    if not len(short):
        return []
    misfit = _misfit(grid, short[0], width)
    if grid.form.startswith("space") and (grid.widths[short] > 1).any():
        raise ValueError(
            f"{misfit} Spaces cannot show which is missing: write ? for a gap, or give --delimiter."
        )
    return [f"{misfit} In {count(len(short), 'short row')}, the last columns are read as gaps."]


def _without_margins(grid: Grid, body: np.ndarray, titles: list[str], width: int, least: int) -> list[int]:
    """All columns but the empty, nameless ones at either edge, which a trailing delimiter leaves."""

    def is_margin(position: int) -> bool:
        nameless = not (titles and titles[position])
        return nameless and all(_are_blank([grid.columns[position]], rows).all() for rows in (body[:9], body))

    kept = list(range(width))
    for edge in (-1, 0):
        while len(kept) > least and is_margin(kept[edge]):
            kept.pop(edge)
    return kept
