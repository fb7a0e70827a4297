"""The record through which kernels see a network, its rows and their working memory.

Tables are stored column by column in float32, `stride` numbers apart, and padded with rows of weight zero to
whole tiles of LANES rows. Kernels work on a chunk of rows at a time, small enough to stay in the CPU's cache.
"""

import ctypes
import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numpy.typing import DTypeLike, NDArray

from gradless.compiling import inline, intrinsic, pointer
from gradless.network.lanes import LANES

Job = Any

_ADDRESSES = (
    "layers",  # int64 rows of Layer
    "inputs",
    "targets",
    "row_weights",
    "closes",  # uint8 for each tile; see losses.product_runs
    "support",  # float64 weight of each class
    "penalties",  # the L2 coefficient of each weight
    "anchor",  # the weights that the two caches belong to
    "sums",  # cache: each neuron's weighted sum on each row
    "signals",  # cache: each hidden neuron's activation on each row
    "rival",  # cache: two columns, and
    "focus",  # two float64 for each segment; see focus.py
    "weights",  # the point under evaluation
    "scratch",  # two sets of columns of `chunk` rows, which layers write in turn
    "change",  # two columns of MOVE_CHUNK rows
    "terms",  # int64 pairs of a weight and its neuron; see nearby.py
    "logits",  # one tile for each output
    "indices",  # 0, 1, 2 and so on, for each output
    "unit",  # a 1 between two runs of zeros
    "ones",  # a column of MOVE_CHUNK ones
    "totals",  # float64, `n_totals` for each segment
    "normal",  # float64 working memory of the least-squares layer
    "crew",  # int64 addresses of every thread's job
    "function",  # the objective that this job belongs to
)
_COUNTS = (
    *("n_layers", "n_weights", "n_variables", "n_outputs", "widest", "activation", "loss", "n_totals"),
    *("rows", "unweighted_rows", "stride", "chunk", "segment", "n_segments", "n_crew", "accepted"),
    *("n_terms", "most_terms"),
    *("work", "near_work", "move_work"),  # multiplications in a pass, a nearby point and a move, roughly
)
_TASK = (
    "ticket",
    "layer",
    "neuron",
    "operation",
    "points",
    "count",
    "moved",
    "values",
    "first",
    "last",
    "task_totals",
)
_NUMBERS = ("factor", "quantile", "ridge", "anchor_penalty")

JOB = np.dtype(
    [(name, np.int64) for name in _ADDRESSES + _COUNTS + _TASK] + [(name, np.float64) for name in _NUMBERS],
    align=True,
)
MOVE_CHUNK = 1024
MOVE_COLUMNS = 12  # about how many a move reads


class Layer(NamedTuple):
    """Each neuron's weights are consecutive: one for each input, then its bias."""

    inputs: int
    neurons: int
    first_weight: int
    first_neuron: int


@inline
def layer_of(job: Job, index: int) -> Layer:
    row = pointer(job.layers + 32 * index, np.int64)
    return Layer(row[0], row[1], row[2], row[3])


@inline
def rows_of(job: Job, segment: int) -> tuple[int, int]:
    return segment * job.segment, min((segment + 1) * job.segment, job.rows)


@inline
def is_uncached(stride: int, columns: int) -> bool:
    """Whether so many columns are too much for the CPU's caches."""
    return stride * columns > 2**22


@intrinsic
def job_at(_: Any, address: Any) -> Any:
    record = from_dtype(JOB)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(record))

    return record(types.int64), emit


@intrinsic
def floats(_: Any, base: Any, offset: Any) -> Any:
    """A pointer `offset` float32s past an address or another pointer."""
    is_pointer = isinstance(base, types.CPointer)

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = args[0] if is_pointer else builder.inttoptr(args[0], ir.FloatType().as_pointer())
        return builder.gep(first, [args[1]])

    return types.CPointer(types.float32)(base if is_pointer else types.int64, types.intp), emit


def whole_tiles(rows: int) -> int:
    return -(-rows // LANES) * LANES


def odd_tiles(rows: int) -> int:
    """Columns this far apart fall in different sets of the CPU's cache."""
    return whole_tiles(rows) | LANES


class Memory:
    """Owns the arrays that a job points to."""

    def __init__(self) -> None:
        self._arrays: list[NDArray[Any]] = []

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> tuple[NDArray[Any], int]:
        """An array that starts on a cache line and shares none with another, and its address."""
        raw = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 128, np.uint8)
        self._arrays.append(raw)
        address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))  # much faster than raw.ctypes
        skip = -address % 64
        return np.ndarray(shape, dtype, raw, skip), address + skip

    def copy(self, values: NDArray[Any]) -> int:
        array, address = self.zeros(*values.shape, dtype=values.dtype)
        array[...] = values
        return address
