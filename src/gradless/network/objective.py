"""A network's loss on a table, as an objective for the search loop."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import address_of, c_function, kernel
from gradless.network import evaluation, least_squares, move_batches
from gradless.network.activations import HUGE
from gradless.network.context import (
    MOVE_CHUNK,
    Anchor,
    Columns,
    Constants,
    Context,
    LossSettings,
    Threads,
    odd_tiles,
    whole_tiles,
)
from gradless.network.lanes import LANES
from gradless.network.layout import Network
from gradless.network.losses import F_SCORE, product_runs
from gradless.network.memory import Memory
from gradless.network.nearby import most_terms, usual_saving
from gradless.network.normal_equations import RIDGE
from gradless.network.threads import WORTH_SHARING, serving
from gradless.search import CompiledObjective
from gradless.search.objective import POINTS, SIGNATURE, Objective, call
from gradless.search.space import Vector

Matrix = NDArray[np.floating[Any]]

_BLOCK = 2048  # rows that are transposed at a time, so that they stay in the cache
_BATCH_COST = 4  # whole points must cross to another core's cache, so a batch needs more work to repay it


class Loss(NamedTuple):
    """A code from `losses`, and what it needs to know."""

    code: int
    factor: float = 1.0  # multiplies the weighted mean over rows
    quantile: float = 0.5
    scored: tuple[int, ...] = ()  # the classes whose F1 scores are averaged


class Rows(NamedTuple):
    """Tables with a row for each sample."""

    inputs: Matrix
    targets: Matrix  # as the loss's code wants them
    weights: Vector
    solved_for: Matrix | None = None  # what a least-squares output layer aims at; None if it is searched

    def take(self, chosen: NDArray[Any]) -> "Rows":
        return Rows(*(None if table is None else table[chosen] for table in self))  # type: ignore[arg-type]


class NetworkObjective(Objective):
    """The weighted mean loss, plus an L2 `penalty` (one, or one a layer) on all weights but the biases."""

    compiled: CompiledObjective
    _segment = 2 * MOVE_CHUNK  # rows are shared among threads in runs of this many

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
        self._contexts, self._addresses = self._new_contexts(rows, loss, threads)
        first = self._contexts[0]
        self._weights, first.scratch.weights = self._memory.zeros(whole_tiles(network.n_weights))
        self.serves_moves = not self._solves
        self.cost = None if self._solves else first.threads.pass_work
        self.compiled = CompiledObjective(first.threads.function, self._addresses[0])
        self.penalise(penalty)

    def penalise(self, penalty: float | Sequence[Any]) -> None:
        """Change the penalty, between searches. A hidden layer's may be an array over its weights."""
        layers = self.network.neurons(self._penalties)
        coefficients = penalty if isinstance(penalty, Sequence) else [penalty] * len(layers)
        for layer, coefficient in zip(layers, coefficients, strict=True):
            layer[:, :-1] = coefficient
        for context in self._contexts:
            context.loss.ridge = (2 * coefficients[-1] + RIDGE) * self._count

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

    def serving(self, points: int, moves: int) -> AbstractContextManager[None]:
        """Inside this block, the other threads take their share, if requests of this size repay it."""
        first = self._contexts[0]
        work = first.threads.move_work if first.columns.n_segments > 1 else 0
        if points > 1:
            work = points * first.threads.pass_work // _BATCH_COST
        if moves and self.serves_moves:
            self._prepare_move_batches()
            work = max(work, moves * first.columns.rows * move_batches.MOVE_WORK // _BATCH_COST)
        return serving(self._addresses[1 : max(work // WORTH_SHARING, 1)])

    def _prepare_move_batches(self) -> None:
        if not self._contexts[0].batch.passes_to:
            passes_to = self._put_in_front(move_batches.evaluate)
            move_batches.add_memory(self._contexts, self._memory, self.network.layers, passes_to)

    def _put_in_front(self, evaluate: Callable[..., None]) -> int:
        """Let another compiled function see each request first. Returns the one that is now behind it."""
        behind, function = self.compiled.function, c_function(evaluate, SIGNATURE)
        self.compiled = self.compiled._replace(function=function)
        for context in self._contexts:
            context.threads.function = function
        return behind

    def _new_contexts(self, rows: Rows, loss: Loss, count: int) -> tuple[list[Context], list[int]]:
        """One for each thread, and their addresses. All but the scratch memory is shared."""
        columns, row_weights = self._lay_out(rows)
        settings = self._loss_settings(loss, rows.targets, row_weights)
        constants, threads = self._constants(), self._threads(count, columns.rows)
        addresses, threads.contexts = self._memory.zeros(count, dtype=np.int64)
        anchor = None if self._solves else self._anchor(columns)
        contexts = []
        for index in range(count):
            context, addresses[index] = self.network.new_context(self._memory, self._count)
            context.columns, context.loss = columns, settings
            context.constants, context.threads = constants, threads
            context.shape.n_variables = self.n_variables
            self._add_scratch(context)
            if anchor is None:
                self._prepare_least_squares(context, rows)
            else:
                context.anchor = anchor
            contexts.append(context)
        return contexts, addresses.tolist()

    def _as_columns(self, table: Matrix, before: int = 0) -> tuple[NDArray[np.float32], int]:
        """Copy a table into columns, after `before` empty ones."""
        columns, address = self._memory.zeros(before + table.shape[1], self._stride)
        for first in range(0, self._count, _BLOCK):
            block = table[first : first + _BLOCK].T
            place = columns[before:, first : first + block.shape[1]]
            np.clip(block, -HUGE, HUGE, out=place, casting="same_kind")
        return columns, address

    def _lay_out(self, rows: Rows) -> tuple[Columns, NDArray[np.float32]]:
        """The rows in columns, and their weights as the kernels see them."""
        padded, classes = whole_tiles(self._count), max(self.network.layer_sizes[-1], 2)
        (row_weights,), address = self._as_columns(rows.weights[:, None] / rows.weights.mean())
        segment = padded if self._solves else self._segment
        columns = Columns(
            inputs=self._as_columns(rows.inputs)[1],
            targets=self._as_columns(rows.targets)[1],
            row_weights=address,
            closes=self._memory.copy(product_runs(row_weights[:padded], classes)),
            stride=self._stride,
            rows=padded,
            unweighted_rows=self._count if (row_weights[: self._count] == 1).all() else 0,
            segment=segment,
            n_segments=-(-padded // segment),
        )
        return columns, row_weights[: self._count]

    def _loss_settings(self, loss: Loss, targets: Matrix, row_weights: NDArray[np.float32]) -> LossSettings:
        classes, factor = max(self.network.layer_sizes[-1], 2), loss.factor / self._count
        support = np.zeros(classes)
        for k in loss.scored:
            support[k] = row_weights[targets[:, 0] == k].sum(dtype=np.float64)
        self._penalties, penalties = self._memory.zeros(whole_tiles(self.network.n_weights))
        return LossSettings(
            code=loss.code,
            factor=factor,
            quantile=loss.quantile,
            support=self._memory.copy(support),
            n_totals=2 * classes if loss.code == F_SCORE else 1,
            penalties=penalties,
            ridge=0.0,
        )

    def _constants(self) -> Constants:
        memory, outputs = self._memory, self.network.layer_sizes[-1]
        return Constants(
            ones=memory.copy(np.ones(MOVE_CHUNK, np.float32)),
            indices=memory.copy(np.arange(outputs, dtype=np.float32)),
            unit=memory.copy((np.arange(2 * outputs) == outputs).astype(np.float32)),
        )

    def _threads(self, count: int, rows: int) -> Threads:
        network = self.network
        function: Callable[..., None] = least_squares.evaluate if self._solves else evaluation.evaluate
        row_work = network.n_weights + 8 * network.n_neurons  # an activation costs about 8 multiplications
        return Threads(
            contexts=0,
            count=count,
            function=c_function(function, SIGNATURE),
            pass_work=rows * row_work,
            near_work=rows * (row_work - usual_saving(network.layers[0])),
            move_work=rows * 12 * (1 + network.layer_sizes[-1]),
        )

    def _anchor(self, columns: Columns) -> Anchor:
        network, memory = self.network, self._memory
        return Anchor(
            weights=memory.reserve(whole_tiles(network.n_weights)),
            sums=memory.reserve(network.n_neurons, columns.stride),
            signals=memory.reserve(network.layers[-1].first_neuron, columns.stride),
            rest_columns=memory.reserve(2, columns.stride),
            rest_states=memory.reserve(columns.n_segments, 2, dtype=np.float64),
        )

    def _add_scratch(self, context: Context) -> None:
        memory, scratch = self._memory, context.scratch
        scratch.change = memory.reserve(2, MOVE_CHUNK)
        scratch.logits = memory.reserve(context.shape.n_outputs, LANES)
        scratch.totals = memory.reserve(context.columns.n_segments, context.loss.n_totals, dtype=np.float64)
        scratch.most_terms = most_terms(self.network.layers[0])
        scratch.terms = memory.reserve(scratch.most_terms, 2, dtype=np.int64)

    def _prepare_least_squares(self, context: Context, rows: Rows) -> None:
        """Give one thread its own caches, and the one row of the equations that never changes."""
        assert rows.solved_for is not None
        last, memory = self.network.layers[-1], self._memory
        signals, address = self._as_columns(rows.solved_for, before=last.first_neuron + 1)
        signals[last.first_neuron] = 1
        unseen = memory.copy(np.full(self.n_variables, np.nan, np.float32))
        context.anchor = Anchor(weights=unseen, signals=address)
        unknowns = last.inputs + 1
        equations, context.scratch.equations = memory.zeros(2, unknowns, unknowns + last.neurons, dtype=float)
        row_weights = rows.weights / rows.weights.mean()
        equations[0, -1, last.inputs :] = signals[last.first_neuron :, : self._count] @ row_weights


@kernel
def _values(function: int, context: int, points: NDArray[np.float64], values: Vector) -> None:
    call(function, context, POINTS, address_of(points), len(points), 0, address_of(values))
