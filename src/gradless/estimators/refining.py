"""The automatic fit: short searches on growing samples of the rows, with the network tidied in between."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from gradless.estimators import defaults
from gradless.estimators.budget import Budget, Checkpoint
from gradless.estimators.goals import Goal
from gradless.estimators.plan import Plan
from gradless.estimators.sampling import sample
from gradless.network import Network
from gradless.search.space import Vector

LATER_SCALE = 0.3  # of the first steps, once the weights are roughly right
_CACHE_BYTES = 2**27  # bounds the largest sample, so that memory does not grow with the table
_LEAST_STAGES = 4


class Refined(NamedTuple):
    checkpoints: list[Checkpoint]
    goal: Goal  # with the penalty that was settled on
    last_share: float  # of the remaining budget, that is worth spending on all the rows


def refine(plan: Plan, budget: Budget, network: Network, goal: Goal, start: Vector, share: float) -> Refined:
    """Spend up to `share` of the budget on a smooth goal."""
    rng = np.random.default_rng(budget.seed.spawn(1)[0])
    n_rows = len(goal.rows.weights)
    largest = max(_CACHE_BYTES // (8 * network.n_neurons), 4096)
    size = int(3 * network.n_weights / math.sqrt(network.layer_sizes[-1]))
    size = min(max(size, 500, min(n_rows // 20, 8000)), largest)
    stages = max(_LEAST_STAGES, math.ceil(math.log2(min(n_rows, largest) / size)) + 1)

    def alpha_after(data_loss: float | None) -> float:
        return goal.alpha * (defaults.alpha_factor(plan.is_regression, data_loss) if plan.adapts_alpha else 1)

    weights, alpha, checkpoints = start, alpha_after(None), [budget.checkpoint(start)]
    for stage in range(stages):
        part = sample(goal._replace(alpha=alpha), size, rng, network, weights if stage else None)
        space = plan.space(weights, scale=plan.reach * (LATER_SCALE if stage else 1))
        weights, loss = budget.prepare(network, part, space, share / (stages - share * stage))
        if np.isfinite(loss):
            alpha = alpha_after(max(loss - _penalty(network, weights, part), 0))
        weights, size = balanced(network, weights), min(2 * size, largest)
        checkpoints.append(budget.checkpoint(weights))
        if budget.monitor.halt:
            break
    return Refined(
        checkpoints, goal._replace(alpha=alpha), 0.0 if n_rows > largest else len(part.rows.weights) / n_rows
    )


def _penalty(network: Network, weights: Vector, goal: Goal) -> float:
    squares = [np.square(layer[:, :-1]).sum() for layer in network.neurons(weights)]
    return float(np.dot(goal.penalties(network), squares))


def balanced(network: Network, weights: Vector) -> Vector:
    """Give each ReLU unit's incoming and outgoing weights the same norm.

    The outputs stay the same and the penalty falls, along a valley that single moves follow very slowly.
    """
    if network.activation != "relu":
        return weights
    weights = weights.copy()
    layers = network.neurons(weights)
    for incoming, outgoing in itertools.pairwise(layers):
        sizes_in, sizes_out = (
            np.linalg.norm(incoming[:, :-1], axis=1),
            np.linalg.norm(outgoing[:, :-1], axis=0),
        )
        factors = np.sqrt((sizes_out + 1e-3) / (sizes_in + 1e-3))
        incoming *= factors[:, None]
        outgoing[:, :-1] /= factors
    return weights
