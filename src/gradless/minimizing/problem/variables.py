"""The one mapping between the user's point and the vector that a method sees.

In between stand a point's *numbers*: one for each variable, in the user's units, with a choice as its index.
A method sees only the free variables, whose two bounds differ, and logarithms of the logarithmic ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradless.search import Space
from gradless.search.objective import Points
from gradless.search.space import Vector

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Variables:
    start: Vector
    lower: Vector
    upper: Vector
    is_whole: Flags  # choices too
    is_log: Flags
    hints: Points  # as a method sees them, three rows: the first steps, and the two corners of the spread
    names: tuple[str, ...] | None = None
    choices: Mapping[int, tuple[Any, ...]] | None = None  # by the variable's position

    @cached_property
    def free(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.lower < self.upper)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the user's point is the method's own vector, but for any fixed variables."""
        return self.names is None and not self.is_whole.any()

    @cached_property
    def n_points(self) -> float:
        """How many different points there are."""
        sizes = (self.upper - self.lower + 1)[self.free]
        return math.prod(sizes.tolist()) if self.is_whole[self.free].all() else math.inf

    @cached_property
    def _seen(self) -> NDArray[np.intp]:
        """With nothing free, the search is one evaluation, but a method still needs a variable."""
        return self.free if self.free.size else np.zeros(1, np.intp)

    @cached_property
    def _is_identity(self) -> bool:
        return self.is_plain and len(self.free) == len(self.start)

    def space(self) -> Space:
        is_choice = np.isin(np.arange(len(self.start)), list(self.choices or ()))[self._seen]
        scale, low, high = self.hints[:, self._seen]
        return Space.around(
            self.encode(self.start),
            lower=self.encode(self.lower),
            upper=self.encode(self.upper),
            scale=scale,
            spread=(low, high),
            min_step=1e-12 * np.minimum(scale, 1.0),
            grid=(self.is_whole & ~self.is_log)[self._seen],
            is_choice=is_choice,
        )

    def encode(self, numbers: Points) -> Points:
        """The method's vector for a point's numbers, or for rows of them."""
        return np.log(numbers, out=numbers.copy(), where=self.is_log)[..., self._seen]

    def decode(self, vectors: Points) -> Points:
        """The numbers of a method's vector, or of rows of them, in a new array."""
        if self._is_identity:
            return vectors.copy()
        numbers = np.zeros((*vectors.shape[:-1], len(self.start)))
        numbers[..., self._seen] = vectors
        if not self.is_plain:
            np.exp(numbers, out=numbers, where=self.is_log)
            np.rint(numbers, out=numbers, where=self.is_whole)
            numbers += 0.0  # -0.0 would be another key in the record of repeats
        return np.minimum(np.maximum(numbers, self.lower, out=numbers), self.upper, out=numbers)

    def point(self, numbers: Vector) -> Any:
        """The point as the user has it: a vector of their own, or a dictionary."""
        if self.names is None:
            return numbers.copy()
        return {name: self._value(i, numbers[i]) for i, name in enumerate(self.names)}

    def points(self, rows: Points) -> Any:
        return rows.copy() if self.names is None else [self.point(numbers) for numbers in rows]

    def columns(self, rows: Points) -> dict[str, NDArray[Any]]:
        """Rows of numbers as one array for each variable."""
        columns = {}
        for i, name in enumerate(self.names or (f"x{i}" for i in range(len(self.start)))):
            column: Any = rows[:, i].astype(np.int64 if self.is_whole[i] else np.float64)
            if self.choices and i in self.choices:
                column = np.fromiter(self.choices[i], object)[column]
            columns[name] = column
        return columns

    def _value(self, i: int, number: float) -> Any:
        if self.choices and i in self.choices:
            return self.choices[i][int(number)]
        return int(number) if self.is_whole[i] else float(number)
