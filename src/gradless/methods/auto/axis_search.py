"""A global search along every axis, for a function that is a sum of one term for each variable."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.auto.line_table import insert, next_place
from gradless.methods.parts.population import Indices, Matrix
from gradless.search import Limits, Method, Run, Space, Stop, option
from gradless.search.run import add_move, anchor, confined
from gradless.search.space import Vector


class State(NamedTuple):
    scalars: Scalars
    ends: Matrix  # of the spread, and then a point to test with
    least_steps: Vector
    places: Matrix  # a row for each variable
    heights: Matrix  # above the lowest of that row
    counts: Indices
    lowest: Vector  # the place of each row's lowest


@inline
def ask(state: State, run: Run) -> int:
    numbers = state.scalars
    if math.isnan(numbers.value):
        numbers.value = run.status.current_value
    if 1 << numbers.tests < len(state.lowest):
        return _ask_corners(state, run)
    anchor(run, state.lowest)
    if numbers.is_joined:
        add_move(run, 0, state.lowest[0])  # which evaluates the anchor itself
    for i in range(len(state.lowest) if numbers.sweeps < numbers.last_sweep else 0):
        place = _next_on_axis(state, run, i)
        if not math.isnan(place):
            add_move(run, i, place)
    if run.status.moves == 0:
        run.status.stop = Stop.CONVERGED.value
    return run.status.moves


@inline
def _ask_corners(state: State, run: Run) -> int:
    """A rectangle from the start to the test point. Any two variables are on different sides of one."""
    bit, centre, far = state.scalars.tests, state.lowest, state.ends[2]
    for i in range(len(centre)):
        side = i >> bit & 1
        run.points[side, i], run.points[1 - side, i], run.points[2, i] = centre[i], far[i], far[i]
    return 2 if bit else 3


@inline
def _next_on_axis(state: State, run: Run, i: int) -> float:
    """The ends of the spread come first, and steps beyond an end for as long as that is lowest."""
    count, lowest = state.counts[i], state.lowest[i]
    places, heights = state.places[i, :count], state.heights[i, :count]
    for side in range(2):
        last, inner, opposite, outwards = (-1, -2, 0, 1.0) if side else (0, 1, -1, -1.0)
        end = confined(run, i, state.ends[side, i])
        if places[last] == lowest and count > 2 and heights[inner] > 0:
            end = confined(run, i, 3 * places[last] - 2 * places[opposite])
        if outwards * (end - places[last]) > 0:
            return end
    least_step = max(state.least_steps[i], 1e-15 * abs(lowest))
    return next_place(places, heights, run.grid[i], least_step, state.scalars.sweeps + 1)


@inline
def tell(state: State, run: Run) -> bool:
    run.status.iterations += 1
    goes_on = _record_sweep(state, run) if run.status.moves else _is_additive(state.scalars, run.values)
    if not goes_on:
        run.status.stop = Stop.CONVERGED.value
    return False


@inline
def _is_additive(numbers: Scalars, values: Vector) -> bool:
    """Whether the rises along two sides of the rectangle add up to the rise across it, and are not both 0."""
    if numbers.tests == 0:
        numbers.far_value = values[2]
    numbers.tests += 1
    a, b = values[0] - numbers.value, values[1] - numbers.value
    rounding = 1e-9 * (abs(a) + abs(b)) + 1e-15 * abs(numbers.value)
    return abs(numbers.far_value - numbers.value - a - b) <= rounding < abs(a) + abs(b) < np.inf


@inline
def _record_sweep(state: State, run: Run) -> bool:
    """Say whether there is a finite value to go on from."""
    numbers, gain, gains = state.scalars, 0.0, 0
    if numbers.is_joined:
        numbers.value = run.values[0]
    for k in range(1 if numbers.is_joined else 0, run.status.asked):
        i, height = run.moved[k], run.values[k] - numbers.value
        state.counts[i] += 1
        places, heights = state.places[i, : state.counts[i]], state.heights[i, : state.counts[i]]
        insert(places, heights, run.moved_to[k], height)
        if height < 0:
            state.lowest[i], gain, gains = run.moved_to[k], gain - height, gains + 1
            for other in range(len(heights)):
                heights[other] -= height
    numbers.sweeps += 1
    if gain > 1e-12 * abs(numbers.value):
        numbers.last_sweep = min(numbers.sweeps + numbers.patience, state.places.shape[1] - 1)
    numbers.value, numbers.is_joined = numbers.value - gain, gains > 1
    return math.isfinite(numbers.value)


@dataclass(frozen=True, kw_only=True, repr=False)
class AxisSearch(Method):
    """A few points first test that the variables do not interact, and the search ends at once if they do.

    Otherwise a value along one axis stays good however the others move. So each sweep tries one new place on
    every axis, as one batch, and then joins the best of each.
    """

    name = "axis-search"
    summary = "Searches each variable on its own, if they do not interact."
    has_move_batches = True
    is_large = True
    ask = ask
    tell = tell

    sweeps: int = option(200, "The most sweeps.", least=1)
    patience: int = option(40, "Sweeps with no gain that end the search.", least=1)

    def most_moves(self, space: Space) -> int:
        return space.size + 1

    def batch_size(self, space: Space) -> int:
        return 3

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        start, size = space.start, space.size
        steps = np.maximum(space.scale * rng.uniform(0.5, 1, size), space.grid)
        far = np.where(space.upper - start > start - space.lower, start + steps, start - steps)
        places = np.zeros((size, self.sweeps + 1))
        places[:, 0] = start
        numbers = scalars(
            value=np.nan,  # at `lowest`, once the start's is known
            is_joined=False,  # whether several axes have gained, so that it is yet to be evaluated there
            tests=0,
            far_value=0.0,
            sweeps=0,
            last_sweep=min(self.patience, self.sweeps),
            patience=self.patience,
        )
        ends, heights = np.array([space.spread_low, space.spread_high, far]), np.zeros_like(places)
        counts = np.ones(size, np.int64)
        return State(numbers, ends, space.min_step, places, heights, counts, start.copy())
