"""The totals and the best point of one minimisation, over its searches and the evaluations outside them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.minimizing.settings import Settings
from gradless.search import AnySearch
from gradless.search.constraints import TOLERANCE
from gradless.search.history import HISTORY, gains_only
from gradless.search.space import Vector


class Best(NamedTuple):
    numbers: Vector
    response: Any
    standing: float


class Record:
    def __init__(self, settings: Settings) -> None:
        self.search: Any = None  # the present one
        self._settings = settings
        # Of all that came before the present search, or was made outside it:
        self._best = Best(settings.variables.start, np.inf, np.inf)
        self._gains = [np.empty(0, HISTORY)]
        self._evaluations, self._iterations, self._seconds = 0, 0, 0.0
        # To place its history: from each of these of its own evaluations on, so many had been made elsewhere.
        self._offsets = [(0, 0)]

    def begin(self, search: AnySearch) -> None:
        if self.search is not None:
            self._best = self.best()
            self._gains.append(self._search_history())
            self._evaluations += self.search.evaluations
            self._iterations += self.search.iterations
            self._seconds += self.search.seconds
        self.search, self._offsets = search, [(0, self._evaluations)]

    def charge(self, evaluations: int) -> None:
        self._evaluations += evaluations
        if self.search is not None:
            self._offsets.append((self.search.evaluations + 1, self._evaluations))

    def elapse(self, seconds: float) -> None:
        """Count time that was spent outside the search, against its time limit too."""
        if self.search is None:
            self._seconds += seconds
        else:
            self.search.elapse(seconds)

    def add(self, numbers: Vector, response: Any) -> bool:
        """Take a point from outside the search, and say whether it is the best so far."""
        standing = self._settings.standing_of(response)
        if not standing < self.standing:
            return False
        self._best = Best(numbers.copy(), response, standing)
        if self._settings.violation_of(response) <= TOLERANCE:
            self._gains.append(self._entry(self.evaluations, np.ravel(response)[0]))
        return True

    def best(self) -> Best:
        search = self.search
        if search is None or not search.standing < self._best.standing:
            return self._best
        return Best(self._settings.variables.decode(search.best), search.response, search.standing)

    def history(self, evaluations: int) -> NDArray[Any]:
        """The lowest feasible value so far, up to a last entry at `evaluations`."""
        gains = np.concatenate([*self._gains, *([self._search_history()] if self.search else [])])
        best = self.best()
        is_feasible = np.isfinite(best.standing) and self._settings.violation_of(best.response) <= TOLERANCE
        value = np.ravel(best.response)[0] if is_feasible else np.inf
        in_order = gains[np.argsort(gains["evaluations"], kind="stable")]
        return gains_only(np.concatenate([in_order, self._entry(evaluations, value)]))

    def _entry(self, evaluations: int, value: float) -> NDArray[Any]:
        return np.array([(evaluations, self.seconds, value, self.iterations)], HISTORY)

    def _search_history(self) -> NDArray[Any]:
        history = self.search.history
        after, outside = np.transpose(self._offsets)
        history["evaluations"] += outside[np.searchsorted(after, history["evaluations"], "right") - 1]
        history["seconds"] += self._seconds
        history["iterations"] += self._iterations
        return history

    @property
    def standing(self) -> float:
        """Of the best point."""
        return min(self._best.standing, self.search.standing if self.search else np.inf)

    @property
    def evaluations(self) -> int:
        """Those made, and those promised to points outside the search."""
        return self._evaluations + (self.search.evaluations if self.search else 0)

    @property
    def iterations(self) -> int:
        return self._iterations + (self.search.iterations if self.search else 0)

    @property
    def seconds(self) -> float:
        return self._seconds + (self.search.seconds if self.search else 0.0)
