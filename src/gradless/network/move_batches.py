"""The compiled objective that serves batches of moves, and passes every other request on.

It stands apart so that only the methods that ask for such batches wait for it to compile. A batch is quickest
with its weights in ascending order, and with small steps; see rises.py.
"""

from typing import NamedTuple

import numpy as np

from gradless.compiling import inline, pointer
from gradless.network.context import (
    Context,
    LayerShape,
    MoveBatch,
    context_at,
    layer_of,
    layer_with,
    whole_tiles,
)
from gradless.network.lanes import LANES, larger, largest, load, magnitude, splat, store
from gradless.network.layers import to_float32
from gradless.network.losses import COSTS, F_SCORE, ROOT, loss_of_sum
from gradless.network.memory import Doubles, Integers, Memory, address_in, count_below, skip
from gradless.network.rises import padded_width, sum_rises
from gradless.network.threads import PERFORM, WORTH_SHARING, collect, post
from gradless.search.objective import MOVE, MOVES, call

MOVE_WORK = 4  # multiplications for each row
_FEW_MOVES = 8  # for each neuron: with fewer, one at a time is quicker


class _Moves(NamedTuple):
    """A part of a batch."""

    size: int
    moved: Integers
    moved_to: Doubles
    values: Doubles


def add_memory(contexts: list[Context], memory: Memory, layers: list[LayerShape], passes_to: int) -> None:
    """Give each thread its working memory."""
    most_weights = max(layer.neurons * whole_tiles(layer.inputs + 1) for layer in layers)
    widest = max(layer.neurons for layer in layers)
    steps, rises, largest_steps = (memory.reserve(size) for size in (most_weights, most_weights, widest))
    point = memory.reserve(contexts[0].shape.n_weights, dtype=np.float64)
    for context in contexts:
        context.batch = MoveBatch(
            passes_to=passes_to,
            point=point,
            steps=steps,
            largest_steps=largest_steps,
            rises=rises,
            inputs=memory.reserve(max(whole_tiles(layer.inputs + 1) for layer in layers), LANES),
            cubics=memory.reserve(3, LANES),
            margins=memory.reserve(layers[-1].neurons, LANES),
            repeated=memory.reserve(1 + 2 * widest, LANES),
        )


