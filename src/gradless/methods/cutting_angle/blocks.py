"""Many variables: visit them in blocks of one or two, each time with a fresh saw-tooth on a small box.

A visit's box is the unit cube in y, and its trial values are `origin + reach * (2 y - 1)`. It starts from the
centre, whose value is known, and from the cube's highest vertex and that vertex's neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.cutting_angle import corners
from gradless.methods.cutting_angle.corners import Corners
from gradless.methods.parts.population import smallest_step
from gradless.search import Run, Space, propose
from gradless.search.space import FAR, Vector

LARGEST_RADIUS = 8.0  # in units of the space's scale
DRIFT_RADII = 0.25, 4.0
DRIFT_EVALS = 4


class State(NamedTuple):
    scalars: Scalars
    tree: Corners
    edges: NDArray[np.int64]  # block b is the variables from edges[b] to edges[b + 1]
    radius: Vector  # of each block, then of the visit along the drift
    least_radius: Vector
    unit: Vector  # each variable's scale, with the sign that orients its box
    origin: Vector  # each variable at the start of the visit
    reach: Vector
    trail: NDArray[np.float64]  # the point at the end of the last two sweeps
    samples: NDArray[np.float64]  # the visit's points y, centre first
    heights: Vector  # their values


def start(space: Space, block_size: int, evals_per_variable: int) -> State:
    index = np.arange(space.size)
    group_start = np.maximum.accumulate(np.where(np.diff(space.group, prepend=space.group[0]), index, 0))
    firsts = index[(index - group_start) % block_size == 0]
    most = max(block_size * evals_per_variable, DRIFT_EVALS)
    return State(
        scalars(
            block=0, trials=0, winner=0, seen=0, slope=0.0, constant=0.0, each=evals_per_variable, sweeps=0
        ),
        # In one or two dimensions a row adds at most two corners, but may replace any that there are.
        Corners.empty(block_size + 1, rows=most + 1, nodes=4 * (most + 2) ** 2),
        edges=np.append(firsts, space.size),
        radius=np.ones(len(firsts) + 1),
        least_radius=np.maximum.reduceat(smallest_step(space) / space.scale, firsts),
        unit=space.scale.copy(),
        origin=space.start.copy(),
        reach=np.zeros(space.size),
        trail=np.stack([space.start, space.start]),
        samples=np.full((most + 1, 2), 0.5),
        heights=np.zeros(most + 1),
    )


@inline
def ask(state: State, run: Run) -> int:
    numbers = state.scalars
    first, last, d = _extent(state)
    if numbers.trials == 0:
        _begin_visit(state, run, first, last)
    numbers.trials += 1
    y = state.samples[numbers.trials]
    if numbers.trials <= d + 1:
        y[0], y[1] = numbers.trials != 2, numbers.trials != 3
    elif d == 1:
        _cut(state, 1)
    else:
        _cut(state, 2)
    for i in range(first, last):
        propose(run, i, state.origin[i] + state.reach[i] * (2.0 * y[(i - first) & (d - 1)] - 1.0))
    return 1


@inline
def tell(state: State, run: Run) -> bool:
    numbers = state.scalars
    state.heights[numbers.trials] = min(run.values[0], FAR)
    taken = run.values[0] < run.status.current_value
    numbers.winner = numbers.trials if taken else numbers.winner
    first, last, d = _extent(state)
    if numbers.trials == (DRIFT_EVALS if _is_drift(state) else d * numbers.each):
        _end_visit(state, run, first, last, d)
    return taken


@inline
def _is_drift(state: State) -> bool:
    """Each sweep ends with a visit along the line that the last two sweeps have travelled."""
    return state.scalars.block == len(state.edges) - 1


@inline
def _extent(state: State) -> tuple[int, int, int]:
    """The variables that the visit moves, and the dimension of its box."""
    if _is_drift(state):
        return 0, len(state.unit), 1
    first, last = state.edges[state.scalars.block], state.edges[state.scalars.block + 1]
    return first, last, last - first


@inline
def _begin_visit(state: State, run: Run, first: int, last: int) -> None:
    numbers, radius = state.scalars, state.radius[state.scalars.block]
    numbers.winner, numbers.seen, numbers.slope, numbers.constant = 0, 0, 0.0, 0.0
    state.heights[0] = min(run.status.current_value, FAR)
    older = state.trail[numbers.sweeps & 1]
    for i in range(first, last):
        state.origin[i] = run.current[i]
        state.reach[i] = radius * (run.current[i] - older[i] if _is_drift(state) else state.unit[i])


@inline
def _cut(state: State, d: int) -> None:
    """Write the lowest point of the saw-tooth as the next sample."""
    numbers, tree, samples, heights, n = state.scalars, state.tree, state.samples, state.heights, d + 1
    slope, count, fresh = numbers.slope, numbers.trials, numbers.seen
    for k in range(fresh, count):
        for j in range(k):
            rise = heights[k] - heights[j]
            a = samples[k, 0] - samples[j, 0]
            b = samples[k, 1] - samples[j, 1] if d == 2 else 0.0
            span = max(a, b, -a - b) if rise > 0.0 else max(-a, -b, a + b)
            slope = max(slope, abs(rise) / max(span, 1e-12))
    if fresh == 0 or slope > numbers.constant:
        numbers.constant, fresh = max(1.1 * slope, 1.0 / FAR), 0
        corners.clear(tree, n)
    numbers.slope, numbers.seen = slope, count
    for k in range(fresh, count):
        corners.insert_in_cube(tree, n, k, samples[k], (heights[k] - heights[0]) / numbers.constant, np.inf)
    node, key = corners.lowest(tree, n)
    for i in range(d):
        samples[count, i] = corners.coordinate(tree, node, key, i)


@inline
def _end_visit(state: State, run: Run, first: int, last: int, d: int) -> None:
    numbers, y = state.scalars, state.samples[state.scalars.winner]
    # Grow after a step to the box's edge, and shrink after a short step or none.
    factor = max(4.0 * max(abs(y[0] - 0.5), abs(y[d - 1] - 0.5)), 0.5)
    radius = state.radius[numbers.block] * (2.0 if run.status.best_value == np.inf else factor)
    numbers.trials = 0
    if _is_drift(state):
        state.radius[numbers.block] = min(max(radius, DRIFT_RADII[0]), DRIFT_RADII[1])
        for i in range(first, last):
            state.trail[numbers.sweeps & 1, i] = state.origin[i]
        numbers.block, numbers.sweeps = 0, numbers.sweeps + 1
        run.status.iterations += 1
        return
    for i in range(first, last):
        is_wrong_way = (numbers.winner == 0) | (y[i - first] < 0.5)
        state.unit[i] = -state.unit[i] if is_wrong_way else state.unit[i]
    # A block that can shrink no further looks afar again.
    is_least = radius < state.least_radius[numbers.block]
    state.radius[numbers.block] = 1.0 if is_least else min(radius, LARGEST_RADIUS)
    numbers.block += 1
