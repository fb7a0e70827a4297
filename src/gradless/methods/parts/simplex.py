"""One Nelder-Mead iteration, after Lagarias, Reeds, Wright and Wright (1998), as a series of requests.

The vertices stay where they are and `order` ranks them. Their running total gives the centroid, so an
iteration that replaces one vertex costs O(n).

A vertex may lie outside the bounds, with the value of the nearest point inside. Clipping it would flatten the
simplex against the bound, after which it can no longer reach the corner or leave the face.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import Indices, Matrix, copy, rank
from gradless.search import Run, stay_near
from gradless.search.draws import add_noise
from gradless.search.space import Vector

VERTEX_BATCH = 64  # the most vertices asked for at once, so that a large simplex is not held twice
STALE = 2**62  # as a count of replaced vertices, it has their total added up afresh

# What the request in hand is for. The first four index `Simplex.reach` and `Simplex.trials`.
REFLECT, EXPAND, CONTRACT_OUTSIDE, CONTRACT_INSIDE, SHRINK, VERTICES = range(6)


class Simplex(NamedTuple):
    scalars: Scalars
    vertices: Matrix
    values: Vector
    order: Indices  # of the vertices, from the best
    total: Vector  # of the vertices
    trials: Matrix  # the last of each kind, before the loop brought it inside the bounds
    reach: Vector  # how far past the centroid each trial lies, in units of the worst vertex's distance
    clips: NDArray[np.bool_]  # the variables in which a vertex moves to where it was evaluated


def begin_simplex(
    clips: NDArray[np.bool_], reflection: float, expansion: float, contraction: float, shrink: float
) -> Simplex:
    """A simplex whose vertices are still to be placed."""
    size = len(clips)
    return Simplex(
        scalars(
            phase=VERTICES,
            evaluated=0,
            on_axes=False,
            replaced=0,
            reflected_value=np.inf,
            shrink=shrink,
            has_clips=bool(clips.any()),
        ),
        vertices=np.zeros((size + 1, size)),
        values=np.full(size + 1, np.inf),
        order=np.arange(size + 1),
        total=np.zeros(size),
        trials=np.zeros((4, size)),
        reach=np.array([reflection, reflection * expansion, reflection * contraction, -contraction]),
        clips=clips,
    )


@inline
def evaluate_vertices(simplex: Simplex, first: int, on_axes: bool) -> None:
    """Have the vertices evaluated anew, from place `first` in the order on, because they were moved.

    Vertices `on_axes` each differ from the best in one variable.
    """
    simplex.scalars.phase, simplex.scalars.evaluated, simplex.scalars.on_axes = VERTICES, first, on_axes


@inline
def ask_simplex(simplex: Simplex, run: Run) -> int:
    numbers, size = simplex.scalars, len(simplex.total)
    if numbers.phase >= SHRINK:
        # One centre serves every batch, and it would not pay in few variables.
        if numbers.phase == VERTICES and numbers.on_axes and size >= VERTEX_BATCH:
            stay_near(run, simplex.vertices[simplex.order[0]], numbers.evaluated <= 1)
        rows = simplex.order[numbers.evaluated : numbers.evaluated + len(run.points)]
        for place, row in enumerate(rows):
            copy(simplex.vertices[row], run.points[place])
            _dither(run.points[place], run)
        return len(rows)
    if numbers.replaced > 4 * size:  # before rounding builds up in the total
        _add_up(simplex.vertices, simplex.total)
        numbers.replaced = 0
    reach, share = simplex.reach[numbers.phase], 1.0 / size
    worst, trial, point = simplex.vertices[simplex.order[size]], simplex.trials[numbers.phase], run.points[0]
    for i in range(size):
        centroid = (simplex.total[i] - worst[i]) * share
        point[i] = trial[i] = centroid + reach * (centroid - worst[i])
    _dither(point, run)
    return 1


@inline
def _dither(point: Vector, run: Run) -> None:
    """Have a point rounded to the grid at random. Rounding to the nearest would undo every small step."""
    if run.status.has_grid:
        add_noise(run.status, 0.499, run.grid, point)


@inline
def tell_simplex(simplex: Simplex, run: Run) -> bool:
    """Take in the values, and say whether they end an iteration, or the evaluation of the vertices."""
    numbers, values, order, size = simplex.scalars, simplex.values, simplex.order, len(simplex.total)
    if numbers.phase >= SHRINK:
        return _record_vertices(simplex, run.points[: run.status.asked], run.values)
    point, value = simplex.trials[numbers.phase], run.values[0]
    _clip(simplex, point, run.points[0])
    if numbers.phase == REFLECT:
        numbers.reflected_value = value
        if value < values[order[0]]:
            numbers.phase = EXPAND
            return False
        if value >= values[order[size - 1]]:
            numbers.phase = CONTRACT_OUTSIDE if value < values[order[size]] else CONTRACT_INSIDE
            return False
    elif numbers.phase == EXPAND:
        if value >= numbers.reflected_value:
            point, value = simplex.trials[REFLECT], numbers.reflected_value
    else:
        is_outside = numbers.phase == CONTRACT_OUTSIDE
        has_failed = value > numbers.reflected_value if is_outside else value >= values[order[size]]
        if has_failed:
            _shrink(simplex)
            return False
    _replace_worst(simplex, point, value)
    return True


@inline
def _clip(simplex: Simplex, vertex: Vector, evaluated: Vector) -> None:
    if simplex.scalars.has_clips:
        for i in range(len(vertex)):
            vertex[i] = evaluated[i] if simplex.clips[i] else vertex[i]


@inline
def _replace_worst(simplex: Simplex, point: Vector, value: float) -> None:
    numbers, order, size = simplex.scalars, simplex.order, len(simplex.total)
    row = order[size]
    worst = simplex.vertices[row]
    for i in range(size):
        simplex.total[i] += point[i] - worst[i]
        worst[i] = point[i]
    simplex.values[row] = value
    worse = 0
    for other in range(size + 1):  # counting and shifting both run on vector lanes; a search would not
        worse += simplex.values[other] > value
    for place in range(size, size - worse, -1):
        order[np.uint64(place)] = order[np.uint64(place - 1)]
    order[size - worse] = row
    numbers.phase = REFLECT
    numbers.replaced += 1


@routine
def _add_up(vertices: Matrix, total: Vector) -> None:
    copy(vertices[0], total)
    for row in range(1, len(vertices)):
        for i in range(len(total)):
            total[i] += vertices[row, i]


@routine
def _shrink(simplex: Simplex) -> None:
    best, factor = simplex.vertices[simplex.order[0]], simplex.scalars.shrink
    for row in simplex.order[1:]:
        vertex = simplex.vertices[row]
        for i in range(len(best)):
            vertex[i] = best[i] + factor * (vertex[i] - best[i])
    simplex.scalars.phase, simplex.scalars.evaluated = SHRINK, 1


@routine
def _record_vertices(simplex: Simplex, points: Matrix, values: Vector) -> bool:
    numbers = simplex.scalars
    for place in range(len(points)):
        row = simplex.order[numbers.evaluated + place]
        _clip(simplex, simplex.vertices[row], points[place])
        simplex.values[row] = values[place]
    numbers.evaluated += len(points)
    if numbers.evaluated < len(simplex.values):
        return False
    rank(simplex.values, simplex.order)
    numbers.phase, numbers.replaced = REFLECT, STALE
    return True
