"""Incremental evaluation: after a move in one neuron, recompute only that neuron and what follows it."""

from typing import Any, NamedTuple

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.activations import IDENTITY, LOGISTIC, RELU, STEP, TANH, activate
from gradless.network.focus import focus_on, lose_focus, rival_columns
from gradless.network.job import MOVE_CHUNK, MOVE_COLUMNS, Job, floats, is_uncached, layer_of, rows_of
from gradless.network.lanes import LANES, Floats, fma, load, store, stream
from gradless.network.layers import activate_columns, destination, forward, narrow
from gradless.network.losses import SOFTMAX_LOG, Outputs, add_loss, binary_log_loss


class _Neuron(NamedTuple):
    """One neuron's columns."""

    sums: Floats
    partial: Floats  # the sums, with all of a move but its last weight applied
    signals: Floats
    change: Floats
    is_far: bool


@inline
def moved_neuron(job: Job, moved: Any, count: int) -> tuple[int, int]:
    """The layer and the neuron that hold all the moved weights. The layer is -1 if no one neuron does."""
    index = job.n_layers - 1
    while layer_of(job, index).first_weight > moved[0]:
        index -= 1
    layer = layer_of(job, index)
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
def _term(job: Job, index: int, neuron: int, position: int, first: int) -> tuple[float, Floats]:
    """How far one moved weight went, and the column that it multiplies, from row `first` on."""
    layer, i = layer_of(job, index), pointer(job.moved, np.int64)[position]
    distance = narrow(pointer(job.points, np.float64)[i]) - floats(job.anchor, 0)[i]
    return distance, input_column(job, index, i - layer.first_weight - neuron * (layer.inputs + 1), first)


@inline
def input_column(job: Job, index: int, source: int, first: int) -> Floats:
    """What a layer's weight number `source` multiplies, from row `first` on."""
    layer = layer_of(job, index)
    if source == layer.inputs:
        return floats(job.ones, 0)
    if index == 0:
        return floats(job.inputs, source * job.stride + first)
    return floats(job.signals, (layer.first_neuron - layer.inputs + source) * job.stride + first)


@inline
def _change_neuron(job: Job, index: int, neuron: int, first: int, rows: int, keep: bool) -> Floats:
    """Return the change in the neuron's signal. With `keep`, update its caches too."""
    at = (layer_of(job, index).first_neuron + neuron) * job.stride + first
    sums, change = floats(job.sums, at), floats(job.change, 0)
    is_output = index == job.n_layers - 1
    # All terms but the last are added up first. The last one is fused with the activation.
    partial = sums
    for position in range(job.count - 1):
        scale, column = _term(job, index, neuron, position, first)
        add_scaled(partial, scale, column, change, rows)
        partial = change
    scale, column = _term(job, index, neuron, job.count - 1, first)
    columns = _Neuron(
        sums,
        partial,
        sums if is_output else floats(job.signals, at),
        change,
        is_uncached(job.stride, MOVE_COLUMNS),
    )
    activation = IDENTITY if is_output else job.activation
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
def apply_move(job: Job, segment: int, keep: bool, totals: Any) -> None:
    """On one segment of rows, add the move's loss to `totals`, or with `keep` write it to the caches."""
    index, neuron, last = job.layer, job.neuron, job.n_layers - 1
    is_focused, is_deep = (index == last) & (job.loss == SOFTMAX_LOG), index + 1 < last
    if is_focused:
        totals[0] += focus_on(job, neuron, segment)
    elif keep:
        lose_focus(job, segment)
    following = layer_of(job, min(index + 1, last))
    if index == last:
        fan, fan_step = floats(job.unit, job.n_outputs - neuron), 1
    else:
        fan, fan_step = floats(job.anchor, following.first_weight + neuron), following.inputs + 1
    chunk, (done, end) = job.chunk if is_deep else MOVE_CHUNK, rows_of(job, segment)
    while done < end:
        first, rows = done, min(chunk, end - done)
        done += rows
        change = _change_neuron(job, index, neuron, first, rows, keep)
        base = floats(job.sums, following.first_neuron * job.stride + first)
        outputs = Outputs(base, job.stride, fan, fan_step, change)
        if is_focused:
            totals[0] += _against_rival(job, change, first, rows, keep)
            continue
        if is_deep or (keep and index < last):
            outputs = _carry_on(job, index + 1, outputs, rows, first if keep else -1)
        if not keep:
            add_loss(job, outputs, first, rows, totals)


@inline
def _against_rival(job: Job, change: Floats, first: int, rows: int, keep: bool) -> float:
    margins, signs = rival_columns(job, first)
    if keep:
        add_scaled(margins, 1.0, change, margins, rows)
        return 0.0
    return binary_log_loss(job, Outputs(margins, 0, floats(job.ones, 0), 0, change), signs, first, rows)


@inline
def _carry_on(job: Job, index: int, moved: Outputs, rows: int, cache_row: int) -> Outputs:
    """Write out the sums of the layer after the moved neuron, and pass through any layers after that."""
    sums, _, step = destination(job, index, cache_row)
    for k in range(layer_of(job, index).neurons):
        before, scale = floats(moved.base, k * moved.pitch), moved.fan[k * moved.fan_step]
        add_scaled(before, scale, moved.change, floats(sums, k * step), rows)
    return onwards(job, floats(job.anchor, 0), index, rows, cache_row)


@inline
def onwards(job: Job, weights: Floats, index: int, rows: int, cache_row: int) -> Outputs:
    """Go on to the outputs from a layer whose sums are at their `destination`."""
    sums, signals, step = destination(job, index, cache_row)
    if index == job.n_layers - 1:
        return unmoved(job, sums, step)
    activate_columns(job.activation, sums, signals, layer_of(job, index).neurons, step, rows)
    base, pitch = forward(job, weights, index + 1, signals, step, rows, cache_row)
    return unmoved(job, base, pitch)


@inline
def unmoved(job: Job, base: Floats, pitch: int) -> Outputs:
    return Outputs(base, pitch, floats(job.unit, 0), 0, floats(job.ones, 0))
