"""Giving a file's columns their meaning: numbers, dates or words."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gradless.data.cells import BLANKS, DATE_STYLES, NUMBER_STYLES, Cells, loosely
from gradless.data.layout import RawTable
from gradless.data.sources import ReadOptions, open_table
from gradless.data.writing import PathLike


def read_table(path: PathLike, *, text: Collection[str] = (), **options: Any) -> pd.DataFrame:
    """Read delimited or aligned text, a workbook, Parquet or ARFF, as people really save them.

    Columns come back as numbers, dates or text. Those named in `text`, and codes such as 007, stay as written.
    The options are `sheet`, `delimiter`, `decimal`, `dates`, `header`, `skip_rows`, `encoding` and `missing`.
    `attrs["notes"]` lists what was skipped. An ambiguous file raises a ValueError that names the option.
    """
    settings = ReadOptions(**options)
    reader = Reader(open_table(path, settings), settings)
    as_text = {*reader.find(text), *reader.table.categorical}
    columns = {}
    for name, cells in reader.cells.items():
        if name in as_text or not cells.styles or cells.is_padded_code():
            columns[name] = reader.words(name).astype(pd.Series(["text"]).dtype)
            continue
        values = reader.values(name)
        if reader.styles[name] in DATE_STYLES:
            columns[name] = pd.to_datetime(values.mul(1e6).round(), unit="us")
        else:
            columns[name] = values.astype(np.int64) if is_whole(values) else values
    frame = pd.DataFrame(columns)
    frame.attrs = {"notes": reader.table.notes, "styles": reader.styles}
    return frame


def is_whole(values: Any) -> bool:
    return bool(np.all((values == np.round(values)) & (np.abs(values) < 2**63)))


class Reader:
    """Reads a raw table's columns on request, so that a fault in an unused column does no harm."""

    def __init__(
        self, table: RawTable, options: ReadOptions, trained: Mapping[str, str] | None = None
    ) -> None:
        self.table, self.options = table, options
        self.trained = trained or {}  # the style that each column had in training
        self.styles: dict[str, str] = {}
        self.cells = {
            name: Cells(name, column, table.rows, options.missing) for name, column in table.columns.items()
        }

    def find(self, columns: str | int | Iterable[str | int] | None) -> list[str]:
        """Resolve names (in any case), comma-separated lists of them, and positions from 1."""
        names = list(self.cells)
        found = []
        for column in [columns] if isinstance(columns, str | int) else columns or ():
            alike = (
                [column]
                if column in names
                else [name for name in names if loosely(name) == loosely(str(column))]
            )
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
        """A column of numbers or dates, as float64."""
        self.styles[name] = self._style(name)
        return pd.Series(self.cells[name].parse(self.styles[name]), name=name, copy=False)

    def words(self, name: str, *, labels: bool = False) -> pd.Series:
        """A column of categories, each in its commonest spelling. Only blanks, ? and --missing words are gaps."""
        cells = self.cells[name]
        coded = cells.text.dictionary_encode()
        words, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        # Among features, short codes such as the genotypes Aa and aa differ by case alone.
        keys = [loosely(word) if labels or len(word) > 2 or word.lower() == "no" else word for word in words]
        spelling: dict[str, str] = {}
        for code in np.argsort(-np.bincount(codes, minlength=len(words)), kind="stable").tolist():
            spelling.setdefault(keys[code], words[code])
        levels = pd.Index(sorted(set(spelling.values()) - {*BLANKS, *cells.missing}), dtype=object)
        recode = levels.get_indexer(pd.Index([spelling[key] for key in keys], dtype=object))
        return pd.Series(pd.Categorical.from_codes(recode[codes], levels), name=name)

    def _style(self, name: str) -> str:
        cells, trained = self.cells[name], self.trained.get(name)
        family = DATE_STYLES if (trained or cells.styles[0]) in DATE_STYLES else NUMBER_STYLES
        if cells.is_typed():
            return family[0]
        if family is DATE_STYLES and self.options.dates:
            return self.options.dates
        if family is NUMBER_STYLES and self.options.decimal:
            return NUMBER_STYLES[self.options.decimal in (",", "comma")]
        fitting = [style for style in cells.styles if style in family]
        if len(fitting) == 1:
            return fitting[0]
        doubt = cells.first_doubt(family)
        if doubt is None:
            return trained or family[0]
        # One file is written by one program, so its other columns are the best guide.
        evidence = Counter(other.styles for other in self.cells.values() if not other.is_typed())
        shown = [style for style in family if evidence[style,]]
        if len(shown) == 1:
            return shown[0]
        if trained and not shown:
            return trained
        if family is DATE_STYLES:
            raise ValueError(
                f"{cells.where(doubt)} is ambiguous. Say --dates day-first or --dates month-first."
            )
        cell, form = cells.text[doubt].as_py(), self.table.form
        if (
            re.search("[$£]", cell)
            or form.startswith("comma")
            or ("," not in cell and not form.startswith("semi"))
        ):
            return "decimal-point"
        raise ValueError(
            f"{cells.where(doubt)} is ambiguous: its mark may part decimals or thousands. "
            "Say --decimal point or --decimal comma."
        )


def listing(names: Iterable[Any], most: int = 30) -> str:
    shown = list(map(str, names))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
