"""Splitting text into a grid of cells. CleverCSV scores the possible delimiters, and Arrow parses."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gradless.data.files.headers import Sample
from gradless.data.files.limits import check_table

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}
# Aligned columns are parted by any white space or, so that a cell may hold "New York", by two or more spaces.
_ALIGNED = {
    "space": re.compile(r'("[^"\n]*"|[^ \t\n]+)[ \t]*'),
    "spaces": re.compile(r'("[^"\n]*"|[^ \t\n]+(?: [^ \t\n]+)*)[ \t]*'),
}
# A line that holds anything, with the further lines of its quoted cells.
_ROW = re.compile(r'(?m)^[^\S\n]*+(?:[^"\n]++|(?<![^,;|\t\n])(?:"[^"]*+")++(?![^,;|\t\n])|")++')
_SAMPLE_LINES, _SAMPLE_LETTERS = 60, 200_000


class Grid(NamedTuple):
    """A file's cells as text, titles and footnotes included."""

    columns: list[pa.ChunkedArray]
    widths: np.ndarray  # how many cells each row really has: the rest are padding
    form: str
    typed: Sequence[pa.Array] = ()  # the same columns with their values, if the format has types

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], form: str) -> "Grid":
        widths = np.array([len(row) for row in rows], int)
        return cls([_column(rows, i) for i in range(widths.max(initial=0))], widths, form)


def split(text: str, delimiter: str | None) -> Grid:
    """`delimiter` is one character, a name from DELIMITERS, "space", "spaces", or None to detect it."""
    sample = _sample(text)
    names = {mark: name for name, mark in DELIMITERS.items()} | {" ": "space", "\\t": "tab"}
    delimiter = names.get(delimiter, delimiter) if delimiter else _detect(sample)
    if delimiter not in (*DELIMITERS, *_ALIGNED) and not (len(delimiter) == 1 and delimiter.isascii()):
        raise ValueError(f"--delimiter takes one character, 'tab' or 'space', not {delimiter!r}.")
    form = f"{delimiter}-separated text"
    regular, mark = _regular(sample, delimiter)
    widths = Counter(map(len, _rows(regular.split("\n"), mark)))
    width = max(widths, key=lambda cells: (widths[cells], cells))
    check_table(text.count("\n"), width, len(text))
    grid = parse(_regular(text, delimiter)[0].encode(), mark, width, form)
    if delimiter in _ALIGNED and "  " in sample and (grid.widths != width).any():
        return _by_position(text) or grid
    return grid


def _sample(text: str) -> str:
    """The first rows, each on one line. They are whole, however wide the table is."""
    lines, letters = [], 0
    for line in _ROW.finditer(text):
        lines.append(line[0].replace("\n", " "))
        letters += len(line[0])
        if len(lines) == _SAMPLE_LINES or (letters > _SAMPLE_LETTERS and len(lines) > 2):
            break
    return "\n".join(lines)


def _by_position(text: str) -> Grid | None:
    """Read aligned columns by where they stand, which places empty cells too. None if they do not line up."""
    lines = text.split("\n")
    filled = [line for line in lines if line.strip()]
    if "\t" in text or '"' in text or len(filled) < 3 or max(map(len, filled)) * len(filled) > 4 * len(text):
        return None
    ink = np.array(filled).view(np.uint32).reshape(len(filled), -1) > ord(" ")
    edges = np.flatnonzero(np.diff(ink.any(axis=0), prepend=False, append=False)).reshape(-1, 2)

    def is_fragment(start: int, end: int) -> bool:
        """One word of "net price" has no cells under it, and one word of "New York" has no name above it."""
        name, *cells = ink[:, start:end].max(axis=1)
        return not any(cells) if name else not all(cells)

    spans = [edges[0]]
    for start, end in edges[1:]:
        if start == spans[-1][1] + 1 and (is_fragment(*spans[-1]) or is_fragment(start, end)):
            start = spans.pop()[0]
        spans.append((start, end))
    rows = [[line[start:end].strip() for start, end in spans] for line in lines]
    merged = any(re.search(r"  |^[-\d.,]+ ", cell) for row in rows for cell in row)
    usual = {len(cells.findall(line)) for cells in _ALIGNED.values() for line in filled[:3]}
    return Grid.of(rows, "aligned text") if not merged and len(spans) in usual - {1} else None


def _regular(text: str, delimiter: str) -> tuple[str, str]:
    """Rewrite text as standard CSV, and return it with the character that now parts its cells."""
    if delimiter in _ALIGNED:
        cells = _ALIGNED[delimiter].findall
        return "\n".join("\t".join(cells(line)) for line in text.split("\n")), "\t"
    mark = DELIMITERS.get(delimiter, delimiter)
    single_quoted = re.compile(rf"(?m)(^|{re.escape(mark)}) *'([^'\n]*)'(?={re.escape(mark)}|$)")
    if len(single_quoted.findall(text, 0, 10_000)) >= text.count("\n", 0, 10_000) > 0 and '"' not in text:
        text = single_quoted.sub(r'\1"\2"', text)
    if '"' in text and ' "' in text:
        text = re.sub(rf'(?m)(^|{re.escape(mark)}) +"', r'\1"', text)
    return text, mark


