"""Constraints in SciPy's forms, as values that hold where c <= 0 or c = 0."""

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeWarning

from gradless.minimizing.evaluating.call import real_numbers, with_arguments
from gradless.minimizing.problem.reading import first_of
from gradless.minimizing.problem.variables import Variables
from gradless.search import Constraints
from gradless.search.space import Vector

_FORMS = "a NonlinearConstraint, a LinearConstraint, or a dictionary with a type and a fun"


class _Range(NamedTuple):
    """lower <= function(x) <= upper."""

    function: Callable[[Any], Any]
    lower: Vector
    upper: Vector
    is_linear: bool = False  # then it takes a point's numbers, and is worked out here and not on a worker


class _Layout(NamedTuple):
    """A response is `sign * (outputs[source] - bound)`, over the value and all the outputs in a row."""

    sizes: list[int]
    source: NDArray[np.intp]
    sign: Vector
    bound: Vector


class UserConstraints:
    """How many values a function gives is known only once it has been called."""

    def __init__(self, ranges: Sequence[_Range], variables: Variables) -> None:
        self.ranges, self._variables = ranges, variables
        self.functions = tuple(each.function for each in ranges if not each.is_linear)
        self.for_search: Constraints | None = None
        self._layout: _Layout | None = None

    def outputs_at(self, numbers: Vector) -> list[Any]:
        return [function(self._variables.point(numbers)) for function in self.functions]

    def response(self, numbers: Vector, value: float, outputs: Sequence[Any] | None) -> Vector:
        """The value and then each c at a point, from the outputs of `functions`, or None if they failed."""
        if outputs is None:
            assert self.for_search is not None
            return np.append(value, np.full(self.for_search.size, np.nan))
        given = iter(outputs)
        parts = [
            real_numbers(each.function(numbers) if each.is_linear else next(given), "A constraint's values")
            for each in self.ranges
        ]
        sizes = list(map(len, parts))
        layout = self._layout = self._layout or self._lay_out(sizes)
        if sizes != layout.sizes:
            raise ValueError(f"The constraints gave {layout.sizes} values at first, and now {sizes}.")
        return layout.sign * (np.concatenate([(value,), *parts])[layout.source] - layout.bound)

    def _lay_out(self, sizes: list[int]) -> _Layout:
        for number, (each, size) in enumerate(zip(self.ranges, sizes, strict=True)):
            if len(each.lower) not in (1, size):
                raise ValueError(f"Constraint {number} gave {size} values, but has {len(each.lower)} limits.")
        ends = [
            np.broadcast_to((each.lower, each.upper), (2, size))
            for each, size in zip(self.ranges, sizes, strict=True)
        ]
        lower, upper = np.concatenate(ends, axis=1)
        tops, floors = np.flatnonzero(upper < np.inf), np.flatnonzero((lower > -np.inf) & (lower < upper))
        source = np.concatenate([tops, floors])
        if not len(source):
            raise ValueError("The constraints gave no values. Leave them out if there are none.")
        is_equality = (lower == upper)[source]
        if self.for_search and not np.array_equal(self.for_search.is_equality, is_equality):
            raise ValueError("These are not the constraints that the saved search had.")
        self.for_search = Constraints(is_equality)
        sign = np.repeat([1.0, -1.0], [1 + len(tops), len(floors)])
        bound = np.concatenate([[0.0], upper[tops], lower[floors]])
        return _Layout(sizes, np.append(0, 1 + source), sign, bound)


def read_constraints(constraints: Any, variables: Variables) -> UserConstraints | None:
    """One constraint or a list of them. None if they constrain nothing."""
    is_list = isinstance(constraints, Iterable) and not isinstance(constraints, Mapping | str)
    given = () if constraints is None else constraints if is_list else [constraints]
    ranges = [_read(number, each, len(variables.start)) for number, each in enumerate(given)]
    ranges = [each for each in ranges if np.isfinite([each.lower, each.upper]).any()]
    return UserConstraints(ranges, variables) if ranges else None


def _read(number: int, constraint: Any, size: int) -> _Range:
    if isinstance(constraint, Mapping):
        kind, function = str(constraint.get("type")).lower(), constraint.get("fun")
        if kind not in ("eq", "ineq") or not callable(function):
            raise ValueError(f'Constraint {number} needs a "type", "eq" or "ineq", and a function as "fun".')
        function = functools.partial(with_arguments, function, tuple(constraint.get("args", ())))
        return _Range(function, np.zeros(1), np.array([0.0 if kind == "eq" else np.inf]))
    if not isinstance(constraint, NonlinearConstraint | LinearConstraint | Bounds):
        raise ValueError(f"Constraint {number} must be {_FORMS}, not {constraint!r:.100}.")
    if np.any(constraint.keep_feasible):
        warnings.warn(
            "keep_feasible is ignored: only bounds hold at every point.", OptimizeWarning, stacklevel=2
        )
    lower, upper = (np.ravel(end).astype(np.float64) for end in (constraint.lb, constraint.ub))
    if len(lower) != len(upper) and 1 not in (len(lower), len(upper)):
        raise ValueError(f"Constraint {number} has {len(lower)} lower limits and {len(upper)} upper ones.")
    lower, upper = np.broadcast_arrays(lower, upper)
    if (i := first_of(~((lower <= upper) & (lower < np.inf) & (upper > -np.inf)))) is not None:
        raise ValueError(f"Constraint {number} cannot hold: no number lies from {lower[i]} to {upper[i]}.")
    if isinstance(constraint, NonlinearConstraint):
        return _Range(constraint.fun, lower, upper)
    if isinstance(constraint, Bounds):
        return _Range(np.asarray, lower, upper, is_linear=True)
    if (columns := constraint.A.shape[1]) != size:
        raise ValueError(f"Constraint {number} has {columns} columns, but there are {size} variables.")
    return _Range(constraint.A.dot, lower, upper, is_linear=True)
