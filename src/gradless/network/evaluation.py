"""The compiled objective of a network whose weights are all searched."""

from typing import Any

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.crew import PERFORM, collect, member, post
from gradless.network.focus import lose_focus
from gradless.network.job import Job, floats, job_at
from gradless.network.layers import forward, narrow, take_point
from gradless.network.losses import add_loss, finish_loss, penalty_of
from gradless.network.moves import apply_move, moved_neuron, unmoved
from gradless.search.objective import ACCEPT, ANCHOR, MOVE, POINTS

# A task of this many multiplications takes a few microseconds, which repays handing it to another thread.
WORTH_SHARING = 400_000
_REFRESH = 4096  # accepted moves between rebuilds of the caches, so that rounding cannot build up


def evaluate(context: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
    job = job_at(context)
    if operation == PERFORM:
        _perform(job)
        return
    if _is_move(operation):
        job.accepted += operation == ACCEPT
        if moved_neuron(job, pointer(moved, np.int64), count)[0] < 0 or job.accepted > _REFRESH:
            operation, count = (POINTS if operation == MOVE else ANCHOR), 1
    size = 8 * job.n_weights
    if operation == POINTS and (job.n_segments == 1 or count >= job.n_crew):
        hands = share_points(job, points, count, values)
        _perform(job)
        for index in range(1, hands):
            collect(member(job, index))
        return
    for row in range(count if operation == POINTS else 1):
        _share_rows(job, operation, points + row * size, count, moved)
        if operation == POINTS:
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
def share_points(job: Job, points: int, count: int, values: int) -> int:
    """Deal whole points to the crew, and return how many members have a task. Member 0's is not posted."""
    hands = max(min(job.n_crew, count, count * job.work // WORTH_SHARING), 1)
    for index in range(hands - 1, -1, -1):
        first, task = index * count // hands, job_at(member(job, index))
        task.operation, task.count = POINTS, (index + 1) * count // hands - first
        task.points, task.values = points + 8 * job.n_variables * first, values + 8 * first
        task.first, task.last, task.task_totals = 0, job.n_segments, task.totals
        if index:
            post(member(job, index))
    return hands


@inline
def _share_rows(job: Job, operation: int, point: int, count: int, moved: int) -> None:
    """Deal one point's segments of rows to the crew, and wait until `job.totals` has them all."""
    hands = 1
    if job.n_segments > 1:
        work = job.move_work if _is_move(operation) else job.work
        hands = max(min(job.n_crew, job.n_segments, work // WORTH_SHARING), 1)
    for index in range(hands - 1, -1, -1):
        task = job_at(member(job, index))
        task.operation, task.points, task.moved, task.values = operation, point, moved, 0
        task.count = count if _is_move(operation) else 1
        task.first, task.last = index * job.n_segments // hands, (index + 1) * job.n_segments // hands
        task.task_totals = job.totals
        if index:
            post(member(job, index))
    _perform(job)
    for index in range(1, hands):
        collect(member(job, index))


@routine
def _perform(job: Job) -> None:
    """Do the task written in the job, on its segments of rows."""
    is_move = _is_move(job.operation)
    index, neuron = moved_neuron(job, pointer(job.moved, np.int64), job.count) if is_move else (0, 0)
    for row in range(1 if is_move else job.count):
        if not is_move:
            take_point(job, job.points + 8 * job.n_weights * row)
        for segment in range(job.first, job.last):
            totals = cleared_totals(job, job.task_totals + 8 * job.n_totals * segment)
            start, end = segment * job.segment, min((segment + 1) * job.segment, job.rows)
            if is_move:
                apply_move(job, index, neuron, start, end, job.operation == ACCEPT, totals)
                continue
            if job.operation == ANCHOR:
                lose_focus(job, start)
            for first in range(start, end, job.chunk):
                rows, cache_row = min(job.chunk, end - first), first if job.operation == ANCHOR else -1
                inputs = floats(job.inputs, first)
                base, pitch = forward(job, floats(job.weights, 0), 0, inputs, job.stride, rows, cache_row)
                if job.operation == POINTS:
                    add_loss(job, unmoved(job, base, pitch), first, rows, totals)
        if job.values:
            pointer(job.values, np.float64)[row] = finish_loss(job) + penalty_of(job, floats(job.weights, 0))


@inline
def cleared_totals(job: Job, address: int) -> Any:
    totals = pointer(address, np.float64)
    totals[0] = 0.0
    for i in range(1, job.n_totals):
        totals[i] = 0.0
    return totals
