"""The compiled objective of a network whose output layer is solved by ridge least squares.

Only the hidden weights are searched. The caches and the normal equations belong to the last point seen, and
only the neurons whose weights differ from it are recomputed. They are recomputed from scratch, so a point's
value does not depend on the points before it.
"""

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.crew import PERFORM, collect, member, share_points
from gradless.network.evaluation import cleared_totals
from gradless.network.job import Job, floats, job_at, layer_of
from gradless.network.lanes import Floats
from gradless.network.layers import activate_columns, forward, take_point, weighted_sums
from gradless.network.losses import add_loss, finish_loss, penalty_of
from gradless.network.moves import unmoved
from gradless.network.normal_equations import solve_equations, update_equations
from gradless.search.objective import MOVE, POINTS, is_batch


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
    update_equations(job, first, end)
    solve_equations(job, floats(weights, job.n_variables))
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
