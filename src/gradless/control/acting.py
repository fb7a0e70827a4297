"""A step of a controller in compiled code. `Controller.act` is its plain twin."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import inline, kernel
from gradless.control.episodes import Array
from gradless.control.policy import REACH, Policy
from gradless.network.activations import ACTIVATIONS
from gradless.network.one_row import Signals, forward_row


class Actor(NamedTuple):
    """A policy as arrays, with room for a normaliser and for one action."""

    sizes: NDArray[np.int64]
    activation: int
    quantities: Array  # a row for each: scale, offset, low and high
    choices: NDArray[np.int64]  # a row for each: count and start
    normaliser: Array  # offsets, then scales
    action: Array

    @classmethod
    def of(cls, policy: Policy) -> Self:
        head, numbers = policy.head, policy.head.quantities
        return cls(
            np.array(policy.network.layer_sizes, np.int64),
            ACTIVATIONS.index(policy.network.activation),
            np.column_stack([numbers.scale, numbers.offset, numbers.low, numbers.high]),
            np.column_stack([head.counts, head.starts]).astype(np.int64),
            np.zeros((2, policy.n_observed)),
            np.zeros(head.n_targets),
        )


@inline
def normalised(distance: float, scale: float) -> float:
    scaled = distance * scale
    scaled = scaled if scaled > -REACH else -REACH  # no NaN may reach the environment's actions
    return scaled if scaled < REACH else REACH


@inline
def decide(quantities: Any, choices: Any, raw: Signals, action: Array, memory: Signals) -> None:
    """Write the action and the next memory, from the network's outputs."""
    first = len(quantities)
    for k in range(first):
        scale, offset, low, high = quantities[k, 0], quantities[k, 1], quantities[k, 2], quantities[k, 3]
        action[k] = min(max(raw[k] * scale + offset, low), high)
    for k in range(len(choices)):
        best, most = 0, raw[first]
        for value in range(1, choices[k, 0]):
            if raw[first + value] > most:
                best, most = value, raw[first + value]
        action[len(quantities) + k] = choices[k, 1] + best
        first += choices[k, 0]
    for i in range(len(memory)):
        memory[i] = math.tanh(raw[first + i])


@kernel
def act(actor: Actor, observation: Array, weights: Signals, signals: Signals, moments: Array) -> None:
    """Write the action, and add the observation to the episode's moments."""
    for i in range(len(observation)):
        distance = observation[i] - actor.normaliser[0, i]
        moments[0, i] += distance
        moments[1, i] += distance * distance
        signals[i] = normalised(distance, actor.normaliser[1, i])
    first = forward_row(actor.sizes, actor.activation, weights, signals)
    memory = signals[len(observation) : actor.sizes[0]]
    decide(actor.quantities, actor.choices, signals[first:], actor.action, memory)
