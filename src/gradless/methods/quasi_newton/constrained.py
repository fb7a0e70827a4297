"""Sequential quadratic programming on finite differences (Powell, 1978), for `auto`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, outlined, scalars
from gradless.methods.parts.algebra import add, combine, dot, fill, multiply, norm
from gradless.methods.parts.limited_step import StepProblem, begin_step_problem, find_step
from gradless.methods.parts.merit import (
    Merit,
    begin_merit,
    learn_multipliers,
    limit_row,
    merit_of,
    read_response,
)
from gradless.methods.parts.population import Matrix, copy
from gradless.methods.parts.quadratic_program import HIGH, LENGTH, LOW, set_row
from gradless.methods.parts.settling import Settling, begin_settling, has_settled
from gradless.methods.quasi_newton.differences import (
    Differences,
    ask_differences,
    begin_differences,
    find_slopes,
    widen,
)
from gradless.methods.quasi_newton.line_search import (
    FAILED,
    FOUND,
    LineSearch,
    ask_line,
    begin_line,
    begin_line_search,
    tell_line,
)
from gradless.search import Limits, Method, Run, Space, Stop, option
from gradless.search.space import Vector

HERE, TRIAL, BEST = range(3)  # rows of the responses
STEP, SLOPES, CURVATURES, OLD_SLOPES, WORK = range(5)  # rows of the vectors


class State(NamedTuple):
    """A step is z @ axes, and the Lagrangian's Hessian in z is `curvature` times the identity."""

    scalars: Scalars
    point: Vector
    responses: Matrix
    jacobian: Matrix  # of the value and of each constraint
    axes: Matrix
    vectors: Matrix
    column: Vector
    differences: Differences
    problem: StepProblem
    merit: Merit
    line: LineSearch
    settling: Settling


@inline
def ask(state: State, run: Run) -> int:
    if run.status.requests == 1:
        read_response(run, 0, state.responses[HERE])
    if state.scalars.is_on_line:
        return ask_line(state.line, run, state.point)
    return ask_differences(state.differences, run, state.point)


@inline
def tell(state: State, run: Run) -> bool:
    numbers, outcome = state.scalars, FAILED
    if numbers.is_on_line:
        outcome = _judge_line(state, run)
    else:
        _learn_slopes(state, run)
        numbers.is_on_line = _aim(state, run)
        if numbers.is_on_line:
            return False
    if outcome == FOUND:
        copy(state.line.best, state.point)
        copy(state.responses[BEST], state.responses[HERE])
        multiply(state.vectors[STEP], numbers.length)
        numbers.radius = max(4 * norm(state.vectors[STEP]), numbers.radius / 2)
        if has_settled(state.settling, state.line.scalars.lowest):
            run.status.stop = Stop.CONVERGED.value
    elif outcome == FAILED:
        if numbers.value > state.settling.scalars.value_to_beat or not widen(state.differences):
            run.status.stop = Stop.CONVERGED.value
    else:
        return False
    numbers.is_on_line, numbers.has_step = False, outcome == FOUND
    run.status.iterations += 1
    return False


@inline
def _learn_slopes(state: State, run: Run) -> None:
    numbers, count, vectors = state.scalars, run.status.asked, state.vectors
    _lagrangian_slopes(state.jacobian, state.merit.multipliers, vectors[OLD_SLOPES])
    for j, value in enumerate(state.responses[HERE]):
        for k in range(count):
            state.column[k] = run.responses[k, j]
        find_slopes(state.point, value, run.moved_to[:count], state.column, state.jacobian[j])
    if numbers.has_step:
        change = vectors[SLOPES]
        _lagrangian_slopes(state.jacobian, state.merit.multipliers, vectors[WORK])
        add(vectors[WORK], -1.0, vectors[OLD_SLOPES])
        _in_z(state.axes, vectors[WORK], change)
        curvature = dot(change, vectors[STEP]) / dot(vectors[STEP], vectors[STEP])
        if run.status.iterations == 1:
            numbers.curvature = max(curvature, 0.2 * numbers.curvature)
        multiply(change, 1 / numbers.curvature)
        _update(state.axes, vectors[STEP], change, vectors[WORK])


@outlined
def _lagrangian_slopes(jacobian: Matrix, multipliers: Vector, slopes: Vector) -> None:
    combine(slopes, multipliers, jacobian[1:])
    add(slopes, 1.0, jacobian[0])


@outlined
def _in_z(axes: Matrix, slopes: Vector, result: Vector) -> None:
    for k in range(len(axes)):
        result[k] = dot(axes[k], slopes)


