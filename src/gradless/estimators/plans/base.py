"""What every plan has: a network, a budget of its own, and its stages."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.spec import FitSpec, TrainedNetwork
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.network import Network
from gradless.search import Limits, Space
from gradless.search.space import Vector

WEIGHT_LIMIT = 1e4
LATER_SCALE = 0.3  # of the first steps, once the weights are roughly right
MAX_CACHE_BYTES = 16 * 2**30


class Plan(ABC):
    """How a fit spends its budget. Restarts on several threads share one, so it keeps no search's state."""

    has_many_minima: ClassVar[bool]  # whether its searches are long enough to start again when they stall

    def __init__(self, spec: FitSpec) -> None:
        self.spec = spec
        hidden = self.hidden_sizes() if spec.hidden_sizes is None else spec.hidden_sizes
        self.network = network = Network((spec.n_inputs, *hidden, spec.n_outputs), spec.activation)
        self.n_variables = network.layers[-1].first_weight if spec.solves_output_layer else network.n_weights
        if (cached := 8 * spec.n_rows * network.n_neurons) > MAX_CACHE_BYTES:
            raise ValueError(
                f"{spec.n_rows:,} rows through {network.n_neurons:,} units need {cached / 2**30:,.0f} GiB, "
                f"and the limit is {MAX_CACHE_BYTES // 2**30} GiB. Use fewer units or fewer rows."
            )

    @abstractmethod
    def hidden_sizes(self) -> tuple[int, ...]:
        """The hidden layers, if the user gives none."""

    @abstractmethod
    def default_evals(self) -> int:
        """The budget of one restart, if the user gives none."""

    @abstractmethod
    def stages(self, trainer: Trainer) -> StagesThen[TrainedNetwork]:
        """One restart. It reaches `trainer.finish` even after a halt: searches then return their starts."""

    def improve(
        self,
        trainer: Trainer,
        network: Network,
        loss: TrainingLoss,
        space: Space,
        share: float,
        limits: Limits,
    ) -> StagesThen[Vector]:
        """One search on a smooth loss, for the stages that plans have in common."""
        return (yield from trainer.prepare(network, loss, space, share, limits)).point

    @cached_property
    def reach(self) -> Vector:
        """How far from zero each weight may start."""
        if self.spec.init_range is None:
            widest = np.abs(self.spec.weight_bounds or np.inf).max()
            return np.minimum(self.network.initial_range()[: self.n_variables], widest)
        return np.full(self.n_variables, float(self.spec.init_range))

    @cached_property
    def _limits(self) -> Vector:
        return self.limits_of(self.network)[: self.n_variables]

    def random_weights(self, seed: np.random.SeedSequence) -> Vector:
        return np.random.default_rng(seed).uniform(-self.reach, self.reach)

    def gentle_start(self, network: Network, rng: np.random.Generator) -> Vector:
        """Random weights for short searches, which could not undo large ones in the first layer."""
        weights = rng.uniform(-1, 1, network.n_weights) * (self.spec.init_range or network.initial_range())
        if self.spec.init_range is None:
            network.neurons(weights)[0][:, :-1] /= 2
        return weights

    def limits_of(self, network: Network) -> Vector:
        """How large each weight may be. No unit sees both a date's trend and its season.

        One that did could learn what was peculiar to the last summer, and predict it for every later one.
        """
        limits, marks = np.full(network.n_weights, WEIGHT_LIMIT), self.spec.trends_and_seasons
        if marks.any() and len(network.layers) > 1 and network.layer_sizes[1] > 1:
            first = network.neurons(limits)[0][:, :-1]
            first[::2, marks[0]] = first[1::2, marks[1]] = 0.0
        return limits

    def space(self, start: Vector, **fields: Any) -> Space:
        usual = {"scale": self.reach, "has_many_minima": self.has_many_minima}
        if bounds := self.spec.weight_bounds:
            usual |= {"lower": bounds[0], "upper": bounds[1]}
        elif not self.spec.warm_start:
            usual |= {"lower": -self._limits, "upper": self._limits}
        return weight_space(self.network, start[: self.n_variables], **usual | fields)


def weight_space(network: Network, start: Vector, **fields: Any) -> Space:
    """Where to search for the first `len(start)` weights of a network."""
    limit = max(WEIGHT_LIMIT, np.abs(start).max())
    widths = np.repeat(np.add(network.layer_sizes[:-1], 1), network.layer_sizes[1:])
    usual: dict[str, Any] = {
        "lower": -limit,
        "upper": limit,
        "min_step": 1e-4,  # float32 rounding decides comparisons below this
        "group": np.repeat(np.arange(len(widths)), widths)[: len(start)],
    }
    return Space.around(start, **usual | fields)
