"""Coordinate search."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.search import Limits, Method, Run, Space, option, propose
from gradless.search.space import Vector


class State(NamedTuple):
    own: Scalars
    step: Vector  # signed


@inline
def ask(state: State, run: Run) -> int:
    i = state.own.index
    propose(run, i, run.current[i] + state.step[i])
    return 1


@inline
def tell(state: State, run: Run) -> bool:
    own, i = state.own, state.own.index
    taken = run.values[0] < run.status.current_value
    state.step[i] *= own.growth if taken else -0.4 if own.reversed else -1.0
    own.reversed = not (taken or own.reversed)
    if not own.reversed:
        own.index = (i + 1) % len(state.step)
        run.status.iterations += own.index == 0
    return taken


@dataclass(frozen=True, kw_only=True, repr=False)
class Coordinate(Method):
    """Try one variable at a time."""

    name = "coordinate"
    summary = "One variable at a time, with a pattern move after each sweep."
    ask = ask
    tell = tell

    growth: float = option(1.6, "What a successful step is multiplied by.", least=1)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        return State(scalars(index=0, reversed=False, growth=self.growth), space.scale.copy())
