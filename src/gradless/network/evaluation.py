"""The compiled objective of a network whose weights are all searched.

A small evaluation takes a few hundred cycles, so the way to the kernels avoids integer division, which a
`range` with a variable step also needs.
"""

from typing import Any

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.crew import PERFORM, WORTH_SHARING, collect, member, post, share_points
from gradless.network.focus import lose_focus
from gradless.network.job import Job, floats, job_at, rows_of
from gradless.network.layers import forward, narrow, take_point
from gradless.network.losses import add_loss, finish_loss, penalty_of
from gradless.network.moves import apply_move, moved_neuron, unmoved
from gradless.network.nearby import from_anchor, list_terms
from gradless.search.objective import ACCEPT, ANCHOR, MOVE, NEARBY, POINTS, is_batch

_REFRESH = 4096  # accepted moves between rebuilds of the caches, so that rounding cannot build up


def evaluate(context: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
    job = job_at(context)
    if operation == PERFORM:
        _perform(job)
        return
    if operation == MOVE:
        job.layer, job.neuron = moved_neuron(job, pointer(moved, np.int64), count)
    job.accepted += operation == ACCEPT
    if _is_move(operation) and (job.layer < 0 or job.accepted > _REFRESH):
        operation, count = (POINTS if operation == MOVE else ANCHOR), 1
    if is_batch(operation) and (job.n_segments == 1 or count >= job.n_crew):
        hands = share_points(job, operation, points, count, values)
        _perform(job)
        for index in range(1, hands):
            collect(member(job, index))
        return
    for row in range(count if is_batch(operation) else 1):
        _share_rows(job, operation, points + 8 * job.n_weights * row, count, moved)
        if is_batch(operation):
            pointer(values, np.float64)[row] = finish_loss(job) + penalty_of(job, floats(job.weights, 0))
    if operation == ANCHOR:
        anchor, weights = floats(job.anchor, 0), floats(job.weights, 0)
        for i in range(job.n_weights):
            anchor[i] = weights[i]
        job.anchor_penalty, job.accepted = penalty_of(job, anchor), 0
    elif operation == MOVE:
        pointer(values, np.float64)[0] = finish_loss(job) + _moved_penalty(job, False)
    elif operation == ACCEPT:
        job.anchor_penalty = _moved_penalty(job, True)


@inline
def _is_move(operation: int) -> bool:
    return (operation == MOVE) | (operation == ACCEPT)


@inline
def _moved_penalty(job: Job, keep: bool) -> float:
    anchor, point, penalty = floats(job.anchor, 0), pointer(job.points, np.float64), job.anchor_penalty
    for position in range(job.count):
        i = pointer(job.moved, np.int64)[position]
        old, new = np.float64(anchor[i]), np.float64(narrow(point[i]))
        penalty += floats(job.penalties, 0)[i] * (new * new - old * old)
        if keep:
            anchor[i] = new
    return float(penalty)


@inline
def _share_rows(job: Job, operation: int, point: int, count: int, moved: int) -> None:
    """Deal one point's segments of rows to the crew, and wait until `job.totals` has them all."""
    work = job.move_work if _is_move(operation) else job.near_work if operation == NEARBY else job.work
    hands, last = max(min(job.n_crew, job.n_segments, work // WORTH_SHARING), 1), job.n_segments
    for index in range(hands - 1, -1, -1):
        task = job_at(member(job, index))
        task.operation, task.points, task.moved, task.values = operation, point, moved, 0
        task.count, task.layer, task.neuron = count if _is_move(operation) else 1, job.layer, job.neuron
        task.first, task.last, task.task_totals = 0, last, job.totals
        if index:
            task.first = last = (index * job.n_segments + hands // 2) // hands
            post(member(job, index))
    _perform(job)
    for index in range(1, hands):
        collect(member(job, index))


@routine
def _perform(job: Job) -> None:
    """Do the task written in the job, on its segments of rows."""
    is_move = _is_move(job.operation)
    for row in range(1 if is_move else job.count):
        if not is_move:
            take_point(job, job.points + 8 * job.n_weights * row)
        is_near = job.operation == NEARBY and list_terms(job)
        for segment in range(job.first, job.last):
            totals = cleared_totals(job, job.task_totals + 8 * job.n_totals * segment)
            if is_move:
                apply_move(job, segment, job.operation == ACCEPT, totals)
            else:
                _pass_over(job, segment, job.operation == ANCHOR, is_near, totals)
        if job.values:
            pointer(job.values, np.float64)[row] = finish_loss(job) + penalty_of(job, floats(job.weights, 0))


@inline
def _pass_over(job: Job, segment: int, keep: bool, is_near: bool, totals: Any) -> None:
    """Add one segment's loss to `totals`, or with `keep` fill its caches."""
    first, end = rows_of(job, segment)
    if keep:
        lose_focus(job, segment)
    while first < end:
        rows, inputs, weights = min(job.chunk, end - first), floats(job.inputs, first), floats(job.weights, 0)
        if is_near:
            outputs = from_anchor(job, first, rows)
        else:
            base, pitch = forward(job, weights, 0, inputs, job.stride, rows, first if keep else -1)
            outputs = unmoved(job, base, pitch)
        if not keep:
            add_loss(job, outputs, first, rows, totals)
        first += rows


@inline
def cleared_totals(job: Job, address: int) -> Any:
    totals = pointer(address, np.float64)
    totals[0] = 0.0
    for i in range(1, job.n_totals):
        totals[i] = 0.0
    return totals
