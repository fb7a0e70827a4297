"""Rearranging networks: several as one, one made wider, and its units balanced."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gradless.network import Network
from gradless.search.space import Vector

_DEAD = 1e-4  # a unit whose weights in and out multiply to less than this adds nothing
_NEW_UNITS_WEIGHT = 0.3  # of the usual start of their outgoing weights, so that they disturb little


class Weighted(NamedTuple):
    """A network with its weights."""

    network: Network
    weights: Vector

    @classmethod
    def of(cls, layers: Sequence[np.ndarray], activation: str) -> "Weighted":
        """From a table for each layer, with a row for each neuron and the bias last."""
        network = Network((layers[0].shape[1] - 1, *map(len, layers)), activation)
        return cls(network, np.concatenate([layer.ravel() for layer in layers]))

    @property
    def layers(self) -> list[np.ndarray]:
        return self.network.neurons(self.weights)

    def copy(self) -> "Weighted":
        return self._replace(weights=self.weights.copy())


def weighted_sum(parts: Sequence[Weighted], shares: Sequence[float], constant: Vector) -> Weighted:
    """The network whose outputs are `constant` plus a share of each part's departure from it.

    Networks of one hidden layer stand side by side. A network of any other depth must be the only part.
    """
    outputs = [part.layers[-1] * share for part, share in zip(parts, shares, strict=True)]
    biases = sum(layer[:, -1] for layer in outputs) + (1 - sum(shares)) * constant
    last = np.column_stack([*(layer[:, :-1] for layer in outputs), biases])
    hidden = [np.vstack(layers) for layers in zip(*(part.layers[:-1] for part in parts), strict=True)]
    return Weighted.of([*hidden, last], parts[0].network.activation)


def as_relu_units(linear: Weighted, inputs: np.ndarray) -> Weighted:
    """A linear model of the `inputs` that are marked, as a network: x is relu(x) - relu(-x)."""
    count = linear.network.layer_sizes[-1]
    sums = np.zeros((count, len(inputs) + 1))
    sums[:, np.append(inputs, True)] = linear.layers[0]
    return Weighted.of(
        [np.vstack([sums, -sums]), np.c_[np.eye(count), -np.eye(count), np.zeros(count)]], "relu"
    )


def without_dead_units(wide: Weighted) -> Weighted:
    """The penalty leaves many ReLU units with next to no weights. Their constant signals join the biases."""
    hidden, last = wide.layers
    sizes = np.linalg.norm(hidden[:, :-1], axis=1) * np.linalg.norm(last[:, :-1], axis=0)
    is_kept = sizes >= min(_DEAD, sizes.max())
    biases = last[:, -1] + last[:, :-1][:, ~is_kept] @ np.maximum(hidden[~is_kept, -1], 0)
    return Weighted.of([hidden[is_kept], np.c_[last[:, :-1][:, is_kept], biases]], "relu")


def with_more_units(narrow: Weighted, wide: Weighted) -> Weighted:
    """A network of one hidden layer, followed by the further units of a `wide` random start."""
    (hidden, last), (more_hidden, more_last) = narrow.layers, wide.layers
    count = len(hidden)
    last = np.c_[last[:, :-1], _NEW_UNITS_WEIGHT * more_last[:, count:-1], last[:, -1]]
    return Weighted(wide.network, np.append(np.vstack([hidden, more_hidden[count:]]), last))


def balanced(network: Network, weights: Vector, input_shares: Any = 1.0) -> Vector:
    """Give each ReLU unit's incoming and outgoing weights the same norm, as the penalty weighs them.

    The outputs stay the same and the penalty falls, along a valley that single moves follow very slowly.
    """
    if network.activation != "relu":
        return weights
    weights = weights.copy()
    layers = network.neurons(weights)
    for incoming, outgoing in itertools.pairwise(layers):
        shares = input_shares if incoming is layers[0] else 1.0
        sizes_in = np.sqrt((shares * np.square(incoming[:, :-1])).sum(axis=1))
        sizes_out = np.linalg.norm(outgoing[:, :-1], axis=0)
        factors = np.sqrt((sizes_out + 1e-3) / (sizes_in + 1e-3))
        incoming *= factors[:, None]
        outgoing[:, :-1] /= factors
    return weights
