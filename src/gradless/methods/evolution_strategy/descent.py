"""The mean, its step against an estimated gradient, and the sizes of that step and of the perturbations."""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import Matrix
from gradless.methods.parts.restarts import ALTERNATING, Restarts, begin_restarts, restart
from gradless.search import Run, Space, spent
from gradless.search.run import clip
from gradless.search.space import Vector

MEMORY, EPSILON = 0.999, 1e-8  # Adam's, for the mean square
MARGIN = 2.0  # the mean may lie this many deviations outside a bound, so that most points are exactly on it
GRID_DEVIATION = 0.3  # the least, in steps of the grid, or rounding would undo every perturbation
WANTED_AGREEMENT = 0.05  # above zero, so that steps shrink where the slope says nothing
WANTED_SLOPE_SHARE = 0.25
WIDEST = 2.0  # under noise, perturbations grow to this many times the first, or with the step
MOST_WIDENING = 10.0
LARGEST_FACTOR = 1e100


class Descent(NamedTuple):
    scalars: Scalars
    mean: Matrix  # one row
    gradient: Vector  # the estimate, in scales
    velocity: Vector  # its running mean
    square: Vector  # the running mean of its square
    deviations: Vector  # the size of each variable's perturbation
    floor: Vector  # of the deviations
    scale: Vector
    restarts: Restarts


def begin_descent(space: Space, restarts: int | None, sigma: float, **settings: float) -> Descent:
    """`settings` are learning_rate, momentum, adam, weight_decay, widening, decays and adaptation."""
    floor = np.maximum(GRID_DEVIATION * space.grid, space.min_step)
    gradient, velocity, square = np.zeros((3, space.size))
    numbers = scalars(
        **settings,
        is_noisy=space.is_noisy,
        factor=1.0,  # of the learning rate, as adapted
        width=1.0,  # of sigma and of the step, as ties have widened them
        sigma=sigma,
        first_sigma=sigma,
        least_sigma=float(np.min(space.min_step / space.scale)),
        steps=0,
    )
    mean, deviations = space.start[None].copy(), np.maximum(sigma * space.scale, floor)
    policy = begin_restarts(space, restarts, ALTERNATING)
    return Descent(numbers, mean, gradient, velocity, square, deviations, floor, space.scale, policy)


@inline
def descend(descent: Descent, run: Run, is_flat: bool) -> None:
    """End a generation, whose estimate is in `descent.gradient`. It `is_flat` if all its values tied."""
    numbers = descent.scalars
    run.status.iterations += 1
    if numbers.adaptation:
        _adapt_step(descent, run)
    _step(descent, run)
    if numbers.adaptation and not numbers.is_noisy:
        numbers.sigma = numbers.first_sigma * numbers.factor
        if restart(descent.restarts, run, is_flat or numbers.sigma < numbers.least_sigma, descent.mean):
            numbers.factor, numbers.sigma, numbers.steps = 1.0, numbers.first_sigma, 0
            descent.velocity[:] = descent.square[:] = 0.0
    change = numbers.widening if is_flat else 1.0 / numbers.widening
    numbers.width = clip(numbers.width * change, 1.0, MOST_WIDENING)
    sigma, mean = numbers.sigma * numbers.width, descent.mean[0]
    for i in range(len(mean)):
        descent.deviations[i] = deviation = max(sigma * descent.scale[i], descent.floor[i])
        mean[i] = clip(mean[i], run.lower[i] - MARGIN * deviation, run.upper[i] + MARGIN * deviation)


@inline
def adapt_sigma(numbers: Scalars, slope_share: float) -> None:
    """Under noise, keep perturbations as wide as the curvature allows, since short ones would be lost in it.

    `slope_share` is the share of the values' variance that lies within pairs. Noise alone gives a half, and
    curvature adds only to the rest.
    """
    if numbers.adaptation and numbers.is_noisy:
        sigma = numbers.sigma * math.exp(numbers.adaptation * (slope_share - WANTED_SLOPE_SHARE))
        numbers.sigma = min(sigma, numbers.first_sigma * max(numbers.factor, WIDEST))


@routine
def _adapt_step(descent: Descent, run: Run) -> None:
    """Lengthen the steps if the slope still points the way that they went, and shorten them if it turned."""
    numbers, mean = descent.scalars, descent.mean[0]
    product = variance = 0.0
    for i in range(len(mean)):
        if descent.square[i] > 0 and run.lower[i] < mean[i] < run.upper[i]:
            term = descent.gradient[i] * descent.velocity[i] / descent.square[i]
            product += term
            variance += term * term
    agreement = clip(product / math.sqrt(variance), -2.0, 2.0) if variance else 0.0  # N(0, 1) by chance
    factor = numbers.factor * math.exp(numbers.adaptation * (agreement - WANTED_AGREEMENT))
    numbers.factor = min(factor, LARGEST_FACTOR)


@routine
def _step(descent: Descent, run: Run) -> None:
    """Adam's step (Kingma and Ba, 2015, the end of section 2), or a plain one with the same momentum."""
    numbers, mean, velocity, square = descent.scalars, descent.mean[0], descent.velocity, descent.square
    numbers.steps += 1
    momentum, decay, adam = numbers.momentum, numbers.weight_decay, numbers.adam
    rate = numbers.learning_rate * numbers.factor * numbers.width / (1.0 - momentum**numbers.steps)
    rate *= math.sqrt(1.0 - MEMORY**numbers.steps) if adam else 1.0
    rate *= 1.0 - spent(run.status) if numbers.decays else 1.0
    if decay:
        for i in range(len(mean)):
            descent.gradient[i] += decay * mean[i] / descent.scale[i]
    for i in range(len(mean)):
        slope = descent.gradient[i]
        velocity[i] = speed = momentum * velocity[i] + (1.0 - momentum) * slope
        square[i] = power = MEMORY * square[i] + (1.0 - MEMORY) * slope * slope
        mean[i] -= rate * descent.scale[i] * speed / (math.sqrt(power) + EPSILON if adam else 1.0)
