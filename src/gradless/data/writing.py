"""Writing files so that nothing is lost, and tables so that text stays text."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PathLike = str | os.PathLike[str]

# A spreadsheet runs a cell that starts with one of = + - @, unless it is a number or nothing but signs.
_FORMULA = re.compile(r"\s*(?![-+]+$|[-+](?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?%?$)[-+=@].", re.DOTALL)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only once it is complete and on disk."""
    if _is_device(Path(path)):
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that is one of the inputs or cannot be written."""
    target = Path(path)
    if _is_device(target):
        return
    if target.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")
    for source in map(Path, inputs):
        if target.resolve() == source.resolve() or (
            target.exists() and source.exists() and target.samefile(source)
        ):
            raise ValueError(f"Cannot write {path}: this command also uses that file. Choose another name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"Cannot write {path}: it is read-only.")
    draft = _draft_beside(target.resolve())
    try:
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        cause = error.strerror if target.parent.is_dir() else f"there is no folder {target.parent}"
        raise ValueError(f"Cannot write {path}: {cause}.") from None


def _is_device(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")


def write_csv(table: "pd.DataFrame", file: BinaryIO) -> None:
    """Write UTF-8 CSV without the index. Text that a spreadsheet would run gains a leading apostrophe."""
    import pyarrow as pa
    import pyarrow.compute as pc

    file.write((",".join(_cell(str(name)) for name in table.columns) + "\n").encode())
    gap = '""' if table.shape[1] == 1 else ""  # or the row would be a blank line, which readers skip
    for start in range(0, len(table), 100_000):
        part = table.iloc[start : start + 100_000]
        columns = [_cells(column).fill_null(gap) for _, column in part.items()]
        lines = pc.binary_join_element_wise(*columns, ",")
        file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
        file.write(b"\n")


def _cells(column: "pd.Series") -> "pa.Array":
    import pandas as pd
    import pyarrow as pa

    if column.dtype.kind in "iuf":
        return pa.array(column.array, from_pandas=True).cast(pa.string())
    codes, values = pd.factorize(column)
    cells = pa.array([_cell(str(value)) or None for value in values.tolist()], pa.string())
    return cells.take(pa.array(codes, mask=codes < 0))


def _cell(text: str) -> str:
    if _FORMULA.match(text):
        text = "'" + text
    # Semicolons and tabs are quoted as well, since some spreadsheets split on them.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
