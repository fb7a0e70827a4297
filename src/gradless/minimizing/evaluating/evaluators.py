"""Where handed-out points are evaluated, when that is not straight from the loop."""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from numbers import Number
from typing import Any

import numpy as np

from gradless.minimizing.evaluating.call import Call, Outputs
from gradless.minimizing.evaluating.objectives import one_each

Request = tuple[Any, int]  # a point in the user's form, and its seed if the function takes one


class Evaluator(ABC):
    size = 1  # how many points it evaluates at once

    @abstractmethod
    def room(self) -> int | None:
        """How many more points it takes now. None means a whole batch."""

    @abstractmethod
    def submit(self, ticket: int, request: Request) -> None: ...

    @abstractmethod
    def collect(self) -> Iterator[tuple[int, Outputs]]:
        """Wait for some results, and give each with its ticket. An exception comes after them."""

    def map(self, points: Iterable[Any], sample: int = 0) -> Iterator[tuple[int, Outputs]]:
        """Evaluate all these points, and give each result as it comes, with its point's position."""
        waiting = deque(enumerate(points))
        unfinished = len(waiting)
        while unfinished:
            while waiting and self.room() != 0:
                position, point = waiting.popleft()
                self.submit(position, (point, sample))
            for result in self.collect():
                unfinished -= 1
                yield result

    def evaluate(self, point: Any, sample: int = 0) -> Outputs:
        ((_, outputs),) = self.map([point], sample)
        return outputs

    def close(self) -> None:  # noqa: B027 (only workers need it)
        """Give up whatever is still running."""


class Mapped(Evaluator):
    """Through a function like `map`, which gives the results in order. The built-in one runs them here."""

    def __init__(self, call: Call, spread: Callable[..., Any] = map, most: int | None = None) -> None:
        self._call, self._spread, self._most = call, spread, most
        self._queue: dict[int, Request] = {}

    def room(self) -> int | None:
        return self._most

    def submit(self, ticket: int, request: Request) -> None:
        self._queue[ticket] = request

    def collect(self) -> Iterator[tuple[int, Outputs]]:
        queue, self._queue, given = self._queue, {}, 0
        for ticket, outputs in zip(queue, self._outputs(list(queue.values())), strict=False):
            given += 1
            yield ticket, outputs
        if given < len(queue):
            raise ValueError(
                f"workers must give one value for each point, but gave {given} for {len(queue)}."
            )

    def _outputs(self, requests: list[Request]) -> Any:
        return self._spread(self._call, requests)


class Vectorized(Mapped):
    """The objective gets the points of one sample together, and each constraint gets one point at a time."""

    def _outputs(self, requests: list[Request]) -> Iterator[Outputs]:
        each, together = self._call.constraints_alone(), self._call._replace(constraints=())
        for sample, group in itertools.groupby(requests, lambda request: request[1]):
            points = [point for point, _ in group]
            outputs = together((_stacked(points), sample))
            values = np.full(len(points), np.nan) if outputs.error else one_each(outputs.value, len(points))
            for point, value in zip(points, values, strict=True):
                single = outputs if outputs.error else each((point, sample))
                yield single if single.error else single._replace(value=value)


def _stacked(points: list[Any]) -> Any:
    if isinstance(points[0], dict):
        return {name: _column([point[name] for point in points]) for name in points[0]}
    return np.array(points)


def _column(values: list[Any]) -> Any:
    """Left to itself, NumPy would turn the choices "auto" and 1 both into text, and tuples into rows."""
    is_uniform = any(all(isinstance(value, kind) for value in values) for kind in (Number, str))
    return np.array(values) if is_uniform else np.fromiter(values, object)
