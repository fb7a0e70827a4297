"""Coordinate search with parabolic steps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.methods.parts.population import copy
from gradless.methods.parts.restarts import (
    TOWARDS_START,
    Restarts,
    begin_restarts,
    record_progress,
    restart,
    restarts_option,
    stall_window,
)
from gradless.search import Limits, Method, Run, Space, Stop, option, propose
from gradless.search.space import Vector

# What the trial under way is. A visit to one variable is a PROBE and at most two more trials.
NEXT, PROBE, OPPOSITE, PREDICTED, LAST, PATTERN = range(6)

FIRST_STEP = 0.3  # of a variable's scale
NEAR = 0.6  # a trial this close to the parabola's vertex, as a fraction of the distance, is good enough
NEGLIGIBLE = 0.05  # a gain below this fraction of the mean gain is not worth a trial
LAG = 4.0  # momentum is k / (k + LAG) after k good sweeps in a row, as in Nesterov's schedule
PATIENCE = 10  # evaluations for each variable, over which a stall is judged
FEWEST_IDLE = 3  # sweeps with no gain that mean convergence, once every step is as short as it can be
MOST_IDLE = 40  # idle sweeps after which steps of every size have been tried
FLAT_REACH = 8.0  # on a flat line, steps grow to this many times the variable's scale


class State(NamedTuple):
    scalars: Scalars
    step: Vector  # signed
    curvature: Vector  # of the last parabolas along each variable; 0 if unknown
    gain: Vector  # recent fall in value on a visit
    credit: Vector  # a variable is visited when this reaches 1
    previous: Vector  # the point at the end of the sweep before
    least: Vector  # the shortest trial
    scale: Vector
    restarts: Restarts


@inline
def ask(state: State, run: Run) -> int:
    numbers = state.scalars
    while numbers.trial == NEXT:
        if numbers.index < len(state.step):
            _begin_visit(state, run)
        else:
            _end_sweep(state, run)
            if run.status.stop:
                return 0
    if numbers.trial != PATTERN:
        propose(run, numbers.index, run.current[numbers.index] + numbers.distance)
    return 1


@inline
def _begin_visit(state: State, run: Run) -> None:
    numbers, i = state.scalars, state.scalars.index
    share = state.gain[i] / numbers.mean_gain if state.gain[i] < numbers.mean_gain else 1.0
    state.credit[i] += max(share, numbers.least_share)
    if state.credit[i] < 1 or run.lower[i] == run.upper[i]:
        numbers.index += 1
        return
    state.credit[i] -= 1
    is_blocked = run.current[i] == (run.upper[i] if state.step[i] > 0 else run.lower[i])
    numbers.trial, numbers.distance = PROBE, -state.step[i] if is_blocked else state.step[i]


@routine
def _end_sweep(state: State, run: Run) -> None:
    """Stop, or restart, or make the pattern move."""
    numbers, status = state.scalars, run.status
    status.iterations += 1
    numbers.index = 0
    numbers.idle_sweeps = 0 if numbers.has_gained else numbers.idle_sweeps + 1
    has_converged = numbers.idle_sweeps >= (FEWEST_IDLE if numbers.is_settled else MOST_IDLE)
    record_progress(state.restarts, status.evaluations - numbers.swept_at, status.current_value)
    numbers.swept_at = status.evaluations
    if status.iterations >= status.max_iter:
        status.stop = Stop.MAX_ITER.value
    elif restart(state.restarts, run, has_converged, run.points[:1]):
        _propose_start(state, run)
    elif not status.stop:
        _propose_pattern(state, run)
        _begin_sweep(state)


@inline
def _propose_start(state: State, run: Run) -> None:
    """Move to the point that is in `run.points`, and forget the steps."""
    numbers = state.scalars
    for i in range(len(state.step)):
        propose(run, i, run.points[0, i])
        state.step[i], state.curvature[i] = max(FIRST_STEP * state.scale[i], run.grid[i]), 0.0
    numbers.trial, numbers.idle_sweeps, numbers.streak, numbers.sweep_value = PATTERN, 0, 0.0, np.inf


@inline
def _propose_pattern(state: State, run: Run) -> None:
    """Go on the way that the last sweep went, further as more sweeps in a row have gained."""
    numbers, value = state.scalars, run.status.current_value
    streak = numbers.streak if value < numbers.sweep_value else 0.0
    numbers.streak, numbers.sweep_value = streak + 1, value
    momentum = 0.0 if run.status.has_grid else min(numbers.momentum, streak / (streak + LAG))
    if momentum > 0:
        numbers.trial = PATTERN
        for i in range(len(state.step)):
            propose(run, i, run.current[i] + momentum * (run.current[i] - state.previous[i]))
    copy(run.current, state.previous)


@inline
def _begin_sweep(state: State) -> None:
    numbers, mean_gain = state.scalars, 0.0
    for i in range(len(state.gain)):
        if not numbers.has_gained:  # after an idle sweep, every variable is visited
            state.gain[i] = 0.0
        mean_gain += state.gain[i] / len(state.gain)
    numbers.mean_gain, numbers.has_gained, numbers.is_settled = mean_gain, False, True


@inline
def tell(state: State, run: Run) -> bool:
    numbers, value, current = state.scalars, run.values[0], run.status.current_value
    if numbers.trial == PATTERN:
        numbers.trial = NEXT
        return value < np.inf  # uphill too: the next sweep mends it, as in Hooke and Jeeves's method
    i = numbers.index
    distance = run.points[0, i] - run.current[i]
    rise = 0.0 if value == current else value - current
    if numbers.trial == LAST or rise == -np.inf:
        following = 0.0
    elif numbers.trial == PROBE:
        following = _after_probe(state, distance, rise)
    else:
        following = _after_second(state, distance, rise)
    if abs(following) >= state.least[i]:
        numbers.distance = following
        return False
    _end_visit(state, run, distance, rise)
    return rise < 0


@inline
def _after_probe(state: State, distance: float, rise: float) -> float:
    """The distance of the second trial, or 0. One value and the line's last curvature fix a parabola."""
    numbers, curvature = state.scalars, state.curvature[state.scalars.index]
    numbers.probe, numbers.probe_rise = distance, rise
    if curvature == 0 or rise == 0 or rise == np.inf:
        numbers.trial = OPPOSITE
        return 2.5 * distance if rise < 0 else -distance
    numbers.trial = PREDICTED
    following = _vertex(numbers, curvature, distance, rise, abs(distance))
    if following == 0 and rise > 0:
        state.curvature[numbers.index] *= 0.8  # it may be what made the gain look negligible
    return following


