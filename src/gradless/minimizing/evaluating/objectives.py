"""A plain function as the loop's objective, when nothing needs to be done between its calls.

It only ever sees copies of the points.
"""

from collections.abc import Callable
from typing import Any

from gradless.minimizing.evaluating.call import one_number, real_numbers
from gradless.minimizing.problem.variables import Variables
from gradless.minimizing.trials import Trials
from gradless.search import Objective
from gradless.search.objective import Points
from gradless.search.space import Vector


class OneByOne(Objective):
    def __init__(
        self, fun: Callable[..., Any], args: tuple[Any, ...], variables: Variables, trials: Trials
    ) -> None:
        self._fun, self._args, self._variables, self._trials = fun, args, variables, trials
        self._has_fixed = len(variables.free) < len(variables.start)

    def value(self, point: Vector) -> float:
        numbers = self._variables.decode(point) if self._has_fixed else point
        value = self._fun(numbers.copy(), *self._args)
        if not isinstance(value, float):
            value = one_number(value)
        self._trials.add_one(numbers, value)
        return value

    def __call__(self, points: Points) -> Any:
        return [self.value(point) for point in points]


class AllAtOnce(OneByOne):
    takes_batches = True

    def __call__(self, points: Points) -> Vector:
        rows = self._variables.decode(points)
        values = one_each(self._fun(rows.copy(), *self._args), len(rows))
        self._trials.add(rows, values)
        return values


def one_each(values: Any, count: int) -> Vector:
    numbers = real_numbers(values, "The objective's values")
    if len(numbers) != count:
        raise ValueError(
            "A vectorized objective takes points as rows and returns one value for each, "
            f"but it returned {len(numbers)} for {count}."
        )
    return numbers
