"""The paper's form: an increasing, positively homogeneous function on the unit simplex.

Ghosh et al., section 2.3. The vertices come first (step 0), and then the saw-tooth's minima (steps 1 to 3).
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.cutting_angle import corners
from gradless.methods.cutting_angle.corners import Corners
from gradless.methods.cutting_angle.growth import lengthen, spare_bytes
from gradless.search import Limits, Method, Run, Space, Stop, option
from gradless.search.space import Vector

ROUNDING = 1e-14  # taken off the bound, relatively
WITNESSES = 1000  # the first points, against which every later one is checked

NOT_POSITIVE, NOT_INCREASING = 1, 2


class State(NamedTuple):
    scalars: Scalars
    tree: Corners


@inline
def ask(state: State, run: Run) -> int:
    numbers, tree, point, n = state.scalars, state.tree, run.points[0], len(run.current)
    if numbers.count == 0:
        _keep(state, run.current, run.status.current_value)
    if numbers.fault or numbers.count == len(tree.rows):
        return 0
    if numbers.count < n:
        for i in range(n):
            point[i] = i == numbers.count
        return 1
    best = run.status.best_value
    if numbers.count == n:
        corners.clear(tree, n)
    elif not corners.insert(tree, n, numbers.count - 1, best):
        return 0
    corner, key = corners.lowest(tree, n)
    numbers.bound = max(numbers.bound, min(best, key) * (1.0 - ROUNDING))
    is_repeat = corner == numbers.last_corner
    is_closed = best - numbers.bound <= max(numbers.tol, 2.0 * ROUNDING * best)
    if is_closed or (is_repeat and not numbers.snapped):
        run.status.stop = Stop.GAP_CLOSED.value if is_closed else Stop.STALLED.value
        return 0
    numbers.last_corner, numbers.snapped, total = corner, False, 0.0
    for i in range(n):
        point[i] = corners.coordinate(tree, corner, key, i)
        if point[i] < numbers.snap and not is_repeat:
            point[i], numbers.snapped = 0.0, True
        total += point[i]
    for i in range(n):
        point[i] /= total
    return 1


@inline
def tell(state: State, run: Run) -> bool:
    _keep(state, run.points[0], run.values[0])
    run.status.iterations += state.scalars.count > len(run.current)
    return False


@inline
def _keep(state: State, point: Vector, value: float) -> None:
    numbers, rows = state.scalars, state.tree.rows
    if not 0.0 < value < np.inf:
        numbers.fault = NOT_POSITIVE
        return
    new = rows[numbers.count]
    for i in range(len(point)):
        new[i] = point[i] / value if point[i] > 0.0 else -np.inf
    # Every row is a point at which the function is 1, so none can lie strictly below another.
    for number in range(min(numbers.count, WITNESSES)):
        if _is_below(new, rows[number]) or _is_below(rows[number], new):
            numbers.fault = NOT_INCREASING
    numbers.count += 1


@inline
def _is_below(row: Vector, other: Vector) -> bool:
    below = True
    for i in range(len(row)):
        below &= row[i] * (1.0 + 1e-6) <= other[i]
    return below


@dataclass(frozen=True, kw_only=True, repr=False)
class OnUnitSimplex(Method):
    """The method behind `minimize_on_simplex`. Its start must be the first vertex.

    One departure from the paper, whose points never reach a face of the simplex, so that its bound can stall:
    small coordinates are set to zero, and a corner's exact point is tried only if that left it standing.
    """

    name = "cutting-angle"
    summary = "The cutting angle method on the unit simplex."
    ask = ask
    tell = tell

    tol: float = option(1e-4, "Stop once the best value is this close to the bound.", least=0)
    snap: float = option(0.05, "Coordinates below this become zero; 0 is the paper's loop.", least=0, below=1)
    max_memory: float = option(256.0, "The cap on the saw-tooth's memory, in MiB.", above=0, most=16_384)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        snap = min(self.snap, 0.5 / space.size)  # so that some coordinate is always left
        numbers = scalars(count=0, fault=0, bound=0.0, last_corner=-1, snapped=False, snap=snap, tol=self.tol)
        return State(numbers, Corners.empty(space.size, rows=256, nodes=1024, on_simplex=True))

    def resume(self, state: State, run: Run) -> State:
        _check(state.scalars, run)
        names = ("rows",) if state.scalars["count"] == len(state.tree.rows) else corners.NODE_ARRAYS
        return state._replace(tree=lengthen(state.tree, names, spare_bytes(state, self.max_memory), run))

    def findings(self, state: State, run: Run) -> dict[str, Any]:
        _check(state.scalars, run)
        return {"lower_bound": float(min(state.scalars["bound"], run.status["best_value"]))}


def _check(numbers: Scalars, run: Run) -> None:
    if numbers["fault"] == NOT_POSITIVE:
        raise ValueError(f"The objective must be positive and finite, but at {run.points[0]} it is not.")
    if numbers["fault"] == NOT_INCREASING:
        raise ValueError(
            f"The objective is not increasing and positively homogeneous: its value at {run.points[0]} "
            "contradicts an earlier one. For other functions, use minimize with bounds."
        )
