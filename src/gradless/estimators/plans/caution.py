"""The quick fit's guard against a weak signal, which only rows that it has not seen can show."""

import math
from typing import NamedTuple

import numpy as np

from gradless.data import copies
from gradless.estimators import defaults
from gradless.estimators.constants import best_constant
from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans.averaging import Weighted, weighted_sum
from gradless.estimators.plans.held_out import HeldOut
from gradless.estimators.plans.schedule import MOST_ROWS_BY_HEART
from gradless.estimators.spec import FitSpec
from gradless.network import losses
from gradless.search import Budget
from gradless.search.space import Vector

TRUSTS = np.array([0.0, 0.3, 0.6, 1.0])  # shares of a network's departure from the constant

_HELD_OUT, _MOST_HELD_OUT = 0.15, 2000
_CLEAR = 0.3  # a network that leaves no more than this of the constant's loss has found a clear signal
_NOISE_PENALTY = 0.45  # both were chosen on the TUNING tables and on made-up ones


class Verdict(NamedTuple):
    share_left: float  # of the constant's loss, on the held-out rows
    weakness: float  # from 0 for a clear signal to 1 for none
    noise_alpha: float  # the penalty under which a network learns next to nothing from noise
    weights: Vector  # to go on from

    def raised(self, alpha: float) -> float:
        return alpha * max(self.noise_alpha / alpha, 1) ** self.weakness


def held_out_rows(spec: FitSpec, rng: np.random.Generator) -> np.ndarray:
    """Each with its copies. There are none if the penalty is given, or the rows are too few to judge by."""
    if not spec.is_alpha_free:
        return np.empty(0, np.intp)
    rows = spec.smooth.rows
    originals = copies.originals(rows.inputs, rows.targets, spec.input_columns)
    is_copy = originals != np.arange(spec.n_rows)
    distinct = np.flatnonzero(~is_copy)
    count = min(int(_HELD_OUT * len(distinct)), _MOST_HELD_OUT) if len(distinct) > MOST_ROWS_BY_HEART else 0
    chosen = rng.choice(distinct, count, replace=False)
    return np.r_[chosen, np.flatnonzero(is_copy & np.isin(originals, chosen))]


def judge(spec: FitSpec, budget: Budget, model: Weighted, loss: TrainingLoss, rows: np.ndarray) -> Verdict:
    """From a network that has not seen these rows."""
    held, constant = HeldOut(budget, loss, [rows]), best_constant(loss, spec.n_outputs)
    values = held.losses([held.outputs([model])], TRUSTS[:, None], constant.outputs)
    shares = values / (values[0] or 1)
    unexplained = shares.min()
    if loss.code == losses.SOFTMAX_LOG:
        # Among many classes a clear signal leaves most of the log loss, but little of the perplexity.
        unexplained = min(unexplained, math.exp(values.min() - values[0]))
    weakness = (max(unexplained - _CLEAR, 0) / (1 - _CLEAR)) ** 1.5
    # What noise offers a unit grows as the root of the rows and of the inputs' variance.
    variance = float(loss.rows.inputs[rows].var(axis=0, dtype=np.float64).mean())
    factor = defaults.alpha_factor(spec.is_regression, constant.loss) * _NOISE_PENALTY
    trust = max(TRUSTS[shares.argmin()], TRUSTS[1]) ** weakness
    weights = weighted_sum([model], [trust], constant.outputs).weights
    return Verdict(shares[-1], weakness, loss.alpha * factor * math.sqrt(spec.n_samples * variance), weights)
