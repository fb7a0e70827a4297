"""Simulated annealing."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.population import first_step, smallest_step
from gradless.search import Limits, Method, Run, Space, Stop, option, propose, spent
from gradless.search.draws import uniform
from gradless.search.space import Vector


class State(NamedTuple):
    own: Scalars
    step: Vector  # signed
    floor: Vector
    scale: Vector


@inline
def ask(state: State, run: Run) -> int:
    i = state.own.index
    propose(run, i, run.current[i] + state.step[i] * (0.55 + uniform(run.status)))
    return 1


@inline
def accepts(rise: float, temperature: float, status: Scalars) -> bool:
    """The Metropolis rule."""
    return rise <= 0 or (rise < 20 * temperature and uniform(status) < math.exp(-rise / temperature))


@inline
def tell(state: State, run: Run) -> bool:
    own, status, i = state.own, run.status, state.own.index
    rise = 0.0 if run.values[0] == status.current_value else run.values[0] - status.current_value
    taken = accepts(rise, own.temperature, status)
    if own.first_temperature == 0 and 0 < rise < np.inf:
        own.log_rises += math.log(rise)
        own.rises += 1
    size = abs(state.step[i])
    size = max(size * (0.8 if not taken else 1.4 if rise or size < state.scale[i] else 1.0), state.floor[i])
    state.step[i] = math.copysign(size, state.step[i] if taken else -state.step[i])
    own.renewed += taken and rise != 0
    own.index = i + 1 if i + 1 < len(state.step) else 0
    own.trials += 1
    if own.trials == own.length:
        cool(own, status, len(state.step))
    return taken


@routine
def cool(own: Scalars, status: Scalars, size: int) -> None:
    frozen = own.renewed < 0.02 * own.length and status.best_value >= own.last_best
    own.frozen = own.frozen + 1 if frozen else 0
    if own.frozen >= own.frozen_limit:
        status.stop = Stop.FROZEN.value
    own.last_best, own.renewed, own.trials = status.best_value, 0, 0
    status.iterations += 1
    if own.first_temperature == 0 and own.rises:
        own.first_temperature = math.exp(own.log_rises / own.rises) / size
    own.temperature = own.first_temperature * 1e-10 ** spent(status)


@dataclass(frozen=True, kw_only=True, repr=False)
class Annealing(Method):
    """Simulated annealing."""

    name = "annealing"
    summary = "One variable at a time, with uphill moves that grow rarer as it cools."
    evals_per_variable = 400
    ask = ask
    tell = tell

    sweeps: int = option(2, "Trials at each temperature, for each variable.", least=1)
    frozen_limit: int = option(50, "Frozen temperatures in a row that end the search.", least=1)

    @classmethod
    def ghosh(cls) -> Self:
        return cls()

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        own = scalars(
            index=0,
            trials=0,
            length=self.sweeps * space.size,
            renewed=0,
            frozen=0,
            frozen_limit=self.frozen_limit,
            last_best=np.inf,
            temperature=0.0,
            first_temperature=0.0,
            log_rises=0.0,
            rises=0,
        )
        return State(own, first_step(space), smallest_step(space), first_step(space))
