"""Randomised hill climbing, with restarts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.parts.population import Matrix, smallest_step
from gradless.methods.parts.restarts import (
    ANYWHERE,
    Restarts,
    begin_restarts,
    record_progress,
    restart,
    restarts_option,
    stall_window,
)
from gradless.search import Limits, Method, Run, Space, option, propose
from gradless.search.draws import below, normal
from gradless.search.space import Vector

GROWTH = 2.0
SHRINKAGE = GROWTH**-0.25  # a step keeps its size when one trial in five succeeds
PATIENCE = 100  # trials for each variable


class State(NamedTuple):
    scalars: Scalars
    step: Vector
    first_step: Vector
    floor: Vector
    ceiling: Vector
    restarts: Restarts
    next_start: Matrix  # one row


@inline
def ask(state: State, run: Run) -> int:
    if state.scalars.restarting:
        for i in range(len(run.current)):
            propose(run, i, state.next_start[0, i])
            state.step[i] = state.first_step[i]
        return 1
    i = below(run.status, len(run.current))
    step = state.step[i] * normal(run.status)
    propose(run, i, run.current[i] + math.copysign(max(abs(step), state.floor[i]), step))
    return 1


@inline
def tell(state: State, run: Run) -> bool:
    numbers, status, value = state.scalars, run.status, run.values[0]
    status.iterations += 1
    if numbers.restarting:
        numbers.restarting, numbers.failures = False, 0
        return True
    is_better, i = value < status.current_value, run.moved[0]
    if numbers.adaptive and value != status.current_value:
        factor = GROWTH if is_better else SHRINKAGE
        state.step[i] = min(max(factor * state.step[i], state.floor[i]), state.ceiling[i])
    numbers.failures = 0 if is_better else numbers.failures + 1
    record_progress(state.restarts, 1, value)
    numbers.restarting = restart(state.restarts, run, numbers.failures >= numbers.patience, state.next_start)
    return value <= status.current_value


@dataclass(frozen=True, kw_only=True, repr=False)
class HillClimbing(Method):
    """First-choice hill climbing with random restarts (Russell and Norvig, Artificial Intelligence, 4.1).

    A trial gives one variable, chosen at random, a normal step, and is kept unless it is worse. One iteration
    is one trial. We depart from the textbook in letting each variable's step follow the one-fifth rule, and
    in giving up a climb that has slowed to a crawl. It is a poor choice when a valley runs across the axes.
    """

    name = "hill-climbing"
    summary = "Random steps of one variable, kept unless they are worse, with restarts."
    ask = ask
    tell = tell

    step: float = option(1.0, "The standard deviation of a first step, in scales.", above=0)
    adaptive: bool = option(True, "Whether each variable's step follows its rate of success.")
    patience: int | None = option(
        None, "Trials in a row with no gain that end a climb. None means 100 for each variable.", least=1
    )
    restarts: int | None = restarts_option()

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        patience = self.patience or PATIENCE * space.size
        numbers = scalars(adaptive=self.adaptive, patience=patience, failures=0, restarting=False)
        first, floor = self.step * space.scale, smallest_step(space)
        ceiling = np.maximum(space.upper - space.lower, floor)
        restarts = begin_restarts(space, self.restarts, ANYWHERE, stall_window(space, 1))
        return State(numbers, first.copy(), first, floor, ceiling, restarts, np.zeros((1, space.size)))
