"""What one fit is asked to do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gradless.estimators import defaults
from gradless.estimators.goals import Goal
from gradless.network import Network, losses
from gradless.search import Method, Space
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
    is_automatic: bool  # the default method with no budget given: see refining.py
    adapts_alpha: bool

    @property
    def n_variables(self) -> int:
        solves = self.goal.rows.solved_for is not None
        return self.network.layers[-1].first_weight if solves else self.network.n_weights

    @property
    def is_regression(self) -> bool:
        return getattr(self.smooth.loss, "code", 0) & ~losses.ROOT in (losses.SQUARES, losses.PINBALL)

    @property
    def is_smooth(self) -> bool:
        return self.smooth is self.goal and not self.weight_levels and self.network.activation != "step"

    def default_evals(self, method: Method) -> int:
        if not self.is_automatic:
            return method.evals_per_variable * self.n_variables
        inputs, first_hidden = self.network.layer_sizes[:2]
        n_rows = len(self.goal.rows.weights)
        # A narrow network needs more sweeps, and can afford them.
        narrowness = np.clip(defaults.wide_hidden_sizes(n_rows)[0] / first_hidden, 1, 8)
        evals = defaults.evals_per_weight(n_rows, inputs, self.is_regression) * narrowness * self.n_variables
        return int(evals * (1 if self.is_smooth else 2.5))

    @cached_property
    def reach(self) -> Vector:
        """How far from zero each weight may start."""
        if self.init_range is None:
            return self.network.initial_range()[: self.n_variables]
        return np.full(self.n_variables, float(self.init_range))

    def space(self, start: Vector, **fields: Any) -> Space:
        limit = max(WEIGHT_LIMIT, np.abs(start).max())
        usual: dict[str, Any] = {
            "lower": -limit,
            "upper": limit,
            "scale": self.reach,
            "min_step": 1e-4,  # float32 rounding decides comparisons below this
            "group": self._neuron_of_each_weight,
            "has_many_minima": not self.is_automatic,  # whose stages are too short to start again
        }
        return Space.around(start[: self.n_variables], **usual | fields)

    @cached_property
    def _neuron_of_each_weight(self) -> np.ndarray:
        widths = [layer.inputs + 1 for layer in self.network.layers for _ in range(layer.neurons)]
        return np.repeat(np.arange(len(widths)), widths)[: self.n_variables]
