"""A generation of opposite pairs along normal directions: all the + points, and then all the - points.

One-sided, each - point has a direction of its own.
"""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.evolution_strategy.descent import Descent, adapt_sigma, descend
from gradless.methods.parts.population import Indices, Matrix, rank
from gradless.search import Run, new_sample
from gradless.search.draws import fill_normal
from gradless.search.run import clip
from gradless.search.space import FAR, Vector


class State(NamedTuple):
    scalars: Scalars
    descent: Descent
    directions: Matrix  # one for each pair or, one-sided, for each point
    shaped: Vector  # the values as centred ranks, or standardised
    better: Vector  # of each pair's two values
    order: Indices  # of the directions, from the best


def start(descent: Descent, pairs: int, kept: int, ranks: bool, one_sided: bool) -> State:
    directions = np.zeros((2 * pairs if one_sided else pairs, len(descent.scale)))
    numbers = scalars(kept=kept, ranks=ranks, one_sided=one_sided)
    return State(numbers, descent, directions, np.zeros(2 * pairs), np.zeros(pairs), np.arange(pairs))


@inline
def ask(state: State, run: Run) -> int:
    mean, deviations, pairs = state.descent.mean[0], state.descent.deviations, len(state.order)
    new_sample(run)
    fill_normal(run.status, state.directions.reshape(-1))
    for k in range(pairs):
        direction, plus, minus = state.directions[k], run.points[k], run.points[pairs + k]
        if state.scalars.one_sided:
            other = state.directions[pairs + k]
            for i in range(len(mean)):
                plus[i], minus[i] = mean[i] + deviations[i] * direction[i], mean[i] - deviations[i] * other[i]
        else:
            for i in range(len(mean)):
                change = deviations[i] * direction[i]
                plus[i], minus[i] = mean[i] + change, mean[i] - change
    return 2 * pairs


@inline
def tell(state: State, run: Run) -> bool:
    gradient, pairs, kept = state.descent.gradient, len(state.order), state.scalars.kept
    for k in range(pairs):
        state.better[k] = min(run.values[k], run.values[pairs + k])
    rank(state.better, state.order)
    if state.scalars.ranks:
        _centre_ranks(run.values, state.shaped)
    else:
        _standardize(run.values, state.order[:kept], state.shaped)
    gradient[:] = 0.0
    for k in state.order[:kept]:
        if state.scalars.one_sided:
            _add(gradient, state.shaped[k] / kept, state.directions[k])
            _add(gradient, -state.shaped[pairs + k] / kept, state.directions[pairs + k])
        else:
            _add(gradient, (state.shaped[k] - state.shaped[pairs + k]) / kept, state.directions[k])
    within = between = 0.0
    for k in range(pairs):
        within += (state.shaped[k] - state.shaped[pairs + k]) ** 2
        between += (state.shaped[k] + state.shaped[pairs + k]) ** 2
    is_flat = within + between == 0
    adapt_sigma(state.descent.scalars, 1.0 if is_flat else within / (within + between))
    descend(state.descent, run, is_flat)
    return False


@inline
def _add(gradient: Vector, weight: float, direction: Vector) -> None:
    for i in range(len(gradient)):
        gradient[i] += weight * direction[i]


@routine
def _centre_ranks(values: Vector, shaped: Vector) -> None:
    """Ranks from -1/2 to 1/2, halved since the paper averages over points and we over pairs."""
    for k in range(len(values)):
        balance = 0  # ties count for neither side, so they share their ranks
        for other in range(len(values)):
            balance += int(values[other] < values[k]) - int(values[other] > values[k])
        shaped[k] = balance / (4 * (len(values) - 1))


@routine
def _standardize(values: Vector, kept: Indices, shaped: Vector) -> None:
    """Divide the values by the standard deviation of those of the `kept` pairs."""
    pairs, mean, variance = len(values) // 2, 0.0, 0.0
    for k in range(len(values)):
        shaped[k] = clip(values[k], -FAR, FAR)
    for k in kept:
        mean += (shaped[k] + shaped[pairs + k]) / (2 * len(kept))
    for k in kept:
        variance += ((shaped[k] - mean) ** 2 + (shaped[pairs + k] - mean) ** 2) / (2 * len(kept))
    for k in range(len(values)):
        shaped[k] = (shaped[k] - mean) / math.sqrt(variance) if variance else 0.0
