"""Turning what people type after a flag into Python values."""

import ast
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer


def parse_literal(text: str) -> Any:
    """A number, tuple, true, false or none if the text is one, and otherwise the text."""
    text = text.strip()
    words = {"true": True, "false": False, "none": None, "inf": float("inf")}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def parse_count(text: str) -> int:
    """A whole number, which may be written as 2e6."""
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise typer.BadParameter(f"{text!r} is not a whole number, such as 500 or 2e6.")


def parse_hidden(texts: Iterable[str] | None) -> list[tuple[int, ...]]:
    """The shapes to choose among: "16,8" is one network of two layers, and "4/8/16" is three networks."""
    shapes: list[tuple[int, ...]] = []
    for shape in (part.strip() for text in texts or () for part in re.split("[/;]", text)):
        if shape.lower() in ("0", "none"):
            shapes.append(())
        elif re.fullmatch(r"[1-9]\d*(?: *, *[1-9]\d*)*,?", shape):
            shapes.append(tuple(map(int, re.findall(r"\d+", shape))))
        elif shape != "auto":
            raise ValueError(
                f"--hidden takes positive layer sizes such as 16 or 16,8, or 0 for none, not {shape!r}."
            )
    return list(dict.fromkeys(shapes))


def parse_settings(texts: Iterable[str] | None) -> dict[str, str]:
    """Split each KEY=VALUE of --set. The values stay text, for `parse_literal`."""
    settings = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not (key.strip() and equals and value.strip()):
            raise ValueError(f"--set takes KEY=VALUE, not {text!r}.")
        method, dot, option = key.strip().rpartition(".")
        settings[method + dot + option.replace("-", "_")] = value
    return settings


def parse_scales(texts: Iterable[str] | None) -> dict[str | None, float]:
    """Each COLUMN=N of --scale. A number alone is for all the other columns, and its key is None."""
    scales = {}
    for text in texts or ():
        column, _, number = text.rpartition("=")
        try:
            scales[column.strip() or None] = float(number)
        except ValueError:
            raise ValueError(f"--scale takes a number, or COLUMN=NUMBER, not {text!r}.") from None
    return scales


def parse_method_options(texts: Iterable[str] | None) -> dict[str, Any]:
    """--set for a command that has one method, whose name may come before an option's."""
    return {key.rpartition(".")[2]: parse_literal(text) for key, text in parse_settings(texts).items()}


def parse_name(text: str) -> str:
    """Return the name of a method, problem or environment. A module:name may be in the working folder."""
    if ":" in text and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return text.strip().replace(".py:", ":")


def parse_class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        pairs = [item.rsplit("=", 1) for item in text.split(",")]
        return {label.strip(): float(weight) for label, weight in pairs}
    except ValueError:
        raise ValueError(
            f"--class-weight takes 'balanced' or weights such as yes=5,no=1, not {text!r}."
        ) from None


def parse_matrix(text: str) -> list[list[float]]:
    try:
        rows = [
            [float(cell.strip("[] ")) for cell in row.split(",")] for row in re.split(r"[;/]|\] *, *\[", text)
        ]
    except ValueError:
        rows = []
    if not rows or any(len(row) != len(rows) for row in rows):
        raise ValueError(f"--cost-matrix takes a square of numbers such as '0,1;5,0', not {text!r}.")
    return rows
