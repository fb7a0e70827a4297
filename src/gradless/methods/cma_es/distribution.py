"""The normal distribution of CMA-ES, and how a generation is drawn from it.

The step size and the covariance matrix are kept as each variable's standard deviation and a matrix of
correlations. The diagonal form has the deviations alone.
"""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, outlined, scalars
from gradless.methods.parts.algebra import combine, solve_lower
from gradless.methods.parts.population import Matrix, copy
from gradless.search import Space
from gradless.search.draws import fill_normal
from gradless.search.space import Vector


class Distribution(NamedTuple):
    scalars: Scalars
    mean: Vector
    deviations: Vector
    correlations: Matrix  # the upper triangle; no rows in the diagonal form
    factor: Matrix  # its Cholesky factor
    draws: Matrix  # the generation as standard normal draws
    steps: Matrix  # and as draws @ factor. In the diagonal form they are one array.
    limits: Matrix  # rows LOW to LEAST


# Where points are mirrored, and the deviations at which a variable has converged and below which none falls.
LOW, HIGH, CONVERGED, LEAST = range(4)


def limits_of(space: Space) -> Matrix:
    edges = space.lower - space.grid / 2, space.upper + space.grid / 2  # the outer cells are full ones too
    # A share of the points then still leaves the mean's cell, however many variables are on a grid.
    least = space.grid * 0.5 / math.sqrt(2 * math.log(5 + 5 * np.count_nonzero(space.grid)))
    return np.array([*edges, space.min_step, least])


def begin_distribution(
    mean: Vector, deviations: Vector, limits: Matrix, count: int, is_diagonal: bool, is_paired: bool
) -> Distribution:
    correlations, draws = np.eye(0 if is_diagonal else len(mean)), np.zeros((count, len(mean)))
    return Distribution(
        scalars(pairs=count // 2 if is_paired else 0),
        mean=np.clip(mean, limits[LOW], limits[HIGH]),
        deviations=np.clip(deviations, 2 * limits[LEAST], (limits[HIGH] - limits[LOW]) / 2),
        correlations=correlations,
        factor=correlations.copy(),
        draws=draws,
        steps=draws if is_diagonal else draws.copy(),
        limits=limits,
    )


@inline
def draw(distribution: Distribution, status: Scalars) -> None:
    """Draw a generation. Its last rows are the opposites of its first, if it has pairs."""
    draws, pairs = distribution.draws, distribution.scalars.pairs
    fill_normal(status, draws[: len(draws) - pairs].reshape(-1))
    for row in range(pairs):
        drawn, opposite = draws[row], draws[len(draws) - pairs + row]
        for i in range(len(drawn)):
            opposite[i] = -drawn[i]
    if len(distribution.factor):
        for row in range(len(draws)):
            combine(distribution.steps[row], draws[row], distribution.factor)


@outlined
def place(distribution: Distribution, row: int, point: Vector) -> None:
    """Write one of the generation, mirrored into the bounds. Clipping would leave a plateau outside them."""
    step, mean, deviations = distribution.steps[row], distribution.mean, distribution.deviations
    low, high, is_outside = distribution.limits[LOW], distribution.limits[HIGH], False
    for i in range(len(point)):
        point[i] = mean[i] + deviations[i] * step[i]
        is_outside |= (point[i] < low[i]) | (point[i] > high[i])
    if is_outside:
        for i in range(len(point)):
            point[i] = mirrored(point[i], low[i], high[i])


@inline
def mirrored(value: float, low: float, high: float) -> float:
    """Two mirrors are enough, as no deviation exceeds half the range. The loop clips what is left."""
    value = 2 * low - value if value < low else value
    value = 2 * high - value if value > high else value
    return 2 * low - value if value < low else value


@outlined
def standardize(point: Vector, mean: Vector, deviations: Vector, factor: Matrix, draws: Vector) -> None:
    """Write the standard draws that would give `point`."""
    for i in range(len(point)):
        draws[i] = (point[i] - mean[i]) / deviations[i]
    if len(factor):
        solve_lower(factor, draws)


@outlined
def unstandardize(draws: Vector, factor: Matrix, step: Vector) -> None:
    """Write the step of some standard draws."""
    if len(factor):
        combine(step, draws, factor)
    else:
        copy(draws, step)
