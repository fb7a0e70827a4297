"""What `compare` and `reproduce` share: flags, the progress bar and the printed result."""

import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from gradless.cli.console import note, print_json, print_rows
from gradless.cli.options import flag

if TYPE_CHECKING:
    from gradless.studies import Study

Out = Annotated[Path | None, flag("The folder for the runs and the report.", "DIR", "--out", "-o")]
Seed = Annotated[int, flag("Decides the folds and every run; 0 by default.", "N")]
Jobs = Annotated[int, flag("Cores to use; -1 for all, as reproduce does by default.", "N", "--jobs", "-j")]
Dask = Annotated[str | None, flag("Run on the Dask cluster whose scheduler is here.", "ADDRESS")]

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def study_progress(out: Path | None) -> Iterator[Callable[[int, int], None]]:
    """Yield a `progress` callback: a bar in a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    from gradless.compiling import compile_notice

    columns = ("Runs", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    in_terminal = sys.stderr.isatty()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=None)
    due = 0.0

    def update(done: int, total: int) -> None:
        nonlocal due
        if in_terminal:
            bar.update(task, completed=done, total=total)
            bar.start()
        elif time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            note(f"{done:,} of {total:,} runs done.")

    try:
        with compile_notice(lambda: note("Compiling for this machine. This is done once, and is not timed.")):
            yield update
    except KeyboardInterrupt as error:
        note("Interrupted. The same command goes on from the last finished run." if out else "Interrupted.")
        if not out and (study := getattr(error, "result", None)) and len(study.runs):
            note(repr(study))  # Nothing else is left of the finished runs.
        raise
    finally:
        if in_terminal:
            bar.stop()


def print_study(study: "Study", out: Path | None, as_json: bool, tables: tuple[str | None, ...]) -> None:
    """Print the tables that are named, then the verdict."""
    from gradless.studies.reporting.document import ReportTable

    if as_json:
        result = {
            "summary": study.summary.reset_index().to_dict("records"),
            "tests": study.tests.to_dict("records"),
            "verdict": study.verdict,
            "runs": len(study.runs),
            "reused": study.n_reused,
            "failed": len(study.results.failures),
            "report": out and str(out / "report.html"),
        }
        print_json(result)
    else:
        for item in (item for section in study.document.sections for item in section.items):
            if isinstance(item, ReportTable) and item.name in tables:
                print_rows([[item.title]])
                rows = [item.header, *([cell.text for cell in cells] for cells in item.rows)]
                print_rows(rows, ("<" * item.n_labels).ljust(len(item.header), ">"))
                if any("↓" in text for cells in rows for text in cells):
                    print_rows([["↓ really behind the leader"]])
                print()
        width = min(shutil.get_terminal_size().columns, 110)
        for line in study.verdict.splitlines():
            print_rows([[textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)]])
    if study.n_reused:
        note(f"{study.n_reused:,} of the {len(study.runs):,} runs were already stored.")
    note(
        f"The report is {out / 'report.html'}" if out else "Nothing was saved. Add --out DIR for the report."
    )
