"""A Lipschitz function on a box: one saw-tooth over all the points, in the unit cube.

With the gauge rho(v) = max(v[0], .., v[d-1], -sum(v)), the saw-tooth is the largest of the cones
`f(y_k) - constant * rho(y_k - y)`. The constant comes from the user's promise, which makes the saw-tooth's
minimum a certified bound, or else from the steepest slope seen.
"""

import warnings
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.cutting_angle import corners, polish, slopes
from gradless.methods.cutting_angle.corners import Corners
from gradless.methods.cutting_angle.growth import lengthen, spare_bytes
from gradless.methods.cutting_angle.polish import Polish
from gradless.methods.cutting_angle.slopes import GAUGE, NORMS, Samples
from gradless.methods.parts.simplex import ask_simplex
from gradless.search import Run, Space, Stop
from gradless.search.space import FAR, Vector

NOISE = 1e-12  # values that differ by less, relatively, may differ by rounding alone
ROUNDING = 1e-14  # taken off the bound, relatively
NARROW_GAP = 1e-7  # in units of an adapted constant, which is then doubled


class State(NamedTuple):
    scalars: Scalars
    tree: Corners
    samples: Samples
    polish: Polish


def cone_constant(lipschitz: float, norm: str, widths: Vector) -> float:
    """The least constant whose cones stay under every function with this Lipschitz constant."""
    d = len(widths)
    vertices = np.vstack([np.ones(d), 1 - (d + 1) * np.eye(d)])  # of the set where rho is at most 1
    order = {"euclidean": 2, "max": np.inf, "manhattan": 1}[norm]
    return lipschitz * float(np.linalg.norm(vertices * widths, order, axis=1).max())


def start(space: Space, lipschitz: float | None, norm: str, tol: float, polishes: bool) -> State:
    widths, promised = space.upper - space.lower, lipschitz or 0.0
    numbers = scalars(
        certified=lipschitz is not None,
        lipschitz=promised,
        metric=NORMS[norm] if lipschitz else GAUGE,
        constant=cone_constant(promised, norm, widths) if lipschitz else 1.0,
        magnitude=promised * float(np.abs([space.lower, space.upper]).sum()),  # of the terms inside f
        tol=tol,
        slope=0.0,  # the last that the constant did not allow, by `metric`; 0 while all values are level
        contradicted=False,
        bound=-np.inf,
        base=0.0,  # the first finite value, which is taken off all of them to save digits
        worst=0.0,  # the highest finite value, which stands in for those that are not
        measured=0,  # the samples whose slopes are checked
        inserted=0,  # the samples that the tree covers
        last_corner=-1,
    )
    tree = Corners.empty(space.size + 1, rows=256, nodes=1024)
    return State(numbers, tree, Samples.empty(widths, 256), Polish.idle(space.size, polishes))


@inline
def ask(state: State, run: Run) -> int:
    numbers, samples = state.scalars, state.samples
    if samples.scalars.count == 0:
        _keep(state, run, run.current, run.status.current_value)
        polish.offer(state.polish, run.current, run.status.current_value)
    if numbers.contradicted or samples.scalars.count == len(samples.table):
        return 0
    if not state.polish.scalars.active:
        corner, key = _next_corner(state, run)
        if corner < 0:
            return 0
        polish.begin_if_due(state.polish, run, numbers.certified)
        if not state.polish.scalars.active:
            numbers.last_corner = corner
            for i in range(len(samples.widths)):
                y = corners.coordinate(state.tree, corner, key, i)
                run.points[0, i] = run.upper[i] if y == 1.0 else run.lower[i] + y * samples.widths[i]
            return 1
    return ask_simplex(state.polish.simplex, run)


@inline
def tell(state: State, run: Run) -> bool:
    numbers, polishing = state.scalars, state.polish.scalars.active
    if numbers.certified or not polishing:
        _keep(state, run, run.points[0], run.values[0])
        numbers.inserted += polishing  # a polish's points can contradict the constant, but add no cones
    if polishing:
        polish.tell_polish(state.polish, run)
    else:
        polish.offer(state.polish, run.points[0], run.values[0])
        run.status.iterations += 1
    _measure(state)
    return False


@inline
def _keep(state: State, run: Run, point: Vector, value: float) -> None:
    numbers, samples, number = state.scalars, state.samples, state.samples.scalars.count
    samples.scalars.count += 1
    for i in range(len(point)):
        samples.table[number, i] = (point[i] - run.lower[i]) / samples.widths[i]
    samples.table[number, len(point)] = value
    if abs(value) < FAR:
        if samples.scalars.root < 0:
            numbers.base = numbers.worst = value
        numbers.worst = max(numbers.worst, value)
        slopes.link(samples, number)
    elif numbers.certified:
        numbers.contradicted, numbers.slope = True, np.inf


