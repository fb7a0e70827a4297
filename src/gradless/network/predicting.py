"""The forward pass on a table that is given row by row, as users hold it."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from gradless.compiling import address_of, kernel
from gradless.network.activations import saturate
from gradless.network.job import floats, job_at
from gradless.network.lanes import LANES, load, splat, store, total, where
from gradless.network.layers import forward, take_point
from gradless.search.space import Vector

SIGNATURE = (
    types.int64,
    types.Array(types.float64, 1, "C", readonly=True),
    types.Array(types.float32, 2, "A", readonly=True),
    types.float64[:, ::1],
)


@kernel
def write_outputs(
    address: int, point: Vector, table: NDArray[np.float32], result: NDArray[np.float64]
) -> bool:
    """Returns whether the table held NaN."""
    job = job_at(address)
    weights, columns, chunk = take_point(job, address_of(point)), floats(job.inputs, 0), job.chunk
    (down, across), gaps = table.strides, splat(0.0)
    for first in range(0, len(table), chunk):
        rows = min(chunk, len(table) - first)
        for i in range(table.shape[1]):
            source, column = (
                floats(address_of(table) + first * down + i * across, 0),
                floats(columns, i * chunk),
            )
            for row in range(rows):  # through pointers, LLVM copies a contiguous column on vector lanes
                column[row] = source[row * (down // 4)]
            for row in range(0, rows, LANES):
                values = load(column, row)
                store(column, row, saturate(values))
                gaps += where(values != values, 1.0, 0.0)
        outputs, pitch = forward(job, weights, 0, columns, chunk, (rows + LANES - 1) // LANES * LANES, -1)
        for k in range(job.n_outputs):
            for row in range(rows):
                result[first + row, k] = outputs[k * pitch + row]
    return total(gaps) > 0
