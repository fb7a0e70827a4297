"""Annealing's moves. A sweep tries each variable in turn, and then a few pattern moves.

Each variable's step keeps its direction until it is refused (Gustafson, 1998), and its size settles where
about 40% of moves are taken. A pattern move follows the difference between two points that the search has
passed through (ter Braak and Vrugt, 2008), so it runs along a valley that lies across the axes.
"""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.parts.population import Matrix, copy, require_points, smallest_step
from gradless.search import Run, Space, propose
from gradless.search.draws import below, reserve, uniform, uniform_pair
from gradless.search.space import Vector

TRAIL = 32  # the sweeps whose end points are kept
JUMP = 4.0  # the longest jump, in units of a variable's scale


class Neighbours(NamedTuple):
    scalars: Scalars
    step: Vector  # signed
    scale: Vector
    floor: Vector
    ceiling: Vector
    trail: Matrix
    pattern: Vector


def begin_neighbours(space: Space, jump_probability: float, pattern_moves: int | None) -> Neighbours:
    if pattern_moves is None:  # they cost a full evaluation, and help most in few variables
        pattern_moves = min(2 * space.size, math.ceil(200 / space.size))
    require_points(TRAIL, space, "annealing", "Use the coordinate method.")
    numbers = scalars(
        index=0,  # of the variable under trial; past the last, of the pattern move
        jump_probability=jump_probability,
        jumped=False,
        pattern_moves=pattern_moves,
        pattern_size=0.5,
        extends=False,  # whether the last pattern move went downhill, and is to be doubled
        sweeps=0,
    )
    floor = smallest_step(space)
    return Neighbours(
        numbers,
        step=space.scale.copy(),
        scale=space.scale,
        floor=floor,
        ceiling=np.maximum((space.upper - space.lower) / 2, floor),
        trail=np.zeros((TRAIL, space.size)),
        pattern=np.zeros(space.size),
    )


@inline
def propose_neighbour(neighbours: Neighbours, run: Run) -> None:
    numbers, i = neighbours.scalars, neighbours.scalars.index
    if i >= len(run.current):
        _choose_pattern(neighbours, run.status)
        for j in range(len(run.current)):
            propose(run, j, run.current[j] + neighbours.pattern[j])
        return
    chance, size = uniform_pair(reserve(run.status, 1), 0)
    numbers.jumped = chance < numbers.jump_probability
    if run.current[i] == (run.upper[i] if neighbours.step[i] > 0 else run.lower[i]):
        neighbours.step[i] = -neighbours.step[i]
    if numbers.jumped:
        step = JUMP * neighbours.scale[i] * (2.0 * size - 1.0) * chance / numbers.jump_probability
    else:
        step = neighbours.step[i] * (0.5 + size)
    propose(run, i, run.current[i] + math.copysign(max(abs(step), neighbours.floor[i]), step))


@inline
def propose_start(neighbours: Neighbours, run: Run, start: Vector) -> None:
    """Move to the start of a new run, and forget the steps."""
    for i in range(len(start)):
        propose(run, i, start[i])
    copy(neighbours.scale, neighbours.step)
    neighbours.scalars.sweeps = 0


@inline
def _choose_pattern(neighbours: Neighbours, status: Scalars) -> None:
    numbers, pattern = neighbours.scalars, neighbours.pattern
    if numbers.extends:
        for i in range(len(pattern)):
            pattern[i] *= 2.0
        return
    kept = min(numbers.sweeps, TRAIL)
    first, second = below(status, kept), below(status, kept - 1)
    ahead, behind = neighbours.trail[first], neighbours.trail[second + (second >= first)]
    size = numbers.pattern_size * (0.5 + uniform(status))
    for i in range(len(pattern)):
        pattern[i] = size * (ahead[i] - behind[i])


@inline
def after_trial(neighbours: Neighbours, run: Run, rise: float, taken: bool) -> bool:
    """Adapt to a trial's outcome and go on to the next trial. Say whether that ends a sweep."""
    numbers, i, size = neighbours.scalars, neighbours.scalars.index, len(run.current)
    if i >= size:
        if not numbers.extends:
            growth = 1.15 if taken and rise else 0.95
            numbers.pattern_size = min(max(numbers.pattern_size * growth, 1e-3), 2.0)
        numbers.extends = rise < 0
    elif not numbers.jumped:
        step = neighbours.step[i]
        growth = 0.8 if not taken else 1.4 if rise or abs(step) < neighbours.scale[i] else 1.0
        length = min(max(abs(step) * growth, neighbours.floor[i]), neighbours.ceiling[i])
        neighbours.step[i] = math.copysign(length, step if taken else -step)
    numbers.index += 1
    if numbers.index < size + (numbers.pattern_moves if numbers.sweeps >= 2 else 0):
        return False
    copy(run.points[0] if taken else run.current, neighbours.trail[numbers.sweeps % TRAIL])
    numbers.index, numbers.extends = 0, False
    numbers.sweeps += 1
    return True
