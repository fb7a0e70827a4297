"""Simulated annealing."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.parts.neighbours import (
    Neighbours,
    after_trial,
    begin_neighbours,
    propose_neighbour,
    propose_start,
)
from gradless.methods.parts.population import Matrix
from gradless.methods.parts.restarts import ANYWHERE, Restarts, begin_restarts, restart, restarts_option
from gradless.search import Limits, Method, Run, Space, Stop, option, spent
from gradless.search.draws import uniform

TOTAL_COOLING = 1e-12  # what the temperature is multiplied by over the budget
QUENCH = 0.95  # past this fraction of the budget no uphill move is taken, however hot the start was
ALMOST_NONE = 0.02  # the share of accepted moves below which a temperature may be frozen


class State(NamedTuple):
    scalars: Scalars
    neighbours: Neighbours
    restarts: Restarts
    next_start: Matrix  # one row


@inline
def ask(state: State, run: Run) -> int:
    if state.scalars.restarting:
        propose_start(state.neighbours, run, state.next_start[0])
    else:
        propose_neighbour(state.neighbours, run)
    return 1


@inline
def tell(state: State, run: Run) -> bool:
    numbers, status = state.scalars, run.status
    if numbers.restarting:
        numbers.restarting, numbers.frozen, numbers.began = False, 0, spent(status)
        numbers.temperature = numbers.first_temperature
        return True
    rise = 0.0 if run.values[0] == status.current_value else run.values[0] - status.current_value
    # The Metropolis rule. Past 20 temperatures the odds are too small to be worth a draw.
    temperature = numbers.temperature
    taken = rise <= 0 or (rise < 20 * temperature and uniform(status) < math.exp(-rise / temperature))
    if numbers.calibrating and 0 < rise < np.inf:
        numbers.log_rises += math.log(rise)
        numbers.rises += 1
    numbers.trials += 1
    numbers.renewed += taken & (rise != 0)
    if after_trial(state.neighbours, run, rise, taken):
        numbers.swept += 1
        if numbers.swept == numbers.sweeps:
            _check_frozen(state, run)
            _cool(numbers, status)
    return taken


@inline
def _check_frozen(state: State, run: Run) -> None:
    numbers, status = state.scalars, run.status
    is_frozen = numbers.renewed < ALMOST_NONE * numbers.trials and status.best_value >= numbers.last_best
    numbers.frozen = numbers.frozen + 1 if is_frozen else 0
    if numbers.frozen == numbers.frozen_limit:
        numbers.restarting = restart(state.restarts, run, True, state.next_start)
        if not numbers.restarting:
            status.stop = Stop.FROZEN.value
    numbers.last_best, numbers.renewed, numbers.trials, numbers.swept = status.best_value, 0, 0, 0


@inline
def _cool(numbers: Scalars, status: Scalars) -> None:
    status.iterations += 1
    if numbers.calibrating and numbers.rises:
        typical_rise = math.exp(numbers.log_rises / numbers.rises)
        numbers.temperature = numbers.first_temperature = typical_rise / numbers.coldness
        numbers.calibrating = False
    elif numbers.cooling:
        numbers.temperature *= numbers.cooling
    if not numbers.cooling:
        fraction = (spent(status) - numbers.began) / (1.0 - numbers.began)
        first = numbers.first_temperature
        if numbers.rises:  # a calibration at a very poor start is out of all proportion to the later values
            first = min(first, 1e3 * abs(status.best_value))
        numbers.temperature = first * TOTAL_COOLING**fraction if fraction < QUENCH else 0.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Annealing(Method):
    """Simulated annealing, after section 2.2 of Ghosh, Ghosh, Yearwood and Bagirov.

    A move that raises the value by d is taken with the chance exp(-d / T). One iteration is one temperature.
    The paper names N_factor (`sweeps`), renew and frozen_num (`frozen_limit`) but gives no rule, so we use
    the customary one: a temperature with almost no move accepted and no new best is frozen.

    The paper gives no neighbourhood or schedule either. Ours moves one variable at a time by a step that
    adapts, and cools geometrically over the budget. Unlike `Annealing.ghosh()`, the defaults start cool,
    add long jumps and pattern moves, and start again when frozen. It is a poor choice when evaluations should
    run in parallel.
    """

    name = "annealing"
    summary = "One variable at a time, with uphill moves that grow rarer as it cools."
    evals_per_variable = 200
    ask = ask
    tell = tell

    initial_temperature: float | None = option(
        None, "The first temperature. None calibrates it from the first uphill moves.", least=0
    )
    first_acceptance: float | None = option(
        None,
        "The chance of a typical uphill move that calibration aims at. None means exp(-n), a cool start.",
        above=0,
        below=1,
    )
    cooling: float | None = option(
        None, "What each temperature is multiplied by. None follows the budget.", above=0, most=1
    )
    sweeps: int = option(1, "Trials of each variable at one temperature.", least=1)
    frozen_limit: int = option(100, "Frozen temperatures in a row that end a run.", least=1)
    restarts: int | None = restarts_option()
    jump_probability: float = option(0.1, "The chance that a trial is a long jump.", least=0, most=1)
    pattern_moves: int | None = option(
        None, "Moves of all variables at once after each sweep. None fits it to the size.", least=0
    )

    @classmethod
    def ghosh(cls) -> Self:
        """The paper's two loops, from a hot start, with plain steps alone."""
        return cls(first_acceptance=0.8, jump_probability=0.0, pattern_moves=0, restarts=0)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        numbers = scalars(
            temperature=self.initial_temperature or 0.0,
            first_temperature=self.initial_temperature or 0.0,
            cooling=self.cooling or 0.0,
            calibrating=self.initial_temperature is None,
            # In equilibrium each variable adds about half a temperature to the value, hence the default.
            coldness=-math.log(self.first_acceptance) if self.first_acceptance else float(space.size),
            log_rises=0.0,
            rises=0,
            sweeps=self.sweeps,
            swept=0,
            trials=0,
            renewed=0,
            last_best=np.inf,
            frozen=0,
            frozen_limit=self.frozen_limit,
            restarting=False,
            began=0.0,  # the fraction of the budget that earlier runs spent
        )
        neighbours = begin_neighbours(space, self.jump_probability, self.pattern_moves)
        restarts = begin_restarts(space, self.restarts, ANYWHERE)
        return State(numbers, neighbours, restarts, next_start=np.zeros((1, space.size)))
