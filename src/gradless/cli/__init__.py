"""The `gradless` command. Commands import the library inside their bodies, so that --help is instant."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated, NoReturn

import typer

import gradless
from gradless.cli import compare, control, export, listings, reproduce, train, using
from gradless.cli.console import note, warnings_as_notes
from gradless.lazy import postpone

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(train.train)
app.command()(control.control)
app.command()(using.predict)
app.command()(using.evaluate)
app.command()(export.export)
app.command()(compare.compare)
app.command()(reproduce.reproduce)
app.command()(listings.methods)
app.command()(listings.datasets)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"gradless {gradless.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Train neural networks without gradients, and compare the methods that do so.

    Try: gradless train iris
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends it with one message and exit code 2."""
    if arguments is None:
        _prepare_process()
    try:
        with warnings_as_notes():
            app(arguments, prog_name="gradless")
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}." if error.filename else str(error))
    except MemoryError as error:
        _fail(f"There is not enough memory. {error}. Try fewer rows, columns or hidden units.")
    except (ValueError, TypeError, ImportError) as error:
        if os.environ.get("GRADLESS_TRACEBACK"):
            raise
        _fail(str(error))


def _prepare_process() -> None:
    # Imports make many lasting objects, and searching them for garbage takes a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    postpone("scipy.stats")  # scikit-learn imports it, which is a fifth of a short `train` that never uses it
    # Arrow's own allocator is no faster here, and reserves a gigabyte that counts against `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that cannot be shown is no failure


def _fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(2)
