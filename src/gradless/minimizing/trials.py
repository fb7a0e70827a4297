"""The record of every evaluation, up to a cap on its memory."""

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gradless.minimizing.problem.variables import Variables
from gradless.search import Constraints
from gradless.search.objective import Points
from gradless.search.space import Vector

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 64 * 2**20
_LATEST = 30  # responses, whose mean stands for a recommendation's value until that is estimated


class Trials:
    """A row for each evaluation, in the order that they finished. Past the cap they are only counted."""

    def __init__(self, size: int) -> None:
        self.points, self.responses, self.samples = np.empty((0, size)), np.empty((0, 1)), np.empty(0)
        self.unkept = 0  # evaluations before the first row, from a file that had no points
        self.errors: dict[int, str] = {}
        self.counter = np.zeros(1, np.int64)  # compiled code counts here too
        self._past_the_cap: deque[Any] = deque(maxlen=_LATEST)
        self._capacity, self._is_capped = 0, False
        # A memoryview takes a number in a third of the time that an array does.
        self._count = self.counter.data
        self._values: Any = None

    def __len__(self) -> int:
        return self.unkept + self.rows

    @property
    def rows(self) -> int:
        """How many there would be with no cap."""
        return self._count[0]

    @property
    def kept(self) -> int:
        return min(self._count[0], self._capacity)

    def add(self, points: Points, responses: NDArray[np.float64], samples: Any = None) -> None:
        """`responses` has a value for each point or, with constraints, a row."""
        first, responses = self._count[0], responses.reshape(len(points), -1)
        if (end := first + len(points)) > self._capacity:
            self.reserve(2 * end, responses.shape[1])
        if (room := max(min(end, self._capacity) - first, 0)) > 0:
            rows = slice(first, first + room)
            self.points[rows], self.responses[rows] = points[:room], responses[:room]
            if samples is not None:
                self.samples[rows] = samples[:room]
        if room < len(points):
            self._past_the_cap.extend(responses[room:][-_LATEST:].copy())
        self._count[0] = end

    def add_one(self, point: Vector, response: Any, sample: int = 0) -> None:
        """As `add`, in a fifth of the time."""
        row = self._count[0]
        if row >= self._capacity and not self._is_capped:
            self.reserve(2 * row + 1000, np.size(response))
        if row < self._capacity:
            self.points[row], self._values[row] = point, response
            if sample:
                self.samples[row] = sample
        else:
            self._past_the_cap.append(response)
        self._count[0] = row + 1

    def reserve(self, rows: int, width: int = 1) -> None:
        """Make room for so many rows in all, as far as the cap allows."""
        size, kept = self.points.shape[1], self.kept
        most = MAX_BYTES // (8 * (size + width + 1))
        if self._is_capped or rows <= self._capacity:
            return
        rows, self._is_capped = min(rows, most), rows >= most
        points, responses, samples = np.empty((rows, size)), np.empty((rows, width)), np.zeros(rows)
        points[:kept], samples[:kept] = self.points[:kept], self.samples[:kept]
        responses[:kept] = self.responses[:kept]
        self.points, self.responses, self.samples, self._capacity = points, responses, samples, rows
        self._values = responses.reshape(-1).data if width == 1 else responses

    def latest(self) -> NDArray[np.float64]:
        """The last few responses, as rows."""
        kept = self.responses[: self.kept][-_LATEST:]
        return np.vstack([kept, *self._past_the_cap])[-_LATEST:]

    def frame(
        self, count: int, variables: Variables, constraints: Constraints | None, has_seeds: bool
    ) -> "pd.DataFrame":
        """The first `count` trials: a column for each variable, and then what was found."""
        import pandas as pd

        rows = slice(min(count, self.kept))
        found: dict[str, Any] = {"fun": self.responses[rows, 0]}
        if constraints is not None:
            found["maxcv"] = constraints.violations(self.responses[rows]).max(axis=1)
        if has_seeds:
            found["seed"] = self.samples[rows].astype(np.int64)
        if self.errors:
            found["error"] = [self.errors.get(row) for row in range(rows.stop)]
        columns = variables.columns(self.points[rows])
        for name, column in found.items():
            columns[f"{name}_" if name in columns else name] = column
        return pd.DataFrame(columns)


def ranked_rows(responses: NDArray[np.float64], constraints: Constraints | None) -> NDArray[np.intp]:
    """The numbers of the rows that did not fail, from the best."""
    standings = constraints.standing(responses) if constraints else responses[:, 0]
    finite = np.flatnonzero(np.isfinite(standings))
    return finite[np.argsort(standings[finite], kind="stable")]
