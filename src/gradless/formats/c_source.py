"""Filling the C templates, with numbers written exactly and users' text kept as text."""

import functools
import textwrap
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from gradless.data.inputs.scaling import INPUT_LIMIT
from gradless.data.meaning.cells import GAPS
from gradless.data.meaning.styles import DURATION, TIME_OF_DAY, is_date
from gradless.data.writing import PathLike, atomic_write
from gradless.model.heads import LOG_LIMIT


def render(template: str, path: PathLike, **values: Any) -> None:
    with atomic_write(path) as file:
        file.write(_environment().get_template(template).render(**values).encode("ascii"))


@functools.cache
def _environment() -> Environment:
    """It keeps the templates that it has compiled."""
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"quoted": _string, "whole": _whole, "number": _number, "numbers": _numbers}
    environment.globals |= {
        "version": version("gradless"),
        "limit": INPUT_LIMIT,
        "log_limit": LOG_LIMIT,
        "n_gaps": len(GAPS),
        "unit_of": _unit_of,
    }
    return environment


def _unit_of(style: str) -> str:
    if is_date(style):
        return ", in seconds since 1970"
    unit = style.partition(" ")[2]
    clocks = {TIME_OF_DAY: ", in seconds since midnight", DURATION: ", in seconds"}
    return clocks.get(style, f", in {_string(unit)}" if unit else "")


def _string(text: object) -> str:
    """A UTF-8 string literal that is safe inside a comment too: no *, trigraph or line end survives."""
    plain = lambda byte: 32 <= byte < 127 and chr(byte) not in '"\\*?'  # noqa: E731
    return '"' + "".join(chr(byte) if plain(byte) else f"\\{byte:03o}" for byte in str(text).encode()) + '"'


def _whole(value: int) -> str:
    """A literal that has a signed type, whether int has 16 bits or 32."""
    if value in (-(2**15), -(2**31)):
        return f"({_whole(value + 1)} - 1)"
    return f"{value}L" if abs(value) >= 2**15 else str(value)


def _number(value: float, kind: str = "float") -> str:
    if kind not in ("float", "double"):
        return str(int(value))
    with np.errstate(over="ignore"):
        stored = np.float32(value) if kind == "float" else np.float64(value)
    if np.isfinite(stored):
        return f"{stored!s}f" if kind == "float" else str(stored)
    special = "NAN" if np.isnan(stored) else "INFINITY" if stored > 0 else "-INFINITY"
    return special if kind == "float" else f"(double){special}"


def _numbers(values: Iterable[float], kind: str = "float") -> str:
    text = ", ".join(_number(value, kind) for value in np.ravel(np.asarray(values)))
    if len(text) < 60:
        return f"{{{text}}}"
    lines = textwrap.wrap(text, 100, break_on_hyphens=False, break_long_words=False)
    return "{\n    " + "\n    ".join(lines) + "\n}"
