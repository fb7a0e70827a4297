"""A mean return from fresh episodes, with a 95% interval."""

import math
import time
import warnings

import numpy as np
from scipy.special import stdtrit

from gradless.control.episodes import Array, Batch, Player
from gradless.control.tasks import ControlTask
from gradless.model import Controller, Score
from gradless.network import Network

FIRST_FRESH_SEED = 2**30  # training's seeds are all below it
_FEWEST = 5  # episodes, however little time is left
_MOST_TOGETHER = 256


def score(
    player: Player,
    task: ControlTask,
    controller: Controller,
    episodes: int,
    seed: int,
    deadline: float | None = None,
) -> Score:
    """With a `deadline` on the performance counter, it may play fewer episodes."""
    layers, scaler = controller.layers, controller.encoder.scaler
    weights = Network(controller.sizes).pack(
        [each.weights for each in layers], [each.biases for each in layers]
    )
    seeds = FIRST_FRESH_SEED + np.random.default_rng(seed).integers(2**29) + np.arange(episodes)
    batch = Batch(
        np.broadcast_to(weights, (episodes, len(weights))), seeds, scaler.offset, scaler.scale, task.horizon
    )
    returns: list[float] = []
    for piece in batch.pieces(player.width * (1 if deadline else math.ceil(_MOST_TOGETHER / player.width))):
        played = player.play(piece._replace(weights=piece.weights.copy()))
        returns += played.returns.tolist()
        if task.limit is None and played.is_cut.any():
            warnings.warn(
                f"The environment states no limit, so episodes were cut at {task.horizon:,} steps. "
                "Give max_episode_steps to choose another.",
                RuntimeWarning,
                stacklevel=3,
            )
        if deadline and len(returns) >= _FEWEST and time.perf_counter() > deadline:
            break
    return summary(np.array(returns))


def summary(returns: Array) -> Score:
    """Student's interval, bent for skewness by Hall's (1992) transformation, since failures skew returns."""
    count, mean = len(returns), float(returns.mean())
    if count < 2:
        return Score(mean, -math.inf, math.inf, count)
    low = high = mean
    if np.ptp(returns):
        deviation = returns.std(ddof=1)
        bend = np.mean(((returns - mean) / deviation) ** 3) / (3 * math.sqrt(count))
        shifted = np.array([1, -1]) * stdtrit(count - 1, 0.975) - bend / 2
        root = np.cbrt(1 + 3 * bend * shifted)
        ends = mean - 3 * shifted / (root * root + root + 1) * deviation / math.sqrt(count)
        low, high = map(float, ends)
    if 2 * np.sum(returns == returns.max()) > count:
        # At a ceiling, the spread says little. By the rule of three, 3 episodes in `count` may be failures
        # that were never seen, and each is taken to lose half of the return, or 1 if that is 0.
        unseen = 3 / count * (max(abs(mean) / 2, float(np.ptp(returns))) or 1.0)
        low, high = min(low, mean - unseen), min(high, float(returns.max()))
        if mean <= 0 and not np.ptp(returns):  # This may as well be the floor, of a task never yet solved.
            high = mean + unseen
    return Score(mean, low, high, count)
