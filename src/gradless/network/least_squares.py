"""The compiled objective of a network whose output layer is solved by ridge least squares.

Only the hidden weights are searched. The caches and the normal equations belong to the last point seen, and
only the neurons whose weights differ from it are recomputed. They are recomputed from scratch, so a point's
value does not depend on the points before it.
"""

import math
from typing import Any

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.crew import PERFORM, collect, member, share_points
from gradless.network.evaluation import cleared_totals
from gradless.network.job import MOVE_CHUNK, Job, floats, job_at, layer_of
from gradless.network.lanes import LANES, Floats, fma, load, splat, total
from gradless.network.layers import activate_columns, forward, narrow, take_point, weighted_sums
from gradless.network.losses import add_loss, finish_loss, penalty_of
from gradless.network.moves import unmoved
from gradless.search.objective import MOVE, POINTS, is_batch

RIDGE = 1e-6  # added to the mean squares, and as a fraction of them, since they are sums of float32


def evaluate(context: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
    job, hands = job_at(context), 1
    if is_batch(operation) or operation == MOVE:
        hands = share_points(job, POINTS, points, 1 if operation == MOVE else count, values)
    elif operation != PERFORM:
        return
    for row in range(job.count):
        pointer(job.values, np.float64)[row] = _value(job, job.points + 8 * job.n_variables * row)
    for index in range(1, hands):
        collect(member(job, index))


@routine
def _value(job: Job, point: int) -> float:
    weights, last = take_point(job, point), job.n_layers - 1
    first, end = _update_hidden(job, weights)
    _update_equations(job, first, end)
    _solve(job, floats(weights, job.n_variables))
    signals = floats(job.signals, layer_of(job, last - 1).first_neuron * job.stride)
    totals = cleared_totals(job, job.totals)
    for row in range(0, job.rows, job.chunk):
        rows = min(job.chunk, job.rows - row)
        base, pitch = forward(job, weights, last, floats(signals, row), job.stride, rows, -1)
        add_loss(job, unmoved(job, base, pitch), row, rows, totals)
    return finish_loss(job) + penalty_of(job, weights)


@inline
def _update_hidden(job: Job, weights: Floats) -> tuple[int, int]:
    """Bring the caches up to date, and return the range of last-layer neurons that changed."""
    anchor, source = floats(job.anchor, 0), floats(job.inputs, 0)
    first = end = 0
    for index in range(job.n_layers - 1):
        layer = layer_of(job, index)
        width = layer.inputs + 1
        first, end = (0, layer.neurons) if end > first else (layer.neurons, 0)
        for neuron in range(layer.neurons):
            differs = False
            for i in range(layer.first_weight + neuron * width, layer.first_weight + (neuron + 1) * width):
                differs |= weights[i] != anchor[i]
                anchor[i] = weights[i]
            if differs:
                first, end = min(first, neuron), max(end, neuron + 1)
        own = floats(weights, layer.first_weight + first * width)
        for row in range(0, job.rows if end > first else 0, job.chunk):
            rows = min(job.chunk, job.rows - row)
            target = floats(job.signals, (layer.first_neuron + first) * job.stride + row)
            weighted_sums(
                own, layer.inputs, end - first, floats(source, row), job.stride, target, job.stride, rows
            )
            activate_columns(job.activation, target, target, end - first, job.stride, rows)
        source = floats(job.signals, layer.first_neuron * job.stride)
    return first, end


@inline
def _equations(job: Job) -> tuple[Any, int, int]:
    """The weighted products of the hidden signals, the ones and the targets, and their rows and columns.

    The columns lie in `job.signals` in that order.
    """
    unknowns = layer_of(job, job.n_layers - 1).inputs + 1
    return pointer(job.normal, np.float64), unknowns, unknowns + job.n_outputs


@inline
def _update_equations(job: Job, first: int, end: int) -> None:
    products, unknowns, width = _equations(job)
    columns = floats(job.signals, layer_of(job, job.n_layers - 2).first_neuron * job.stride)
    for j in range(first, end):
        for k in range(width):
            product = products[k * width + j] if first <= k < j else _product(job, columns, j, k)
            products[j * width + k] = product
            if k < unknowns:
                products[k * width + j] = product


@inline
def _product(job: Job, columns: Floats, j: int, k: int) -> float:
    a, b, row_weights = (
        floats(columns, j * job.stride),
        floats(columns, k * job.stride),
        floats(job.row_weights, 0),
    )
    result = 0.0
    for first in range(0, job.rows, MOVE_CHUNK):
        part = splat(0.0)
        for row in range(first, min(first + MOVE_CHUNK, job.rows), LANES):
            part = fma(load(a, row) * load(b, row), load(row_weights, row), part)
        result += total(part)
    return result


@inline
def _solve(job: Job, solution: Floats) -> None:
    """Gaussian elimination on the upper triangle. A positive definite matrix needs no pivoting."""
    products, unknowns, width = _equations(job)
    work = pointer(job.normal + 8 * unknowns * width, np.float64)
    for i in range(unknowns * width):
        work[i] = products[i]
    for j in range(unknowns - 1):
        work[j * width + j] += job.ridge + RIDGE * work[j * width + j]
    for j in range(unknowns):
        pivot = work[j * width + j]
        # A unit that rounding has made redundant gets no weight.
        work[j * width + j] = inverse = 1 / pivot if pivot > 1e-7 * products[j * width + j] else 0.0
        for below in range(j + 1, unknowns):
            multiple = work[j * width + below] * inverse
            for k in range(below, width):
                work[below * width + k] -= multiple * work[j * width + k]
    for output in range(job.n_outputs):
        for j in range(unknowns - 1, -1, -1):
            value = work[j * width + unknowns + output]
            for k in range(j + 1, unknowns):
                value -= work[j * width + k] * solution[output * unknowns + k]
            value *= work[j * width + j]
            solution[output * unknowns + j] = narrow(value if math.isfinite(value) else 0.0)
