"""The compiled objective of a network whose weights are all searched.

A small evaluation takes a few hundred cycles, so the way to the kernels avoids integer division, which a
`range` with a variable step also needs.
"""

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.context import Context, context_at, rows_of
from gradless.network.layers import forward, take_point, to_float32
from gradless.network.losses import add_loss, cleared_totals, finish_loss, penalty_of, unmoved
from gradless.network.memory import Doubles, Integers, skip
from gradless.network.moves import apply_move, moved_neuron
from gradless.network.nearby import from_anchor, list_terms
from gradless.network.one_vs_rest import forget_rest
from gradless.network.threads import PERFORM, collect, share_points, share_rows
from gradless.search.objective import ACCEPT, ANCHOR, MOVE, NEARBY, POINTS

REFRESH = 4096  # accepted moves between rebuilds of the caches, so that rounding cannot build up


def evaluate(address: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
    context, indices = context_at(address), pointer(moved, np.int64)
    weights, results = pointer(points, np.float64), pointer(values, np.float64)
    if operation == MOVE:
        results[0] = _try_move(context, weights, indices, count)
    elif operation == ACCEPT:
        _accept_move(context, weights)
    elif operation == ANCHOR:
        _set_anchor(context, weights)
    elif operation == PERFORM:
        _perform(context)
    else:
        _evaluate_points(context, operation, weights, count, results)


@inline
def _evaluate_points(context: Context, operation: int, points: Doubles, count: int, values: Doubles) -> None:
    if context.columns.n_segments == 1 or count >= context.threads.count:
        busy = share_points(context, operation, points, count, values)
        _perform(context)
        collect(context.threads, busy)
        return
    for row in range(count):
        values[row] = _evaluate_by_rows(context, operation, skip(points, row * context.shape.n_weights))


@routine
def _evaluate_by_rows(context: Context, operation: int, point: Doubles) -> float:
    _perform_by_rows(context, operation, point, 1)
    return _value_of_pass(context)


@inline
def _try_move(context: Context, point: Doubles, moved: Integers, count: int) -> float:
    task = context.task
    task.moved = moved
    task.layer, task.neuron = moved_neuron(context.shape, moved, count)
    if task.layer < 0:
        return _evaluate_by_rows(context, POINTS, point)
    _perform_by_rows(context, MOVE, point, count)
    return finish_loss(context) + _moved_penalty(context, False)


@inline
def _accept_move(context: Context, point: Doubles) -> None:
    """The task and the totals are still those of the move, since it was the last request."""
    context.anchor.accepted += 1
    if context.task.layer < 0 or context.anchor.accepted > REFRESH:
        _set_anchor(context, point)
    else:
        context.anchor.summed_loss = context.scratch.totals[0]
        _perform_by_rows(context, ACCEPT, point, context.task.count)
        context.anchor.penalty = _moved_penalty(context, True)


@routine
def _set_anchor(context: Context, point: Doubles) -> None:
    _perform_by_rows(context, ANCHOR, point, 1)
    finish_loss(context)
    anchor, rounded = context.anchor, context.scratch.weights
    weights = anchor.weights
    for i in range(context.shape.n_weights):
        weights[i] = rounded[i]
    anchor.summed_loss, anchor.penalty = context.scratch.totals[0], penalty_of(context, weights)
    anchor.accepted = 0


@routine
def _value_of_pass(context: Context) -> float:
    return finish_loss(context) + penalty_of(context, context.scratch.weights)


@inline
def _moved_penalty(context: Context, keep: bool) -> float:
    """The penalty after the task's move. With `keep`, the anchor's weights take the move."""
    task, weights, penalty = context.task, context.anchor.weights, context.anchor.penalty
    for position in range(task.count):
        i = task.moved[position]
        old, new = np.float64(weights[i]), np.float64(to_float32(task.points[i]))
        penalty += context.loss.penalties[i] * (new * new - old * old)
        if keep:
            weights[i] = new
    return float(penalty)


@routine
def _perform_by_rows(context: Context, operation: int, point: Doubles, count: int) -> None:
    """Work on one point with all the threads, until `scratch.totals` has every segment's sums."""
    busy = share_rows(context, operation, point, count)
    _perform(context)
    collect(context.threads, busy)


@routine
def _perform(context: Context) -> None:
    """Do this thread's task."""
    task = context.task
    if (task.operation == MOVE) | (task.operation == ACCEPT):
        for segment in range(task.first_segment, task.end_segment):
            apply_move(context, segment, task.operation == ACCEPT, _totals_of(context, segment))
        return
    for row in range(task.count):
        take_point(context, skip(task.points, row * context.shape.n_weights))
        is_near = task.operation == NEARBY and list_terms(context)
        for segment in range(task.first_segment, task.end_segment):
            _pass_over(context, segment, task.operation == ANCHOR, is_near)
        if task.has_all_rows:
            task.values[row] = _value_of_pass(context)


@inline
def _totals_of(context: Context, segment: int) -> Doubles:
    return cleared_totals(context.loss, skip(context.task.totals, context.loss.n_totals * segment))


@inline
def _pass_over(context: Context, segment: int, keep: bool, is_near: bool) -> None:
    """Sum one segment's loss. With `keep`, fill its caches too."""
    columns, totals = context.columns, _totals_of(context, segment)
    first, end = rows_of(columns, segment)
    if keep:
        forget_rest(context.anchor, segment)
    while first < end:
        rows = min(context.scratch.chunk, end - first)
        if is_near:
            outputs = from_anchor(context, first, rows)
        else:
            weights, inputs = context.scratch.weights, skip(columns.inputs, first)
            base, pitch = forward(context, weights, 0, inputs, columns.stride, rows, first if keep else -1)
            outputs = unmoved(context.constants, base, pitch)
        add_loss(context, outputs, first, rows, totals)
        first += rows
