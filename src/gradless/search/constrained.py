"""A search under constraints: its method sees one merit a point, and its best is feasible if any is."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradless.search.constraints import TOLERANCE
from gradless.search.driver import Search, Seed
from gradless.search.limits import Limits, Stop
from gradless.search.method import Method
from gradless.search.run import HISTORY_GROWTH
from gradless.search.space import Space, Vector


class ConstrainedSearch(Search):
    """Its objective gives responses. `run.best` has the lowest merit, and `best` the lowest standing."""

    def __init__(
        self, method: Method, space: Space, limits: Limits, seed: Seed, objective: Any = None
    ) -> None:
        assert space.constraints is not None
        super().__init__(method, space, dataclasses.replace(limits, target=None), seed, objective)
        self.limits, self._constraints, self._responses = limits, space.constraints, self.run.responses
        self._best, self._standing = space.start.copy(), np.inf
        self._response = self._response_at_lowest_merit = np.full(self._responses.shape[1], np.inf)
        self._feasible_gains: list[tuple[int, float, float, int]] = []

    def _enter(self, supplied: int) -> int:
        if not supplied:
            return super()._enter(0)
        first = self._answered[0]
        responses = self._responses[first : first + supplied]
        if self._status["requests"] == 0:
            self.start_response = responses[0].copy()
        merits = standings = self._constraints.standing(responses)
        if self._constraints.multipliers is not None:
            merits = self._constraints.merit(responses)
        self.run.values[first : first + supplied] = merits = np.where(np.isfinite(merits), merits, np.inf)
        if merits[row := int(merits.argmin())] < self._status["best_value"]:
            self._response_at_lowest_merit = responses[row].copy()
        if standings[row := int(standings.argmin())] < self._standing:
            point = self._waiting(supplied)[row]
            self._keep(point, responses[row], standings[row], self.evaluations + row + 1)
        wanted = super()._enter(supplied)
        is_between_batches = self._answered[0] == 0 or self.stop
        if is_between_batches and self.limits.target is not None and self.standing <= self.limits.target:
            self._status["stop"], wanted = Stop.TARGET, 0
        return wanted

    def set_limits(self, limits: Limits) -> None:
        super().set_limits(limits)
        self._status["target"] = -np.inf  # the loop would hold the merit to it

    def _keep(self, point: Vector, response: Vector, standing: float, evaluations: int) -> None:
        self._best, self._response, self._standing = point.copy(), response.copy(), float(standing)
        gains = self._feasible_gains
        if self.violation <= TOLERANCE and not (gains and evaluations < gains[-1][0] * HISTORY_GROWTH):
            gains.append((evaluations, self.seconds, self.best_value, self.iterations))

    @property
    def best(self) -> Vector:
        return self._best.copy()

    @property
    def best_value(self) -> float:
        return float(self.response[0])

    @property
    def response(self) -> Any:
        return self._response

    @property
    def lowest_merit(self) -> tuple[Vector, Vector]:
        """The point that the method found best, and its response."""
        return self.run.best.copy(), self._response_at_lowest_merit

    @property
    def standing(self) -> float:
        return self._standing

    @property
    def violation(self) -> float:
        return float(self._constraints.violations(self._response).max())

    def _gains(self) -> NDArray[np.float64]:
        return np.reshape(self._feasible_gains, (-1, 4))
