"""A plan for several searches on one budget. Fits and `auto` each write one, and `Chain` runs it."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.search.limits import UNLIMITED, Limits, Stop
from gradless.search.method import Method
from gradless.search.objective import Objective
from gradless.search.observer import Observer
from gradless.search.space import Space, Vector


class Stage(NamedTuple):
    """One search of a chain."""

    method: Method
    space: Space
    objective: Objective | None = None  # None is the chain's own, and only that is held to the chain's target
    share: float = 1.0  # of the budget that the earlier stages left
    limits: Limits = Limits()  # its own, on top of that share
    observers: Sequence[Observer] = ()
    known_start: Any = None  # the start's value (its response, under constraints), so as not to pay again
    is_required: bool = False  # whether it evaluates its start even when halted, or when nothing is left


class StageResult(NamedTuple):
    """How a stage ended. One that got no budget has its start, an infinite value, and no search."""

    point: Vector
    value: float
    stop: Stop
    history: NDArray[Any]  # against the whole chain's evaluations and seconds
    search: Any  # the finished `Search`, or `Chain`


# Each stage starts from what the earlier ones found, so the list of them is written as a generator.
Stages = Generator[Stage, StageResult, Any]


@dataclass
class Budget:
    """A chain's limits, and what its finished stages have used. Each stage spawns a seed from `seed`."""

    limits: Limits
    seed: np.random.SeedSequence
    evaluations: int = 0
    iterations: int = 0
    seconds: float = 0.0
    halt: Stop | None = None

    @property
    def evaluations_left(self) -> int:
        return (self.limits.max_evals or UNLIMITED) - self.evaluations

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds >= (self.limits.max_time or np.inf)

    def end(self, reason: Stop) -> None:
        """Leave nothing for the later stages. The first reason stands."""
        self.halt = self.halt or reason

    def limits_of(self, stage: Stage) -> Limits | None:
        """A stage's share of what is left, or None if that is nothing."""
        whole, own = self.limits, stage.limits

        def portion(limit: Any, used: float, cap: Any, kind: type) -> Any:
            if limit is None:
                return cap
            part = kind(stage.share * (limit - used))
            if stage.objective is None and used < limit:
                part = part or 1  # a list with no end must come to the end of its budget
            return min(part, cap or np.inf)

        evaluations = portion(whole.max_evals, self.evaluations, own.max_evals, int)
        iterations = portion(whole.max_iter, self.iterations, own.max_iter, int)
        seconds = portion(whole.max_time, self.seconds, own.max_time, float)
        if self.halt or any(left is not None and left <= 0 for left in (evaluations, iterations, seconds)):
            return Limits(max_evals=1) if stage.is_required else None
        target = whole.target if stage.objective is None and own.target is None else own.target
        stall = own if own.stall_evals else whole
        return Limits(evaluations, iterations, seconds, target, stall.stall_evals, stall.tol)
