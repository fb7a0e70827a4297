"""How CMA-ES learns from a ranked generation: equations 41 to 47 of Hansen's tutorial (2016).

The rates of the shape are those of Akimoto and Hansen (2020), which cover the diagonal form too. The path of
the step size sums the standard draws themselves, so a Cholesky factor will do for a square root (Krause,
Arbonès and Igel, 2016). While the shape's path is stalled, we leave out equation 47's small correction.
"""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, outlined, scalars
from gradless.methods.cma_es.distribution import CONVERGED, HIGH, LEAST, LOW, Distribution, mirrored
from gradless.methods.parts.algebra import add, add_rows, cholesky, dot, fill, multiply
from gradless.methods.parts.population import Indices, Matrix, copy_rows
from gradless.search.space import Vector

SINGULAR = 1e-14  # a Cholesky pivot below this has lost its digits


class Adaptation(NamedTuple):
    scalars: Scalars
    weights: Vector  # by rank; negative for the worse half
    size_path: Vector
    shape_path: Vector
    row_weights: Matrix  # of each row of the generation: for the mean, for the shape, and a spare
    work: Vector


def begin_adaptation(size: int, count: int, is_diagonal: bool) -> Adaptation:
    weights = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    better, worse = weights[: count // 2], weights[count // 2 :]
    mass, worse_mass = (float(half.sum() ** 2 / (half @ half)) for half in (better, worse))
    entries_each = 1 if is_diagonal else (size + 1) / 2
    path_rate = 1 / (2 * (entries_each + 1) * (size + 1) ** 0.75 + mass / 2)
    rank_rate = min((mass + 1 / mass - 2 + count / (2 * count + 10)) * path_rate, 1 - path_rate)
    worse_sum = min(1 + path_rate / rank_rate, 1 + 2 * worse_mass / (mass + 2))
    if not is_diagonal:  # or the matrix could lose its positive definiteness
        worse_sum = min(worse_sum, (1 - path_rate - rank_rate) / (size * rank_rate))
    better /= better.sum()
    worse *= -worse_sum / worse.sum()
    size_memory = (mass + 2) / (size + mass + 3)
    numbers = scalars(
        mass=mass,  # the tutorial's mu_eff
        path_rate=path_rate,  # c_1
        rank_rate=rank_rate,  # c_mu
        shape_memory=math.sqrt(mass * path_rate) / 2 if is_diagonal else _shape_memory(size, mass),  # c_c
        size_memory=size_memory,  # c_sigma
        damping=1 + size_memory + 2 * max(0, math.sqrt((mass - 1) / (size + 1)) - 1),
        unfilled=1.0,  # the share of its variance that the path of the step size still lacks
    )
    return Adaptation(numbers, weights, np.zeros(size), np.zeros(size), np.zeros((3, count)), np.zeros(size))


def _shape_memory(size: int, mass: float) -> float:
    return (4 + mass / size) / (size + 4 + 2 * mass / size)


@inline
def adapt(adaptation: Adaptation, distribution: Distribution, order: Indices) -> bool:
    """Learn from the generation, whose rows `order` lists from the best down. False if it has converged."""
    numbers, size = adaptation.scalars, len(distribution.mean)
    _weigh_rows(adaptation.weights, order, distribution.scalars.pairs, adaptation.row_weights)
    for_mean, shift = adaptation.row_weights[0], adaptation.work

    _sum_selected(shift, for_mean, distribution.draws)
    _extend_path(adaptation.size_path, numbers.size_memory, numbers.mass, shift)
    numbers.unfilled *= (1 - numbers.size_memory) ** 2
    length = dot(adaptation.size_path, adaptation.size_path)
    is_steady = length < (1 - numbers.unfilled) * (2 + 4 / (size + 1)) * size
    expected = math.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size**2))
    growth = math.exp(min(numbers.size_memory / numbers.damping * (math.sqrt(length) / expected - 1), 1.0))

    if len(distribution.factor):
        _sum_selected(shift, for_mean, distribution.steps)
    _extend_path(adaptation.shape_path, numbers.shape_memory, numbers.mass if is_steady else 0.0, shift)
    for i in range(size):
        distribution.mean[i] += distribution.deviations[i] * shift[i]

    stretches = adaptation.work
    _learn_shape(adaptation, distribution, stretches)
    has_room = _rescale(distribution, adaptation.shape_path, growth, stretches)
    _mirror_mean(adaptation, distribution)
    return has_room and refactor(distribution, adaptation.work)


