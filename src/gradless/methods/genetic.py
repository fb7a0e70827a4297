"""The genetic algorithm."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.population import (
    LARGEST_POPULATION,
    Indices,
    Matrix,
    copy,
    copy_rows,
    first_population,
    first_step,
    rank,
    require_points,
)
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.draws import add_noise, below, uniform
from gradless.search.space import Vector


class State(NamedTuple):
    own: Scalars
    members: Matrix
    values: Vector  # of the members, then of their children
    order: Indices  # of `values`, from the best
    wheel: Vector  # running totals of the members' fitness
    scale: Vector


@inline
def ask(state: State, run: Run) -> int:
    own, children, status = state.own, run.points, run.status
    count = len(children)
    if not own.started:
        copy_rows(state.members, children)
        return count
    fill_wheel(state.values[:count], state.wheel)
    for row in range(0, count, 2):
        mother = state.members[spin(state.wheel, uniform(status))]
        father = state.members[spin(state.wheel, uniform(status))]
        crossed = uniform(status) < own.crossover_probability
        first, second = inner_points(status, len(mother))
        for child in range(row, min(row + 2, count)):
            if crossed:
                cross_at(first, second, mother, father, children[child])
            else:
                copy(mother, children[child])
            if uniform(status) < own.mutation_probability:
                if own.drifts:
                    shift = 0.1 + 0.1 * uniform(status)
                    for i in range(len(mother)):
                        children[child, i] += shift
                else:
                    add_noise(status, 0.2, state.scale, children[child])
            mother, father = father, mother
    return count


@routine
def fill_wheel(values: Vector, wheel: Vector) -> None:
    best, worst = np.inf, -np.inf
    for value in values:
        if value < np.inf:
            best, worst = min(best, value), max(worst, value)
    total = 0.0
    for row in range(len(values)):
        if values[row] == best:
            total += 1.0
        elif values[row] < worst:
            total += (worst - values[row]) / (worst - best)
        wheel[row] = total


@inline
def spin(wheel: Vector, draw: float) -> int:
    mark, row = draw * wheel[-1], 0
    for other in range(len(wheel) - 1):
        row += wheel[other] <= mark
    return row


@inline
def inner_points(status: Scalars, size: int) -> tuple[int, int]:
    first, second = 1 + below(status, size - 2), 1 + below(status, size - 3)
    return (first, second + 1) if second >= first else (second, first)


@inline
def cross_at(first: int, second: int, mother: Vector, father: Vector, child: Vector) -> None:
    for i in range(len(child)):
        share = 1 / 3 if first < i < second else 2 / 3
        child[i] = father[i] + share * (mother[i] - father[i])


@inline
def tell(state: State, run: Run) -> bool:
    count = len(run.points)
    rank(state.values[:count], state.order)
    elite = state.order[0]
    rank(run.values, state.order)
    for place in range(count):
        row = state.order[place]
        if state.own.started and place == count - 1:
            break
        slot = place + (state.own.started and place >= elite)
        copy(run.points[row], state.members[slot])
        state.values[slot] = run.values[row]
    run.status.iterations += state.own.started
    state.own.started = True
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class Genetic(Method):
    """A real-coded genetic algorithm."""

    name = "genetic"
    summary = "A population bred by selection, crossover and mutation."
    evals_per_variable = 1000
    ask = ask
    tell = tell

    population_size: int = option(
        40, "Members, and children in a generation.", least=2, most=LARGEST_POPULATION
    )
    crossover_probability: float = option(0.8, "The chance that two parents are crossed.", least=0, most=1)
    mutation_probability: float = option(1.0, "The chance that a child mutates.", least=0, most=1)
    mutation: Literal["signed", "drift"] = option("signed", "A step for each variable, or one for all.")

    @classmethod
    def ghosh(cls) -> Self:
        """The paper's operators. Its rates of 0.8 and 0.1 are thresholds on a draw from N(0, 1)."""
        crossover, mutation = (0.5 + 0.5 * math.erf(rate / math.sqrt(2)) for rate in (0.8, 0.1))
        return cls(crossover_probability=crossover, mutation_probability=mutation, mutation="drift")

    def batch_size(self, space: Space) -> int:
        return self.population_size

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        count = self.population_size
        require_points(2 * count, space, self.name)
        own = scalars(
            started=False,
            crossover_probability=self.crossover_probability,
            mutation_probability=self.mutation_probability,
            drifts=self.mutation == "drift",
        )
        members = first_population(space, count, rng)
        return State(
            own,
            members,
            np.full(count, np.inf),
            np.zeros(count, np.int64),
            np.zeros(count),
            first_step(space),
        )
