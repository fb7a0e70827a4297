"""What the commands print: results on standard output, notes and progress on standard error."""

import json
import math
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, NoReturn

from gradless.data.writing import is_standard_output

_IN_ASCII = str.maketrans({"±": "+/-", "²": "2", "↓": "v", "†": "!"})


def _printable(text: object) -> str:
    """Names come from users' files, and must not steer the terminal."""
    if "utf" not in (getattr(sys.stdout, "encoding", None) or "utf").lower():  # such as a file on Windows
        text = str(text).translate(_IN_ASCII)
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))


def note(*messages: str) -> None:
    with suppress(OSError):  # a closed pipe or a full log is no reason to lose the work
        for message in messages:
            print(_printable(message), file=sys.stderr)


@contextmanager
def reporting_beside(*outputs: str | None) -> Iterator[None]:
    """Print results on standard error if one of a command's files goes to standard output."""
    is_taken = any(output and is_standard_output(output) for output in outputs)
    with redirect_stdout(sys.stderr if is_taken else sys.stdout):
        yield


def _leave(number: int, _: object) -> NoReturn:
    sys.exit(128 + number)


@contextmanager
def on_stop_signals(handler: Callable[[int, Any], None] = _leave) -> Iterator[None]:
    """Handle Ctrl-C, SIGTERM and the loss of the terminal. The default exits in good order."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def print_json(result: Any) -> None:
    print(to_json(result))


def to_json(result: Any) -> str:
    return json.dumps(_plain(result), indent=2, default=str)


def _plain(value: Any) -> Any:
    """Turn NumPy values into Python ones, and NaN, which JSON lacks, into null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_rows(rows: Iterable[Sequence[object]], align: str = "") -> None:
    """Print aligned columns. `align` has a < or > for each column, and defaults to the left."""
    table = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    sides = align.ljust(len(widths), "<")
    for row in table:
        print("  ".join(f"{cell:{sides[i]}{widths[i]}}" for i, cell in enumerate(row)).rstrip())


@contextmanager
def warnings_as_notes() -> Iterator[None]:
    """Print each distinct warning once, as a plain line."""
    seen = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            note(str(message))

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield


def _status(progress: Any) -> str:
    return f"{progress.evaluations:,} evaluations, loss {progress.loss:.4g}"


@contextmanager
def fit_progress(title: str, status: Callable[[Any], str] = _status) -> Iterator[Callable[[Any], None]]:
    """Yield a callback for training: a bar in a terminal, and a line every ten seconds in a log."""
    if not sys.stderr.isatty():
        due = 0.0

        def log(progress: Any) -> None:
            nonlocal due
            if progress.seconds >= due:
                note(f"  {progress.fraction:.0%}, {status(progress)}" if due else f"{title}...")
                due = progress.seconds + 10

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn(title), BarColumn(None), TaskProgressColumn(), TextColumn("{task.description}"))
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1.0)
    bar.start()
    try:
        yield lambda progress: bar.update(task, completed=progress.fraction, description=status(progress))
    finally:
        with suppress(OSError):  # the terminal may have gone, and the model is still to be saved
            bar.stop()