@inline
def refactor(distribution: Distribution, work: Vector) -> bool:
    """Factor the correlations, and say whether they are still regular."""
    size = len(distribution.factor)
    copy_rows(distribution.correlations, distribution.factor)
    return cholesky(distribution.factor, size, size, work) > SINGULAR


@outlined
def _weigh_rows(weights: Vector, order: Indices, pairs: int, row_weights: Matrix) -> None:
    """Only the better of a pair moves the mean, since the two would cancel and shrink the step."""
    for_mean, for_shape, count, selected = row_weights[0], row_weights[1], len(order), 0
    fill(for_mean, 0.0)
    for position in range(count):
        row = order[position]
        partner = row + count - pairs if row < pairs else row - count + pairs if row >= count - pairs else row
        if selected < count // 2 and for_mean[partner] == 0:
            for_mean[row] = weights[selected]
            selected += 1
        for_shape[row] = weights[position]


@outlined
def _sum_selected(total: Vector, weights: Vector, rows: Matrix) -> None:
    fill(total, 0.0)
    for row in range(len(weights)):
        if weights[row]:
            add(total, weights[row], rows[row])


@inline
def _extend_path(path: Vector, memory: float, mass: float, shift: Vector) -> None:
    multiply(path, 1 - memory)
    add(path, math.sqrt(memory * (2 - memory) * mass), shift)


@inline
def _learn_shape(adaptation: Adaptation, distribution: Distribution, stretches: Vector) -> None:
    """Update the correlations, and write the factor by which each deviation grows."""
    numbers, path, steps = adaptation.scalars, adaptation.shape_path, distribution.steps
    weights, scaled, size = adaptation.row_weights[1], adaptation.row_weights[2], len(path)
    forgotten = numbers.path_rate
    for row in range(len(weights)):
        weights[row] *= numbers.rank_rate
        forgotten += weights[row]
        if weights[row] < 0:  # so that a long step takes away no more than a usual one
            weights[row] *= size / (dot(distribution.draws[row], distribution.draws[row]) + 1e-300)
    if len(distribution.correlations) == 0:
        for i in range(size):
            stretches[i] = numbers.path_rate * path[i] ** 2 - forgotten
        for row in range(len(weights)):
            step, weight = steps[row], weights[row]
            for i in range(size):
                stretches[i] += weight * step[i] ** 2
        for i in range(size):  # exp(change / 2), nearly, and quicker
            half = abs(stretches[i]) / 2
            stretches[i] = 1 + half if stretches[i] > 0 else 1 / (1 + half)
        return
    for i in range(size):
        entries = distribution.correlations[i, i:]
        multiply(entries, 1 - forgotten)
        add(entries, numbers.path_rate * path[i], path[i:])
        for row in range(len(weights)):
            scaled[row] = weights[row] * steps[row, i]
        add_rows(entries, scaled, steps, i)
        stretches[i] = math.sqrt(entries[0])
    for i in range(size):
        entries, others = distribution.correlations[i, i:], stretches[i:]
        for j in range(len(entries)):
            entries[j] /= stretches[i] * others[j]


@inline
def _rescale(distribution: Distribution, path: Vector, growth: float, stretches: Vector) -> bool:
    """Apply both to the deviations, and say whether any variable can still move."""
    deviations, limits, has_room = distribution.deviations, distribution.limits, False
    for i in range(len(deviations)):
        wanted = min(deviations[i] * growth * stretches[i], (limits[HIGH, i] - limits[LOW, i]) / 2)
        deviations[i] = max(wanted, limits[LEAST, i])
        path[i] /= stretches[i]
        # A variable on a grid never converges: only the values can end its search.
        least = max(limits[CONVERGED, i], 1e-15 * abs(distribution.mean[i]))
        has_room |= (wanted > least) | (limits[LEAST, i] > 0)
    return has_room


@inline
def _mirror_mean(adaptation: Adaptation, distribution: Distribution) -> None:
    """Replace a distribution that has left the bounds by its mirror image, which gives the same points."""
    mean, low, high = distribution.mean, distribution.limits[LOW], distribution.limits[HIGH]
    for i in range(len(mean)):
        if not low[i] <= mean[i] <= high[i]:
            mean[i] = mirrored(mean[i], low[i], high[i])
            adaptation.size_path[i] *= -1
            adaptation.shape_path[i] *= -1
            for j in range(len(distribution.correlations)):
                distribution.correlations[i, j] *= -1
                distribution.correlations[j, i] *= -1