@outlined
def _update(axes: Matrix, step: Vector, change: Vector, work: Vector) -> None:
    """Powell's damped BFGS update, applied to a factor of the inverse Hessian."""
    squares, product = dot(step, step), dot(step, change)
    share = 1.0 if product >= 0.2 * squares else 0.8 * squares / (squares - product)
    product = max(product, 0.2 * squares)
    if not 0 < product < np.inf:
        return
    combine(work, step, axes)
    for k in range(len(axes)):
        damped = share * change[k] + (1 - share) * step[k]
        add(axes[k], (math.sqrt(product / squares) * step[k] - damped) / product, work)


@inline
def _aim(state: State, run: Run) -> bool:
    """Solve the quadratic program for a direction, and say whether it promises a gain."""
    numbers, problem, merit, here = state.scalars, state.problem, state.merit, state.responses[HERE]
    rows, of_rows, constraints = problem.program.rows, problem.program.of_rows, len(here) - 1
    z, slopes, direction = state.vectors[STEP], state.vectors[SLOPES], state.line.direction
    _in_z(state.axes, state.jacobian[0], slopes)
    for j in range(constraints):
        _in_z(state.axes, state.jacobian[1 + j], rows[j])
        set_row(rows, of_rows, j)
        limit_row(merit, j, here[1 + j], of_rows, problem.limits)
    for i, value in enumerate(state.point):
        j = constraints + i
        for k in range(len(z)):
            rows[j, k] = state.axes[k, i]
        set_row(rows, of_rows, j)
        problem.limits[LOW, j] = (run.lower[i] - value) / of_rows[LENGTH, j]
        problem.limits[HIGH, j] = (run.upper[i] - value) / of_rows[LENGTH, j]
    if numbers.curvature == 0:
        numbers.curvature = max(norm(slopes) / numbers.radius, 1e-30)
    fill(state.vectors[CURVATURES], numbers.curvature)
    find_step(problem, slopes, state.vectors[CURVATURES], numbers.radius, z)
    learn_multipliers(merit, of_rows, norm(slopes))
    combine(direction, z, state.axes)
    for j in range(len(here)):
        state.responses[TRIAL, j] = here[j] + dot(direction, state.jacobian[j])
    numbers.value = merit_of(merit, here)
    numbers.slope = merit_of(merit, state.responses[TRIAL]) - numbers.value
    begin_line(state.line, numbers.value)
    return numbers.slope < -1e-15 * abs(numbers.value)


@inline
def _judge_line(state: State, run: Run) -> int:
    numbers, line, best, lowest = state.scalars, state.line, 0, np.inf
    for row in range(run.status.asked):
        value = merit_of(state.merit, run.responses[row])
        best, lowest = (row, value) if value < lowest else (best, lowest)
    length, before = line.scalars.length * line.multiples[best], line.scalars.lowest
    outcome = tell_line(line, run.points[best], best, lowest, lowest - numbers.value, length * numbers.slope)
    if line.scalars.lowest < before:
        numbers.length = length
        copy(run.responses[best], state.responses[BEST])
    return outcome


@dataclass(frozen=True, kw_only=True, repr=False)
class ConstrainedQuasiNewton(Method):
    """One descent. Each step minimises a quadratic within the bounds and the linearised constraints.

    The line is searched on the value plus a penalty for each violation. It keeps several n by n matrices.
    """

    name = "constrained-quasi-newton"
    summary = "Quasi-Newton with a linear model of each constraint."
    has_move_batches = True
    models_constraints = True
    is_large = True
    ask = ask
    tell = tell

    line_points: int = option(1, "Lengths tried at once along a line.", least=1)

    def batch_size(self, space: Space) -> int:
        return self.line_points

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        size, merit = space.size, begin_merit(space)
        models = 1 + len(merit.penalties)
        numbers = scalars(
            is_on_line=False,
            has_step=False,
            curvature=0.0,
            radius=math.sqrt(size),  # of a step in z
            value=np.inf,  # the merit here,
            slope=0.0,  # its change along the direction, by the models,
            length=1.0,  # and the best multiple of the direction so far
        )
        return State(
            numbers,
            point=space.start.copy(),
            responses=np.zeros((3, models)),
            jacobian=np.zeros((models, size)),
            axes=np.diag(space.scale),
            vectors=np.zeros((5, size)),
            column=np.zeros(2 * size),
            differences=begin_differences(space, 1e-7, is_central=False),
            problem=begin_step_problem(models - 1, size),
            merit=merit,
            line=begin_line_search(size, self.line_points, slack=np.inf),
            settling=begin_settling(4, 1e-3, space.value_to_beat),
        )
