"""Opening a file of any supported format, which its contents tell, as a table of raw cells."""

import codecs
import errno
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import chardet
import numpy as np
import pandas as pd

from gradless.data.datasets import DATASETS, dataset_path
from gradless.data.files.arff import is_arff, read_arff
from gradless.data.files.delimited import split
from gradless.data.files.headers import Expected
from gradless.data.files.layout import find_table
from gradless.data.files.limits import check_columns, check_unpacked
from gradless.data.files.table import RawTable, unique_names
from gradless.data.meaning.styles import DATE_STYLES
from gradless.data.meaning.typed import from_pandas, spell
from gradless.data.writing import PathLike

# The list stays short: with Windows-1250, Windows-1251 or Big5 on it, more files in these are misread.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_EAST_ASIAN = ("gb18030", "cp932", "cp949")
_MARKUP = re.compile(r"""(?i)\s*+(?:\[?\s*\{\s*"[^"\n]*"\s*:|<(?:\?xml|!doctype|html|table)\b)""")
_OTHER_ARCHIVES = (
    *(b"BZh%d1AY" % level for level in range(1, 10)),
    b"\xfd7zXZ\0",
    b"\x28\xb5\x2f\xfd",
    b"7z\xbc\xaf",
)


@dataclass(frozen=True)
class ReadOptions:
    """Each option settles one thing that is otherwise detected. See docs/files.md."""

    sheet: str | int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    encoding: str | None = None
    missing: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ",", "point", "comma"):
            raise ValueError(f"--decimal takes 'point' or 'comma', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_STYLES):
            raise ValueError(f"--dates takes 'day-first' or 'month-first', not {self.dates!r}.")
        if self.skip_rows < 0:
            raise ValueError(f"--skip-rows cannot be negative, and is {self.skip_rows}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"--encoding takes a name such as cp1251, not {self.encoding!r}.") from None
        words = [self.missing] if isinstance(self.missing, str) else self.missing or ()
        object.__setattr__(self, "missing", tuple(map(spell, words)))


def open_table(
    path: PathLike | pd.DataFrame, options: ReadOptions, expected: Expected | None = None
) -> RawTable:
    """`path` is a file, "-" for standard input, the name of a bundled dataset, or a data frame."""
    if isinstance(path, pd.DataFrame):
        check_columns(path.shape[1])
        names = unique_names(list(map(str, path.columns)))
        columns = {name: from_pandas(column) for name, (_, column) in zip(names, path.items(), strict=True)}
        return RawTable(columns, np.asarray(path.index), "data frame")
    data = _read_bytes(path)
    if data.startswith(b"PAR1\x15"):
        from gradless.data.files.parquet import read_parquet

        return read_parquet(data)
    expected = expected or Expected()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from gradless.data.files.workbook import read_workbook

        return find_table(read_workbook(data, options.sheet), options.header, options.skip_rows, expected)
    text, encoding = _decode(data, options.encoding)
    del data
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _MARKUP.match(text):
        raise ValueError("The file is JSON, HTML or XML, which are not read. Save the table as CSV.")
    if is_arff(text):
        table = read_arff(text, options.missing)
    else:
        table = find_table(split(text, options.delimiter), options.header, options.skip_rows, expected)
    if encoding in _EAST_ASIAN and not options.encoding:
        table.notes.insert(0, f"The text is read as {encoding}. --encoding names another, such as cp1252.")
    return table


def _read_bytes(path: PathLike) -> bytes:
    name = os.fspath(path)
    if name in DATASETS and not Path(name).is_file():
        path = dataset_path(name)
    elif name != "-" and not Path(name).exists():
        hint = "" if Path(name).suffix else f", nor is it a bundled dataset ({', '.join(DATASETS)})"
        raise FileNotFoundError(errno.ENOENT, f"There is no such file{hint}", name)
    data = sys.stdin.buffer.read() if name == "-" else Path(path).read_bytes()
    if data.startswith(_OTHER_ARCHIVES):
        raise ValueError("The file is compressed, and only gzip is read. Unpack it first.")
    return _gunzip(data) if data.startswith(b"\x1f\x8b") else data


def _gunzip(data: bytes) -> bytes:
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.open(packed) as file:
            while unpacked.write(file.read(2**22)):
                check_unpacked(
                    unpacked.tell(), packed.tell(), "Unpack it yourself if it is meant to be so large."
                )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"The compressed file is damaged: {error}.") from None
    return unpacked.getvalue()


def _detect(data: bytes) -> str | None:
    # chardet scores the start as prose, in which a table's digits and marks make "Höhe" look Japanese.
    # None of its options prevents that. A Latin letter in their place tips a close call to the West.
    start = re.sub(rb"(?<![\x80-\xff])[ -@]", b"v", data[:20_000])
    return chardet.detect(
        start + memoryview(data)[20_000:],
        max_bytes=max(1, len(data)),
        include_encodings=("ascii", *_UNICODE, "cp1252", *_EAST_ASIAN),
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and its encoding."""
    encoding = encoding or _detect(data)
    if encoding is None:
        raise ValueError(
            "The file is not a workbook, Parquet, or text in a usual encoding. --encoding names one."
        )
    try:
        text = data.decode(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except UnicodeDecodeError as error:
        raise ValueError(
            f"Byte {error.start + 1:,} is not text in {encoding}. --encoding names another."
        ) from None
    if not text or text.isspace():
        raise ValueError("The file holds no table: it is empty.")
    return text, encoding
