"""When a search ends, and why."""

import math
from dataclasses import dataclass
from enum import IntEnum
from numbers import Real
from typing import Any, cast

UNLIMITED = 2**62


class Stop(IntEnum):
    """Why a search ended. The numbers are stored in saved searches: add to the end only."""

    RUNNING = 0
    MAX_EVALS = 1
    MAX_ITER = 2
    MAX_TIME = 3
    TARGET = 4
    STALLED = 5
    CONVERGED = 6
    FROZEN = 7
    GAP_CLOSED = 8
    MEMORY_FULL = 9
    CALLBACK = 10
    INTERRUPTED = 11
    EARLY_STOPPING = 12
    EXHAUSTED = 13

    @property
    def reason(self) -> str:
        """The short name that results carry."""
        return self.name.lower()

    @property
    def can_go_on(self) -> bool:
        """Whether new limits may let a search go on from here."""
        return self <= Stop.TARGET or self == Stop.CALLBACK

    @property
    def message(self) -> str:
        return _MESSAGES[self]


_MESSAGES = {
    Stop.RUNNING: "The search has not ended.",
    Stop.MAX_EVALS: "The budget of evaluations is spent. Raise max_evals to go on.",
    Stop.MAX_ITER: "The iterations are spent. Raise max_iter to go on.",
    Stop.MAX_TIME: "The time is spent. Raise max_time to go on.",
    Stop.TARGET: "The target value was reached.",
    Stop.STALLED: "The best value stopped improving.",
    Stop.CONVERGED: "The method's steps became smaller than its tolerance.",
    Stop.FROZEN: "Almost no move was accepted at several temperatures in a row.",
    Stop.GAP_CLOSED: "The best value is within the tolerance of the lower bound.",
    Stop.MEMORY_FULL: "The method reached its memory cap.",
    Stop.CALLBACK: "The callback asked to stop.",
    Stop.INTERRUPTED: "The search was interrupted.",
    Stop.EARLY_STOPPING: "The loss on the validation rows stopped improving.",
    Stop.EXHAUSTED: "The search asks only for points that have been tried.",
}


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int (1e5 will do), or say why it is no count."""
    if isinstance(value, bool) or not isinstance(value, Real) or cast(float, value) % 1 != 0:
        raise ValueError(f"{name} must be a whole number, not {value!r}.")
    count = int(cast(int, value))
    if count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}.")
    return min(count, UNLIMITED)


def check_seconds(name: str, value: Any) -> None:
    if value is not None and not (_is_finite(value) and value > 0):
        raise ValueError(f"{name} must be a positive number of seconds, not {value!r}.")


@dataclass(frozen=True)
class Limits:
    """The limits of one search. None means no limit.

    A search has stalled once `stall_evals` evaluations lowered its best by less than the fraction `tol`.
    The budget and the time hold inside a batch. The other limits are checked between batches, so that a
    result does not depend on how a batch was shared among workers.
    """

    max_evals: int | None = None
    max_iter: int | None = None
    max_time: float | None = None
    target: float | None = None
    stall_evals: int | None = None
    tol: float = 0.0

    def __post_init__(self) -> None:
        for name in ("max_evals", "max_iter", "stall_evals"):
            if (value := getattr(self, name)) is not None:
                is_endless = isinstance(value, float) and value == math.inf  # as SciPy's users write it
                object.__setattr__(self, name, None if is_endless else check_count(name, value))
        check_seconds("max_time", self.max_time)
        if self.target is not None and not _is_finite(self.target):
            raise ValueError(f"The target must be a finite number, not {self.target!r}.")
        if not (_is_finite(self.tol) and self.tol >= 0):
            raise ValueError(f"tol must be zero or a positive number, not {self.tol!r}.")

    @property
    def has_budget(self) -> bool:
        """Whether the search is sure to end."""
        return not (self.max_evals is None and self.max_iter is None and self.max_time is None)

    def fraction_spent(self, evaluations: int, iterations: int, seconds: float) -> float:
        """From 0 to 1, of whichever budget is nearest its end."""
        pairs = (evaluations, self.max_evals), (iterations, self.max_iter), (seconds, self.max_time)
        return min(max(used / (limit or math.inf) for used, limit in pairs), 1.0)

    def reached_by(self, search: Any) -> Stop:
        """The limit that a search has met already, if any."""
        is_met = {
            Stop.TARGET: self.target is not None and search.standing <= self.target,
            Stop.MAX_EVALS: search.evaluations >= (self.max_evals or math.inf),
            Stop.MAX_ITER: search.iterations >= (self.max_iter or math.inf),
            Stop.MAX_TIME: search.seconds >= (self.max_time or math.inf),
        }
        return next((reason for reason in is_met if is_met[reason]), Stop.RUNNING)


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)
