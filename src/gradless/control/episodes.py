"""What is asked of an environment, and what comes of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import kernel

Array = NDArray[np.float64]


class EpisodeError(ValueError):
    """The environment failed, or gave something that cannot be learned from."""


class Batch(NamedTuple):
    """An episode for each row of weights."""

    weights: Array
    seeds: NDArray[np.int64]
    offset: Array  # the normaliser
    scale: Array
    horizon: int  # the most steps of an episode

    def take(self, rows: slice) -> Self:
        return self._replace(weights=self.weights[rows], seeds=self.seeds[rows])

    def pieces(self, size: int) -> list[Self]:
        return [self.take(slice(first, first + size)) for first in range(0, len(self.seeds), size)]


class Episodes(NamedTuple):
    """A row for each. Nothing is summed across rows, so that no result depends on how a batch was shared."""

    rewards: Array  # by step, and zero after the end
    lengths: NDArray[np.int64]
    is_cut: NDArray[np.bool_]  # whether it was the horizon that ended it
    moments: Array  # the sums of the observations' distances from the offset, and of their squares

    @classmethod
    def empty(cls, batch: Batch) -> Self:
        count = len(batch.seeds)
        moments = np.zeros((count, 2, len(batch.offset)))
        return cls(
            np.zeros((count, batch.horizon)), np.zeros(count, np.int64), np.zeros(count, bool), moments
        )

    @classmethod
    def joined(cls, pieces: Sequence[Self]) -> Self:
        return pieces[0] if len(pieces) == 1 else cls(*map(np.concatenate, zip(*pieces, strict=True)))

    @property
    def returns(self) -> Array:
        return self.rewards.sum(axis=1)

    @property
    def steps(self) -> int:
        return sum(self.lengths.tolist())

    def check(self, batch: Batch) -> None:
        if _is_moderate(self.rewards.ravel()) and _is_moderate(self.moments.ravel()):
            return
        if not (is_finite := np.isfinite(self.returns)).all():
            row = np.argmin(is_finite)
            step = int(np.argmin(np.isfinite(self.rewards[row])))
            raise EpisodeError(
                f"The environment gave a reward of {self.rewards[row, step]} at step {step + 1} of the "
                f"episode with seed {batch.seeds[row]}. End such an episode with a finite penalty instead."
            )
        if not (is_finite := np.isfinite(self.moments[:, 1])).all():
            row, item = np.argwhere(~is_finite)[0]
            raise EpisodeError(
                f"The environment gave an observation whose number {item} is not finite, in the episode with "
                f"seed {batch.seeds[row]}."
            )


@kernel
def _is_moderate(numbers: Array) -> bool:
    """Whether they are all finite, and too small for a sum of them to overflow."""
    count = 0
    for i in range(len(numbers)):
        count += abs(numbers[i]) < 1e300
    return count == len(numbers)


class Player(ABC):
    """Plays episodes in this process."""

    width = 1  # how many it plays side by side

    @abstractmethod
    def play(self, batch: Batch) -> Episodes: ...
