"""Differential evolution."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import (
    LARGEST_POPULATION,
    Indices,
    Matrix,
    copy,
    copy_rows,
    first_population,
    rank,
    require_points,
)
from gradless.methods.parts.restarts import (
    Restarts,
    begin_population_restarts,
    restart_population,
    restarts_option,
)
from gradless.methods.parts.step_size import StepSize, adapt_step_size, begin_step_size, reset_step_size
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.draws import Draws, below, fill_bits, pair_of, reserve, uniform_pair
from gradless.search.space import Vector

LEARNING_RATE = 0.1  # of the mean factor and the mean crossover rate


class State(NamedTuple):
    scalars: Scalars
    members: Matrix  # the population, then the point that each member last replaced
    values: Vector
    order: Indices  # of the population, from the best
    factors: Vector  # of the trials in hand
    rates: Vector
    draws: Draws
    jitter: StepSize
    restarts: Restarts


@inline
def ask(state: State, run: Run) -> int:
    if state.scalars.started:
        _make_trials(state, run.points, run.status)
    else:
        reset_step_size(state.jitter)
        copy_rows(state.members[: len(run.points)], run.points)
    return len(run.points)


@routine
def _make_trials(state: State, trials: Matrix, status: Scalars) -> None:
    numbers, members, (count, size) = state.scalars, state.members, trials.shape
    jitter, scale = state.jitter.scalars.size, state.jitter.scale
    rank(state.values, state.order)
    for row in range(count):
        parent, trial = members[row], trials[row]
        plus = _another(status, count, row, row, row)
        minus = _another(status, 2 * count if numbers.guided else count, row, plus, plus)
        if numbers.guided:
            base, guide = parent, members[state.order[below(status, max(count // 5, 1))]]
        else:
            base = guide = members[_another(status, count, row, plus, minus)]
        first, second = uniform_pair(reserve(status, 1), 0)
        factor = numbers.factor + numbers.factor_range * (2.0 * first - 1.0)
        factor = min(max(factor, numbers.least), numbers.most)
        rate = min(max(numbers.rate + numbers.rate_range * (2.0 * second - 1.0), 0.0), 1.0)
        state.factors[row], state.rates[row] = factor, rate
        ahead, behind = members[plus], members[minus]
        forced = below(status, size)
        fill_bits(status, state.draws)
        for i in range(size):
            chance, noise = pair_of(state.draws[i])
            kept, mutant = parent[i], base[i] + factor * (guide[i] - base[i] + ahead[i] - behind[i])
            mutant += jitter * scale[i] * (2.0 * noise - 1.0)
            trial[i] = mutant if (chance < rate) | (i == forced) else kept


@inline
def _another(status: Scalars, count: int, first: int, second: int, third: int) -> int:
    """A row below `count` that is none of three."""
    while True:
        row = below(status, count)
        if row != first and row != second and row != third:
            return row


@inline
def tell(state: State, run: Run) -> bool:
    _select(state, run.points, run.values)
    run.status.iterations += state.scalars.started
    state.scalars.started = not restart_population(state.restarts, run, state.members)
    return False


@routine
def _select(state: State, trials: Matrix, values: Vector) -> None:
    """Let each trial replace its parent unless it is worse, and learn from the settings of those that won."""
    numbers, count = state.scalars, len(trials)
    wins = ties = 0
    gains = factors = squares = rates = 0.0
    for row in range(count):
        if numbers.started and values[row] > state.values[row]:
            continue
        gain = state.values[row] - values[row]
        wins += values[row] < state.values[row]
        ties += values[row] == state.values[row]
        if numbers.started and 0 < gain < 1e300:
            gains += gain
            factors += gain * state.factors[row]
            squares += gain * state.factors[row] ** 2
            rates += gain * state.rates[row]
        copy(state.members[row], state.members[count + row])
        copy(trials[row], state.members[row])
        state.values[row] = values[row]
    if numbers.started:
        adapt_step_size(state.jitter.scalars, wins, ties, count)
    if factors and numbers.factor_range:
        numbers.factor += LEARNING_RATE * (squares / factors - numbers.factor)
    if gains and numbers.rate_range:
        numbers.rate += LEARNING_RATE * (rates / gains - numbers.rate)


@dataclass(frozen=True, kw_only=True, repr=False)
class DifferentialEvolution(Method):
    """Differential evolution (Storn and Price, 1997), adaptive after JADE (Zhang and Sanderson, 2009).

    A member x has the mutant x + F(p - x) + F(a - b): p is among the best fifth, a is a member, and b is a
    member or a point that one replaced. Each variable of the trial comes from the mutant with the chance CR,
    and one always does. The trial replaces x unless it is worse.

    Unlike JADE, we draw F and CR uniformly about their means, weigh each success by its gain, and add jitter
    sized by the rate of success, without which a small population cannot span many variables. One that stalls
    is restarted. It is a poor choice on a budget of a few generations.
    """

    name = "differential-evolution"
    summary = "A population whose steps are differences between its members."
    evals_per_variable = 300
    ask = ask
    tell = tell

    population_size: int = option(
        24, "Members, and trials in each generation.", least=4, most=LARGEST_POPULATION
    )
    strategy: Literal["current-to-pbest", "rand"] = option(
        "current-to-pbest", "The mutant is x + F(p - x) + F(a - b), or c + F(a - b) for three other members."
    )
    factor: float | None = option(None, "F, the weight of a difference. None adapts it.", above=0, most=2)
    crossover_rate: float | None = option(
        None, "CR, the chance that a variable comes from the mutant. None adapts it.", least=0, most=1
    )
    jitter: bool = option(True, "Add noise to the mutants, sized by the rate of success.")
    restarts: int | None = restarts_option()

    def batch_size(self, space: Space) -> int:
        return self.population_size

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        count = self.population_size
        require_points(3 * count, space, self.name)
        numbers = scalars(
            started=False,
            guided=self.strategy == "current-to-pbest",
            factor=self.factor or 0.5,
            factor_range=0.0 if self.factor else 0.3,
            least=self.factor or 0.05,
            most=self.factor or 1.0,
            rate=0.8 if self.crossover_rate is None else self.crossover_rate,
            rate_range=0.2 if self.crossover_rate is None else 0.0,
        )
        return State(
            numbers,
            members=np.tile(first_population(space, count, rng), (2, 1)),
            values=np.full(count, np.inf),
            order=np.zeros(count, np.int64),
            factors=np.zeros(count),
            rates=np.zeros(count),
            draws=np.zeros(space.size, np.uint64),
            jitter=begin_step_size(space, 0.1 if self.jitter else 0.0),
            restarts=begin_population_restarts(space, count, self.restarts),
        )
