"""How long to play episodes for. They are cut short only while short ones rank policies as whole ones do."""

import functools
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.control.episodes import Array, Episodes

CUTS = 1 / 8, 1 / 5, 1 / 3, 1 / 2  # of the limit
SHORTEST = 20  # steps
AGREEMENT = 0.85  # the least rank correlation with whole episodes
WHOLE_SHARE = 0.25  # of the steps go to whole episodes, which give the evidence


class Horizon(NamedTuple):
    limit: int
    cut: int
    whole_steps: int
    # For each cut: running sums of the product of its ranks and the true ones, and of the squares of each.
    evidence: Array

    @classmethod
    def of(cls, limit: int) -> Self:
        return cls(limit, limit, 0, np.zeros((len(CUTS), 3)))

    def choose(self, steps_so_far: int) -> int:
        return self.limit if self.whole_steps <= WHOLE_SHARE * steps_so_far else self.cut

    def returns(self, episodes: Episodes) -> Array:
        """Each episode's return, estimated where it was cut short."""
        if (length := episodes.rewards.shape[1]) == self.limit:
            return episodes.returns
        return self._estimates(episodes, length, episodes.is_cut)

    def made_a_tie(self, episodes: Episodes, returns: Array) -> bool:
        """Whether cut episodes all score alike. The same policies should then play whole ones."""
        return episodes.rewards.shape[1] < self.limit and bool((returns == returns[0]).all())

    def uncut(self) -> Self:
        return self._replace(cut=self.limit)

    def updated(self, episodes: Episodes, returns: Array) -> Self:
        if episodes.rewards.shape[1] < self.limit:
            return self
        cuts = [int(share * self.limit) for share in CUTS]
        evidence, truth = self.evidence / 2, _ranks(returns)
        for row, cut in enumerate(cuts):
            if cut >= SHORTEST and np.count_nonzero(is_longer := episodes.lengths > cut) > 1:
                ranks = _ranks(self._estimates(episodes, cut, is_longer))
                evidence[row] += ranks @ truth, ranks @ ranks, truth @ truth
        chosen = self.limit
        for cut, (product, square, true_square) in zip(cuts[::-1], evidence[::-1].tolist(), strict=True):
            if product <= AGREEMENT * (square * true_square) ** 0.5 or not truth.any():
                break
            chosen = cut
        return type(self)(self.limit, chosen, self.whole_steps + int(episodes.lengths.sum()), evidence)

    def _estimates(self, episodes: Episodes, cut: int, is_cut: NDArray[np.bool_]) -> Array:
        """The rewards go on at their recent rate, so that a good start which leads nowhere gains little."""
        so_far, rate = np.einsum("ij,kj->ki", episodes.rewards[:, :cut], _windows(cut))
        return so_far + is_cut * (self.limit - cut) * rate


@functools.cache
def _windows(length: int) -> Array:
    """Weights of the sum, and of the last three quarters' mean. Smooth ends cancel a gait's rhythm."""
    window = np.append(np.zeros(length // 4), np.hanning(length - length // 4 + 2)[1:-1])
    return np.array([np.ones(length), window / window.sum()])


def _ranks(values: Array) -> Array:
    """Centred, from -1 to 1. Ties share theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / len(values) - 1