def _detect(sample: str) -> str:
    present = [name for name, mark in DELIMITERS.items() if mark in sample]
    lines = sample.split("\n")
    if sum(len(line.split()) > 1 for line in lines) >= len(lines) / 2:
        present += _ALIGNED
    # A mark that is as frequent in every line, and cannot be part of a number, leaves nothing to score.
    even = [
        name
        for name, mark in DELIMITERS.items()
        if mark in lines[0] and len({line.count(mark) for line in lines}) == 1
    ]
    if len(even) == 1 and re.search(rf"[^\W\d]{re.escape(DELIMITERS[even[0]])}", lines[0]):
        return even[0]
    if len(present) < 2:
        return present[0] if present else "comma"

    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    def score(delimiter: str) -> float:
        dialect = SimpleDialect(DELIMITERS.get(delimiter, "\t"), '"', "")
        whole, middle = (_regular(_abridged(part), delimiter)[0] for part in (sample, body))
        shape = pattern_score(middle, dialect) + pattern_score(whole, dialect) / 10
        # Digits are all alike to the type score, and far fewer distinct cells make it quick.
        types = detector.compute_type_score(re.sub("[2-9]", "1", middle[:20_000]), dialect)
        return shape * types * priors.get(delimiter, 1.0)

    detector = ConsistencyDetector()
    body = "\n".join(lines[len(lines) // 4 : len(lines) - len(lines) // 8])  # clear of titles and notes
    # Spaces also occur inside cells, and so do commas, above all between digits.
    spaced = 1.0 if re.search(r"\d {2,}-?\d", body) else 0.4
    priors = {"space": spaced, "spaces": spaced * 1.01, "comma": 0.8 if re.search(r"\D,|,\D", body) else 0.3}
    return max(present, key=score)


def _abridged(lines: str) -> str:
    return "\n".join(line[:_SAMPLE_LETTERS] for line in lines.split("\n"))


def _rows(lines: list[str], mark: str) -> list[list[str]]:
    limit = csv.field_size_limit(2**31 - 1)  # which is one setting for the whole process
    try:
        return list(csv.reader(lines, delimiter=mark))
    finally:
        csv.field_size_limit(limit)


def parse(data: bytes, mark: str, width: int, form: str) -> Grid:
    """Standard CSV in UTF-8, most of whose rows have `width` cells."""
    odd: dict[int, list[str]] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        odd[row.number - 1] = _rows([row.text], mark)[0]
        return "skip"

    names = [str(position) for position in range(width)]
    quoted = b'"' in data
    data = data if data.endswith(b"\n") else data + b"\n"

    # Arrow briefly reserves a whole block for each column, and the system's allocator may not reuse it.
    is_wasteful = len(data) * width > 2**30 and "mimalloc" in pa.supported_memory_backends()
    pool = pa.mimalloc_memory_pool() if is_wasteful else None

    def read(block_size: int) -> pa.Table:
        odd.clear()
        return pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
            pa.csv.ParseOptions(
                delimiter=mark,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            pool,
        )

    try:
        table = read(max(1 << 20, 1000 * width))
    except pa.ArrowInvalid:  # a row is longer than a block
        table = read(min(len(data), 2**31 - 1))
    grid = Grid(table.columns, np.full(len(table), width), form)
    if odd:
        grid = _put_back(grid, odd)
    if quoted and len(grid.widths) < data.count(b"\n"):
        _refuse_stray_quotes(grid, mark, width, is_open=data.count(b'"') % 2 == 1)
    return grid


def _refuse_stray_quotes(grid: Grid, mark: str, width: int, *, is_open: bool) -> None:
    """A stray quotation mark makes one cell of the rows up to the next, or to the end of the file."""
    if is_open and any("\n" in column[-1].as_py().strip() for column in grid.columns):
        raise ValueError(f"Row {len(grid.widths)} opens a quotation mark that is never closed.")
    rows = []
    for column in grid.columns:
        for row in np.flatnonzero(pc.match_substring(column, "\n")).tolist():
            if not _holds_rows([each[row].as_py() for each in grid.columns[: grid.widths[row]]], mark, width):
                return  # the file has true cells of several lines
            rows.append(row)
    if rows:
        raise ValueError(
            f"Row {min(rows) + 1} opens a quotation mark that is closed only in a later row. Delete it."
        )


def _holds_rows(cells: list[str], mark: str, width: int) -> bool:
    """Whether, without the quotes, a row's lines are whole rows that have values in the same columns."""
    text = mark.join(cell if "\n" in cell else cell.replace(mark, "") for cell in cells)
    rows = [[cell.strip() for cell in line.split(mark)] for line in text.split("\n")]
    if width < 3 or any(len(row) != width for row in rows):
        return False
    sample = Sample(np.array(rows, object), np.full(len(rows), width))
    has_values = sample.values.any(axis=0)
    return bool((has_values & sample.words.any(axis=0)).sum() <= has_values.sum() / 2)


def _put_back(grid: Grid, odd: dict[int, list[str]]) -> Grid:
    """Return to their places the rows whose number of cells is not the usual one."""
    extra = Grid.of([row[: 2 * len(grid.columns) + 20] for row in odd.values()], grid.form)
    is_odd = np.zeros(len(grid.widths) + len(odd), bool)
    is_odd[list(odd)] = True
    order = np.argsort(np.argsort(is_odd, kind="stable"))
    columns = []
    for position in range(max(len(grid.columns), len(extra.columns))):
        chunks = [*_chunks(grid, position), *_chunks(extra, position)]
        columns.append(pa.chunked_array(chunks).take(order))
    return Grid(columns, np.concatenate([grid.widths, extra.widths])[order], grid.form)


def _chunks(grid: Grid, position: int) -> list[pa.Array]:
    """A column's cells, which are empty if it lies beyond the grid."""
    return (
        grid.columns[position].chunks if position < len(grid.columns) else [pa.repeat("", len(grid.widths))]
    )


def _column(rows: Sequence[Sequence[str]], position: int) -> pa.ChunkedArray:
    return pa.chunked_array([[row[position] if position < len(row) else "" for row in rows]], pa.string())
