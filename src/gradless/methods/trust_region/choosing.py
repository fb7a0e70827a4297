"""Chooses the next point from the fitted models: a step towards their minimum, or a probe to mend them."""

import numpy as np

from gradless.compiling import inline
from gradless.methods.parts.algebra import add, add_rows, dot, fill, multiply, norm
from gradless.methods.parts.merit import learn_multipliers, merit_of
from gradless.methods.parts.population import copy
from gradless.methods.parts.quadratic_program import LENGTH, MULTIPLIER
from gradless.methods.trust_region.fitting import inform, least_known
from gradless.methods.trust_region.proposing import (
    CURVATURES,
    GRID,
    PROBING,
    RELAXED,
    ROUNDED_AT_RANDOM,
    SLOPES,
    is_stuck,
    propose,
    write_rows,
)
from gradless.methods.trust_region.region import align, predict, reshape, transform
from gradless.methods.trust_region.state import DIRECTION, POINT, STEP, TRIAL, State
from gradless.search import Run
from gradless.search.draws import fill_normal
from gradless.search.space import Vector

WELL_KNOWN = 8.0  # the information on every slope at which a failed step is the region's fault
UNKNOWN = 0.1  # and below which even a success is followed by a probe, or steps could creep along one line
SHRINKING = 0.62
ROUNDINGS = 6  # that are tried at random, on a grid


@inline
def choose_point(state: State, run: Run) -> int:
    """A step, or a probe if the last step left a slope too little known. More are offered.

    Returns 0 if the region has shrunk instead, and -1 if it is too small to go on.
    """
    numbers, region, archive = state.scalars, state.region, state.archive
    program = state.proposer.problem.program
    if not _has_room(state):
        return -1
    needs_probe = False
    if numbers.has_failed or numbers.was_step:
        fill_normal(run.status, state.vectors[DIRECTION])
        known = least_known(archive.information, archive.factor, archive.work[0], state.vectors[DIRECTION])
        wanted = WELL_KNOWN if numbers.has_failed else UNKNOWN
        needs_probe = known < wanted and numbers.probes <= len(region.centre)
        numbers.probes = numbers.probes + 1 if needs_probe else 0
    numbers.has_step = not needs_probe
    if numbers.has_step:
        align(region, state.proposer.merit.multipliers)
        if len(state.offers.probes):
            transform(region.rotation, archive.information, region.work)
        reshape(region, SHRINKING if numbers.has_failed and numbers.was_step else 1.0, np.inf)
        write_rows(program.rows, program.of_rows, region.slopes, region.axes)
        if not _step(state, run):
            # The centre is the models' minimum. A quick shrink would freeze a whole variable unprobed.
            reshape(region, SHRINKING if numbers.whole_can_move else 0.1, np.inf)
            numbers.has_failed, numbers.was_step = True, False
            return 0
    numbers.has_failed = False
    probes = state.offers.probes
    for row in range(-1 if needs_probe else 0, len(probes)):  # one call, as it is inlined
        ahead = 0.0 if needs_probe else 2.0 if row == 0 else 1.0
        _probe(state, run, run.points[0] if row < 0 else probes[row], ahead)
    state.offers.scalars.ready = len(probes)
    return 1


@inline
def _has_room(state: State) -> bool:
    """Whether any variable can still move. Those that cannot need no probe."""
    region, box, program = state.region, state.proposer.box, state.proposer.problem.program
    write_rows(program.rows, program.of_rows, region.slopes, region.axes)
    has_room = state.scalars.whole_can_move = False
    for i in range(len(region.centre)):
        row = len(region.slopes) - 1 + i
        extent = program.of_rows[LENGTH, row]
        if is_stuck(box, i, extent):
            inform(state.archive.information, program.rows[row], 1e4)
        else:
            has_room |= max(state.least_extents[i], 1e-14 * abs(region.centre[i])) < extent < np.inf
            state.scalars.whole_can_move |= box[GRID, i] > 0
    return has_room


@inline
def _step(state: State, run: Run) -> bool:
    """Write the step as the first point, and say whether the models expect it to gain.

    While variables on a grid can move, it is the best of several ways to bring them onto it.
    """
    numbers, region, merit, z = state.scalars, state.region, state.proposer.merit, state.vectors[TRIAL]
    program, point, slopes = state.proposer.problem.program, state.vectors[POINT], state.vectors[DIRECTION]
    for a in range(len(z)):
        state.quadratic[SLOPES, a] = region.slopes[0, a]
        state.quadratic[CURVATURES, a] = max(region.hessian[a, a], 0.0)
    here = numbers.expected = 0.0
    for attempt in range(ROUNDED_AT_RANDOM + ROUNDINGS if numbers.whole_can_move else 1):
        mode = min(attempt, ROUNDED_AT_RANDOM)
        propose(state.proposer, region, run.status, state.quadratic, mode, z, point)
        if attempt == RELAXED:
            learn_multipliers(merit, program.of_rows, norm(region.slopes[0]))
            here = merit_of(merit, region.response)
            copy(region.slopes[0], slopes)
            add_rows(slopes, program.of_rows[MULTIPLIER], program.rows, 0)
            numbers.reduced_slope = norm(slopes)
            if numbers.whole_can_move or not numbers.has_whole:
                multiply(state.relaxed_multipliers, 0.7)
                add(state.relaxed_multipliers, 0.3, merit.multipliers)
        predict(region, z, state.response)
        expected = here - merit_of(merit, state.response)
        is_on_grid = attempt != RELAXED or not numbers.whole_can_move
        if expected > numbers.expected and norm(z) > 1e-9 and is_on_grid:
            numbers.expected = expected
            copy(z, state.vectors[STEP])
            copy(point, run.points[0])
    return numbers.expected > 1e-15 * abs(here)


@inline
def _probe(state: State, run: Run, point: Vector, ahead: float) -> None:
    """Write a point where the slopes are least known, as seen from `ahead` times the step."""
    archive, quadratic = state.archive, state.quadratic
    direction, z, step = state.vectors[DIRECTION], state.vectors[TRIAL], state.vectors[STEP]
    fill_normal(run.status, direction)
    least_known(archive.information, archive.factor, archive.work[0], direction)
    inform(archive.information, direction, 1e3)
    length = min(max(norm(step), 0.1), 1.0) / 2 if ahead else 1.0
    multiply(direction, -1.0 if dot(direction, state.region.slopes[0]) > 0 else 1.0)
    fill(quadratic[CURVATURES], 1.0)
    for _ in range(2):  # downhill, unless the bounds are in the way
        for a in range(len(z)):
            quadratic[SLOPES, a] = -length * direction[a] - ahead * step[a]
        propose(state.proposer, state.region, run.status, quadratic, PROBING, z, point)
        if dot(z, direction) - ahead * dot(step, direction) > length / 2:
            return
        multiply(direction, -1.0)
