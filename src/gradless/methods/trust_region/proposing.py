"""Finds the next point in the region: inside the bounds, on the grid, and within the modelled constraints."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, outlined
from gradless.methods.parts.algebra import dot, fill
from gradless.methods.parts.limited_step import StepProblem, begin_step_problem, find_step
from gradless.methods.parts.merit import Merit, begin_merit, limit_row
from gradless.methods.parts.population import Matrix
from gradless.methods.parts.quadratic_program import HIGH, LENGTH, LOW, MULTIPLIER, set_row
from gradless.methods.trust_region.region import Region, bend, locate, point_at
from gradless.search import Space
from gradless.search.draws import uniform
from gradless.search.run import clip, rounded
from gradless.search.space import Vector

GRID = 2  # the box's row after LOW and HIGH
SLOPES, CURVATURES = range(2)  # rows of a quadratic
CORRECTIONS = 2  # of a step, for the curvature of the constraints
REACH = 0.5  # a variable on a grid stays put once the region spans less than this share of its step

# What a step does with variables on a grid. A probe rounds them too, and heeds no constraint.
RELAXED, HELD, ROUNDED, ROUNDED_AT_RANDOM, PROBING = range(5)


class Proposer(NamedTuple):
    problem: StepProblem
    merit: Merit
    box: Matrix  # the lower and upper bounds, and the grid
    is_fixed: NDArray[np.bool_]


def begin_proposer(space: Space) -> Proposer:
    merit, box = begin_merit(space), np.array([space.lower, space.upper, space.grid])
    problem = begin_step_problem(len(merit.penalties), space.size)
    return Proposer(problem, merit, box, is_fixed=np.zeros(space.size, bool))


@outlined
def write_rows(rows: Matrix, of_rows: Matrix, slopes: Matrix, axes: Matrix) -> None:
    """Write each constraint's slopes, and then each variable, as a function of z."""
    constraints = len(slopes) - 1
    for j in range(len(rows)):
        for a in range(len(axes)):
            rows[j, a] = slopes[1 + j, a] if j < constraints else axes[a, j - constraints]
        set_row(rows, of_rows, j)


@outlined
def is_stuck(box: Matrix, i: int, extent: float) -> bool:
    return box[LOW, i] == box[HIGH, i] or extent < REACH * box[GRID, i]


@outlined
def propose(
    proposer: Proposer,
    region: Region,
    status: Scalars,
    quadratic: Matrix,
    mode: int,
    z: Vector,
    point: Vector,
) -> None:
    """Minimise a quadratic, given as its slopes and its curvatures along the axes.

    Variables on a grid are rounded one by one, and the rest make up for each.
    """
    problem, box, is_fixed = proposer.problem, proposer.box, proposer.is_fixed
    constraints, limits, of_rows = len(region.slopes) - 1, problem.limits, problem.program.of_rows
    extents = of_rows[LENGTH, constraints:]
    for i in range(len(z)):
        is_fixed[i] = is_stuck(box, i, extents[i]) or (box[GRID, i] > 0 and mode == HELD)
        for side in range(2):
            distance = (box[side, i] - region.centre[i]) / extents[i]
            limits[side, constraints + i] = 0.0 if is_fixed[i] else distance
    fill(z, 0.0)
    fill(of_rows[MULTIPLIER], 0.0)
    corrections = CORRECTIONS if constraints and mode != PROBING else 0
    while corrections >= 0:
        for j in range(constraints):
            value = region.response[1 + j] + bend(region.hessians[1 + j], z)
            limit_row(proposer.merit, j, value, of_rows, limits)
            if mode == PROBING:
                limits[LOW, j], limits[HIGH, j] = -np.inf, np.inf
        find_step(problem, quadratic[SLOPES], quadratic[CURVATURES], 3.0 if mode == PROBING else 1.0, z)
        i = -1 if mode == RELAXED else _coarsest_free(box[GRID], extents, is_fixed)
        if i < 0:
            corrections -= 1
        else:
            row, step = constraints + i, box[GRID, i] / extents[i]
            nudge = 0.98 * (uniform(status) - 0.5) * (1 if mode == ROUNDED_AT_RANDOM else 0)
            steps = np.rint(dot(z, problem.program.rows[row]) / step + nudge)
            limits[LOW, row] = limits[HIGH, row] = step * steps
            is_fixed[i] = True
    point_at(region, z, point)
    for i in range(len(z)):
        value = point[i] if mode == RELAXED else rounded(point[i], box[GRID, i])
        point[i] = clip(value, box[LOW, i], box[HIGH, i])
    locate(region.centre, region.inverse, point, z)


@inline
def _coarsest_free(grid: Vector, extents: Vector, is_fixed: NDArray[np.bool_]) -> int:
    """Of the variables that may still lie between the steps of their grid; or -1."""
    coarsest, largest = -1, 0.0
    for i in range(len(grid)):
        if not is_fixed[i] and grid[i] / extents[i] > largest:
            coarsest, largest = i, grid[i] / extents[i]
    return coarsest
