"""One Nelder-Mead iteration, after Lagarias, Reeds, Wright and Wright (1998), as a series of requests.

The vertices stay where they are and `order` ranks them. Their running total gives the centroid, so an
iteration that replaces one vertex costs O(n).
"""

from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.population import Indices, Matrix, copy, copy_rows, rank
from gradless.search import Run
from gradless.search.space import Vector

SURVEY_BATCH = 64  # the most vertices asked for at once, so that a large simplex is not held twice

# What the request in hand is for. The first four index `Simplex.reach`.
REFLECT, EXPAND, CONTRACT_OUTSIDE, CONTRACT_INSIDE, SHRINK, SURVEY = range(6)


class Simplex(NamedTuple):
    own: Scalars
    vertices: Matrix
    values: Vector
    order: Indices  # of the vertices, from the best
    total: Vector  # of the vertices
    reflected: Vector  # kept while the expansion is tried
    reach: Vector  # how far past the centroid each trial lies, in units of the worst vertex's distance


def begin_simplex(
    vertices: Matrix, reflection: float, expansion: float, contraction: float, shrink: float
) -> Simplex:
    """A simplex whose first vertex is the start, and whose others await values."""
    count, size = vertices.shape
    own = scalars(phase=SURVEY, surveyed=1, replaced=0, reflected_value=np.inf, shrink=shrink)
    reach = np.array([reflection, reflection * expansion, reflection * contraction, -contraction])
    return Simplex(
        own, vertices, np.full(count, np.inf), np.arange(count), np.zeros(size), np.zeros(size), reach
    )


@inline
def ask_simplex(simplex: Simplex, run: Run) -> int:
    own, size = simplex.own, len(simplex.total)
    if own.phase >= SHRINK:
        if run.status.evaluations == 1:
            simplex.values[0] = run.status.current_value
        batch = simplex.vertices[own.surveyed : own.surveyed + len(run.points)]
        copy_rows(batch, run.points)
        return len(batch)
    reach, share = simplex.reach[own.phase], 1.0 / size
    worst, trial = simplex.vertices[simplex.order[size]], run.points[0]
    for i in range(size):
        centroid = (simplex.total[i] - worst[i]) * share
        trial[i] = centroid + reach * (centroid - worst[i])
    return 1


@inline
def tell_simplex(simplex: Simplex, run: Run) -> bool:
    """Take in the values, and say whether they end an iteration or a survey."""
    own, values, order, size = simplex.own, simplex.values, simplex.order, len(simplex.total)
    if own.phase >= SHRINK:
        return _record_survey(simplex, run.points[: run.status.asked], run.values)
    point, value = run.points[0], run.values[0]
    if own.phase == REFLECT:
        own.reflected_value = value
        if value < values[order[0]]:
            copy(point, simplex.reflected)
            own.phase = EXPAND
            return False
        if value >= values[order[size - 1]]:
            own.phase = CONTRACT_OUTSIDE if value < values[order[size]] else CONTRACT_INSIDE
            return False
    elif own.phase == EXPAND:
        if value >= own.reflected_value:
            point, value = simplex.reflected, own.reflected_value
    elif value > own.reflected_value if own.phase == CONTRACT_OUTSIDE else value >= values[order[size]]:
        _shrink(simplex)
        return False
    _replace_worst(simplex, point, value)
    return True


@inline
def _replace_worst(simplex: Simplex, point: Vector, value: float) -> None:
    own, order, size = simplex.own, simplex.order, len(simplex.total)
    row = order[size]
    worst = simplex.vertices[row]
    for i in range(size):
        simplex.total[i] += point[i] - worst[i]
        worst[i] = point[i]
    simplex.values[row] = value
    place = size
    while place and simplex.values[order[place - 1]] > value:
        order[place] = order[place - 1]
        place -= 1
    order[place] = row
    own.phase = REFLECT
    own.replaced += 1
    if own.replaced > 4 * size:  # before rounding builds up in the total
        _add_up(simplex.vertices, simplex.total)
        own.replaced = 0


@routine
def _add_up(vertices: Matrix, total: Vector) -> None:
    copy(vertices[0], total)
    for row in range(1, len(vertices)):
        for i in range(len(total)):
            total[i] += vertices[row, i]


@routine
def _shrink(simplex: Simplex) -> None:
    survey_about_best(simplex)
    vertices, factor = simplex.vertices, simplex.own.shrink
    for row in range(1, len(vertices)):
        for i in range(len(simplex.total)):
            vertices[row, i] = vertices[0, i] + factor * (vertices[row, i] - vertices[0, i])
    simplex.own.phase = SHRINK


@inline
def survey_about_best(simplex: Simplex) -> None:
    """Swap the best vertex into the first row, and have the others evaluated once the caller has moved them."""
    vertices, best = simplex.vertices, simplex.order[0]
    for i in range(len(simplex.total)):
        vertices[0, i], vertices[best, i] = vertices[best, i], vertices[0, i]
    simplex.values[0] = simplex.values[best]
    simplex.own.phase, simplex.own.surveyed = SURVEY, 1


@routine
def _record_survey(simplex: Simplex, points: Matrix, values: Vector) -> bool:
    own = simplex.own
    copy_rows(points, simplex.vertices[own.surveyed :])
    copy(values[: len(points)], simplex.values[own.surveyed :])
    own.surveyed += len(points)
    if own.surveyed < len(simplex.values):
        return False
    rank(simplex.values, simplex.order)
    _add_up(simplex.vertices, simplex.total)
    own.phase, own.replaced = REFLECT, 0
    return True
