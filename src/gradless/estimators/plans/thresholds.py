"""The shift of a network's logits under which its own probabilities expect the least loss on decisions."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from gradless.estimators.objectives import TrainingLoss
from gradless.network import Loss, Network
from gradless.search import Space
from gradless.search.space import Vector

_MOST_ROWS = 20_000
_SHIFTS = np.linspace(-12, 12, 481)
_SWEEPS = 2


def shifted(network: Network, space: Space, loss: TrainingLoss) -> Vector:
    """The start, with its output biases where `loss` wants them, as far as bounds allow."""
    if loss.costs is not None and not depend_on_the_decision(loss.costs):
        regrets = np.ptp(loss.costs, axis=1)
        shift = np.log(np.maximum(regrets, 1e-6 * regrets.max() or 1))
    else:
        some = slice(None, None, math.ceil(len(loss.rows.weights) / _MOST_ROWS))
        raw = network.forward(space.start, loss.rows.inputs[some])
        logits = np.c_[np.zeros(len(raw)), raw] if raw.shape[1] == 1 else raw
        shift = _best_shift(logits, loss.rows.weights[some], loss)
    weights = space.start.copy()
    network.neurons(weights)[-1][:, -1] += np.diff(shift) if len(shift) == 2 else shift - shift.mean()
    return weights.clip(space.lower, space.upper)


def depend_on_the_decision(costs: NDArray[np.float64] | None) -> bool:
    """If each class's mistakes all cost the same, a known shift gives the cheapest decisions."""
    if costs is None:
        return False
    regrets = costs - costs.diagonal()[:, None]
    mistakes = regrets[~np.eye(len(costs), dtype=bool)].reshape(len(costs), -1)
    return bool(np.ptp(mistakes, axis=1).any() or mistakes.min() < 0)


def _best_shift(logits: NDArray[np.float64], row_weights: Vector, loss: TrainingLoss) -> Vector:
    """Each class in turn takes the shift with the least expected loss, given the others'."""
    assert isinstance(loss.formula, Loss)
    (n_rows, n_classes), scored = logits.shape, list(loss.formula.scored)
    chances = softmax(logits, axis=1) * row_weights[:, None]
    # What each decision on each row adds, on average, to the cost or else to the F score's hits.
    amounts, supports = chances if loss.costs is None else chances @ loss.costs, chances.sum(axis=0)
    shift, choices, rows = np.zeros(n_classes), logits.argmax(axis=1), np.arange(n_rows)
    for k in [1] if n_classes == 2 else [*range(n_classes)] * _SWEEPS:
        shift[k], rivals = -np.inf, choices.copy()
        rivals[choices == k] = (logits[choices == k] + shift).argmax(axis=1)
        wins_from = _SHIFTS.searchsorted(logits[rows, rivals] + shift[rivals] - logits[:, k], "right")
        totals = _totals(k, n_classes, rivals, wins_from, amounts[:, k], amounts[rows, rivals])
        if loss.costs is None:
            predicted = _totals(k, n_classes, rivals, wins_from, row_weights, row_weights)
            values = -(totals / (supports + predicted + 1e-300))[:, scored].sum(axis=1)
        else:
            values = totals.sum(axis=1)
        tied = np.flatnonzero(np.isclose(values, values.min(), rtol=1e-9, atol=0))
        best = tied[np.abs(_SHIFTS[tied]).argmin()]
        shift[k], choices = _SHIFTS[best], np.where(wins_from <= best, k, rivals)
    return shift


def _totals(
    k: int, n_classes: int, rivals: np.ndarray, wins_from: np.ndarray, if_won: Vector, if_lost: Vector
) -> NDArray[np.float64]:
    """For each of the shifts of class `k`, and each class, a sum over the rows that it is predicted for."""
    places = len(_SHIFTS) + 1
    lost = np.bincount(wins_from * n_classes + rivals, if_lost, places * n_classes).reshape(places, -1)
    totals = lost[:0:-1].cumsum(axis=0)[::-1]
    totals[:, k] = np.bincount(wins_from, if_won, places).cumsum()[:-1]
    return totals
