"""Places a simplex.

One that has aged, or has collapsed after a gain, is rebuilt about its best vertex, with edges as long as the
way that it came. One that has collapsed with no gain has converged, unless it lies on a bound: there it is
first rebuilt with ever shorter edges.
"""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import copy, smallest_step
from gradless.methods.parts.restarts import ALTERNATING, Restarts, begin_restarts, restart
from gradless.methods.parts.simplex import Simplex, evaluate_vertices
from gradless.search import Run, Space
from gradless.search.draws import fill_uniform, uniform
from gradless.search.run import clip
from gradless.search.space import Vector

CLOSER = 0.01  # what an edge is multiplied by, to look just inside a bound
SHORTEST_EDGE = 1e-8  # of those, in scales


class Placement(NamedTuple):
    scalars: Scalars
    origin: Vector  # where the simplex was last built
    floor: Vector
    restarts: Restarts


def begin_placement(
    space: Space, at_random: bool, edge: float, tolerance: float | None, restarts: int | None
) -> Placement:
    return Placement(
        scalars(
            at_random=at_random,
            edge=edge,  # in units of the scale
            rebuilds=tolerance is not None,
            tolerance=tolerance or 0.0,
            lifetime=30 * space.size + 3000,  # iterations, after which a simplex has grown too flat
            age=0,
            origin_value=np.inf,  # until a run's first simplex is rebuilt
        ),
        origin=space.start.copy(),
        floor=smallest_step(space),
        restarts=begin_restarts(space, restarts, ALTERNATING, radius=edge),
    )


@inline
def place_first(placement: Placement, simplex: Simplex, run: Run) -> None:
    """Make the first simplex, with the start as one vertex."""
    copy(placement.origin, simplex.vertices[0])
    simplex.values[0] = run.status.current_value
    _build(placement, simplex, run)


@inline
def rebuild_if_due(placement: Placement, simplex: Simplex, run: Run) -> bool:
    """After an iteration, place the simplex anew if it has collapsed or aged, and say whether it had."""
    numbers, order = placement.scalars, simplex.order
    if not numbers.rebuilds:
        return False
    numbers.age += 1
    best, worst = simplex.values[order[0]], simplex.values[order[-1]]
    # A simplex that is far behind the best point need not be followed all the way down.
    slack = numbers.tolerance * abs(best) + 1e-3 * (best - run.status.best_value)
    collapsed = worst <= best + slack or worst == best
    if not collapsed and numbers.age % 8 == 0:
        collapsed = _is_tiny(simplex.vertices[order[0]], simplex.vertices[order[-1]], placement.floor)
    if collapsed or numbers.age >= numbers.lifetime:
        _rebuild(placement, simplex, run, collapsed)
        return True
    return False


@inline
def _is_tiny(best: Vector, worst: Vector, floor: Vector) -> bool:
    for i in range(len(floor)):  # noqa: SIM110 (Numba has no generators)
        if abs(best[i] - worst[i]) >= floor[i]:
            return False
    return True


@routine
def _rebuild(placement: Placement, simplex: Simplex, run: Run, collapsed: bool) -> None:
    numbers, restarts, row = placement.scalars, placement.restarts, simplex.order[0]
    best, value = simplex.vertices[row], simplex.values[row]
    touches_bound = False
    for i in range(len(best)):
        best[i] = clip(best[i], run.lower[i], run.upper[i])
        touches_bound |= _is_held(simplex, run, i)
    leads = value <= run.status.best_value
    gained = value + numbers.tolerance * abs(value) < numbers.origin_value
    if not collapsed or (leads and gained):
        travel = 0.0
        for i in range(len(best)):
            travel += ((best[i] - placement.origin[i]) / restarts.scale[i]) ** 2
        numbers.edge = min(max(math.sqrt(travel), numbers.edge / 4), numbers.edge * 4)
        numbers.origin_value = value
    elif leads and touches_bound and numbers.edge > SHORTEST_EDGE:  # the minimum may lie just inside it
        numbers.edge *= CLOSER
    elif restart(restarts, run, collapsed, simplex.vertices[row : row + 1]):
        numbers.edge, numbers.origin_value = restarts.scalars.radius, np.inf
    else:
        return
    _build(placement, simplex, run)


@inline
def _is_held(simplex: Simplex, run: Run, i: int) -> bool:
    """Whether the best vertex is on a bound of variable `i`, beyond which the values tell it nothing."""
    value = simplex.vertices[simplex.order[0], i]
    return not simplex.clips[i] and (value == run.lower[i] or value == run.upper[i])


@routine
def _build(placement: Placement, simplex: Simplex, run: Run) -> None:
    """Place the other vertices about the best one: in the spread, or one edge away along each axis."""
    numbers, restarts, status = placement.scalars, placement.restarts, run.status
    best, begins_run = simplex.vertices[simplex.order[0]], numbers.origin_value == np.inf
    at_random = numbers.at_random and begins_run
    for i in range(len(best)):
        placement.origin[i] = best[i] = clip(best[i], run.lower[i], run.upper[i])
    for i in range(len(best)):
        vertex = simplex.vertices[simplex.order[i + 1]]
        if at_random:
            fill_uniform(status, restarts.low, restarts.width, vertex)
            continue
        is_pressed = not begins_run and _is_held(simplex, run, i)  # the search led it there
        step = max(numbers.edge * restarts.scale[i] * (CLOSER if is_pressed else 1.0), placement.floor[i])
        above, beneath = min(run.upper[i] - best[i], step), min(best[i] - run.lower[i], step)
        copy(best, vertex)
        vertex[i] += above if above > beneath or (above == beneath and uniform(status) < 0.5) else -beneath
    numbers.age = 0
    is_best_known = not begins_run or restarts.scalars.count == 0
    evaluate_vertices(simplex, int(is_best_known), not at_random)