@inline
def _measure(state: State) -> None:
    """Look for a slope that the constant does not allow. It breaks a promise, and raises the constant."""
    numbers, samples = state.scalars, state.samples
    if numbers.certified:
        allowed = numbers.lipschitz * (1.0 + 1e-9)
    else:
        allowed = numbers.constant / 1.1 if numbers.slope else 0.0
    slope = allowed
    for number in range(numbers.measured, samples.scalars.count):
        value = abs(samples.table[number, len(samples.widths)])
        if value < FAR:
            noise = NOISE * (value + numbers.magnitude)
            slope = slopes.steepest(samples, number, numbers.metric, slope, noise)
    numbers.measured = samples.scalars.count
    if slope > allowed:
        numbers.slope, numbers.contradicted = min(slope, 1e20 * FAR), numbers.certified
        numbers.constant, numbers.inserted = 1.21 * numbers.slope, 0


@inline
def _next_corner(state: State, run: Run) -> tuple[int, float]:
    """The saw-tooth's lowest corner and its key. There is none at a stop, or if the tree is full."""
    numbers, best, n = state.scalars, run.status.best_value, len(state.samples.widths) + 1
    while True:
        prunes = (numbers.certified or numbers.slope > 0.0) and abs(best) < FAR
        cut = (best - numbers.base) / numbers.constant if prunes else np.inf
        if numbers.inserted == 0:
            numbers.last_corner = -1
        if not _insert_samples(state.tree, state.samples, numbers, cut):
            return -1, 0.0
        corner, key = corners.lowest(state.tree, n)
        # A corner outlives its own evaluation only if the saw-tooth meets the function there.
        is_exhausted = corner < 0 or corner == numbers.last_corner
        if numbers.certified:
            rounding = ROUNDING * (abs(numbers.base) + n * numbers.constant)
            numbers.bound = max(numbers.bound, min(best, numbers.base + numbers.constant * key) - rounding)
            # The first few points are taken even so, to give a false promise the chance to show.
            is_closed = best - numbers.bound <= max(numbers.tol, 2.0 * rounding)
            if is_exhausted or (is_closed and numbers.inserted > n):
                run.status.stop = Stop.GAP_CLOSED.value if is_closed else Stop.STALLED.value
                return -1, 0.0
        elif is_exhausted or cut - key < NARROW_GAP:
            if numbers.constant > 1e12 * max(numbers.slope, 1.0):  # the box has no more points to give
                run.status.stop = Stop.CONVERGED.value
                return -1, 0.0
            numbers.constant, numbers.inserted = 2.0 * numbers.constant, 0
            continue
        return corner, key


@routine
def _insert_samples(tree: Corners, samples: Samples, numbers: Scalars, cut: float) -> bool:
    d = len(samples.widths)
    if samples.scalars.count + d + 1 > len(tree.rows):
        return False
    if numbers.inserted == 0:
        corners.clear(tree, d + 1)
    while numbers.inserted < samples.scalars.count:
        sample = samples.table[numbers.inserted]
        height = ((sample[d] if abs(sample[d]) < FAR else numbers.worst) - numbers.base) / numbers.constant
        if not corners.insert_in_cube(tree, d + 1, numbers.inserted, sample, height, cut):
            return False
        numbers.inserted += 1
    return True


def make_room(state: State, run: Run, max_memory: float) -> State:
    """Lengthen whatever ran out."""
    tree, samples, spare = state.tree, state.samples, spare_bytes(state, max_memory)
    if samples.scalars["count"] == len(samples.table):
        return state._replace(samples=lengthen(samples, slopes.SAMPLE_ARRAYS, spare, run))
    lacks_rows = samples.scalars["count"] + tree.rows.shape[1] > len(tree.rows)
    names = ("rows",) if lacks_rows else corners.NODE_ARRAYS
    return state._replace(tree=lengthen(tree, names, spare, run))


def withdraw(numbers: Scalars) -> None:
    """Give up a certificate that the values contradict, and adapt the constant from here on."""
    evidence = (
        f"changes at a rate of {numbers['slope']:.6g} between two points"
        if numbers["slope"] < np.inf
        else "is not finite everywhere"
    )
    numbers["certified"], numbers["contradicted"], numbers["metric"] = False, False, GAUGE
    numbers["slope"], numbers["magnitude"], numbers["measured"], numbers["inserted"] = 0.0, 0.0, 0, 0
    warnings.warn(
        f"The objective {evidence}, which contradicts the Lipschitz constant {numbers['lipschitz']:g}. "
        "The search goes on with an adapted constant, and gives no lower bound.",
        RuntimeWarning,
        stacklevel=2,
    )
