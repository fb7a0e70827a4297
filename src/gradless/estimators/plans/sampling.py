"""Samples of rows whose weighted loss estimates the whole table's."""

import numpy as np

from gradless.estimators.objectives import TrainingLoss
from gradless.network import Network, losses
from gradless.search.space import Vector

_HARD = 0.03  # a row counts as hard if the wrong classes get this much probability
_LEAST_CHANCE = 1 / 16  # of a row that is classified with confidence, relative to a hard one
_WORTHWHILE = 0.75  # a larger share of the rows saves too little
_FEW_ROWS = 300


def sample(
    loss: TrainingLoss, size: int, rng: np.random.Generator, network: Network, weights: Vector | None
) -> TrainingLoss:
    """About `size` rows or fewer. Given `weights`, most rows that they classify well are left out."""
    count = len(loss.rows.weights)
    if count > size / _LEAST_CHANCE:  # so that the work here follows the sample's size, and not the table's
        loss = _draw(loss, np.full(count, size / _LEAST_CHANCE / count), rng)
        count = len(loss.rows.weights)
    wanted = np.maximum(loss.rows.weights / loss.rows.weights.mean(), 1)  # a heavy row is missed less often
    if weights is not None and count > _FEW_ROWS:
        wanted = wanted * np.maximum(_doubt(loss, network, weights) / _HARD, _LEAST_CHANCE)
    for _ in range(4):
        wanted = wanted * min(size / np.minimum(wanted, 1).sum(), 1)
    chances = np.minimum(wanted, 1)
    if chances.mean() > _WORTHWHILE:
        return loss
    # Few distinct weights, in order, let the log loss take one logarithm for many rows.
    return _draw(loss, np.exp2(np.rint(np.log2(chances))), rng)


def _draw(loss: TrainingLoss, chances: Vector, rng: np.random.Generator) -> TrainingLoss:
    chosen = np.flatnonzero(rng.random(len(chances)) < chances)
    chosen = chosen[np.argsort(chances[chosen], kind="stable")]
    drawn = loss.take(chosen)
    # A sample is penalised as a table of its own size would be.
    return drawn._replace(
        rows=drawn.rows._replace(weights=drawn.rows.weights * chances.max() / chances[chosen])
    )


def _doubt(loss: TrainingLoss, network: Network, weights: Vector) -> Vector | float:
    """The probability that the network gives to the wrong classes, if the loss has one."""
    code = loss.code
    if code not in (losses.BINARY_LOG, losses.SOFTMAX_LOG) or loss.rows.targets.shape[1] > 1:
        return _HARD
    raw, targets = network.forward(weights, loss.rows.inputs), loss.rows.targets[:, 0]
    if code == losses.BINARY_LOG:
        margins = raw * targets[:, None]
    else:
        margins = raw[np.arange(len(raw)), targets.astype(np.intp), None] - raw
    odds = np.exp(-np.clip(margins, -30, 30)) @ np.ones(raw.shape[1]) - (code == losses.SOFTMAX_LOG)
    return odds / (1 + odds)
