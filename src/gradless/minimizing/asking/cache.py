"""With whole or choice variables, points recur. Each is paid for once, and then answered from memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gradless.minimizing.problem.variables import Variables
from gradless.search.objective import Points
from gradless.search.space import Vector


class Cache:
    def __init__(self, variables: Variables) -> None:
        self.hits = 0  # since the last new point
        self._most_hits, self._n_points = 2000 + 200 * len(variables.free), variables.n_points
        self._responses: dict[bytes, Any] = {}
        self._failed_once: set[bytes] = set()
        self._awaited: dict[bytes, list[int]] = {}  # each with the rows of the batch that duplicate it

    def __contains__(self, numbers: Vector) -> bool:
        """Whether a point has a known response or is awaited."""
        key = numbers.tobytes()
        return key in self._responses or key in self._awaited

    @property
    def is_exhausted(self) -> bool:
        """Whether every point has been tried, or the search has long asked for no new one."""
        return len(self._responses) >= self._n_points or self.hits > self._most_hits

    def get(self, numbers: Vector, default: Any) -> Any:
        return self._responses.get(numbers.tobytes(), default)

    def expect(self, numbers: Vector) -> None:
        self._awaited[numbers.tobytes()] = []

    def expect_only(self, points: Iterable[Vector]) -> None:
        self._awaited = {numbers.tobytes(): [] for numbers in points}

    def look_up(self, batch: Points) -> tuple[list[int], dict[int, Any]]:
        """The rows that need evaluating, and the known responses by row. Any other row is a duplicate."""
        new, known = [], {}
        for row, key in enumerate(map(np.ndarray.tobytes, batch)):
            if key in self._responses:
                known[row] = self._responses[key]
            elif key in self._awaited:
                self._awaited[key].append(row)
            else:
                self._awaited[key] = []
                new.append(row)
        return new, known

    def store(self, numbers: Vector, response: Any) -> list[int]:
        """Remember a response, and return the duplicate rows that were waiting for it.

        A failure may be the machine's and not the point's, so only a second one is remembered.
        """
        key = numbers.tobytes()
        if key not in self._failed_once and np.isnan(response).any():
            self._failed_once.add(key)
        else:
            self._responses[key] = response
        return self._awaited.pop(key, [])
