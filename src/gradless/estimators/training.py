"""The stages of a fit: from an easy objective to the one that was asked for."""

from typing import NamedTuple

import numpy as np

from gradless.estimators.budget import Budget, Outcome
from gradless.estimators.discrete import move_onto_grid
from gradless.estimators.plan import Plan
from gradless.estimators.refining import LATER_SCALE, refine
from gradless.network import Network
from gradless.search import Space

_DECISION_SHARE = 0.1  # of the budget left: a long search on counts of rows only overfits them
_SOFT_STEP_SHARE = 1 / 16  # of the penalty on sigmoids that stand in for steps, so that they grow steep


class Result(NamedTuple):
    outcome: Outcome
    alpha: float
    steps: list[float] | None  # of each layer, if the weights lie on a grid


def train(plan: Plan, budget: Budget) -> Result:
    """Run one restart."""
    network, goal, space = plan.network, plan.goal, _first_space(plan, budget)
    if not plan.is_smooth:
        return _train_by_way_of_smooth(plan, budget, space)
    if not plan.is_automatic:
        return Result(budget.finish(network, goal, space), goal.alpha, None)
    checkpoints, goal, share = refine(plan, budget, network, goal, space.start, share=0.8)
    space = plan.space(checkpoints[-1].weights, scale=plan.reach * LATER_SCALE)
    return Result(budget.finish(network, goal, space, share, checkpoints), goal.alpha, None)


def _train_by_way_of_smooth(plan: Plan, budget: Budget, space: Space) -> Result:
    """Steps in the loss, the units or the weights make plateaus, so the search starts without them."""
    soft, smooth, steps = plan.network, plan.smooth, None
    has_steps = plan.network.activation == "step"
    if has_steps:
        soft, smooth = Network(soft.layer_sizes, "logistic"), smooth._replace(hidden_share=_SOFT_STEP_SHARE)
    if plan.is_automatic:
        checkpoints, smooth, _ = refine(plan, budget, soft, smooth, space.start, share=0.4)
        space = plan.space(checkpoints[-1].weights)
    elif plan.warm_weights is None:
        space = plan.space(budget.prepare(soft, smooth, space, share=0.5)[0])
    if plan.weight_levels:
        space, steps = move_onto_grid(plan, budget, soft, smooth, space.start)
    goal, share = plan.goal, 1.0
    if goal.bias_shift is not None and plan.warm_weights is None and space.size == soft.n_weights:
        soft.neurons(space.start)[-1][:, -1] += goal.bias_shift
        if plan.is_automatic and not (has_steps or steps):
            share = _DECISION_SHARE
    if plan.smooth is goal:  # the size of a step unit's weights has no effect, so it is not penalised
        goal = smooth._replace(hidden_share=0.0 if has_steps else 1.0)
    return Result(budget.finish(plan.network, goal, space, share), smooth.alpha, steps)


def _first_space(plan: Plan, budget: Budget) -> Space:
    if plan.warm_weights is not None:
        return plan.space(plan.warm_weights)
    start = np.random.default_rng(budget.seed).uniform(-plan.reach, plan.reach)
    if plan.is_automatic and plan.init_range is None:
        plan.network.neurons(start)[0][:, :-1] /= 2  # a short search cannot undo large random weights
    return plan.space(start, spread=(-plan.reach, plan.reach))
