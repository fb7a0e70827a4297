"""The flags that several commands share. Each group is a function from its flags to keyword arguments."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from gradless.cli.values import parse_class_weight, parse_count, parse_literal, parse_matrix


def expand(**groups: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Replace each named parameter of a command by a group's flags, and pass it what the group returns."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
        parameters += [parameter for group in flags.values() for parameter in group.values()]

        @functools.wraps(command)
        def run(**values: Any) -> Any:
            results = {
                name: groups[name](**{flag: values.pop(flag) for flag in flags[name]}) for name in groups
            }
            return command(**values, **results)

        run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def flag(text: str, metavar: str | None = None, *names: str) -> Any:
    """The `metavar` N stands for a count."""
    parser = parse_count if metavar == "N" else None
    return typer.Option(*names, help=text, metavar=metavar, parser=parser, show_default=False)


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Chip = Annotated[str | None, flag("Count flash and RAM as linked for cortex-m0 or avr.", "CHIP", "--chip")]
Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table's file, a bundled dataset's name, or - for standard input.",
        show_default=False,
    ),
]
ModelFile = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="A file written by train or by gradless.save.", show_default=False),
]


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given."""
    return {name: value for name, value in values.items() if value is not None}


def reading_options(
    sheet: Annotated[str | None, flag("A workbook's sheet, by name or from 1.", "SHEET")] = None,
    delimiter: Annotated[str | None, flag("One character, tab or space.", "MARK")] = None,
    decimal: Annotated[str | None, flag("The decimal mark: point or comma.", "MARK")] = None,
    dates: Annotated[str | None, flag("day-first or month-first.", "ORDER")] = None,
    header: Annotated[bool | None, flag("Whether the first row holds names.")] = None,
    skip_rows: Annotated[int | None, flag("Rows to ignore at the top.", "N")] = None,
    encoding: Annotated[str | None, flag("A text encoding, such as cp1250.", "NAME")] = None,
    missing: Annotated[list[str] | None, flag("Another word for a gap. Repeatable.", "WORD")] = None,
) -> dict[str, Any]:
    """Keyword arguments for `read_table`."""
    return given(locals())


@expand(reading=reading_options)
def problem_options(
    reading: dict[str, Any],
    target: Annotated[
        list[str] | None,
        flag("What to predict; the last column by default. Repeatable.", "COLUMN"),
    ] = None,
    task: Annotated[
        str | None, flag("classification, multilabel or regression; told from the target by default.", "TASK")
    ] = None,
    drop: Annotated[list[str] | None, flag("Columns to leave out.", "A,B")] = None,
    categorical: Annotated[list[str] | None, flag("Columns to read as categories.", "A,B")] = None,
    keep: Annotated[
        list[str] | None, flag("Numeric columns to use though they look like ids.", "A,B")
    ] = None,
    group: Annotated[
        str | None, flag("Keep rows that share this value on one side of every split.", "COLUMN")
    ] = None,
) -> dict[str, Any]:
    """Keyword arguments for `read_problem`."""
    flags = given(locals())
    return flags.pop("reading") | flags


def estimator_options(
    effort: Annotated[
        str | None, flag("standard (default), quick, or plain for one search on all rows.", "LEVEL")
    ] = None,
    activation: Annotated[
        str | None, flag("relu (default), tanh, logistic, identity or step.", "NAME")
    ] = None,
    output_layer: Annotated[str | None, flag("searched (default) or least-squares.", "KIND")] = None,
    weight_levels: Annotated[
        int | None, flag("Limit weights to an odd number of levels, such as 3.", "N")
    ] = None,
    weight_bounds: Annotated[str | None, flag("Keep weights from -B to B, or within LOW,HIGH.", "B")] = None,
    scaling: Annotated[str | None, flag("auto (default), standard, min-max or none.", "KIND")] = None,
    init_range: Annotated[float | None, flag("Draw the first weights from -R to R.", "R")] = None,
    loss: Annotated[
        str | None,
        flag(
            "For classes: log (default), squared, rms, error-rate, balanced-error, f1, macro-f1, cost. "
            "For quantities: squared (default), rms, absolute, quantile, poisson.",
            "NAME",
        ),
    ] = None,
    alpha: Annotated[str | None, flag("The L2 penalty, or auto (default).", "X")] = None,
    class_weight: Annotated[str | None, flag("balanced, or weights such as yes=5,no=1.", "WEIGHTS")] = None,
    cost_matrix: Annotated[
        str | None, flag("Costs with a row for each true class, in sorted order: '0,1;5,0'.", "ROWS")
    ] = None,
    quantile: Annotated[float | None, flag("For the quantile loss.", "Q")] = None,
    max_evals: Annotated[int | None, flag("The most loss evaluations in a fit.", "N")] = None,
    max_iter: Annotated[int | None, flag("The most iterations of the method.", "N")] = None,
    max_time: Annotated[float | None, flag("The most seconds in a fit.", "S")] = None,
    target_loss: Annotated[float | None, flag("Stop at this loss.", "X")] = None,
    stall_evals: Annotated[int | None, flag("Stop after this many evaluations with no gain.", "N")] = None,
    tol: Annotated[float | None, flag("The smallest gain that counts.", "X")] = None,
    n_restarts: Annotated[
        int | None,
        flag(
            "Fit N times from random weights, and keep the best. --set restarts=N is another thing: "
            "how often the method may start again inside one search, once it stalls.",
            "N",
            "--restarts",
            "--n-restarts",
        ),
    ] = None,
    early_stopping: Annotated[
        bool, flag("Stop when validation rows no longer improve.", None, "--early-stopping")
    ] = False,
    validation_fraction: Annotated[float | None, flag("The share of rows for early stopping.", "F")] = None,
    n_iter_no_change: Annotated[int | None, flag("The patience of early stopping.", "N")] = None,
) -> dict[str, Any]:
    """The estimator parameters that were given, but for the method, hidden sizes, seed and jobs."""
    settings = given(locals() | {"early_stopping": early_stopping or None})
    parsers = {
        "scaling": parse_literal,
        "alpha": parse_literal,
        "weight_bounds": parse_literal,
        "class_weight": parse_class_weight,
        "cost_matrix": parse_matrix,
    }
    if cost_matrix is not None:
        settings.setdefault("loss", "cost")
    if quantile is not None:
        settings.setdefault("loss", "quantile")
    return {name: parsers[name](value) if name in parsers else value for name, value in settings.items()}
