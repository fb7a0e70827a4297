"""The shape of a controller, apart from the weights that a search moves."""

from collections.abc import Sequence

import numpy as np

from gradless.control.episodes import Array
from gradless.control.spaces import Spaces
from gradless.model import Actions, Quantities
from gradless.model.parts import width_of
from gradless.network import Network

REACH = 5.0  # standard deviations, at which an observation is clipped


class Policy:
    def __init__(self, spaces: Spaces, hidden: Sequence[int], memory: int, activation: str) -> None:
        self.spaces, self.memory, self.n_observed = spaces, memory, width_of(spaces.observations)
        self.network = Network(
            (self.n_observed + memory, *hidden, width_of(spaces.actions) + memory), activation
        )
        self.head = Actions.of(spaces.actions, _quantities(np.array(spaces.low), np.array(spaces.high)))
        self.is_mark = np.concatenate(
            [np.full(part.width, bool(part.counts)) for part in spaces.observations]
        )


def _quantities(low: Array, high: Array) -> Quantities:
    """Raw outputs from -1 to 1 span a range. Bounds such as the largest float32 say nothing about size."""
    is_bounded = high / 2 - low / 2 < 1e30
    near_low, near_high = np.where(is_bounded, [low, high], np.clip(0.0, low, high) + np.array([[-1], [1]]))
    half_range = (near_high - near_low) / 2
    return Quantities(np.where(half_range > 0, half_range, 1.0), near_low + half_range, low, high)
