"""CMA-ES, from the `cma` library."""

import warnings
from dataclasses import dataclass

import numpy as np

from gradless.methods.interpreted import Interpreted
from gradless.methods.population import LARGEST_POPULATION, Matrix, first_step
from gradless.search import Space, option
from gradless.search.space import Vector


class _Strategy:
    def __init__(self, settings: "CMAES") -> None:
        self.settings = settings

    def start(self, space: Space, rng: np.random.Generator) -> None:
        self.space, self.rng, self.scale = space, rng, first_step(space)
        with warnings.catch_warnings(action="ignore"):
            import cma

            options = {
                "verbose": -9,
                "seed": np.nan,
                "randn": lambda *shape: rng.standard_normal(shape),
                "CMA_diagonal": space.size > 100,
                "popsize": self.settings.population_size,
            }
            self.library = cma.CMAEvolutionStrategy(np.zeros(max(space.size, 2)), 0.5, options)

    def ask(self) -> Matrix:
        with warnings.catch_warnings(action="ignore"):
            self.asked = self.library.ask()
        return self.space.start + self.scale * np.array(self.asked)[:, : self.space.size]

    def tell(self, points: Matrix, values: Vector) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.library.tell(self.asked, np.minimum(values, 1e300).tolist())


@dataclass(frozen=True, kw_only=True, repr=False)
class CMAES(Interpreted):
    """The covariance matrix adaptation evolution strategy."""

    name = "cma-es"
    summary = "Samples from a normal distribution whose shape it learns."

    population_size: int = option(20, "Points in a generation.", least=4, most=LARGEST_POPULATION)

    def new_strategy(self) -> _Strategy:
        return _Strategy(self)
