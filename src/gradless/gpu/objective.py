"""A network's loss on a table that lies on a JAX device."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from gradless.compiling import kernel, reduction
from gradless.gpu import kernels, losses
from gradless.gpu.devices import block_floats, free_bytes
from gradless.network import Loss, Network, Rows
from gradless.network.activations import HUGE
from gradless.network.losses import F_SCORE
from gradless.network.samples import Strata
from gradless.search import Objective
from gradless.search.objective import Points
from gradless.search.space import Vector


class DeviceObjective(Objective):
    """As `NetworkObjective` or, given a `sample_size`, as `SampledObjective`, with the same samples."""

    takes_batches = True
    serves_moves = True

    def __init__(
        self,
        network: Network,
        rows: Rows,
        loss: Loss,
        device: Any,
        penalty: float | Sequence[float] = 0.0,
        sample_size: int | None = None,
    ) -> None:
        self.network, self._device, self._labels = network, device, rows.targets[:, 0]
        self._tables = _put_tables(rows, device)
        self._setup = kernels.Setup(network.layer_sizes, network.activation, loss, block_floats(device))
        self._strata = None if sample_size is None else Strata.of(rows.weights, sample_size)
        self.is_noisy, self._sample, self._batch_size = sample_size is not None, -1, 1
        self._use_rows(np.arange(len(rows.weights)), rows.weights)
        self.use_sample(0)
        self.penalise(penalty)

    def penalise(self, penalty: float | Sequence[float]) -> None:
        self._penalties = np.zeros(self.network.n_weights)
        layers = self.network.neurons(self._penalties)
        for layer, coefficient in zip(layers, np.full(len(layers), penalty), strict=True):
            layer[:, :-1] = coefficient

    def use_sample(self, sample: int) -> None:
        if self._strata is not None and sample != self._sample:
            self._sample, chosen = sample, self._strata.rows(sample)
            self._use_rows(chosen, np.ones(len(chosen)))

    def __call__(self, points: Points) -> Vector:
        count, singles = len(points), np.clip(points, -HUGE, HUGE).astype(np.float32)
        # Each size of batch is compiled apart, so a search's are all made the same.
        padded = np.resize(singles, (max(count, self._batch_size if count > 1 else 1), singles.shape[1]))
        sums = self._summed(kernels.totals_of_points, padded, max(self._setup.sizes))[:count]
        return self._loss(sums) + np.square(singles, dtype=np.float64) @ self._penalties

    def values_of_moves(self, anchor: Vector, indices: NDArray[np.int64], new_values: Vector) -> Vector:
        """The device moves every weight once in a pass, so each rising run of indices takes one pass."""
        size, values = len(anchor), np.empty(len(indices))
        ends = [0, *(np.flatnonzero(indices[1:] <= indices[:-1]) + 1), len(indices)]
        widest = max(
            (inputs + 1) * kernels.fan_out(self._setup, d) for d, inputs in enumerate(self._setup.sizes[:-1])
        )
        request, sums = np.empty((2, size), np.float32), None
        for first, end in itertools.pairwise(ends):
            moved, moved_to = indices[first:end], new_values[first:end]
            if _write_request(anchor, moved, moved_to, request) or sums is None:
                sums = self._summed(kernels.totals_of_moves, request, widest)
                rises = sums[:-1] if len(moved) == size else sums[moved]
                values[first:end] = self._loss(rises + sums[-1])
            else:
                values[first:end] = self._loss(sums[-1:])
        _add_penalties(self._penalties, anchor, indices, new_values, values)
        return values

    def measure(self, point: Vector) -> tuple[Vector, float]:
        return point.astype(np.float32).astype(np.float64), float(self.value(point))

    @contextlib.contextmanager
    def serving(self, points: int, moves: int) -> Iterator[None]:
        """Compiles for these requests, before the search's clock starts."""
        self._batch_size, zeros = points, np.zeros((points, self.network.n_weights))
        for count in {1, points}:
            self(zeros[:count])
        if moves:
            self.values_of_moves(zeros[0], np.zeros(1, np.int64), np.zeros(1))
        yield

    def _use_rows(self, chosen: NDArray[np.int64], weights: Vector) -> None:
        self._rows, self._weights = chosen.astype(np.int32), (weights / weights.sum()).astype(np.float32)
        self._support: Any = np.zeros(max(self.network.layer_sizes[-1], 2))
        if self._setup.loss.code == F_SCORE:
            self._support = np.bincount(
                self._labels[chosen].astype(np.intp), self._weights, len(self._support)
            )

    def _summed(self, totals: Callable[..., Any], request: NDArray[np.float32], floats_a_row: int) -> Points:
        """The totals over all the rows in use, in blocks of one size that fit the device."""
        count = len(self._rows)
        n_blocks = -(-count // max(self._setup.floats // floats_a_row, 1))
        rows, weights = self._rows[None], self._weights[None]
        if n_blocks > 1:
            padding, request = (0, -count % n_blocks), jax.device_put(request, self._device)
            rows, weights = (np.pad(each[0], padding).reshape(n_blocks, -1) for each in (rows, weights))
        blocks = (kernels.Block(*self._tables, *each) for each in zip(rows, weights, strict=True))
        sums: Any = 0.0
        for block in blocks:
            sums = sums + np.asarray(totals(self._setup, block, request), np.float64)
        return sums

    def _loss(self, sums: Points) -> Vector:
        return losses.finished(self._setup.loss, sums, self._support)


@kernel
def _write_request(
    anchor: Vector, moved: NDArray[np.int64], moved_to: Vector, request: NDArray[np.float32]
) -> bool:
    """Its rows are the anchor and each weight's step. Returns whether any weight moves."""
    for i in range(len(anchor)):
        request[0, i], request[1, i] = anchor[i], 0.0
    any_moves = False
    for k in range(len(moved)):
        request[1, moved[k]] = step = moved_to[k] - anchor[moved[k]]
        any_moves |= step != 0
    return any_moves


@kernel
def _add_penalties(
    penalties: Vector, anchor: Vector, moved: NDArray[np.int64], moved_to: Vector, values: Vector
) -> None:
    at_anchor = _penalty(penalties, anchor)
    for k in range(len(moved)):
        before, after = anchor[moved[k]], moved_to[k]
        values[k] += at_anchor + penalties[moved[k]] * (after - before) * (after + before)


@reduction
def _penalty(penalties: Vector, point: Vector) -> float:
    total = 0.0
    for i in range(len(point)):
        total += penalties[i] * point[i] * point[i]
    return total


def _put_tables(rows: Rows, device: Any) -> tuple[Any, Any]:
    needed, free = 4 * (rows.inputs.size + rows.targets.size), free_bytes(device)
    if free is not None and 2 * needed > free:
        raise ValueError(
            f"The table takes {needed / 2**30:,.1f} GiB, and may have half of the {free / 2**30:,.1f} GiB "
            'that are free on the GPU. Use fewer rows, or device="cpu".'
        )
    inputs, targets = (jax.device_put(np.asarray(table, np.float32), device) for table in rows[:2])
    return inputs.clip(-HUGE, HUGE), targets
