"""The forward pass on a table as users hold it: float32 or float64, in any order, and not yet scaled."""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from gradless.compiling import address_of, inline, kernel, pointer, prefetch
from gradless.network.activations import saturate
from gradless.network.context import Context, context_at
from gradless.network.lanes import LANES, lane_bits, larger, load, smaller, splat, store
from gradless.network.layers import forward, take_point
from gradless.network.memory import skip
from gradless.search.space import Vector

_VECTOR = types.Array(types.float64, 1, "C", readonly=True)
SIGNATURE = (
    types.int64,
    _VECTOR,
    types.Array(types.float32, 2, "A", readonly=True),
    types.Array(types.float64, 2, "A", readonly=True),
    _VECTOR,
    _VECTOR,
    _VECTOR,
    _VECTOR,
    types.Array(types.float64, 2, "C", readonly=True),
    types.float64[:, :],
)
NO_SINGLES, NO_DOUBLES = np.empty((0, 0), np.float32), np.empty((0, 0))
NO_RAMPS = np.empty((5, 0))

_BAND = 16  # rows that are turned into columns together: one cache line of each column


@kernel
def write_outputs(
    address: int,
    point: Vector,
    singles: NDArray[np.float32],
    doubles: NDArray[np.float64],
    offset: Vector,
    scale: Vector,
    lower: Vector,
    upper: Vector,
    ramps: NDArray[np.float64],
    result: NDArray[np.float64],
) -> bool:
    """The table is `singles` or `doubles`, so that one compile serves both. Says if no input was huge."""
    context, is_clean = context_at(address), True
    weights = take_point(context, pointer(address_of(point), np.float64))
    columns, chunk = context.columns.inputs, context.scratch.chunk
    for first in range(0, len(result), chunk):
        rows = min(chunk, len(result) - first)
        if len(singles):
            _scale_rows(context, singles, np.float32, first, rows, offset, scale)
        else:
            _scale_rows(context, doubles, np.float64, first, rows, offset, scale)
        for i in range(len(offset)):
            least, most = splat(lower[i]), splat(upper[i])
            for at in range(i * chunk, i * chunk + rows, LANES):
                values = load(columns, at)
                store(columns, at, smaller(larger(values, least), most))
                is_clean &= lane_bits(saturate(values) != values) == 0
        _add_ramps(context, ramps, len(offset), rows)
        outputs, pitch = forward(context, weights, 0, columns, chunk, (rows + LANES - 1) // LANES * LANES, -1)
        down, across = result.strides
        for k in range(context.shape.n_outputs):
            column = pointer(address_of(result) + first * down + k * across, np.float64)
            for row in range(rows):
                column[row * (down // 8)] = outputs[k * pitch + row]
    return is_clean


@inline
def _add_ramps(context: Context, ramps: NDArray[np.float64], n_numbers: int, rows: int) -> None:
    columns, chunk = context.columns.inputs, context.scratch.chunk
    for i in range(ramps.shape[1]):
        number, ramp = skip(columns, int(ramps[0, i]) * chunk), skip(columns, (n_numbers + i) * chunk)
        offset, scale, lower, upper = ramps[1, i], ramps[2, i], ramps[3, i], ramps[4, i]
        for row in range(0, rows, LANES):
            store(ramp, row, smaller(larger((load(number, row) - offset) * scale, lower), upper))


@inline
def _scale_rows(
    context: Context, table: Any, kind: Any, first: int, rows: int, offset: Vector, scale: Vector
) -> None:
    down, across = table.strides
    band, step = _BAND if abs(down) > abs(across) else rows, down // table.itemsize
    for top in range(0, rows, band):
        for i in range(len(offset)):
            source = pointer(address_of(table) + (first + top) * down + i * across, kind)
            column = skip(context.columns.inputs, i * context.scratch.chunk + top)
            shift, factor = offset[i], scale[i]
            # The CPU does not foresee this order of reading, so ask for the next band, a part at a time.
            ahead = address_of(table) + (first + top + band) * down + i * band * across
            if band == _BAND:
                prefetch(ahead)
                prefetch(ahead + 64)
            for row in range(min(band, rows - top)):  # through pointers, a contiguous column goes on lanes
                column[row] = (source[row * step] - shift) * factor
