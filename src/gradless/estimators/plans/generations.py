"""How many generations the evolving plan runs, on how many rows, and with how long a step.

The constants were chosen on the TUNING tables, on made-up ones and on Fashion-MNIST.
"""

import math
from dataclasses import dataclass

from gradless.estimators.spec import FitSpec
from gradless.methods import EvolutionStrategy
from gradless.network import Network
from gradless.search import Budget

DIFFERENCE = 3e-4  # a longer move crosses more kinks, which is slow, and a shorter one is lost in rounding
_LEAST = 100  # with evaluations for fewer, single moves get further, though far more slowly
_GPU_HASTE, _GPU_ROWS = 4, 2  # a GPU waits for the host in each generation, while more rows cost it little


@dataclass(frozen=True)
class Generations:
    spec: FitSpec
    network: Network

    @property
    def evaluations_each(self) -> int:
        return self.network.n_weights + 1

    @property
    def usual(self) -> float:
        return (
            self._usual_on_cpu if self.spec.device is None else max(self._usual_on_cpu / _GPU_HASTE, _LEAST)
        )

    @property
    def sample_size(self) -> int:
        return sample_size(self.spec.n_rows, self._haste * (1 if self.spec.device is None else _GPU_ROWS))

    @property
    def are_affordable(self) -> bool:
        """Whether any budget that the user gives is enough."""
        in_time = (self.spec.limits.max_time or math.inf) / self.spec.n_restarts / self._seconds_each
        return self._allowed >= _LEAST and in_time >= _LEAST / 4

    def left_in(self, budget: Budget) -> float:
        limits = budget.limits
        measured = budget.seconds / budget.iterations if budget.iterations else 0
        return min(
            budget.evaluations_left / self.evaluations_each,
            (limits.max_iter or math.inf) - budget.iterations,
            ((limits.max_time or math.inf) - budget.seconds) / (measured or self._seconds_each),
        )

    def method(self, boldness: float) -> EvolutionStrategy:
        return along_axes(self.network, self._haste**0.25 * boldness)

    @property
    def _usual_on_cpu(self) -> float:
        """With few inputs each is cheap, and the shape to be learnt is usually finer."""
        return min(max(7 * math.sqrt(self.spec.n_rows) * (100 / self.spec.n_inputs) ** 0.2, _LEAST), 4000)

    @property
    def _allowed(self) -> float:
        """By the user's limits on evaluations and iterations, for one restart."""
        limits = self.spec.limits
        allowed = min((limits.max_evals or math.inf) / self.evaluations_each, limits.max_iter or math.inf)
        return allowed / self.spec.n_restarts

    @property
    def _haste(self) -> float:
        """With fewer generations than usual, each takes more rows and a longer step."""
        return self._usual_on_cpu / min(self.usual, self._allowed)

    @property
    def _seconds_each(self) -> float:
        if self.spec.device is not None:
            return 1e-3 + 2e-8 * self.network.n_weights  # mostly the host's work, and the copies to and fro
        return seconds_each(self.network.layer_sizes, self.network.n_weights, self.sample_size)


def sample_size(n_rows: int, haste: float = 1.0) -> int:
    usual = min(max(math.sqrt(n_rows), 128), 512)
    return min(32 * round(usual * haste / 32), n_rows)


def along_axes(network: Network, boldness: float) -> EvolutionStrategy:
    """Its moves are as short as the space allows, which should be `DIFFERENCE`."""
    for_units = 3 if network.activation == "logistic" else 1  # their slope is gentle
    rate = 0.17 * (20 / max(network.layer_sizes[0], 10)) ** 0.3 * for_units * boldness
    return EvolutionStrategy(
        directions="one-sided-axes", sigma=1e-9, learning_rate=rate, momentum=0.9, schedule="linear"
    )


def seconds_each(sizes: tuple[int, ...], n_weights: int, n_rows: int) -> float:
    """A rough forecast for one generation."""
    for_a_row = 4e-11 * n_weights + 4e-10 * sum(sizes[1:]) * (10 + sum(sizes[2:]))
    return 4e-9 * n_weights + n_rows * for_a_row
