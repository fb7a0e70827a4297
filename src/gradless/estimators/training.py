"""The stages of a fit: from an easy objective to the one that was asked for."""

from typing import NamedTuple

import numpy as np

from gradless.estimators import discrete
from gradless.estimators.budget import Budget, Outcome
from gradless.estimators.goals import Goal
from gradless.estimators.plan import Plan
from gradless.estimators.refining import LATER_SCALE, refine
from gradless.network import Network
from gradless.search import Space
from gradless.search.space import Vector


class Result(NamedTuple):
    outcome: Outcome
    alpha: float
    steps: list[float] | None  # of each layer, if the weights lie on a grid


def train(plan: Plan, budget: Budget) -> Result:
    """Run one restart."""
    network, smooth, space = plan.network, plan.smooth, _first_space(plan, budget)
    if plan.is_smooth and plan.is_automatic:
        checkpoints, alpha, share = refine(plan, budget, network, space.start, share=0.8)
        space = plan.space(checkpoints[-1].weights, scale=plan.reach * LATER_SCALE)
        return Result(
            budget.finish(network, smooth._replace(alpha=alpha), space, share, checkpoints), alpha, None
        )
    if not plan.is_smooth and plan.warm_weights is None:
        is_step = network.activation == "step"
        soft = Network(network.layer_sizes, "logistic") if is_step else network
        if plan.is_automatic:
            checkpoints, alpha, _ = refine(plan, budget, soft, space.start, share=1 / 3)
            weights, smooth = checkpoints[-1].weights, smooth._replace(alpha=alpha)
        else:
            weights = budget.prepare(soft, smooth, space, share=0.5)[0]
        space = plan.space(weights)
    steps = None
    if plan.weight_levels:
        steps = plan.warm_steps or discrete.best_steps(network, space.start, plan.weight_levels)
        grid = discrete.grid_of(network, steps)
        limit = np.where(grid > 0, grid * (plan.weight_levels // 2), space.upper)
        start = discrete.rounded(space.start, grid, plan.weight_levels)
        space = plan.space(start, grid=grid, lower=-limit, upper=limit, scale=np.maximum(space.scale, grid))
    return Result(
        budget.finish(network, smooth if plan.smooth is plan.goal else plan.goal, space), smooth.alpha, steps
    )


def _first_space(plan: Plan, budget: Budget) -> Space:
    if plan.warm_weights is not None:
        return plan.space(plan.warm_weights)
    start = np.random.default_rng(budget.seed).uniform(-plan.reach, plan.reach)
    if plan.is_automatic and plan.init_range is None:
        plan.network.neurons(start)[0][:, :-1] /= 2
    return plan.space(start, spread=(-plan.reach, plan.reach))
