"""Workbooks (xlsx, xls, ods), whose cells keep their types. Calamine parses them."""

import functools
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from gradless.data.files.delimited import Grid
from gradless.data.files.limits import check_table, check_unpacked
from gradless.data.meaning import typed

_CELL_BYTES = 64  # every cell between A1 and the farthest one is built, in Calamine and again in Python
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        may_have_merges = _inspect(data) if data.startswith(b"PK") else True
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        open_sheet = functools.partial(book.get_sheet_by_name, load_merged_cells=may_have_merges)
        chosen = (
            _only_table(book, open_sheet) if sheet is None else open_sheet(_name(book.sheet_names, sheet))
        )
        rows = chosen.to_python(skip_empty_area=False)
        _fill_merged(rows, chosen.merged_cell_ranges if may_have_merges else [])
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"The file cannot be read as a workbook ({error}). Unpack it if it is a zip archive."
        ) from None
    cells = [typed.from_objects(column) for column in zip(*rows, strict=True)]
    text = [pa.chunked_array([typed.text_of(column)]) for column in cells]
    return Grid(text, np.full(len(rows), len(cells)), f"sheet {chosen.name!r}", cells)


def _fill_merged(rows: list[list[Any]], merges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged down a column stands for each of its rows, and is stored only in the first."""
    is_filled = [any(cell != "" for cell in row) for row in rows] if merges else []
    for (top, left), (bottom, right) in merges:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in range(top + 1, min(bottom + 1, len(rows))):
                if is_filled[row]:  # an empty one only makes the row above it taller
                    rows[row][left] = rows[top][left]


def _name(names: list[str], sheet: str | int) -> str:
    if sheet in names:
        return str(sheet)
    if str(sheet) not in map(str, range(1, len(names) + 1)):
        raise ValueError(f"There is no sheet {sheet!r}. The sheets are: {', '.join(names)}.")
    return names[int(sheet) - 1]


def _only_table(book: CalamineWorkbook, open_sheet: Callable[[str], CalamineSheet]) -> CalamineSheet:
    """The one sheet that holds a table, among those that a person sees."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    filled = [sheet for name in names if (sheet := open_sheet(name)).height]
    tables = [sheet for sheet in filled if sheet.width > 1 and sheet.height > 5] or filled
    if len(tables) == 1:
        return tables[0]
    if tables:
        listed = ", ".join(sheet.name for sheet in tables)
        raise ValueError(f"Several sheets hold a table ({listed}). Choose one with --sheet.")
    raise ValueError(f"Every visible sheet is empty. --sheet takes any of: {', '.join(book.sheet_names)}.")


def _inspect(data: bytes) -> bool:
    """Refuse a zipped workbook that is too large. Return whether it has merges, which are slow to load."""
    has_merges = False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(part.file_size for part in archive.filelist), len(data), "Save the table as CSV.")
        for part in archive.filelist:
            xml = archive.read(part)  # which fails if the part is larger than it says
            if "worksheets/" in part.filename:
                has_merges |= b"mergeCell" in xml
                rows, columns = _extent(_EXTENT.findall(xml, 0, 4096))
                if not 0 < rows * columns <= len(xml):  # formats alone can stretch the stated extent
                    check_table(*_extent(_FILLED_CELL.findall(xml)), len(data), cell_bytes=_CELL_BYTES)
    return has_merges


def _extent(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
    """The last row and the last column among cells such as (b"AB", b"12")."""
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column), default=b"")
    columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
    return max((int(row) for _, row in cells), default=0), columns
