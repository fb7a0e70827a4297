"""The method's options, and the choice between its two kinds of generation."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from gradless.compiling import scalars
from gradless.methods.evolution_strategy import axes, random_directions
from gradless.methods.evolution_strategy.descent import Descent, begin_descent
from gradless.methods.parts.population import LARGEST_POPULATION, require_points
from gradless.methods.parts.restarts import restarts_option
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.space import Vector

FIRST_STEP, ADAPTATION = 0.6, 0.3  # of sigma, and for each generation, if it sees the whole slope
EFFECTIVE_SIZE = 100  # among more variables, as in a network, few directions have much curvature


@dataclass(frozen=True, kw_only=True, repr=False)
class EvolutionStrategy(Method):
    """Estimates a slope from opposite pairs of points about a mean, and moves the mean against it.

    With directions e from N(0, I), the estimate is the mean of (F(x + sigma e) - F(x - sigma e)) e. In
    `salimans()`, F is the centred rank and the step is Adam's (Salimans, Ho, Chen, Sidor and Sutskever, 2017,
    section 2.1). In `mania()`, only the best directions count, F is the value over their standard deviation,
    and the step is plain (augmented random search: Mania, Guy and Recht, 2018, algorithm 2).

    Unlike the papers, tied values share their ranks, a generation shares one sample of a noisy objective, and
    the defaults adapt the step. It learns no correlations, so it is a poor choice in a narrow valley.
    """

    name = "evolution-strategy"
    summary = "Follows a slope estimated from opposite pairs of points; for many noisy variables."
    evals_per_variable = 200
    averages_noise = True
    ask = random_directions.ask
    tell = random_directions.tell

    directions: Literal["normal", "one-sided", "axes", "one-sided-axes"] = option(
        "normal", "Random directions or every axis, with two points each or one."
    )
    pairs: int = option(8, "Random directions in a generation.", least=1, most=LARGEST_POPULATION // 2)
    best_pairs: int | None = option(None, "How many of the best pairs count. None means all.", least=1)
    ranks: bool = option(True, "Use a pair's ranks, and not its values over their standard deviation.")
    sigma: float = option(0.5, "The first size of a perturbation, in scales.", above=0, most=1e3)
    learning_rate: float | None = option(
        None, "The first size of a step, in scales. None fits it to sigma and the size.", above=0, most=1e3
    )
    schedule: Literal["adaptive", "linear", "constant"] = option(
        "adaptive", "Whether the step adapts, falls to zero over the budget, or stays."
    )
    adam: bool = option(True, "Divide each variable's step by its slope's root mean square.")
    momentum: float = option(0.25, "The share of the last slopes in a step: Adam's beta1.", least=0, below=1)
    weight_decay: float = option(
        0.0, "The share of each variable that is added to its slope.", least=0, most=1
    )
    widening: float = option(
        1.0,
        "Under noise, what tied values multiply sigma and the step by, until values differ.",
        least=1,
        most=10,
    )
    restarts: int | None = restarts_option()

    @classmethod
    def salimans(cls) -> Self:
        """OpenAI's evolution strategy. The paper has thousands of pairs, on a cluster."""
        return cls(
            pairs=128, sigma=0.02, learning_rate=0.01, schedule="constant", momentum=0.9, weight_decay=0.005
        )

    @classmethod
    def mania(cls) -> Self:
        """Augmented random search. The paper picks the four sizes for each task, from about these."""
        plain: dict[str, Any] = {"ranks": False, "adam": False, "momentum": 0.0, "schedule": "constant"}
        return cls(pairs=8, best_pairs=4, sigma=0.03, learning_rate=0.02, **plain)

    def for_space(self, space: Space, limits: Limits) -> Method:
        return self if self.directions in ("normal", "one-sided") else _OnAxes(**dataclasses.asdict(self))

    def batch_size(self, space: Space) -> int:
        return 2 * self.pairs

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> Any:
        require_points(3 * self.pairs, space, self.name, "Use fewer pairs.")
        kept = min(self.best_pairs or self.pairs, self.pairs)
        one_sided = self.directions == "one-sided"
        return random_directions.start(self._descent(space, kept), self.pairs, kept, self.ranks, one_sided)

    def recommendation(self, state: Any, run: Run) -> Vector:
        mean: Vector = state.descent.mean[0]
        return mean

    def _descent(self, space: Space, directions: int) -> Descent:
        size = min(space.size, EFFECTIVE_SIZE)
        alignment = math.sqrt(directions / (directions + size))  # of the estimate with the true slope
        adapts = self.schedule == "adaptive"
        return begin_descent(
            space,
            self.restarts,
            self.sigma,
            learning_rate=self.learning_rate or FIRST_STEP * self.sigma * alignment,
            momentum=self.momentum,
            adam=self.adam,
            weight_decay=self.weight_decay,
            widening=self.widening if space.is_noisy else 1.0,
            adaptation=ADAPTATION * alignment if adapts else 0.0,
            decays=self.schedule == "linear" or (adapts and space.is_noisy),
        )


class _OnAxes(EvolutionStrategy):
    has_move_batches = True
    ask = axes.ask
    tell = axes.tell

    def batch_size(self, space: Space) -> int:
        return 1

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> axes.State:
        one_sided = self.directions == "one-sided-axes"
        return axes.State(scalars(one_sided=one_sided, size=0.0), self._descent(space, space.size))