def evaluate(address: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
    context = context_at(address)
    if operation == MOVES:
        moved_to, results = pointer(points, np.float64), pointer(values, np.float64)
        _evaluate_moves(context, _Moves(count, pointer(moved, np.int64), moved_to, results))
    elif operation == PERFORM and context.task.operation == MOVES:
        sum_rises(context)
    else:
        call(context.batch.passes_to, address, operation, points, count, moved, values)


@inline
def _evaluate_moves(context: Context, moves: _Moves) -> None:
    """Cut the batch into runs of ascending weights of one layer."""
    while moves.size:
        index = layer_with(context.shape, moves.moved[0])
        layer = layer_of(context.shape, index)
        width = layer.inputs + 1
        end_weight = layer.first_weight + layer.neurons * width
        run, moves = _split(moves, _ascending(moves.moved, moves.size, end_weight))
        first = (run.moved[0] - layer.first_weight) // width
        end = (run.moved[run.size - 1] - layer.first_weight) // width + 1
        if _is_continuous(context) and run.size >= _FEW_MOVES * (end - first):
            _evaluate_together(context, index, first, end, run)
        else:
            for k in range(run.size):
                _evaluate_one(context, skip(run.moved, k), run.moved_to[k], skip(run.values, k))


@inline
def _split(moves: _Moves, count: int) -> tuple[_Moves, _Moves]:
    total, moved, moved_to, values = moves
    rest = _Moves(total - count, skip(moved, count), skip(moved_to, count), skip(values, count))
    return _Moves(count, moved, moved_to, values), rest


@inline
def _is_continuous(context: Context) -> bool:
    return (context.loss.code != COSTS) & (context.loss.code != F_SCORE)


@inline
def _ascending(moved: Integers, count: int, end: int) -> int:
    """How many of the first indices ascend, and stay below `end`."""
    length = 1
    while length + LANES <= count:  # a loop with no way out runs on vector lanes
        is_ascending = True
        for k in range(length, length + LANES):
            is_ascending &= moved[k] > moved[k - 1]
        if not is_ascending or moved[length + LANES - 1] >= end:
            break
        length += LANES
    while length < count and moved[length - 1] < moved[length] < end:
        length += 1
    return length


@inline
def _evaluate_one(context: Context, moved: Integers, moved_to: float, value: Doubles) -> None:
    batch, anchor, loss = context.batch, context.anchor, context.loss
    # A move of nothing is what the others are compared with, so it must not be rounded in another way.
    if _is_continuous(context) and to_float32(moved_to) == anchor.weights[moved[0]]:
        value[0] = loss_of_sum(anchor.summed_loss, loss.factor, loss.code & ROOT) + anchor.penalty
        return
    batch.point[moved[0]] = moved_to
    own, point = context.threads.contexts[0], address_in(batch.point)
    call(batch.passes_to, own, MOVE, point, 1, address_in(moved), address_in(value))


@inline
def _evaluate_together(context: Context, index: int, first: int, end: int, run: _Moves) -> None:
    """The loops are compiled apart for a neuron whose weights all move, since that runs on vector lanes."""
    layer = layer_of(context.shape, index)
    width, rest = layer.inputs + 1, run
    for neuron in range(first, end):
        own, rest = _split_at_weight(rest, layer.first_weight + (neuron + 1) * width, width)
        if own.size == width:
            _write_steps(context, index, neuron, own, True)
        else:
            _write_steps(context, index, neuron, own, False)
    _share_neurons(context, index, first, end, run.size * context.columns.rows * MOVE_WORK)
    rest = run
    for neuron in range(first, end):
        own, rest = _split_at_weight(rest, layer.first_weight + (neuron + 1) * width, width)
        if own.size == width:
            _write_values(context, index, neuron, own, True)
        else:
            _write_values(context, index, neuron, own, False)


@inline
def _split_at_weight(moves: _Moves, weight: int, at_most: int) -> tuple[_Moves, _Moves]:
    return _split(moves, count_below(moves.moved, min(moves.size, at_most), weight))


@inline
def _share_neurons(context: Context, index: int, first: int, end: int, work: int) -> None:
    """Each neuron goes to one thread, with all the rows, so the number of threads changes no bit."""
    threads, neurons = context.threads, end - first
    busy = max(min(threads.count, neurons, work // WORTH_SHARING), 1)
    for thread in range(busy):
        task = context_at(threads.contexts[thread]).task
        task.operation, task.layer, task.neuron = MOVES, index, first + thread * neurons // busy
        task.count = first + (thread + 1) * neurons // busy - task.neuron
        if thread:
            post(threads, thread)
    sum_rises(context)
    collect(threads, busy)


@inline
def _write_steps(context: Context, index: int, neuron: int, moves: _Moves, is_whole: bool) -> None:
    layer, padded = layer_of(context.shape, index), padded_width(context, index)
    first_weight, sizes = layer.first_weight + neuron * (layer.inputs + 1), splat(0.0)
    steps, weights = skip(context.batch.steps, neuron * padded), skip(context.anchor.weights, first_weight)
    for left in range(0, padded, LANES):
        store(steps, left, splat(0.0))
    for k in range(moves.size):
        i = k if is_whole else moves.moved[k] - first_weight
        steps[i] = to_float32(moves.moved_to[k]) - weights[i]
    for left in range(0, padded, LANES):
        sizes = larger(sizes, magnitude(load(steps, left)))
    context.batch.largest_steps[neuron] = largest(sizes)


@inline
def _write_values(context: Context, index: int, neuron: int, moves: _Moves, is_whole: bool) -> None:
    layer, anchor, factor = layer_of(context.shape, index), context.anchor, context.loss.factor
    summed_loss, penalty, is_root = anchor.summed_loss, anchor.penalty, context.loss.code & ROOT
    first_weight = layer.first_weight + neuron * (layer.inputs + 1)
    rises = skip(context.batch.rises, neuron * padded_width(context, index))
    weights, penalties = skip(anchor.weights, first_weight), skip(context.loss.penalties, first_weight)
    for k in range(moves.size):
        i = k if is_whole else moves.moved[k] - first_weight
        old, new = np.float64(weights[i]), np.float64(to_float32(moves.moved_to[k]))
        loss = loss_of_sum(abs(summed_loss + rises[i]), factor, is_root)  # rounding may pass zero
        moves.values[k] = loss + penalty + penalties[i] * (new * new - old * old)
