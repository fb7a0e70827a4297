"""A network's loss on a table, as an objective for the search loop."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import address_of, c_function, kernel
from gradless.network import evaluation, least_squares
from gradless.network.activations import HUGE
from gradless.network.crew import WORTH_SHARING, serving
from gradless.network.job import MOVE_CHUNK, Job, Memory, odd_tiles, whole_tiles
from gradless.network.lanes import LANES
from gradless.network.layout import Network
from gradless.network.losses import F_SCORE, product_runs
from gradless.network.nearby import most_terms, usual_saving
from gradless.network.normal_equations import RIDGE
from gradless.search import CompiledObjective
from gradless.search.objective import POINTS, SIGNATURE, call
from gradless.search.space import Vector

Table = NDArray[np.floating[Any]]

_SEGMENT = 2 * MOVE_CHUNK  # rows are shared among threads in runs of this many
_BATCH_COST = 4  # whole points must cross to another core's cache, so a batch needs more work to repay it


class Loss(NamedTuple):
    """A code from `losses`, and what it needs to know."""

    code: int
    factor: float = 1.0  # multiplies the weighted mean over rows
    quantile: float = 0.5
    scored: tuple[int, ...] = ()  # the classes whose F1 scores are averaged


class Rows(NamedTuple):
    """Tables with a row for each sample."""

    inputs: Table
    targets: Table  # as the loss's code wants them
    weights: Vector
    solved_for: Table | None = None  # what a least-squares output layer aims at; None if it is searched

    def take(self, chosen: NDArray[Any]) -> "Rows":
        return Rows(*(None if table is None else table[chosen] for table in self))  # type: ignore[arg-type]


class NetworkObjective:
    """The weighted mean loss, plus an L2 `penalty` (one, or one a layer) on all weights but the biases."""

    def __init__(
        self,
        network: Network,
        rows: Rows,
        loss: Loss,
        penalty: float | Sequence[float] = 0.0,
        threads: int = 1,
    ) -> None:
        self.network, self._memory = network, Memory()
        self._count = len(rows.weights)
        self._stride = odd_tiles(self._count)
        self._solves = rows.solved_for is not None
        self.n_variables = network.layers[-1].first_weight if self._solves else network.n_weights
        shared = self._shared_fields(rows, loss)
        self.work = shared["work"]  # of a full pass, in multiplications
        self._jobs: list[Job] = []
        self._move_work = shared["move_work"] if shared["n_segments"] > 1 else 0
        crew, shared["crew"] = self._memory.zeros(threads, dtype=np.int64)
        for index in reversed(range(threads)):
            job, crew[index] = network.new_job(self._memory, self._count)
            for name, value in shared.items():
                job[name] = value
            job["n_crew"] = threads
            self._jobs.append(job)
            job["logits"] = self._memory.zeros(network.layer_sizes[-1], LANES)[1]
            job["change"] = self._memory.zeros(2, MOVE_CHUNK)[1]
            job["terms"] = self._memory.zeros(shared["most_terms"], 2, dtype=np.int64)[1]
            job["totals"] = self._memory.zeros(shared["n_segments"], shared["n_totals"], dtype=np.float64)[1]
            self._weights, job["weights"] = self._memory.zeros(whole_tiles(network.n_weights))
            if self._solves:
                self._prepare_least_squares(job, rows)
        self._crew = crew.tolist()
        self.compiled = CompiledObjective(shared["function"], self._crew[0])
        self.penalise(penalty)

    def penalise(self, penalty: float | Sequence[float]) -> None:
        """Change the penalty, between searches."""
        layers = self.network.neurons(self._penalties)
        coefficients = np.full(len(layers), penalty)
        for layer, coefficient in zip(layers, coefficients, strict=True):
            layer[:, :-1] = coefficient
        for job in self._jobs:
            job["ridge"] = (2 * coefficients[-1] + RIDGE) * self._count

    def __call__(self, points: NDArray[np.float64]) -> Vector:
        """The values of a batch of points."""
        points = np.array(points, dtype=np.float64, order="C", ndmin=2)
        if points.shape[1] != self.n_variables:
            raise ValueError(f"The objective has {self.n_variables} variables, not {points.shape[1]}.")
        values = np.empty(len(points))
        _values(*self.compiled, points, values)
        return values

    def measure(self, point: Vector) -> tuple[Vector, float]:
        """All the network's weights at a point, as they were rounded to float32, and their value."""
        value = float(self(point)[0])
        return self._weights[: self.network.n_weights].astype(np.float64), value

    def threads(self, batch_size: int) -> AbstractContextManager[None]:
        """Inside this block, the other threads take their share, if requests of this size repay it."""
        work = self._move_work if batch_size == 1 else batch_size * self.work // _BATCH_COST
        return serving(self._crew[1 : max(work // WORTH_SHARING, 1)])

    def _columns(self, table: Table, before: int = 0) -> tuple[NDArray[np.float32], int]:
        """Copy a table into columns, after `before` empty ones."""
        columns, address = self._memory.zeros(before + table.shape[1], self._stride)
        # A block at a time, so that the transpose stays in the cache.
        for first in range(0, self._count, _SEGMENT):
            block = table[first : first + _SEGMENT].T
            np.clip(
                block, -HUGE, HUGE, out=columns[before:, first : first + block.shape[1]], casting="same_kind"
            )
        return columns, address

    def _shared_fields(self, rows: Rows, loss: Loss) -> dict[str, Any]:
        network, memory, outputs = self.network, self._memory, self.network.layer_sizes[-1]
        padded, classes = whole_tiles(self._count), max(outputs, 2)
        row_weights, row_weights_address = self._columns(rows.weights[:, None] / rows.weights.mean())
        self._penalties, penalties_address = memory.zeros(whole_tiles(network.n_weights))
        support = np.zeros(classes)
        for k in loss.scored:
            support[k] = row_weights[0, : self._count][rows.targets[:, 0] == k].sum(dtype=np.float64)
        segment = padded if self._solves else _SEGMENT
        function: Callable[..., None] = least_squares.evaluate if self._solves else evaluation.evaluate
        row_work = network.n_weights + 8 * network.n_neurons  # an activation costs about 8 multiplications
        fields: dict[str, Any] = {
            "function": c_function(function, SIGNATURE),
            "n_variables": self.n_variables,
            "most_terms": most_terms(network.layers[0]),
            "rows": padded,
            "unweighted_rows": self._count if (row_weights[0, : self._count] == 1).all() else 0,
            "stride": self._stride,
            "segment": segment,
            "n_segments": -(-padded // segment),
            "inputs": self._columns(rows.inputs)[1],
            "targets": self._columns(rows.targets)[1],
            "row_weights": row_weights_address,
            "closes": memory.copy(product_runs(row_weights[0, :padded], classes)),
            "loss": loss.code,
            "factor": loss.factor / self._count,
            "quantile": loss.quantile,
            "support": memory.copy(support),
            "n_totals": 2 * classes if loss.code == F_SCORE else 1,
            "penalties": penalties_address,
            "unit": memory.copy((np.arange(2 * outputs) == outputs).astype(np.float32)),
            "indices": memory.copy(np.arange(outputs, dtype=np.float32)),
            "ones": memory.copy(np.ones(MOVE_CHUNK, np.float32)),
            "work": padded * row_work,
            "near_work": padded * (row_work - usual_saving(network.layers[0])),
            "move_work": padded * 12 * (1 + outputs),
        }
        # Pages that are never written cost nothing, so a method that uses no cache does not pay for these.
        if not self._solves:
            fields["anchor"] = memory.zeros(whole_tiles(network.n_weights))[1]
            fields["sums"] = memory.zeros(network.n_neurons, self._stride)[1]
            fields["signals"] = memory.zeros(network.n_neurons - outputs, self._stride)[1]
            fields["rival"] = memory.zeros(2, self._stride)[1]
            fields["focus"] = memory.zeros(fields["n_segments"], 2, dtype=np.float64)[1]
        return fields

    def _prepare_least_squares(self, job: Job, rows: Rows) -> None:
        """Give one thread its own caches, and the one row of the equations that never changes."""
        assert rows.solved_for is not None
        last, count = self.network.layers[-1], self._count
        signals, job["signals"] = self._columns(rows.solved_for, before=last.first_neuron + 1)
        signals[last.first_neuron] = 1
        normal, job["normal"] = self._memory.zeros(
            2, last.inputs + 1, last.inputs + 1 + last.neurons, dtype=float
        )
        normal[0, -1, last.inputs :] = signals[last.first_neuron :, :count] @ (
            rows.weights / rows.weights.mean()
        )
        job["anchor"] = self._memory.copy(np.full(self.n_variables, np.nan, np.float32))


@kernel
def _values(function: int, context: int, points: NDArray[np.float64], values: Vector) -> None:
    call(function, context, POINTS, address_of(points), len(points), 0, address_of(values))
