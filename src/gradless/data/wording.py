"""Small helpers for messages."""

from collections.abc import Iterable
from typing import Any


def count(number: Any, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def listing(names: Iterable[Any], most: int = 30) -> str:
    shown = list(map(str, names))
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
