"""Differential evolution."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.population import (
    LARGEST_POPULATION,
    Indices,
    Matrix,
    copy,
    copy_rows,
    first_population,
    rank,
    require_points,
)
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.draws import below, reserve, uniform, uniform_pair
from gradless.search.space import Vector


class State(NamedTuple):
    own: Scalars
    members: Matrix
    values: Vector
    order: Indices


@inline
def ask(state: State, run: Run) -> int:
    members, status = state.members, run.status
    count, size = members.shape
    if not state.own.started:
        copy_rows(members, run.points)
        return count
    rank(state.values, state.order)
    for row in range(count):
        parent, trial = members[row], run.points[row]
        guide = members[state.order[below(status, max(count // 5, 1))]]
        plus, minus = members[below(status, count)], members[below(status, count)]
        factor, forced, stream = 0.4 + 0.5 * uniform(status), below(status, size), reserve(status, size)
        for i in range(size):
            mutant = parent[i] + factor * (guide[i] - parent[i] + plus[i] - minus[i])
            trial[i] = mutant if (uniform_pair(stream, i)[0] < 0.8) | (i == forced) else parent[i]
    return count


@inline
def tell(state: State, run: Run) -> bool:
    for row in range(len(state.values)):
        if run.values[row] <= state.values[row]:
            state.values[row] = run.values[row]
            copy(run.points[row], state.members[row])
    run.status.iterations += state.own.started
    state.own.started = True
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class DifferentialEvolution(Method):
    """Differential evolution."""

    name = "differential-evolution"
    summary = "A population whose steps are differences between its members."
    evals_per_variable = 1000
    ask = ask
    tell = tell

    population_size: int = option(
        40, "Members, and trials in a generation.", least=4, most=LARGEST_POPULATION
    )

    def batch_size(self, space: Space) -> int:
        return self.population_size

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        count = self.population_size
        require_points(2 * count, space, self.name)
        members = first_population(space, count, rng)
        return State(scalars(started=False), members, np.full(count, np.inf), np.zeros(count, np.int64))
