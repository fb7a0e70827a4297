"""The forward pass on vector lanes."""

import numpy as np

from gradless.compiling import inline, routine
from gradless.network.activations import HUGE, IDENTITY, LOGISTIC, RELU, STEP, TANH, activate
from gradless.network.context import Context, is_uncached, layer_of
from gradless.network.lanes import LANES, fma, load, splat, store, stream
from gradless.network.memory import Doubles, Floats, skip

_GROUP = 6


@inline
def _sum_group(
    size: int, weights: Floats, inputs: int, source: Floats, pitch: int, target: Floats, step: int, rows: int
) -> None:
    """Each input that is loaded feeds `size` accumulators that stay in registers. `size` is a constant."""
    width, is_far = inputs + 1, is_uncached(pitch, inputs)
    w1, w2, w3 = skip(weights, width), skip(weights, 2 * width), skip(weights, 3 * width)
    w4, w5 = skip(weights, 4 * width), skip(weights, 5 * width)
    for row in range(0, rows, LANES):
        a = splat(weights[inputs])
        b = splat(w1[inputs]) if size > 1 else a
        c, d = splat(w2[inputs]) if size > 2 else a, splat(w3[inputs]) if size > 3 else a
        e, f = splat(w4[inputs]) if size > 4 else a, splat(w5[inputs]) if size > 5 else a
        for i in range(inputs):
            x = stream(source, i * pitch + row, is_far)
            a = fma(x, weights[i], a)
            b = fma(x, w1[i], b) if size > 1 else b
            c = fma(x, w2[i], c) if size > 2 else c
            d = fma(x, w3[i], d) if size > 3 else d
            e = fma(x, w4[i], e) if size > 4 else e
            f = fma(x, w5[i], f) if size > 5 else f
        store(target, row, a)
        if size > 1:
            store(target, step + row, b)
        if size > 2:
            store(target, 2 * step + row, c)
        if size > 3:
            store(target, 3 * step + row, d)
        if size > 4:
            store(target, 4 * step + row, e)
        if size > 5:
            store(target, 5 * step + row, f)


@routine
def weighted_sums(
    weights: Floats,
    inputs: int,
    neurons: int,
    source: Floats,
    pitch: int,
    target: Floats,
    step: int,
    rows: int,
) -> None:
    """Columns are `pitch` apart in the source and `step` apart in the target."""
    groups = (neurons + _GROUP - 1) // _GROUP
    while groups:
        # Even groups keep the multipliers busy: 8 neurons go as 4 + 4, never 6 + 2.
        size = neurons if groups == 1 else (neurons + 1) // 2 if groups == 2 else _GROUP
        if size == 6:
            _sum_group(6, weights, inputs, source, pitch, target, step, rows)
        elif size == 5:
            _sum_group(5, weights, inputs, source, pitch, target, step, rows)
        elif size == 4:
            _sum_group(4, weights, inputs, source, pitch, target, step, rows)
        elif size == 3:
            _sum_group(3, weights, inputs, source, pitch, target, step, rows)
        elif size == 2:
            _sum_group(2, weights, inputs, source, pitch, target, step, rows)
        else:
            _sum_group(1, weights, inputs, source, pitch, target, step, rows)
        weights, target = skip(weights, size * (inputs + 1)), skip(target, size * step)
        neurons -= size
        groups -= 1


@inline
def _activate_all(activation: int, sums: Floats, signals: Floats, columns: int, step: int, rows: int) -> None:
    for column in range(columns):
        for row in range(column * step, column * step + rows, LANES):
            store(signals, row, activate(activation, load(sums, row)))


@routine
def activate_columns(
    activation: int, sums: Floats, signals: Floats, columns: int, step: int, rows: int
) -> None:
    if step == rows:
        columns, rows = 1, columns * rows
    if activation == RELU:
        _activate_all(RELU, sums, signals, columns, step, rows)
    elif activation == LOGISTIC:
        _activate_all(LOGISTIC, sums, signals, columns, step, rows)
    elif activation == TANH:
        _activate_all(TANH, sums, signals, columns, step, rows)
    elif activation == STEP:
        _activate_all(STEP, sums, signals, columns, step, rows)
    else:
        _activate_all(IDENTITY, sums, signals, columns, step, rows)


@inline
def destination(context: Context, index: int, cache_row: int) -> tuple[Floats, Floats, int]:
    """Where a layer's sums and signals go, and the step between their columns.

    That is the caches from `cache_row` on, or scratch memory if `cache_row` is negative.
    """
    if cache_row >= 0:
        anchor, stride = context.anchor, context.columns.stride
        first = layer_of(context.shape, index).first_neuron * stride + cache_row
        return skip(anchor.sums, first), skip(anchor.signals, first), stride
    scratch = context.scratch
    columns = skip(scratch.layers, (index & 1) * context.shape.widest * scratch.chunk)
    return columns, columns, scratch.chunk


@routine
def forward(
    context: Context, weights: Floats, first_layer: int, source: Floats, pitch: int, rows: int, cache_row: int
) -> tuple[Floats, int]:
    """Take one chunk through the layers from `first_layer` on. Returns the raw outputs and their pitch."""
    shape = context.shape
    for index in range(first_layer, shape.n_layers):
        layer = layer_of(shape, index)
        sums, signals, step = destination(context, index, cache_row)
        own = skip(weights, layer.first_weight)
        weighted_sums(own, layer.inputs, layer.neurons, source, pitch, sums, step, rows)
        source, pitch = sums, step
        if index < shape.n_layers - 1:
            activate_columns(shape.activation, sums, signals, layer.neurons, step, rows)
            source = signals
    return source, pitch


@inline
def to_float32(value: float) -> np.float32:
    value = value if value > -HUGE else -HUGE
    return np.float32(value if value < HUGE else HUGE)


@inline
def take_point(context: Context, point: Doubles) -> Floats:
    """Round a point into `scratch.weights`."""
    weights = context.scratch.weights
    for i in range(context.shape.n_variables):
        weights[i] = to_float32(point[i])
    return weights
