"""Cells whose source gives them a type, as workbooks, Parquet, ARFF and data frames do.

A column is an Arrow array: of a type of values, of text, a dictionary for declared categories or, where
values and text may mix, a struct with each cell's `text` and, if it has one, its `value`.
"""

import datetime as dt
import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gradless.data.meaning.styles import DURATION, EITHER_ORDER, TIME_OF_DAY

Array: TypeAlias = pa.Array | pa.ChunkedArray

_FLOATS = (float, np.floating)
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_TYPES = (
    (str | bool | np.bool_, None),
    (dt.timedelta | np.timedelta64, pa.duration("us")),
    (Real | Decimal, pa.float64()),
    (dt.date | np.datetime64, pa.timestamp("us")),
    (dt.time, pa.time64("us")),
)


class Values(NamedTuple):
    style: str
    numbers: np.ndarray  # float64, with NaN for a cell that has no value


def spell(value: Any) -> str:
    """Write any cell as text, so that 1, 1.0 and " 1" are one category."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, _FLOATS) and not math.isnan(value):
        return str(int(value) if value.is_integer() else value)
    return "" if pd.isna(value) is True else str(value).strip()


def spell_all(values: Any) -> list[str]:
    """For an array of NumPy's or pandas'. A float32 keeps its own few digits."""
    array = np.asarray(values)
    return list(map(spell, array if array.dtype.kind == "f" else values.tolist()))


def from_objects(cells: Sequence[Any]) -> pa.Array:
    """Python's values as a column. Those of its commonest type stay values, and the rest are text."""
    text = pa.array(list(map(spell, cells)), pa.string())
    tally = Counter(map(type, cells))
    types = {kind: next((to for kinds, to in _TYPES if issubclass(kind, kinds)), None) for kind in tally}
    typed = [kind for kind in tally if types[kind]]
    if not typed:
        return text
    commonest = types[max(typed, key=tally.__getitem__)]
    wanted = {kind for kind in typed if types[kind] == commonest}
    values = pd.Series([cell if type(cell) in wanted else None for cell in cells], dtype=object)
    if commonest == pa.timestamp("us"):
        values = pd.to_datetime(values, utc=True)
    elif commonest != pa.time64("us"):
        values = values.astype(float) if commonest == pa.float64() else pd.to_timedelta(values)
    return pa.StructArray.from_arrays([text, pa.array(values, from_pandas=True)], ["text", "value"])


def from_pandas(column: pd.Series) -> Array:
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column, from_pandas=True).cast(pa.string())
    if column.dtype.kind in "iufmM" and not isinstance(column.dtype, pd.CategoricalDtype):
        return pa.array(column, from_pandas=True)
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # in the words that scikit-learn's checks expect
        raise TypeError(
            f"Each cell of the argument must be a string or a number: see {column.name!r}."
        ) from None
    positions = np.where(codes < 0, len(distinct), codes)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return pa.DictionaryArray.from_arrays(positions, [*spell_all(distinct), ""])
    return from_objects([*distinct.tolist(), None]).take(positions)


def text_of(cells: Array) -> Array:
    if pa.types.is_struct(cells.type):
        return pc.struct_field(cells, "text")
    text = cells.cast(pa.string())
    return pc.utf8_capitalize(text) if cells.type == pa.bool_() else text


def with_text(cells: Array, text: pa.Array) -> Array:
    """The same values, beside other text."""
    if not pa.types.is_struct(cells.type):
        return text
    return pc.make_struct(text, pc.struct_field(cells, "value"), field_names=["text", "value"])


def values_of(cells: Array) -> Values | None:
    """None if no cell has a value of its own."""
    if pa.types.is_struct(cells.type):
        cells = pc.struct_field(cells, "value")
        if cells.null_count == len(cells):
            return None
    kind = cells.type
    if pa.types.is_decimal(kind):
        cells = cells.cast(pa.string())  # the digits are exact, and Arrow's direct cast rounds twice
    elif pa.types.is_temporal(kind):
        return _seconds(cells.cast(pa.timestamp("ms")) if pa.types.is_date(kind) else cells)
    elif not (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
        return None
    return Values("decimal-point", cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _seconds(cells: Array) -> Values:
    kind = cells.type
    if pa.types.is_timestamp(kind):
        style = EITHER_ORDER
    else:
        style = TIME_OF_DAY if pa.types.is_time(kind) else DURATION
    ticks = cells.cast(pa.int32() if kind.bit_width == 32 else pa.int64()).fill_null(0).to_numpy()
    whole, rest = np.divmod(ticks, _TICKS_PER_SECOND[kind.unit])  # so that every unit rounds alike
    is_gap = cells.is_null().to_numpy(zero_copy_only=False)
    return Values(style, np.where(is_gap, np.nan, whole + rest / _TICKS_PER_SECOND[kind.unit]))
