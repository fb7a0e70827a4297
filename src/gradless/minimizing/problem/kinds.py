"""The kinds of named variable."""

import math
import numbers
from collections.abc import Iterable, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. With `log`, each factor of ten gets the same attention."""

    low: float
    high: float
    _: KW_ONLY
    log: bool = False

    def __post_init__(self) -> None:
        for end in self.low, self.high:
            if not isinstance(end, numbers.Real) or math.isnan(end):
                raise ValueError(f"The ends of {self} must be numbers.")
        if self.low > self.high:
            raise ValueError(f"The ends of {self} are reversed: {self.low} is above {self.high}.")
        if self.log and self.low <= 0:
            raise ValueError(f"A logarithmic range must lie above zero, and {self} does not.")


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""


@dataclass(frozen=True)
class Choice:
    """One of several values, which have no order."""

    values: tuple[Any, ...]

    def __init__(self, values: Iterable[Any]) -> None:
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise ValueError(f'A Choice takes a list of values, as in Choice(["a", "b"]), not {values!r}.')
        if isinstance(values, Set):  # whose own order changes between runs, where a seed must repeat
            values = sorted(values, key=repr)
        object.__setattr__(self, "values", tuple(values))
        if not self.values:
            raise ValueError("A Choice is empty. It needs at least one value.")
