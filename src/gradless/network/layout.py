"""The public `Network`: a shape, an order for its weights, and a forward pass."""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gradless.network import predicting
from gradless.network.activations import ACTIVATIONS, HUGE
from gradless.network.context import MOVE_CHUNK, Context, LayerShape, Scratch, Shape, odd_tiles, whole_tiles
from gradless.network.lanes import LANES
from gradless.network.memory import Memory
from gradless.network.one_row import compiled_forward
from gradless.search.limits import check_count
from gradless.search.space import Vector

MAX_WEIGHTS = 5_000_000
MAX_WIDTH = 100_000
_SCRATCH_FLOATS = 9000  # about the size of a first-level cache


class Network:
    """A fully connected network, apart from its weights, which are one flat vector.

    >>> network = Network((4, 8, 2), activation="tanh")
    >>> weights = network.initial_weights(seed=0)
    >>> network.forward(weights, [0.1, 0.2, 0.3, 0.4]).shape
    (2,)

    `layer_sizes` counts the inputs, each hidden layer's units and the outputs. The outputs are raw sums. The
    vector holds layer after layer and neuron after neuron: a weight for each input, then the bias.
    """

    def __init__(self, layer_sizes: Sequence[int], activation: str = "relu") -> None:
        if activation not in ACTIVATIONS:
            raise ValueError(f"Unknown activation {activation!r}. Choose from: {', '.join(ACTIVATIONS)}.")
        if len(layer_sizes) < 2:
            raise ValueError(f"A network needs sizes for its inputs and outputs, not just {layer_sizes!r}.")
        self.layer_sizes = tuple(check_count("A layer's size", size) for size in layer_sizes)
        self.activation = activation
        self.layers: list[LayerShape] = []
        self.n_weights = self.n_neurons = 0
        for inputs, neurons in itertools.pairwise(self.layer_sizes):
            self.layers.append(LayerShape(inputs, neurons, self.n_weights, self.n_neurons))
            self.n_weights += (inputs + 1) * neurons
            self.n_neurons += neurons
        if self.n_weights > MAX_WEIGHTS or max(self.layer_sizes) > MAX_WIDTH:
            raise ValueError(
                f"A network of shape {self.layer_sizes} has {self.n_weights:,} weights. The limits are "
                f"{MAX_WEIGHTS:,} weights and {MAX_WIDTH:,} units in a layer."
            )
        self._per_thread = threading.local()
        self._unscaled = [np.full(self.layer_sizes[0], value) for value in (0.0, 1.0, -HUGE, HUGE)]

    def __repr__(self) -> str:
        return f"Network({self.layer_sizes}, activation={self.activation!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.layer_sizes, self.activation)

    def neurons(self, weights: NDArray[Any]) -> list[NDArray[Any]]:
        """Views of a flat vector: for each layer, a row for each neuron, with the bias last."""
        return [
            weights[layer.first_weight :][: layer.neurons * (layer.inputs + 1)].reshape(layer.neurons, -1)
            for layer in self.layers
        ]

    def unpack(self, weights: ArrayLike) -> tuple[list[NDArray[np.float64]], list[Vector]]:
        """Copy a flat vector into scikit-learn's `coefs_` and `intercepts_`."""
        layers = self.neurons(self._checked(weights))
        return [layer[:, :-1].T.copy() for layer in layers], [layer[:, -1].copy() for layer in layers]

    def pack(self, coefs: Sequence[ArrayLike], intercepts: Sequence[ArrayLike]) -> Vector:
        """The inverse of `unpack`."""
        weights = np.empty(self.n_weights)
        for layer, coef, intercept in zip(self.neurons(weights), coefs, intercepts, strict=True):
            layer[:, :-1], layer[:, -1] = np.transpose(coef), intercept
        return weights

    def initial_range(self) -> Vector:
        """For each weight, the half-width of Glorot and Bengio's (2010) uniform start."""
        reach = [np.sqrt(6 / (layer.inputs + layer.neurons)) for layer in self.layers]
        return np.repeat(reach, [layer.neurons * (layer.inputs + 1) for layer in self.layers])

    def initial_weights(self, seed: int | np.random.Generator | None = None) -> Vector:
        """A random start."""
        return np.random.default_rng(seed).uniform(-1, 1, self.n_weights) * self.initial_range()

    def forward(self, weights: ArrayLike, rows: ArrayLike) -> NDArray[np.float64]:
        """The raw outputs for one row or for a table of rows, computed in float32."""
        rows, inputs, outputs = np.asarray(rows), self.layer_sizes[0], self.layer_sizes[-1]
        if rows.ndim not in (1, 2) or rows.shape[-1] != inputs:
            raise ValueError(
                f"The network takes rows of {inputs} numbers, not an array of shape {rows.shape}."
            )
        table = rows.reshape(-1, inputs)
        result = np.empty((len(table), outputs))
        is_clean = self.write_outputs(self._checked(weights), table, self._unscaled, result)
        if not is_clean and np.isnan(table.astype(np.float64)).any():
            raise ValueError("The rows hold NaN.")
        return result if rows.ndim == 2 else result[0]

    def compiled(self) -> Callable[[Vector, Any], NDArray[np.float32]]:
        """`forward(weights, row)` as a Numba function, for a simulator to call from its own compiled code."""
        return compiled_forward(self.layer_sizes, ACTIVATIONS.index(self.activation), self.n_weights)

    def write_outputs(
        self,
        weights: Vector,
        table: NDArray[Any],
        scaling: Sequence[Vector],
        result: NDArray[np.float64],
        ramps: NDArray[np.float64] = predicting.NO_RAMPS,
    ) -> bool:
        """`forward` on `clip((table - offset) * scale, lower, upper)`, where `scaling` lists those four.

        Each column of `ramps` adds an input after those: the place of the one that it is made from, and then
        its own four. Nothing is checked. It returns False if an input was NaN or beyond a signal's limit.
        """
        own = self._per_thread.__dict__
        if not own:
            own["memory"] = memory = Memory()
            context, own["context"] = self.new_context(memory, MOVE_CHUNK)
            context.columns.inputs = memory.reserve(self.layer_sizes[0], context.scratch.chunk)
            own["kernel"] = predicting.write_outputs.compile(predicting.SIGNATURE)
        if table.dtype == np.float32 and table.flags.aligned:
            singles, doubles = table, predicting.NO_DOUBLES
        else:
            singles, doubles = predicting.NO_SINGLES, table.astype(np.float64, copy=not table.flags.aligned)
        return own["kernel"](own["context"], weights, singles, doubles, *scaling, ramps, result)

    def new_context(self, memory: Memory, rows: int) -> tuple[Context, int]:
        """A context with the network's shape and the memory for a forward pass, and its address."""
        widest, hidden = max(self.layer_sizes[1:]), self.layer_sizes[1:-1]
        inputs = min(self.layer_sizes[0], 40)  # more stream well enough from the second-level cache
        fitting = _SCRATCH_FLOATS // (inputs + sum(hidden[:2]) + self.layer_sizes[-1])
        chunk = min(odd_tiles(max(fitting - LANES, 1)), odd_tiles(rows), MOVE_CHUNK - LANES)
        context, address = memory.place(Context)
        context.shape = Shape(
            layers=memory.copy(np.array(self.layers, np.int64)),
            n_layers=len(self.layers),
            n_weights=self.n_weights,
            n_variables=self.n_weights,
            n_outputs=self.layer_sizes[-1],
            widest=widest,
            activation=ACTIVATIONS.index(self.activation),
        )
        weights, layers = memory.reserve(whole_tiles(self.n_weights)), memory.reserve(2, widest, chunk)
        context.scratch = Scratch(weights=weights, chunk=chunk, layers=layers)
        return context, address

    def _checked(self, weights: ArrayLike) -> Vector:
        weights = np.ascontiguousarray(weights, dtype=np.float64)
        if weights.shape != (self.n_weights,):
            raise ValueError(f"{self!r} has {self.n_weights} weights, not an array of shape {weights.shape}.")
        return weights
