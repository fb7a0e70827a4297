"""Incremental evaluation: after a move in one neuron, recompute only that neuron and what follows it."""

from typing import NamedTuple

import numpy as np

from gradless.compiling import inline, routine
from gradless.network.activations import IDENTITY, LOGISTIC, RELU, STEP, TANH, activate
from gradless.network.context import (
    MOVE_CHUNK,
    MOVE_COLUMNS,
    Context,
    Shape,
    is_uncached,
    layer_of,
    layer_with,
    rows_of,
)
from gradless.network.lanes import LANES, fma, load, store, stream
from gradless.network.layers import activate_columns, destination, forward, to_float32
from gradless.network.losses import SOFTMAX_LOG, Outputs, add_loss, binary_log_loss, unmoved
from gradless.network.memory import Doubles, Floats, Integers, skip
from gradless.network.one_vs_rest import forget_rest, set_against_rest, two_class_columns


class _Neuron(NamedTuple):
    """One neuron's columns."""

    sums: Floats
    partial: Floats  # the sums, with all of a move but its last weight applied
    signals: Floats
    change: Floats
    is_far: bool


@inline
def moved_neuron(shape: Shape, moved: Integers, count: int) -> tuple[int, int]:
    """The layer and the neuron that hold all the moved weights. The layer is -1 if no one neuron does."""
    index = layer_with(shape, moved[0])
    layer = layer_of(shape, index)
    width = layer.inputs + 1
    neuron = np.int64(np.uint32(moved[0] - layer.first_weight) // np.uint32(width))
    first = layer.first_weight + neuron * width
    for position in range(1, count):
        if not first <= moved[position] < first + width:
            return -1, 0
    return index, int(neuron)


@inline
def add_scaled(base: Floats, scale: float, column: Floats, target: Floats, rows: int) -> None:
    for row in range(0, rows, LANES):
        store(target, row, fma(load(column, row), scale, load(base, row)))


@inline
def _signal_change(
    activation: int, neuron: _Neuron, scale: float, column: Floats, rows: int, keep: bool
) -> None:
    sums, partial, signals, change, is_far = neuron
    for row in range(0, rows, LANES):
        z = fma(stream(column, row, is_far), scale, stream(partial, row, is_far))
        signal = activate(activation, z)
        # Moves are bound by memory, so a cheap activation is recomputed and not read.
        is_cheap = (activation != LOGISTIC) & (activation != TANH)
        before = activate(activation, load(sums, row)) if is_cheap else stream(signals, row, is_far)
        store(change, row, signal - before)
        if keep:
            store(sums, row, z)
            store(signals, row, signal)


@inline
def _term(context: Context, index: int, neuron: int, position: int, first: int) -> tuple[float, Floats]:
    """How far one moved weight went, and the column that it multiplies, from row `first` on."""
    layer, i = layer_of(context.shape, index), context.task.moved[position]
    distance = to_float32(context.task.points[i]) - context.anchor.weights[i]
    return distance, input_column(context, index, i - layer.first_weight - neuron * (layer.inputs + 1), first)


@inline
def input_column(context: Context, index: int, source: int, first: int) -> Floats:
    """What a layer's weight number `source` multiplies, from row `first` on."""
    layer, stride = layer_of(context.shape, index), context.columns.stride
    if source == layer.inputs:
        return context.constants.ones
    if index == 0:
        return skip(context.columns.inputs, source * stride + first)
    return skip(context.anchor.signals, (layer.first_neuron - layer.inputs + source) * stride + first)


@inline
def _change_neuron(context: Context, index: int, neuron: int, first: int, rows: int, keep: bool) -> Floats:
    """Return the change in the neuron's signal. With `keep`, update its caches too."""
    at = (layer_of(context.shape, index).first_neuron + neuron) * context.columns.stride + first
    sums, change = skip(context.anchor.sums, at), context.scratch.change
    is_output = index == context.shape.n_layers - 1
    # All terms but the last are added up first. The last one is fused with the activation.
    partial = sums
    for position in range(context.task.count - 1):
        scale, column = _term(context, index, neuron, position, first)
        add_scaled(partial, scale, column, change, rows)
        partial = change
    scale, column = _term(context, index, neuron, context.task.count - 1, first)
    signals = sums if is_output else skip(context.anchor.signals, at)
    columns = _Neuron(sums, partial, signals, change, is_uncached(context.columns.stride, MOVE_COLUMNS))
    activation = IDENTITY if is_output else context.shape.activation
    if activation == RELU:
        _signal_change(RELU, columns, scale, column, rows, keep)
    elif activation == LOGISTIC:
        _signal_change(LOGISTIC, columns, scale, column, rows, keep)
    elif activation == TANH:
        _signal_change(TANH, columns, scale, column, rows, keep)
    elif activation == STEP:
        _signal_change(STEP, columns, scale, column, rows, keep)
    else:
        _signal_change(IDENTITY, columns, scale, column, rows, keep)
    return change


@routine
def apply_move(context: Context, segment: int, keep: bool, totals: Doubles) -> None:
    """On one segment of rows, add the move's loss to `totals`, or with `keep` write it to the caches."""
    shape, anchor, stride = context.shape, context.anchor, context.columns.stride
    index, neuron, last = context.task.layer, context.task.neuron, shape.n_layers - 1
    is_one_vs_rest, is_deep = (index == last) & (context.loss.code == SOFTMAX_LOG), index + 1 < last
    if is_one_vs_rest:
        totals[0] += set_against_rest(context, neuron, segment)
    elif keep:
        forget_rest(anchor, segment)
    following = layer_of(shape, min(index + 1, last))
    if index == last:
        fan, fan_step = skip(context.constants.unit, shape.n_outputs - neuron), 1
    else:
        fan, fan_step = skip(anchor.weights, following.first_weight + neuron), following.inputs + 1
    chunk = context.scratch.chunk if is_deep else MOVE_CHUNK
    done, end = rows_of(context.columns, segment)
    while done < end:
        first, rows = done, min(chunk, end - done)
        done += rows
        change = _change_neuron(context, index, neuron, first, rows, keep)
        base = skip(anchor.sums, following.first_neuron * stride + first)
        outputs = Outputs(base, stride, fan, fan_step, change)
        if is_one_vs_rest:
            totals[0] += _against_rest(context, change, first, rows, keep)
            continue
        if is_deep or (keep and index < last):
            outputs = propagate(context, index + 1, outputs, rows, first if keep else -1)
        if not keep:
            add_loss(context, outputs, first, rows, totals)


@inline
def _against_rest(context: Context, change: Floats, first: int, rows: int, keep: bool) -> float:
    margins, signs = two_class_columns(context, first)
    if keep:
        add_scaled(margins, 1.0, change, margins, rows)
        return 0.0
    moved = Outputs(margins, 0, context.constants.ones, 0, change)
    return binary_log_loss(context, moved, signs, first, rows)


@inline
def propagate(context: Context, index: int, moved: Outputs, rows: int, cache_row: int) -> Outputs:
    """Write out the sums of the layer after the moved neuron, and pass through any layers after that."""
    sums, _, step = destination(context, index, cache_row)
    for k in range(layer_of(context.shape, index).neurons):
        before, scale = skip(moved.base, k * moved.pitch), moved.fan[k * moved.fan_step]
        add_scaled(before, scale, moved.change, skip(sums, k * step), rows)
    return forward_from_sums(context, context.anchor.weights, index, rows, cache_row)


@inline
def forward_from_sums(context: Context, weights: Floats, index: int, rows: int, cache_row: int) -> Outputs:
    """Go on to the outputs from a layer whose sums are at their `destination`."""
    sums, signals, step = destination(context, index, cache_row)
    shape = context.shape
    if index == shape.n_layers - 1:
        return unmoved(context.constants, sums, step)
    activate_columns(shape.activation, sums, signals, layer_of(shape, index).neurons, step, rows)
    base, pitch = forward(context, weights, index + 1, signals, step, rows, cache_row)
    return unmoved(context.constants, base, pitch)
