"""The ellipsoid in which the models are trusted. In its coordinates, z, it is the unit ball."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import inline, outlined
from gradless.methods.parts.algebra import add, add_rows, combine, diagonalize, dot, fill, multiply
from gradless.methods.parts.population import Matrix, copy, copy_rows
from gradless.search.space import Vector

RESHAPING = 0.15  # the share of the way to the model's contours that the shape goes, after a step
MOST_RESHAPING = 2.5  # curvatures count as no further than this from their mean, in logarithms


class Region(NamedTuple):
    """With the models, of the value and then of each constraint, since they are written in z."""

    centre: Vector
    axes: Matrix  # a point is centre + z @ axes
    inverse: Matrix  # z is inverse @ (point - centre)
    response: Vector  # at the centre
    slopes: Matrix
    hessians: NDArray[np.float64]
    hessian: Matrix  # of the Lagrangian, made diagonal by `rotation`
    rotation: Matrix
    work: Matrix


def begin_region(centre: Vector, extents: Vector, models: int) -> Region:
    size = len(centre)
    return Region(
        centre=centre.copy(),
        axes=np.diag(extents),
        inverse=np.diag(1 / extents),
        response=np.zeros(models),
        slopes=np.zeros((models, size)),
        hessians=np.zeros((models, size, size)),
        hessian=np.zeros((size, size)),
        rotation=np.zeros((size, size)),
        work=np.zeros((size, size)),
    )


@inline
def point_at(region: Region, z: Vector, point: Vector) -> None:
    copy(region.centre, point)
    add_rows(point, z, region.axes, 0)


@outlined
def locate(centre: Vector, inverse: Matrix, point: Vector, z: Vector) -> None:
    for a in range(len(z)):
        total = 0.0
        for i in range(len(z)):
            total += inverse[a, i] * (point[i] - centre[i])
        z[a] = total


@outlined
def bend(hessian: Matrix, z: Vector) -> float:
    """A model's quadratic term."""
    total = 0.0
    for a in range(len(z)):
        total += z[a] * dot(z, hessian[a])
    return total / 2


@inline
def predict(region: Region, z: Vector, response: Vector) -> None:
    for j in range(len(response)):
        response[j] = region.response[j] + dot(z, region.slopes[j]) + bend(region.hessians[j], z)


@inline
def move(region: Region, point: Vector, response: Vector, z: Vector) -> None:
    """Make `point`, which lies at `z`, the centre."""
    copy(point, region.centre)
    copy(response, region.response)
    for j in range(len(response)):
        add_rows(region.slopes[j], z, region.hessians[j], 0)


@inline
def align(region: Region, multipliers: Vector) -> None:
    """Turn the directions of z to the axes of the Lagrangian's Hessian. The region itself stays."""
    rotation, work = region.rotation, region.work
    copy_rows(region.hessians[0], region.hessian)
    for j in range(len(multipliers)):
        for a in range(len(work)):
            add(region.hessian[a], multipliers[j], region.hessians[1 + j, a])
    diagonalize(region.hessian, rotation, 0.07)
    _premultiply(rotation, region.axes, work)
    _premultiply(rotation, region.inverse, work)
    for j in range(len(region.slopes)):
        transform(rotation, region.hessians[j], work)
        copy(region.slopes[j], work[0])
        for a in range(len(work)):
            region.slopes[j, a] = dot(work[0], rotation[a])


@outlined
def transform(rotation: Matrix, matrix: Matrix, work: Matrix) -> None:
    """Write a symmetric matrix in turned coordinates."""
    _premultiply(rotation, matrix, work)
    for a in range(len(work)):
        for b in range(a + 1):
            matrix[a, b] = matrix[b, a] = dot(work[a], rotation[b])


@outlined
def _premultiply(left: Matrix, matrix: Matrix, work: Matrix) -> None:
    for a in range(len(left)):
        combine(work[a], left[a], matrix)
    copy_rows(work, matrix)


@outlined
def reshape(region: Region, growth: float, slope: float) -> None:
    """Multiply the region's size by `growth`, and lengthen it where the model curves least.

    Curvature counts only in so far as it matters beside `slope`, so an infinite one keeps the shape.
    """
    factors = region.work[0]
    fill(factors, 0.0)
    if slope < np.inf:
        for a in range(len(factors)):
            factors[a] = math.log(abs(region.hessian[a, a]) + slope + 1e-300)
        _centre(factors, MOST_RESHAPING)
        _centre(factors, np.inf)
    elif growth == 1:
        return
    for a in range(len(factors)):
        factors[a] = growth * math.exp(-RESHAPING / 2 * factors[a])
    for a in range(len(factors)):
        multiply(region.axes[a], factors[a])
        multiply(region.inverse[a], 1 / factors[a])
        region.hessian[a, a] *= factors[a] ** 2
        for j in range(len(region.slopes)):
            region.slopes[j, a] *= factors[a]
            for b in range(len(factors)):
                region.hessians[j, a, b] *= factors[a] * factors[b]


@outlined
def _centre(values: Vector, limit: float) -> None:
    mean = 0.0
    for value in values:
        mean += value / len(values)
    for a in range(len(values)):
        values[a] = min(max(values[a] - mean, -limit), limit)
