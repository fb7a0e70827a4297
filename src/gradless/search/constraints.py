"""Constraints, and the one rule by which a method that ranks points sees them.

A point's *response* is a row: its value, and then each constraint's value c. An inequality holds where
c <= 0, and an equality where c = 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

TOLERANCE = 1e-8  # the largest violation of a feasible point
_INFEASIBLE = 1e100  # times any violation, this is above 1e92
_HUGE = 1e89  # a feasible value beyond this stands by its logarithm, which keeps it below 1e92


class Constraints(NamedTuple):
    is_equality: NDArray[np.bool_]
    # The augmented Lagrangian's terms. Without them, `merit` puts feasibility first.
    multipliers: Array | None = None
    penalties: Array | None = None

    @property
    def size(self) -> int:
        return len(self.is_equality)

    def violations(self, responses: Array) -> Array:
        """By how much each constraint is broken. One that is NaN is broken without limit."""
        values = responses[..., 1:]
        amounts = np.where(self.is_equality, np.abs(values), np.maximum(values, 0.0))
        return np.where(np.isnan(amounts), np.inf, amounts)

    def standing(self, responses: Array) -> Array:
        """Deb's (2000) rule as one number: feasible points by their value, and then the rest by violation."""
        violations, values = self.violations(responses), responses[..., 0]
        if (values > _HUGE).any():
            values = np.minimum(values, _HUGE * (1 + np.log(np.maximum(values / _HUGE, 1))))
        with np.errstate(over="ignore"):
            ranks = np.where(violations.max(-1) <= TOLERANCE, values, _INFEASIBLE * violations.sum(-1))
        return np.where(np.isfinite(values), ranks, np.inf)

    def merit(self, responses: Array) -> Array:
        """What a method minimises: the standing, or Rockafellar's (1973) augmented Lagrangian."""
        if self.multipliers is None or self.penalties is None:
            return self.standing(responses)
        with np.errstate(over="ignore", invalid="ignore"):
            active = self.active(responses)
            return responses[..., 0] + (active * (self.multipliers + self.penalties / 2 * active)).sum(-1)

    def active(self, responses: Array) -> Array:
        """Each constraint's value, but no lower than where an inequality's term becomes flat."""
        assert self.multipliers is not None and self.penalties is not None
        floor = np.where(self.is_equality, -np.inf, -self.multipliers / self.penalties)
        return np.maximum(responses[..., 1:], floor)
