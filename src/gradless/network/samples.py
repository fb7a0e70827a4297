"""A network's loss on samples of the rows: a noisy objective, whose cost does not grow with the table.

The table is cut into as many strata of equal weight as a sample has rows, and each gives one. So a row is
drawn in proportion to its weight, a sample needs no weights of its own, and a sorted table does no harm. From
one sample number to the next, each stratum steps on by the golden ratio, which visits its rows evenly.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import inline, kernel, prefetch, routine
from gradless.network.activations import saturate
from gradless.network.context import Context, Sampler, context_at, whole_tiles
from gradless.network.lanes import LANES, load, store, transpose
from gradless.network.layers import to_float32
from gradless.network.layout import Network
from gradless.network.losses import F_SCORE
from gradless.network.memory import Doubles, Floats, Integers, address_in, count_below, skip
from gradless.network.objective import Loss, Matrix, NetworkObjective, Rows
from gradless.network.threads import PERFORM, WORTH_SHARING, collect, post
from gradless.search.objective import SAMPLE, call
from gradless.search.space import Vector

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # the ratio's fraction, times 2**64


class Strata(NamedTuple):
    shares: Vector  # of the total weight, up to each row's end
    offsets: Vector  # where each stratum starts its steps

    @classmethod
    def of(cls, weights: Vector, size: int) -> Self:
        totals = np.cumsum(weights, dtype=np.float64)
        return cls(totals / totals[-1], np.random.default_rng(0).random(size))

    def rows(self, sample: int) -> NDArray[np.int64]:
        chosen = np.empty(len(self.offsets), np.int64)
        _write_rows(self.shares, self.offsets, sample, chosen)
        return chosen


class SampledObjective(NetworkObjective):
    """A `NetworkObjective` on `size` rows, which the sample number picks. It starts on sample 0."""

    is_noisy = True

    def __init__(
        self,
        network: Network,
        rows: Rows,
        loss: Loss,
        size: int,
        penalty: float | Sequence[float] = 0.0,
        threads: int = 1,
    ) -> None:
        if rows.solved_for is not None:
            raise ValueError("A least-squares output layer needs all the rows, and not samples of them.")
        self._segment = min(whole_tiles(max(size // 4, 64)), self._segment)  # so that threads can share it
        threads = min(threads, max(size * network.n_weights // WORTH_SHARING, 1))
        self._tables = inputs, targets = by_rows(rows.inputs), by_rows(rows.targets)
        blank = Rows(np.zeros((size, inputs.shape[1])), np.zeros((size, targets.shape[1])), np.ones(size))
        super().__init__(network, blank, loss, penalty, threads)
        memory, (shares, offsets) = self._memory, Strata.of(rows.weights, size)
        self._chosen, chosen = memory.zeros(size + 2 * LANES, dtype=np.int64)
        sampler = Sampler(
            passes_to=self._put_in_front(_evaluate),
            inputs=inputs.ctypes.data,
            targets=targets.ctypes.data,
            n_inputs=inputs.shape[1],
            n_targets=targets.shape[1],
            n_rows=len(shares),
            shares=memory.copy(shares),
            is_scored=memory.copy(np.isin(range(max(network.layer_sizes[-1], 2)), loss.scored) * 1.0),
            size=size,
            offsets=memory.copy(offsets),
            chosen=chosen,
        )
        for context in self._contexts:
            context.sampler = sampler
        # Each thread draws its own copy, which is quicker than writing one that another core has read.
        for context in self._contexts[1:]:
            context.columns.inputs = memory.reserve(inputs.shape[1], self._stride)
            context.columns.targets = memory.reserve(targets.shape[1], self._stride)
        self.use_sample(0)

    def use_sample(self, sample: int) -> None:
        _use_sample(*self.compiled, sample)

    @property
    def sample_rows(self) -> NDArray[np.int64]:
        """The numbers of the rows in use."""
        return self._chosen[: self._count].copy()


def by_rows(table: Matrix) -> NDArray[np.float32]:
    """With no copy if it is float32 in that order already. What overflows is clipped as it is drawn."""
    if table.dtype == np.float32 and table.flags.c_contiguous:
        return table
    result = np.empty(table.shape, np.float32)
    with np.errstate(over="ignore"):
        # A block at a time, so that the transpose stays in the cache.
        for top, left in itertools.product(range(0, len(table), 2048), range(0, table.shape[1], 64)):
            block = np.s_[top : top + 2048, left : left + 64]
            result[block] = table[block]
    return result


@kernel
def _use_sample(function: int, address: int, sample: int) -> None:
    call(function, address, SAMPLE, 0, sample, 0, 0)


def _evaluate(address: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
    context = context_at(address)
    sampler, threads = context.sampler, context.threads
    if operation == SAMPLE:
        _choose_rows(sampler.shares, sampler.n_rows, sampler.offsets, sampler.size, count, sampler.chosen)
        for thread in range(1, threads.count):
            context_at(threads.contexts[thread]).task.operation = SAMPLE
            post(threads, thread)
        _take_sample(context)
        collect(threads, threads.count)
        if context.loss.code == F_SCORE:
            _count_classes(context)
    elif operation == PERFORM and context.task.operation == SAMPLE:
        _take_sample(context)
    else:
        call(sampler.passes_to, address, operation, points, count, moved, values)


@inline
def _take_sample(context: Context) -> None:
    _take_rows(context, context.sampler.inputs, context.sampler.n_inputs, context.columns.inputs)
    _take_rows(context, context.sampler.targets, context.sampler.n_targets, context.columns.targets)


@inline
def _count_classes(context: Context) -> None:
    support, labels = context.loss.support, context.columns.targets
    for k in range(context.loss.n_totals // 2):
        support[k] = 0
    for row in range(context.sampler.size):
        support[int(labels[row])] += context.sampler.is_scored[int(labels[row])]


@kernel
def _write_rows(shares: Vector, offsets: Vector, sample: int, chosen: NDArray[np.int64]) -> None:
    _choose_rows(shares, len(shares), offsets, len(offsets), sample, chosen)


@inline
def _choose_rows(
    shares: Doubles, n_rows: int, offsets: Doubles, size: int, sample: int, chosen: Integers
) -> None:
    turn = float((np.uint64(sample) * _GOLDEN) >> np.uint64(11)) * 2.0**-53
    for stratum in range(size):
        within = offsets[stratum] + turn
        share = (stratum + within - int(within)) / size
        # Equal weights, the usual case, need no search.
        row = min(int(share * n_rows), n_rows - 1)
        if shares[row] <= share or (row and shares[row - 1] > share):
            row = count_below(shares, n_rows - 1, share)
        chosen[stratum] = row


@routine
def _take_rows(context: Context, table: Floats, width: int, columns: Floats) -> None:
    stride, square, in_squares = context.columns.stride, context.scratch.change, width - width % LANES
    for top in range(0, context.columns.rows, LANES):
        chosen = skip(context.sampler.chosen, top)
        for left in range(0, in_squares, LANES):
            for row in range(LANES):
                ahead = address_in(skip(table, chosen[LANES + row] * width + left))  # no CPU foresees these
                prefetch(ahead)
                prefetch(ahead + 64)
                store(square, row * LANES, saturate(load(table, chosen[row] * width + left)))
            transpose(square, skip(columns, left * stride + top), stride)
        for row in range(LANES):
            prefetch(address_in(skip(table, chosen[LANES + row] * width + in_squares)))
            for i in range(in_squares, width):
                columns[i * stride + top + row] = to_float32(table[chosen[row] * width + i])
