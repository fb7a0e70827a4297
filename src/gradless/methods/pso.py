"""Particle swarm optimisation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.population import LARGEST_POPULATION, copy_rows, first_population, require_points
from gradless.methods.swarm import Swarm, begin_swarm, fly, remember
from gradless.search import Limits, Method, Run, Space, option


class State(NamedTuple):
    own: Scalars
    swarm: Swarm


@inline
def ask(state: State, run: Run) -> int:
    if state.own.started:
        fly(state.swarm, run.points, run.status)
    else:
        copy_rows(state.swarm.bests, run.points)
    return len(run.points)


@inline
def tell(state: State, run: Run) -> bool:
    remember(state.swarm, run.points, run.values)
    run.status.iterations += state.own.started
    state.own.started = True
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class PSO(Method):
    """Particle swarm optimisation."""

    name = "pso"
    summary = "A swarm of particles, each drawn to its own best point and to the swarm's."
    evals_per_variable = 1000
    ask = ask
    tell = tell

    population_size: int = option(40, "Particles in the swarm.", least=2, most=LARGEST_POPULATION)

    def batch_size(self, space: Space) -> int:
        return self.population_size

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        require_points(3 * self.population_size, space, self.name)
        positions = first_population(space, self.population_size, rng)
        return State(scalars(started=False), begin_swarm(positions, 0.729, 1.49445, 1.49445, None))
