"""The stages of a fit: from an easy objective to the one that was asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradless.estimators import discrete
from gradless.estimators.budget import Budget, Outcome
from gradless.estimators.goals import Goal
from gradless.network import Network
from gradless.search import Space
from gradless.search.space import Vector

WEIGHT_LIMIT = 1e4


@dataclass(frozen=True)
class Plan:
    network: Network
    goal: Goal
    smooth: Goal  # where to start if `goal` may be flat almost everywhere; otherwise `goal` itself
    init_range: float | None
    weight_levels: int | None
    warm_weights: Vector | None
    warm_steps: list[float] | None

    @property
    def n_variables(self) -> int:
        solves = self.goal.rows.solved_for is not None
        return self.network.layers[-1].first_weight if solves else self.network.n_weights

    def space(self, start: Vector, **fields: Any) -> Space:
        network, size = self.network, self.n_variables
        reach = network.initial_range()[:size] if self.init_range is None else np.full(size, self.init_range)
        limit = max(WEIGHT_LIMIT, np.abs(start).max())
        widths = [layer.inputs + 1 for layer in network.layers for _ in range(layer.neurons)]
        usual = {
            "lower": -limit,
            "upper": limit,
            "scale": reach,
            "min_step": 1e-4,  # float32 rounding decides comparisons below this
            "group": np.repeat(np.arange(len(widths)), widths)[:size],
        }
        return Space.around(start[:size], **usual | fields)


def train(plan: Plan, budget: Budget) -> tuple[Outcome, list[float] | None]:
    """Run one restart. Returns its outcome, and each layer's step if the weights lie on a grid."""
    network, rng = plan.network, np.random.default_rng(budget.seed)
    if plan.warm_weights is not None:
        space = plan.space(plan.warm_weights)
    else:
        reach = plan.space(np.zeros(1).repeat(plan.n_variables)).scale
        space = plan.space(rng.uniform(-reach, reach), spread=(-reach, reach))
        if network.activation == "step":
            soft = Network(network.layer_sizes, "logistic")
            space = plan.space(budget.prepare(soft, plan.smooth, space, share=0.4))
        elif plan.smooth is not plan.goal or plan.weight_levels:
            space = plan.space(budget.prepare(network, plan.smooth, space, share=0.5))
    steps = None
    if plan.weight_levels:
        steps = plan.warm_steps or discrete.best_steps(network, space.start, plan.weight_levels)
        grid = discrete.grid_of(network, steps)
        limit = np.where(grid > 0, grid * (plan.weight_levels // 2), space.upper)
        start = discrete.rounded(space.start, grid, plan.weight_levels)
        space = plan.space(start, grid=grid, lower=-limit, upper=limit, scale=np.maximum(space.scale, grid))
    return budget.finish(network, plan.goal, space), steps
