"""Giving a file's columns their meaning: numbers, dates or words."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gradless.data.files.sources import ReadOptions, open_table
from gradless.data.files.table import RawTable, explained_by
from gradless.data.meaning.cells import Cells, name_key
from gradless.data.meaning.identifiers import is_whole
from gradless.data.meaning.styles import (
    CLOCK_STYLES,
    DATE_STYLES,
    EITHER_ORDER,
    NUMBER_STYLES,
    family_of,
    is_date,
    matches,
)
from gradless.data.wording import listing
from gradless.data.writing import PathLike

_TEXT = pd.Series(["text"]).dtype  # which depends on the release of pandas


def read_table(path: PathLike, *, text: Collection[str] = (), **options: Any) -> pd.DataFrame:
    """Read delimited or aligned text, a workbook, Parquet or ARFF, as people really save them.

    An ambiguous file raises a ValueError that names the option to give. docs/files.md says what is detected.

    Parameters
    ----------
    path
        A file, the name of a bundled dataset, or "-" for standard input.
    text
        Columns to keep as written. Codes like 007 are kept anyway.
    **options
        Each settles something that is otherwise detected: `sheet`, `delimiter`, `decimal` ("point" or
        "comma"), `dates` ("day-first" or "month-first"), `header` (True or False), `skip_rows`, `encoding`,
        and `missing` (more words for a gap).

    Returns
    -------
    pandas.DataFrame
        Every column, as numbers, dates, times or text. `attrs["notes"]` lists what was skipped.
    """
    settings = ReadOptions(**options)
    reader = Reader(open_table(path, settings), settings)
    as_text = reader.find(text)
    with explained_by(reader.table.doubt):
        frame = pd.DataFrame({name: _natural(reader, name, name in as_text) for name in reader.cells})
    frame.attrs = reader.attrs() | {"notes": reader.table.notes}
    return frame


def _natural(reader: "Reader", name: str, as_text: bool) -> pd.Series | np.ndarray:
    """A column in the type that pandas has for it."""
    cells = reader.cells[name]
    if as_text or not cells.styles or cells.is_padded_code():
        words = cells.words().array
        return pd.Series(pd.array(words.categories, _TEXT).take(words.codes, allow_fill=True), dtype=_TEXT)
    values, style = reader.values(name).to_numpy(), reader.styles[name]
    if is_date(style) or style in CLOCK_STYLES:
        ticks = np.where(np.isnan(values), pd.NaT.value, np.round(values * 1e6)).astype(np.int64)
        return ticks.view("datetime64[us]" if is_date(style) else "timedelta64[us]")
    if not is_whole(values):
        return values
    is_long = np.abs(values).max() >= 2**53 and matches(cells.text, r"^-?\d+$").all()  # float64 rounds those
    return np.asarray(cells.text.cast("int64")) if is_long else values.astype(np.int64)


class Trained(NamedTuple):
    """How a column of numbers or dates was written in training, and its range."""

    style: str
    low: float
    high: float


class Reader:
    """Reads a raw table's columns on request, so that a fault in an unused column does no harm."""

    def __init__(
        self, table: RawTable, options: ReadOptions, trained: Mapping[str, Trained] | None = None
    ) -> None:
        self.table, self.options = table, options
        self.trained = trained or {}
        self.styles: dict[str, str] = {}
        self.cells = {
            name: Cells(name, column, table.rows, options.missing) for name, column in table.columns.items()
        }

    def find(self, columns: str | int | Iterable[str | int] | None) -> list[str]:
        """Resolve names (in any case), comma-separated lists of them, and positions from 1."""
        names = list(self.cells)
        found = []
        for column in [columns] if isinstance(columns, str | int) else columns or ():
            alike = [name for name in names if name == column] or [
                name for name in names if name_key(name) == name_key(str(column))
            ]
            if len(alike) == 1:
                found += alike
            elif re.fullmatch(r"-?[1-9]\d*", str(column)) and abs(int(column)) <= len(names):
                found.append(names[int(column) - (int(column) > 0)])
            elif "," in str(column):
                found += self.find([part.strip() for part in str(column).split(",")])
            else:
                raise ValueError(f"There is no column {column!r}. The columns are: {listing(names)}.")
        return list(dict.fromkeys(map(str, found)))

    def values(self, name: str) -> pd.Series:
        """A column of numbers, dates or times, as float64."""
        cells, trained = self.cells[name], self.trained.get(name)
        style, _, unit = (trained.style if trained else cells.styles[0]).partition(" ")
        if style not in CLOCK_STYLES:
            style = f"{self._style(cells.without(unit), family_of(style), trained)} {unit}".strip()
        self.styles[name] = style
        return pd.Series(cells.parse(style), name=name, copy=False)

    def attrs(self) -> dict[str, Any]:
        """For a frame, from which the encoder learns the styles. Kept small, as pandas copies it often."""
        styles = {name: style for name, style in self.styles.items() if style != "decimal-point"}
        return {"styles": styles} if styles else {}

    @cached_property
    def _shown(self) -> set[str]:
        """The styles that some column surely has. One program wrote the file, so they guide the rest."""
        return {
            cells.styles[0] for cells in self.cells.values() if len(cells.styles) == 1 and not cells.is_typed
        }

    def _style(self, cells: Cells, family: tuple[str, str], trained: Trained | None) -> str:
        """Which of two styles the cells are written in."""
        dated = family == DATE_STYLES
        if cells.is_typed:
            return EITHER_ORDER if dated else "decimal-point"
        if option := self.options.dates if dated else self.options.decimal:
            return option if dated else NUMBER_STYLES[option in (",", "comma")]
        if dated and not trained and cells.styles == ("day-first",) and cells.may_lead_with_years():
            raise ValueError(
                f"{cells.where(cells.gaps.argmin())} may begin with its year. If so, write the years with "
                "four digits. If not, say --dates day-first."
            )
        if len(fitting := set(cells.styles) & set(family)) == 1:
            return fitting.pop()
        doubt = cells.first_doubt(family)
        # In training, the file's style is worth remembering even for a column that does not show it.
        if (doubt is not None or not trained) and len(fitting := self._shown & set(family)) == 1:
            return fitting.pop()
        if doubt is None:
            return EITHER_ORDER if dated else "decimal-point"
        if dated:
            if trained and trained.style in DATE_STYLES:
                return trained.style
            raise ValueError(
                f"{cells.where(doubt)} is ambiguous. Say --dates day-first or --dates month-first."
            )
        return self._decimal_mark(cells, doubt, trained)

    def _decimal_mark(self, cells: Cells, doubt: int, trained: Trained | None) -> str:
        """Settle a column like 1,200 or 1.200, on which the rest of the file is silent."""
        cell, form = cells.text[doubt].as_py(), self.table.form
        if re.search("[$£]", cell) or (form.startswith("comma") and "," not in cell):
            return "decimal-point"
        if trained:
            plausible = [
                style for style in NUMBER_STYLES if trained.low <= cells.parse(style)[doubt] <= trained.high
            ]
            style = trained.style.partition(" ")[0]
            if not plausible or style in plausible:
                return style
        elif form.startswith("comma") or ("," not in cell and not form.startswith("semicolon")):
            return "decimal-point"
        raise ValueError(
            f"{cells.where(doubt)} is ambiguous: its mark may part decimals or thousands. "
            "Say --decimal point or --decimal comma."
        )
