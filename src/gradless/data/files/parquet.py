"""Parquet, whose columns keep their types. Arrow parses it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from gradless.data.files.limits import check_table
from gradless.data.files.table import RawTable, unique_names
from gradless.data.meaning import typed


def read_parquet(data: bytes) -> RawTable:
    try:
        table, declared = _read(data)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"The Parquet file cannot be read: {error}") from None
    if not len(table):
        raise ValueError("The Parquet file has no rows.")

    # pandas stores a frame's index last. It goes first, as in its other files, and only if it has a name.
    frame = table.schema.pandas_metadata or {"index_columns": [], "columns": []}
    kinds = {column["field_name"]: column for column in frame["columns"]}
    stored = sorted(
        zip(table.column_names, table.columns, declared.types, strict=True),
        key=lambda column: column[0] not in frame["index_columns"],
    )
    stored = [column for column in stored if not column[0].startswith("__index_level_")]
    raw = RawTable({}, np.arange(1, len(table) + 1), "Parquet")
    names = unique_names([field for field, _, _ in stored])
    for name, (field, column, kind) in zip(names, stored, strict=True):
        if kinds.get(field, {}).get("numpy_type", "").startswith("period"):
            periods = pd.read_parquet(pa.BufferReader(data), columns=[field]).reset_index()
            cells = typed.from_pandas(periods[field])
        else:
            is_categorical = kinds.get(field, {}).get("pandas_type") == "categorical"
            cells = _cells(column, is_categorical or pa.types.is_dictionary(kind))
        if cells is None:
            raw.notes.append(f"Column {name!r} is left out: its type is {kind}.")
        else:
            raw.columns[name] = cells
    return raw


def _read(data: bytes) -> tuple[pa.Table, pa.Schema]:
    """The table, with its text as dictionaries until its size is known, and the schema that it was given."""
    file = parquet.ParquetFile(pa.BufferReader(data))
    about = file.metadata
    groups = [about.row_group(number) for number in range(about.num_row_groups)]
    leaves = [file.schema.column(number) for number in range(about.num_columns)]
    shape = about.num_rows, about.num_columns, len(data)
    size = sum(group.total_byte_size for group in groups)
    for number, leaf in enumerate(leaves):
        size += about.num_rows * leaf.length
        if leaf.max_repetition_level:  # a cell is a list
            size += 8 * sum(group.column(number).num_values for group in groups)
    check_table(*shape, text_bytes=size)

    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read(use_threads=False)
    for column in table.columns:
        for chunk in column.chunks if pa.types.is_dictionary(column.type) else ():
            size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    check_table(*shape, text_bytes=size)
    return table, file.schema_arrow


def _cells(column: pa.ChunkedArray, is_categorical: bool) -> typed.Array | None:
    """The column in one of the forms of typed.py, or None if its cells are lists, records or binary data."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_nested(column.type):
        return None
    if pa.types.is_fixed_size_binary(column.type):  # a UUID or a hash
        return pa.array([cell and cell.hex("-", 4) for cell in column.to_pylist()], pa.string())
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        try:
            column = column.cast(pa.string())  # some writers do not mark text as such
        except pa.ArrowInvalid:
            return None
    return typed.text_of(column).dictionary_encode() if is_categorical else column
