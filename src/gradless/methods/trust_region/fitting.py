"""Brings the quadratic models into line with the points that are kept.

As in Powell's NEWUOA (2006), each Hessian changes as little as it can. There are two differences. The change
is measured in the region's own coordinates, so that a narrow valley is learnt as quickly as a round bowl. And
a point need only be matched to within the cube of its distance, so that far ones do no harm.
"""

from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, outlined, scalars
from gradless.methods.parts.algebra import (
    add,
    add_rows,
    cholesky,
    combine,
    dot,
    fill,
    solve_lower,
    solve_upper,
)
from gradless.methods.parts.population import Matrix, copy_rows
from gradless.methods.trust_region.region import Region
from gradless.search.space import Vector

# A point's allowed error, as a variance: shares of its distance to the fourth and to the sixth power.
JITTER, CUBIC = 1e-6, 1e-4


class Archive(NamedTuple):
    """The points that are kept, as columns."""

    scalars: Scalars
    points: Matrix
    responses: Matrix
    places: Matrix  # in z, at the last fit
    distances: Vector  # squared
    system: Matrix  # a row for each point: the kernel, then its place, then each model's error
    solved: Matrix  # the last two of those, after the kernel's factor; as rows
    information: Matrix  # the inverse of the slopes' covariance
    factor: Matrix
    work: Matrix


def begin_archive(most: int, size: int, models: int) -> Archive:
    return Archive(
        scalars(count=0),
        points=np.zeros((size, most)),
        responses=np.zeros((models, most)),
        places=np.zeros((size, most)),
        distances=np.zeros(most),
        system=np.zeros((most, most + size + models)),
        solved=np.zeros((size + models, most)),
        information=np.zeros((size, size)),
        factor=np.zeros((size, size)),
        work=np.zeros((3, most)),
    )


@inline
def keep(archive: Archive, point: Vector, response: Vector) -> None:
    """Once there is no room, the farthest point makes way."""
    slot = archive.scalars.count
    if slot < len(archive.distances):
        archive.scalars.count += 1
    else:
        slot = 0
        for other, distance in enumerate(archive.distances):
            slot = other if distance > archive.distances[slot] else slot
    archive.distances[slot] = 0.0
    for i in range(len(point)):
        archive.points[i, slot] = point[i]
    for j in range(len(response)):
        archive.responses[j, slot] = response[j]


@inline
def recall(archive: Archive, slot: int, point: Vector, response: Vector) -> None:
    for i in range(len(point)):
        point[i] = archive.points[i, slot]
    for j in range(len(response)):
        response[j] = archive.responses[j, slot]


@inline
def fit(archive: Archive, region: Region) -> bool:
    """Say whether it could be done."""
    count, size, solved = archive.scalars.count, len(region.centre), archive.solved
    _place(archive, region)
    _write_system(archive, region)
    if not cholesky(archive.system, count, count + len(solved), archive.work[0]):
        return False
    for k in range(count):
        for a in range(len(solved)):
            solved[a, k] = archive.system[k, count + a]
    for a in range(size):
        for b in range(a, size):
            archive.information[a, b] = archive.information[b, a] = dot(solved[a, :count], solved[b])
        archive.information[a, a] = archive.information[a, a] * (1 + 1e-13) + 1e-6
    copy_rows(archive.information, archive.factor)
    if not cholesky(archive.factor, size, size, archive.work[0]):
        return False
    for j in range(len(region.slopes)):
        _correct(archive, solved[size + j, :count], region.slopes[j], region.hessians[j])
    return True


@inline
def _place(archive: Archive, region: Region) -> None:
    count, offsets = archive.scalars.count, archive.solved
    for i, middle in enumerate(region.centre):
        for k in range(count):
            offsets[i, k] = archive.points[i, k] - middle
    fill(archive.distances, 0.0)
    for a in range(len(region.centre)):
        places = archive.places[a, :count]
        combine(places, region.inverse[a], offsets)
        for k in range(count):
            archive.distances[k] += places[k] * places[k]


@inline
def _write_system(archive: Archive, region: Region) -> None:
    count, size, system, places = archive.scalars.count, len(region.centre), archive.system, archive.places
    for k in range(count):
        kernel, place = system[k, k:count], system[k, count : count + size]
        for a in range(size):
            place[a] = places[a, k]
        fill(kernel, 0.0)
        add_rows(kernel, place, places, k)
        for other in range(len(kernel)):
            kernel[other] *= kernel[other]
        distance = archive.distances[k]
        kernel[0] = kernel[0] * (1 + JITTER + CUBIC * distance) + 1e-20
    errors, along = archive.work[0, :count], archive.work[1, :count]
    for j in range(len(region.slopes)):
        for k in range(count):
            errors[k] = archive.responses[j, k] - region.response[j]
        for a in range(size):
            fill(along, 2 * region.slopes[j, a])
            add_rows(along, region.hessians[j, a], places, 0)
            for k in range(count):
                errors[k] -= along[k] * places[a, k] / 2
        for k in range(count):
            system[k, count + size + j] = errors[k]


@inline
def _correct(archive: Archive, errors: Vector, slopes: Vector, hessian: Matrix) -> None:
    """The slopes explain what they can of a model's errors, and the Hessian the rest."""
    size, change, weighted = len(slopes), archive.work[0, : len(slopes)], archive.work[1, : len(errors)]
    for a in range(size):
        change[a] = -dot(errors, archive.solved[a])
    solve_lower(archive.factor, change)
    solve_upper(archive.factor, change)
    add(slopes, -1.0, change)
    add_rows(errors, change, archive.solved, 0)
    solve_upper(archive.system, errors)
    for a in range(size):
        for k in range(len(errors)):
            weighted[k] = 2 * errors[k] * archive.places[a, k]
        for b in range(a + 1):
            hessian[a, b] = hessian[b, a] = hessian[a, b] + dot(weighted, archive.places[b])


@outlined
def inform(information: Matrix, direction: Vector, weight: float) -> None:
    """Count the slope along a direction as better known."""
    for a in range(len(direction)):
        add(information[a], weight * direction[a], direction)


@outlined
def least_known(information: Matrix, factor: Matrix, work: Vector, direction: Vector) -> float:
    """Turn `direction` to where the slope is least certain, by inverse iteration. Returns the information."""
    copy_rows(information, factor)
    least = 0.0
    for _ in range(4 if cholesky(factor, len(factor), len(factor), work) else 0):
        solve_lower(factor, direction)
        solve_upper(factor, direction)
        least = 1 / np.sqrt(dot(direction, direction))
        for a in range(len(direction)):
            direction[a] *= least
    return least
