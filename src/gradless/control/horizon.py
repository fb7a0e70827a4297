"""How long to play episodes for. They are cut short only while short ones rank policies as whole ones do."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import kernel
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
        return episodes.rewards.shape[1] < self.limit and len(set(returns.tolist())) == 1

    def uncut(self) -> Self:
        return self._replace(cut=self.limit)

    def updated(self, episodes: Episodes, returns: Array) -> Self:
        if episodes.rewards.shape[1] < self.limit:
            return self
        cuts = [int(share * self.limit) for share in CUTS]
        estimates = np.zeros((len(cuts) + 1, len(returns)))  # by each cut, and last the true returns
        estimates[-1], is_judged = returns, np.zeros(len(cuts), bool)
        for row, cut in enumerate(cuts):
            if cut >= SHORTEST and np.count_nonzero(is_longer := episodes.lengths > cut) > 1:
                estimates[row], is_judged[row] = self._estimates(episodes, cut, is_longer), True
        evidence = self.evidence / 2
        _add_evidence(evidence, estimates, estimates.argsort(), is_judged)
        is_tie = len(set(returns.tolist())) == 1
        chosen = self.limit
        for cut, (product, square, true_square) in zip(cuts[::-1], evidence[::-1].tolist(), strict=True):
            if product <= AGREEMENT * (square * true_square) ** 0.5 or is_tie:
                break
            chosen = cut
        return type(self)(self.limit, chosen, self.whole_steps + episodes.steps, evidence)

    def _estimates(self, episodes: Episodes, cut: int, is_cut: NDArray[np.bool_]) -> Array:
        """The rewards go on at their recent rate, so that a good start which leads nowhere gains little."""
        sums = np.einsum("ij,kj->ki", episodes.rewards[:, :cut], _windows(cut))
        return sums[0] + np.where(is_cut, float(self.limit - cut), 0.0) * sums[1]


@functools.cache
def _windows(length: int) -> Array:
    """Weights of the sum, and of the last three quarters' mean. Smooth ends cancel a gait's rhythm."""
    window = np.append(np.zeros(length // 4), np.hanning(length - length // 4 + 2)[1:-1])
    return np.array([np.ones(length), window / window.sum()])


@kernel
def _add_evidence(evidence: Array, values: Array, order: Any, is_judged: NDArray[np.bool_]) -> None:
    """Replace each row of `values` by its ranks, centred from -1 to 1. Ties share theirs."""
    count = values.shape[1]
    for row in range(len(values)):
        first = 0
        for end in range(1, count + 1):
            if end == count or values[row, order[row, end]] != values[row, order[row, first]]:
                for place in range(first, end):
                    values[row, order[row, place]] = (first + end) / count - 1
                first = end
    for row in range(len(evidence)):
        if is_judged[row]:
            for i in range(count):
                rank, truth = values[row, i], values[-1, i]
                evidence[row, 0] += rank * truth
                evidence[row, 1] += rank * rank
                evidence[row, 2] += truth * truth
