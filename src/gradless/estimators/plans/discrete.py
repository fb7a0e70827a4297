"""Weights on a grid: each layer's weights are small whole numbers times one step."""

import numpy as np

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans.averaging import balanced
from gradless.estimators.plans.base import Plan
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.model.layers import best_step
from gradless.network import Network
from gradless.search import Limits, Space
from gradless.search.space import Vector

_PINNED_SHARES = (0.3, 0.55, 0.75, 0.9)


def move_onto_grid(
    plan: Plan, trainer: Trainer, network: Network, loss: TrainingLoss, weights: Vector, limits: Limits
) -> StagesThen[tuple[Space, list[float]]]:
    """Return a space on the grid, and each layer's step.

    Rounding all the weights at once loses much. So the largest are pinned first, and the rest are searched
    to make up for them, after Zhou et al. (2017), "Incremental Network Quantization".
    """
    top = (plan.spec.weight_levels or 0) // 2
    steps = plan.spec.warm_start.steps if plan.spec.warm_start else None
    shares: tuple[float, ...] = ()
    if steps is None or (_rounded(weights, _grid(network, steps), top) != weights).any():
        weights = balanced(network, weights)  # or one step could not suit all of a layer's units
        steps, shares = _best_steps(network, weights, top), _PINNED_SHARES
    grid = _grid(network, steps)
    on_grid = np.flatnonzero(grid)
    limit = np.where(grid > 0, grid * top, plan.space(weights).upper)
    lower, upper = -limit, limit.copy()
    for share in shares:
        sizes = np.where(lower == upper, np.inf, np.abs(weights))[on_grid] / grid[on_grid]
        pinned = on_grid[np.argsort(-sizes)[: int(share * len(on_grid))]]
        lower[pinned] = upper[pinned] = _rounded(weights, grid, top)[pinned]
        space = plan.space(weights, lower=lower, upper=upper)
        weights = yield from plan.improve(trainer, network, loss, space, share=0.2, limits=limits)
    start, scale = _rounded(weights, grid, top), np.maximum(plan.reach, grid)
    return plan.space(start, grid=grid, lower=-limit, upper=limit, scale=scale), steps


def _best_steps(network: Network, weights: Vector, top: int) -> list[float]:
    """For each layer, the step whose grid lies closest to the weights."""
    steps = []
    for layer in network.neurons(weights):
        # Eight bits of mantissa, so that every multiple of the step is exact in float32.
        mantissa, exponent = np.frexp(best_step(layer[:, :-1], top))
        steps.append(float(np.ldexp(np.rint(mantissa * 256) / 256, exponent)))
    return steps


def _grid(network: Network, steps: list[float]) -> Vector:
    """Each weight's step, with 0 for the biases, which stay free."""
    grid = np.zeros(network.n_weights)
    for layer, step in zip(network.neurons(grid), steps, strict=True):
        layer[:, :-1] = step
    return grid


def _rounded(weights: Vector, grid: Vector, top: int) -> Vector:
    multiples = np.rint(weights / np.where(grid > 0, grid, 1.0))
    return np.where(grid > 0, np.clip(multiples, -top, top) * grid, weights)
