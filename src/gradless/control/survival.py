"""Discounting a reward for staying alive, for which a policy would otherwise learn to stand still.

Mania, Guy and Recht (2018, section 4.2) subtract it by hand. Here it is read from a policy that does nothing.
"""

import numpy as np

from gradless.control.episodes import Array, Episodes

SHARE = 0.9  # that is taken away. The rest keeps a longer life better than a shorter one.
FADES = 0.5, 0.8  # between these fractions of the budget, so that the true return is the last to be sought


def reward_for_nothing(episodes: Episodes) -> float:
    """A typical step's reward in the first of these episodes, if it is positive."""
    return max(float(np.median(episodes.rewards[0, : episodes.lengths[0]])), 0.0)


def discount(episodes: Episodes, limit: int, for_nothing: float, spent: float) -> Array:
    """What to take from each return. It never exceeds what these episodes earned, or dying would pay."""
    rate = min(for_nothing, max(episodes.returns.sum() / episodes.steps, 0.0))
    return np.interp(spent, FADES, (SHARE, 0.0)) * rate * np.where(episodes.is_cut, limit, episodes.lengths)
