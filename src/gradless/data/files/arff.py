"""Weka's ARFF format, by the grammar of its own loader.

SciPy's reader refuses text columns, accents, sparse rows and weights, and is not used for that reason.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.files.delimited import parse
from gradless.data.files.limits import check_table
from gradless.data.files.table import RawTable, unique_names
from gradless.data.meaning.cells import GAPS
from gradless.data.meaning.styles import cast, matches

# Commas and white space alike part the tokens, and % begins a comment anywhere outside quotes.
_BARE = r"""[^\x00- ,{}%'"]+"""
_TOKEN = re.compile(_BARE + r"""|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}'"]""")
# A dense row with no weight, comment or escape means the same as CSV, once its quotes are double ones.
_CSV_CELL = rf"""(?:{_BARE}|'[^'"\\]*'|"[^'"\\]*")"""
_CSV_ROW = rf"^{_CSV_CELL}(?:,{_CSV_CELL})*$"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
# Java's SimpleDateFormat, as strptime writes it. A run of a letter that is not here means what one does.
_DATE_FIELDS = {
    "y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j",
    "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "Z": "%z", "X": "%z", "z": "%Z",
}  # fmt: skip


class Attribute(NamedTuple):
    name: str
    kind: str  # "numeric", "nominal", "string" or "date"
    details: list[str]  # the nominal values, or the date's format


class _Rows(NamedTuple):
    columns: list[pa.ChunkedArray]
    numbers: np.ndarray  # in the file, from 1
    weights: np.ndarray


def is_arff(text: str) -> bool:
    return re.match(r"(?i)(?:\s|%.*+)*+@relation\b", text) is not None


def read_arff(text: str, missing: Collection[str]) -> RawTable:
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").values
    attributes, start = _header(lines)
    check_table(len(lines), len(attributes), len(text))
    body, numbers = lines[start:], np.arange(start, len(lines)) + 1
    if ", " in text:
        body = pc.if_else(matches(body, "['\"]"), body, pc.replace_substring(body, ", ", ","))
    is_csv = matches(body, _CSV_ROW)
    parts = [
        _csv_rows(body.filter(is_csv), numbers[is_csv], len(attributes)),
        _other_rows(body.filter(~is_csv), numbers[~is_csv], attributes),
    ]
    rows = _merged([part for part in parts if len(part.numbers)])
    names = unique_names([attribute.name for attribute in attributes])
    columns = {
        name: _column(attribute, cells.combine_chunks(), rows.numbers, missing)
        for name, attribute, cells in zip(names, attributes, rows.columns, strict=True)
    }
    return RawTable(
        columns, rows.numbers, "ARFF", weights=None if (rows.weights == 1).all() else rows.weights
    )


def _header(lines: pa.Array) -> tuple[list[Attribute], int]:
    """The attributes, and how many lines come before the data."""
    attributes: list[Attribute] = []
    for number, line in enumerate(lines, 1):
        keyword, *rest = _tokens(line.as_py()) or [""]
        if keyword.lower() == "@data":
            return attributes, number
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(number, rest))
    return attributes, len(lines)


def _csv_rows(lines: pa.Array, numbers: np.ndarray, width: int) -> _Rows:
    if not len(lines):
        return _Rows([], numbers, np.ones(0))
    text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("\n", lines.type))
    grid = parse(text[0].as_buffer().to_pybytes().replace(b"'", b'"'), ",", max(width, 1), "ARFF")
    first = (grid.widths != width).argmax()
    _check_width(numbers[first], len(_tokens(lines[first].as_py())), width)
    return _Rows(grid.columns, numbers, np.ones(len(numbers)))


def _other_rows(lines: pa.Array, numbers: np.ndarray, attributes: list[Attribute]) -> _Rows:
    # What a sparse row leaves out is zero: for a nominal attribute, its first value.
    zeros = [
        {"numeric": "0", "nominal": (*details, "?")[0]}.get(kind, "?") for _, kind, details in attributes
    ]
    kept, rows, weights = [], [], []
    for number, line in zip(numbers.tolist(), lines.to_pylist(), strict=True):
        if tokens := _tokens(line):
            has_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
            weights.append(_weight(number, tokens[-2]) if has_weight else 1.0)
            rows.append(_row(number, tokens[:-3] if has_weight else tokens, zeros))
            kept.append(number)
    columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*rows, strict=True)]
    return _Rows(columns, np.array(kept), np.array(weights))