@inline
def _after_second(state: State, distance: float, rise: float) -> float:
    """The distance of the last trial, or 0. The start and two trials fix a parabola."""
    numbers, old = state.scalars, state.curvature[state.scalars.index]
    curvature = (rise / distance - numbers.probe_rise / numbers.probe) / (distance - numbers.probe)
    is_convex = 0 < curvature < np.inf
    if old > 0 and abs(curvature) < np.inf:
        state.curvature[numbers.index] = min(max((old + curvature) / 2, 0.3 * old), 5 * old)
    elif is_convex:
        state.curvature[numbers.index] = curvature
    if rise < 0 and numbers.trial == PREDICTED:
        return 0.0
    numbers.trial, following = LAST, 0.0
    if is_convex:
        following = _vertex(numbers, curvature, distance, rise, max(abs(distance), abs(numbers.probe)))
    if abs(following) < state.least[numbers.index] and numbers.probe_rise < min(rise, 0.0):
        return numbers.probe
    return following


@inline
def _vertex(numbers: Scalars, curvature: float, distance: float, rise: float, span: float) -> float:
    """Where the parabola is lowest, or 0 if a trial there would add little."""
    vertex = distance / 2 - rise / (2 * curvature * distance)
    if rise < 0 and abs(distance - vertex) < NEAR * abs(vertex):
        return 0.0
    if rise >= 0 and curvature * vertex * vertex < NEGLIGIBLE * numbers.mean_gain:
        return 0.0
    return max(-numbers.reach * span, min(numbers.reach * span, vertex))


@inline
def _end_visit(state: State, run: Run, distance: float, rise: float) -> None:
    numbers, i = state.scalars, state.scalars.index
    moved, gain = distance if rise < 0 else 0.0, -rise if -np.inf < rise < 0 else 0.0
    state.gain[i] = (state.gain[i] + gain) / 2 if state.gain[i] else gain
    size, shortest = abs(state.step[i]), run.grid[i] or 10 * state.least[i]
    if rise >= 0 and (numbers.probe_rise == 0 or (rise == 0 and distance != 0)):
        numbers.is_settled = False
        size = min(2 * size, FLAT_REACH * state.scale[i])
    else:
        numbers.is_settled &= size <= shortest
        size = 1.2 * np.sqrt(size * max(abs(moved), 0.1 * size))
    state.step[i] = np.copysign(max(size, shortest), moved or -numbers.probe)
    numbers.has_gained |= rise < 0
    numbers.index, numbers.trial = i + 1, NEXT


@dataclass(frozen=True, kw_only=True, repr=False)
class Coordinate(Method):
    """Search along one variable at a time, with the pattern move of Hooke and Jeeves (1961) after each sweep.

    A visit tries one step s. If the value rose by r, and c is the curvature of earlier parabolas along that
    same line, the next trial is the vertex s/2 - r/(2cs). A variable is visited in proportion to its recent
    gain, after Glasmachers and Dogan (2013). One iteration is one sweep. Only values are used, and only
    along the one line. When it converges, or stalls on a network, it restarts between its best point and the
    start. It is a poor choice when evaluations should run in parallel.
    """

    name = "coordinate"
    summary = "One variable at a time, with parabolic steps and a pattern move after each sweep."
    evals_per_variable = 60
    ask = ask
    tell = tell

    momentum: float = option(
        0.9, "The longest pattern move, as a share of the last sweep's.", least=0, most=1
    )
    least_share: float = option(0.2, "The least share of sweeps that visit a variable.", above=0, most=1)
    reach: float = option(4.0, "How many steps away a parabola's vertex may be tried.", least=1)
    restarts: int | None = restarts_option()

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        numbers = scalars(
            trial=NEXT,
            index=0,
            distance=0.0,
            probe=0.0,
            probe_rise=0.0,
            mean_gain=0.0,
            sweep_value=np.inf,
            streak=0.0,
            idle_sweeps=0,
            has_gained=False,
            is_settled=True,
            momentum=self.momentum,
            least_share=self.least_share,
            reach=self.reach,
            swept_at=0,  # the evaluations at the end of the last sweep
        )
        least = np.where(space.grid > 0, space.grid / 1.999, space.min_step)
        step = np.maximum(FIRST_STEP * space.scale, space.grid)
        curvature, gain, credit = np.zeros((3, space.size))
        window = stall_window(space, 1, PATIENCE) if space.has_many_minima else None
        restarts = begin_restarts(space, self.restarts, TOWARDS_START, window)
        return State(numbers, step, curvature, gain, credit, space.start.copy(), least, space.scale, restarts)
