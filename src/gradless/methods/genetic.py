"""The genetic algorithm."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.breeding import (
    cross_two_point,
    cross_uniform,
    drift,
    fill_wheel,
    inner_points,
    mutate,
    spin,
)
from gradless.methods.parts.population import (
    LARGEST_POPULATION,
    Indices,
    Matrix,
    copy,
    copy_rows,
    first_population,
    rank,
    require_points,
    smallest_step,
)
from gradless.methods.parts.restarts import (
    Restarts,
    begin_population_restarts,
    restart_population,
    restarts_option,
)
from gradless.methods.parts.step_size import StepSize, adapt_step_size, begin_step_size, reset_step_size
from gradless.search import Limits, Method, Run, Space, option, stay_near
from gradless.search.draws import below, uniform
from gradless.search.space import Vector

CENTRE_EVERY = 128  # evaluations


class State(NamedTuple):
    scalars: Scalars
    members: Matrix
    rows: Indices  # of the members, from the best
    values: Vector  # in the order of `rows`
    contest: Vector  # the values of the children, then of the elites
    order: Indices  # of `contest`, from the best
    spare: Indices  # `rows` as it was before the contest
    wheel: Vector
    step_size: StepSize
    floor: Vector
    restarts: Restarts


@inline
def ask(state: State, run: Run) -> int:
    if state.scalars.started:
        if state.scalars.centring:
            stay_near(run, state.members[state.rows[0]], run.status.iterations % state.scalars.centring == 0)
        _breed(state, run.points, run.status)
    else:
        reset_step_size(state.step_size)
        copy_rows(state.members, run.points)
    return len(run.points)


@routine
def _breed(state: State, children: Matrix, status: Scalars) -> None:
    numbers, step_size = state.scalars, state.step_size
    if numbers.roulette:
        fill_wheel(state.values, state.wheel)
    for row in range(0, len(children), 2):
        mother, father = state.members[_select(state, status)], state.members[_select(state, status)]
        crossed = uniform(status) < numbers.crossover_probability
        first, second = inner_points(status, len(mother))
        for sibling in range(row, min(row + 2, len(children))):
            child = children[sibling]
            if not crossed:
                copy(mother, child)
            elif numbers.two_point:
                cross_two_point(first, second, mother, father, child)
            else:
                cross_uniform(status, mother, father, child)
            if uniform(status) < numbers.mutation_probability:
                if numbers.drifts:
                    drift(status, child)
                else:
                    mutate(status, numbers.genes, step_size.scalars.size, step_size.scale, state.floor, child)
            mother, father = father, mother


@inline
def _select(state: State, status: Scalars) -> int:
    """A parent's row. The members are ranked, so the lower of two places wins a tournament."""
    if state.scalars.roulette:
        place = spin(state.wheel, uniform(status))
    else:
        place = min(below(status, len(state.rows)), below(status, len(state.rows)))
    return int(state.rows[place])


@inline
def tell(state: State, run: Run) -> bool:
    numbers = state.scalars
    if numbers.started:
        mark, wins, ties = state.values[len(state.values) // 4], 0, 0
        for value in run.values:
            wins += value < mark
            ties += value == mark
        adapt_step_size(state.step_size.scalars, wins, ties, len(run.values))
        run.status.iterations += 1
    _survive(state, run.points, run.values, numbers.elites if numbers.started else 0)
    numbers.started = not restart_population(state.restarts, run, state.members)
    return False


@routine
def _survive(state: State, children: Matrix, values: Vector, elites: int) -> None:
    """Keep the best of the children and the elites. Children take the rows of the worst members."""
    count = len(children)
    copy(values, state.contest)
    copy(state.values[:elites], state.contest[count:])
    rank(state.contest[: count + elites], state.order)
    for place in range(count):
        state.spare[place] = state.rows[place]
    lost = count
    for place in range(count):
        entry = state.order[place]
        state.values[place] = state.contest[entry]
        if entry < count:
            lost -= 1
            state.rows[place] = state.spare[lost]
            copy(children[entry], state.members[state.spare[lost]])
        else:
            state.rows[place] = state.spare[entry - count]


@dataclass(frozen=True, kw_only=True, repr=False)
class Genetic(Method):
    """A real-coded genetic algorithm, after section 2.1 of Ghosh, Ghosh, Yearwood and Bagirov.

    Each generation selects pairs of parents, crosses them and mutates the children. The best of the children
    and the `elites` best parents make the next generation.

    `Genetic.ghosh()` has the paper's operators. The defaults depart from them, since the printed mutation
    only drifts: tournaments, uniform crossover, signed steps on a few genes, sized by the rate of success,
    and restarts. It is a poor choice in a narrow valley that runs across the axes.
    """

    name = "genetic"
    summary = "A population bred by selection, crossover and mutation."
    evals_per_variable = 300
    ask = ask
    tell = tell

    population_size: int = option(
        16, "Members, and children in each generation.", least=2, most=LARGEST_POPULATION
    )
    elites: int | None = option(
        None, "How many of the best parents compete with the children. None means all.", least=0
    )
    selection: Literal["tournament", "roulette"] = option(
        "tournament", "A parent is the better of two members, or is drawn in proportion to its fitness."
    )
    crossover: Literal["uniform", "two-point"] = option(
        "uniform", "Each gene comes from either parent, or the parents are blended 2:1 about two points."
    )
    crossover_probability: float = option(1.0, "The chance that two parents are crossed.", least=0, most=1)
    mutation: Literal["signed", "drift"] = option(
        "signed", "Each mutated gene takes its own step, or all gain one number from U[0.1, 0.2]."
    )
    mutation_probability: float = option(1.0, "The chance that a child mutates.", least=0, most=1)
    mutated_genes: int | None = option(2, "How many genes a signed mutation draws. None means all.", least=1)
    restarts: int | None = restarts_option()

    @classmethod
    def ghosh(cls) -> Self:
        """The paper's operators. Its rates of 0.8 and 0.1 are thresholds on a draw from N(0, 1)."""
        crossover, mutation = (0.5 + 0.5 * math.erf(rate / math.sqrt(2)) for rate in (0.8, 0.1))
        return cls(
            population_size=40,
            elites=1,
            selection="roulette",
            crossover="two-point",
            crossover_probability=crossover,
            mutation="drift",
            mutation_probability=mutation,
            restarts=0,
        )

    def batch_size(self, space: Space) -> int:
        return self.population_size

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        count = self.population_size
        require_points(2 * count, space, self.name)
        genes = min(self.mutated_genes or space.size, space.size)
        # Members then differ in some tens of genes, which is few of them.
        is_close_knit = self.mutation == "signed" and self.crossover == "uniform" and 100 * genes < space.size
        numbers = scalars(
            started=False,
            elites=count if self.elites is None else min(self.elites, count),
            roulette=self.selection == "roulette",
            two_point=self.crossover == "two-point",
            crossover_probability=self.crossover_probability,
            drifts=self.mutation == "drift",
            mutation_probability=self.mutation_probability,
            genes=genes,
            centring=math.ceil(CENTRE_EVERY / count) if is_close_knit else 0,  # in generations
        )
        return State(
            numbers,
            members=first_population(space, count, rng),
            rows=np.arange(count),
            values=np.full(count, np.inf),
            contest=np.zeros(2 * count),
            order=np.zeros(2 * count, np.int64),
            spare=np.zeros(count, np.int64),
            wheel=np.zeros(count),
            step_size=begin_step_size(space, 1.0),
            floor=smallest_step(space),
            restarts=begin_population_restarts(space, count, self.restarts),
        )