def _merged(parts: list[_Rows]) -> _Rows:
    """All the rows, in the file's order."""
    if not parts:
        raise ValueError("The ARFF file has no rows after @data.")
    if len(parts) == 1:
        return parts[0]
    columns, numbers, weights = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(numbers))
    return _Rows(
        [pa.chunked_array(a.chunks + b.chunks).take(order) for a, b in zip(*columns, strict=True)],
        np.concatenate(numbers)[order],
        np.concatenate(weights)[order],
    )


def _tokens(line: str) -> list[str]:
    """Without a comment. Quotes are still on."""
    tokens = _TOKEN.findall(line)
    return tokens[:-1] if tokens and tokens[-1][0] == "%" else tokens


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attribute(number: int, tokens: list[str]) -> Attribute:
    name, kind, *details = map(_unquote, tokens + ["?"] * (2 - len(tokens)))
    if kind == "{" and details[-1:] == ["}"]:
        return Attribute(name, "nominal", details[:-1])
    kind = kind.lower().partition("[")[0]  # a range may follow, which Weka ignores
    if kind not in (*_NUMERIC, "string", "date"):
        raise ValueError(
            f"Row {number}: the attribute {name!r} has the type {kind!r}. It must be numeric, string, date "
            "or a list of values in braces, and a name with spaces needs quotes."
        )
    return Attribute(name, "numeric" if kind in _NUMERIC else kind, details)


def _weight(number: int, token: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", token):
        raise ValueError(f"Row {number} has the weight {token!r}, which must be zero or a positive number.")
    return float(token)


def _check_width(number: int, cells: int, attributes: int) -> None:
    if cells != attributes:
        raise ValueError(
            f"Row {number} has {cells} cells, and the file declares {attributes} attributes. "
            "ARFF writes a gap as ?, and puts quotes around a cell with spaces."
        )


def _row(number: int, tokens: list[str], zeros: list[str]) -> list[str]:
    if "'" in tokens or '"' in tokens:
        raise ValueError(f"Row {number} opens a quotation mark that is never closed.")
    if tokens[0] != "{":
        _check_width(number, len(tokens), len(zeros))
        return list(map(_unquote, tokens))
    row, positions = zeros.copy(), tokens[1:-1:2]
    if (
        tokens[-1] != "}"
        or len(tokens) % 2
        or not all(i.isdecimal() and int(i) < len(row) for i in positions)
    ):
        raise ValueError(
            f"Row {number} must hold pairs of a position, from 0 to {len(row) - 1}, and a value."
        )
    for position, cell in zip(positions, tokens[2::2], strict=True):
        row[int(position)] = _unquote(cell)
    return row


def _column(attribute: Attribute, cells: pa.Array, numbers: np.ndarray, missing: Collection[str]) -> pa.Array:
    name, kind, details = attribute
    if kind == "string":
        return cells.dictionary_encode()
    is_gap = pc.is_in(cells, pa.array([*GAPS, *missing]))
    given = pc.if_else(is_gap, None, cells) if is_gap.true_count else cells
    if kind == "numeric":
        if (values := cast(given, "decimal-point")) is None:
            return cells  # so that the stray word is named only if the column is used
        return pa.StructArray.from_arrays([cells, pa.array(values, from_pandas=True)], ["text", "value"])
    if kind == "nominal":
        column, fits = cells.dictionary_encode(), pc.is_in(cells, pa.array(details, pa.string()))
    else:
        column = _dates(given, " ".join(details))
        fits = column.is_valid()
    if (stray := pc.index(pc.or_(fits, is_gap), False).as_py()) >= 0:
        declared = "one of its declared values" if kind == "nominal" else "a date in its declared format"
        raise ValueError(
            f"Row {numbers[stray]}, column {name!r}: {cells[stray].as_py()!r} is not {declared}."
        )
    return column


def _dates(cells: pa.Array, pattern: str) -> pa.Array:
    def translate(part: re.Match[str]) -> str:
        if part[0][0] == "'":
            return part[0][1:-1].replace("%", "%%") or "'"
        if part[1] not in _DATE_FIELDS:
            raise ValueError(
                f"The date format {pattern!r} has the letter {part[1]!r}, which is not supported."
            )
        return _DATE_FIELDS.get(part[0], _DATE_FIELDS[part[1]])

    form = re.sub(r"'[^']*'|([A-Za-z])\1*", translate, pattern) or "ISO8601"
    moments = pd.to_datetime(cells.to_pandas(), format=form, utc=True, errors="coerce")
    dates = pa.array(moments.dt.tz_localize(None), from_pandas=True)
    return dates if not pattern or re.search("%[YymbBdj]", form) else dates.cast(pa.time64("us"))
