"""The running mean and variance of the observations (Mania, Guy and Recht, 2018, section 3.2)."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import kernel
from gradless.control.episodes import Array, Episodes

_NEAR = 2.0  # deviations between the mean and 0, about which centring sets in
_CONSTANT = 1e-7  # a deviation below this, or below this share of the mean, is rounding


class Normaliser(NamedTuple):
    """Unlike the paper's, it weights batch k by k, to suit the states that are visited now."""

    mean: Array
    variance: Array
    weight: float = 0.0
    batches: int = 0

    def updated(self, episodes: Episodes, offset: Array) -> Self:
        """With episodes whose moments were taken about `offset`."""
        count = episodes.steps
        weight = self.weight * self.batches / (self.batches + 1) + count
        mean, variance = self.mean.copy(), self.variance.copy()
        _blend(mean, variance, episodes.moments, offset, count, count / weight)
        return type(self)(mean, variance, weight, self.batches + 1)

    def offset_and_scale(self, is_mark: NDArray[np.bool_]) -> tuple[Array, Array]:
        """A number that often lies near 0 keeps that origin, which tends to mean upright or at rest.

        The marks of choices stay 0 or 1, or a rare one would outweigh all the rest.
        """
        offset, scale = np.empty(len(is_mark)), np.empty(len(is_mark))
        _standardise(self.mean, self.variance, is_mark, offset, scale)
        return offset, scale


@kernel
def _blend(mean: Array, variance: Array, moments: Array, offset: Array, count: int, share: float) -> None:
    """Give `count` observations this share of the mean and the variance."""
    for i in range(len(mean)):
        distance = square = 0.0
        for episode in range(len(moments)):
            distance += moments[episode, 0, i]
            square += moments[episode, 1, i]
        distance, square = distance / count, square / count
        shift = offset[i] + distance - mean[i]
        blended = (1 - share) * (variance[i] + share * shift * shift) + share * (square - distance * distance)
        mean[i] += share * shift
        variance[i] = blended if blended > 0 else 0.0


@kernel
def _standardise(
    mean: Array, variance: Array, is_mark: NDArray[np.bool_], offset: Array, scale: Array
) -> None:
    for i in range(len(mean)):
        offset[i], scale[i] = 0.0, 1.0
        if not is_mark[i]:
            deviation = math.sqrt(variance[i])
            is_constant = deviation < _CONSTANT or deviation < _CONSTANT * abs(mean[i])
            kept = mean[i] / (1 + (mean[i] / (_NEAR * (_CONSTANT if is_constant else deviation))) ** 4)
            offset[i] = mean[i] - kept
            scale[i] = 1.0 if is_constant else 1 / math.hypot(deviation, kept)
