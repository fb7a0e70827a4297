"""The one restart policy. A method reports its progress, or that it has converged, and this decides whether
it starts again, and where.

A population closes in on a minimum ever more slowly, so a run may be given up when it stalls, before it has
converged. To make up for that, the last part of the budget goes back to the best point, and follows it down.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import Matrix, copy, spread
from gradless.search import Run, Space, Stop, option, spent
from gradless.search.draws import add_noise, fill_uniform, uniform
from gradless.search.limits import UNLIMITED
from gradless.search.space import Vector

# Where a new run begins. ALTERNATING is anywhere in the spread, and near the best point, in turn.
TOWARDS_START, ANYWHERE, ALTERNATING = range(3)

SLOW = 0.01  # a window's gain, as a fraction of the value and of the gain since the first window
REFINING = 0.75  # the fraction of the budget after which only a window with no gain at all is a stall
RETURN_RADIUS = 0.01  # in scales. Exact copies of the best point would leave no differences to step along.
NEAREST = 0.03  # the least share of the first radius within which a run begins near the best point


class Restarts(NamedTuple):
    scalars: Scalars
    start: Vector
    scale: Vector
    low: Vector  # the spread's corner
    width: Vector


def restarts_option() -> Any:
    return option(None, "New starts after converging or stalling. None means until a limit.", least=0)


def stall_window(space: Space, population: int, patience: int = 150) -> int:
    """The evaluations over which a stall is judged: 50 generations, and `patience` for each variable."""
    return 50 * population + patience * space.size


def begin_restarts(
    space: Space, most: int | None, placement: int, window: int | None = None, radius: float = 1.0
) -> Restarts:
    """At most `most` restarts. With no `window`, a run never stalls. `radius` is in scales."""
    numbers = scalars(
        # A method may read these two, to size its population and its first step.
        count=0,
        radius=radius,
        first_radius=radius,
        most=UNLIMITED if most is None else most,
        placement=placement,
        window=window or UNLIMITED,
        age=0,  # evaluations in this window
        lowest=np.inf,  # of this run
        after_first=np.inf,  # `lowest` at the end of the run's first window
        after_last=np.inf,  # and at the end of its latest
        may_return=False,  # whether a stall has left the best point, and the search has not been back
    )
    return Restarts(numbers, space.start, space.scale, *spread(space))


def begin_population_restarts(space: Space, population: int, most: int | None) -> Restarts:
    return begin_restarts(space, most, TOWARDS_START, stall_window(space, population))


@inline
def record_progress(restarts: Restarts, evaluations: int, lowest: float) -> None:
    """Report that the run has used more `evaluations`, whose least value was `lowest`."""
    restarts.scalars.age += evaluations
    restarts.scalars.lowest = min(restarts.scalars.lowest, lowest)


@inline
def restart(restarts: Restarts, run: Run, has_converged: bool, points: Matrix) -> bool:
    """Say whether a new run begins, and if so write its first `points`.

    A run that has converged, with no restarts left, ends the search. One that has stalled goes on.
    """
    numbers, status = restarts.scalars, run.status
    is_refining = spent(status) >= REFINING
    if is_refining and numbers.may_return and numbers.lowest > status.best_value:
        _place_near(restarts, status, run.best, RETURN_RADIUS, points)
        copy(run.best, points[0])
    elif numbers.count < numbers.most and (has_converged or _has_stalled(numbers, is_refining)):
        numbers.count += 1
        _place(restarts, status, run.best, points)
    else:
        if has_converged:
            status.stop = Stop.CONVERGED.value
        return False
    numbers.may_return = not is_refining and (numbers.may_return or not has_converged)
    numbers.age, numbers.lowest, numbers.after_last = 0, np.inf, np.inf
    return True


@inline
def restart_population(restarts: Restarts, run: Run, members: Matrix) -> bool:
    """Report the generation just evaluated, and say whether new `members` were drawn."""
    lowest = np.inf
    for value in run.values[: run.status.asked]:
        lowest = min(lowest, value)
    record_progress(restarts, run.status.asked, lowest)
    return restart(restarts, run, False, members)


@inline
def _has_stalled(numbers: Scalars, is_refining: bool) -> bool:
    """If the window is over, begin the next, and say whether the run gained too little in it."""
    if numbers.age < numbers.window:
        return False
    gain = numbers.after_last - numbers.lowest
    numbers.age, numbers.after_last = 0, numbers.lowest
    if not math.isfinite(gain):  # the first window with a finite value
        numbers.after_first = numbers.lowest
        return False
    slow = 0.0 if is_refining else SLOW
    return gain <= slow * min(abs(numbers.lowest), numbers.after_first - numbers.lowest)


@routine
def _place(restarts: Restarts, status: Scalars, best: Vector, points: Matrix) -> None:
    numbers = restarts.scalars
    numbers.radius = numbers.first_radius
    if numbers.placement == TOWARDS_START:  # 40 to 100% of the way back, and up to one scale aside
        back, aside = 0.4 + 0.6 * uniform(status), uniform(status)
        for row in range(len(points)):
            for i in range(len(best)):
                value = best[i] + back * (restarts.start[i] - best[i])
                points[row, i] = value + aside * (2 * uniform(status) - 1) * restarts.scale[i]
    elif numbers.placement == ANYWHERE or numbers.count % 2:
        for row in range(len(points)):
            fill_uniform(status, restarts.low, restarts.width, points[row])
    else:
        numbers.radius *= NEAREST ** uniform(status)
        _place_near(restarts, status, best, numbers.radius, points)


@inline
def _place_near(restarts: Restarts, status: Scalars, best: Vector, radius: float, points: Matrix) -> None:
    for row in range(len(points)):
        copy(best, points[row])
        add_noise(status, radius, restarts.scale, points[row])
