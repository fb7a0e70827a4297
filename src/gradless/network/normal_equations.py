"""The normal equations of a least-squares output layer: keeping them up to date, and solving them."""

import math

from gradless.compiling import inline
from gradless.network.context import MOVE_CHUNK, Context, layer_of
from gradless.network.lanes import LANES, fma, load, splat, total
from gradless.network.layers import to_float32
from gradless.network.losses import row_weights_at
from gradless.network.memory import Doubles, Floats, skip

RIDGE = 1e-6  # added to the mean squares, and as a fraction of them, since they are sums of float32


@inline
def _equations(context: Context) -> tuple[Doubles, int, int]:
    """The weighted products of the hidden signals, the ones and the targets, and their rows and columns.

    The columns lie in `anchor.signals` in that order.
    """
    unknowns = layer_of(context.shape, context.shape.n_layers - 1).inputs + 1
    return context.scratch.equations, unknowns, unknowns + context.shape.n_outputs


@inline
def update_equations(context: Context, first: int, end: int) -> None:
    """Recompute the products of the hidden neurons from `first` to `end` with every column."""
    products, unknowns, width = _equations(context)
    for i in range(first * width, end * width):
        products[i] = 0.0
    # In this order, the four columns stay in the nearest cache.
    for row in range(0, context.columns.rows, MOVE_CHUNK):
        for k in range(0, width, 4):
            for j in range(first, end if k < first else min(k + 4, end)):
                _add_products(context, j, k, row)
    for j in range(first, end):
        for k in range(unknowns):
            if not first <= k < j:
                products[k * width + j] = products[j * width + k]


@inline
def _add_products(context: Context, j: int, k: int, top: int) -> None:
    """Add one chunk's products of column `j` with the four from `k` on, which keeps the multipliers busy.

    Two columns are multiplied before the row's weight, so their order changes no bit.
    """
    (products, _, width), rows = _equations(context), min(MOVE_CHUNK, context.columns.rows - top)
    hidden, stride = layer_of(context.shape, context.shape.n_layers - 2), context.columns.stride
    columns = skip(context.anchor.signals, hidden.first_neuron * stride + top)
    row_weights, last = row_weights_at(context, top, rows), width - 1
    a = b = c = d = splat(0.0)
    for row in range(0, rows, LANES):
        signal, weight = load(columns, j * stride + row), load(row_weights, row)
        a = fma(signal * load(columns, k * stride + row), weight, a)
        b = fma(signal * load(columns, min(k + 1, last) * stride + row), weight, b)
        c = fma(signal * load(columns, min(k + 2, last) * stride + row), weight, c)
        d = fma(signal * load(columns, min(k + 3, last) * stride + row), weight, d)
    sums = total(a), total(b), total(c), total(d)
    for i in range(min(4, width - k)):
        products[j * width + k + i] += sums[i]


@inline
def solve_equations(context: Context, solution: Floats) -> None:
    """Gaussian elimination on the upper triangle. A positive definite matrix needs no pivoting."""
    products, unknowns, width = _equations(context)
    work = skip(products, unknowns * width)
    for i in range(unknowns * width):
        work[i] = products[i]
    for j in range(unknowns - 1):
        work[j * width + j] += context.loss.ridge + RIDGE * work[j * width + j]
    for j in range(unknowns):
        _eliminate(work, width, j)
        pivot = work[j * width + j]
        # The diagonal keeps the inverse. A unit that rounding has made redundant gets no weight.
        work[j * width + j] = 1 / pivot if pivot > 1e-7 * products[j * width + j] else 0.0
    for j in range(unknowns - 1, -1, -1):
        for output in range(context.shape.n_outputs):
            value = work[j * width + unknowns + output] * work[j * width + j]
            solution[output * unknowns + j] = weight = to_float32(value if math.isfinite(value) else 0.0)
            for above in range(j):
                work[above * width + unknowns + output] -= work[above * width + j] * weight


@inline
def _eliminate(work: Doubles, width: int, j: int) -> None:
    """Take the rows above from row `j`, four at a time, since a loop this short costs mostly its start."""
    for above in range(0, j, 4):
        (a, first), (b, second) = _multiple(work, width, j, above), _multiple(work, width, j, above + 1)
        (c, third), (d, fourth) = _multiple(work, width, j, above + 2), _multiple(work, width, j, above + 3)
        for k in range(j, width):
            taken = a * work[first + k] + b * work[second + k] + c * work[third + k] + d * work[fourth + k]
            work[j * width + k] -= taken


@inline
def _multiple(work: Doubles, width: int, j: int, above: int) -> tuple[float, int]:
    """How much of a row to take from row `j`, and where that row starts. Past the last, none of row 0."""
    if above >= j:
        return 0.0, 0
    return work[above * width + j] * work[above * width + above], above * width
