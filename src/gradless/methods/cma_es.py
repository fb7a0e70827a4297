"""CMA-ES, from the `cmaes` library."""

import math
from dataclasses import dataclass

import numpy as np

from gradless.methods.interpreted import Interpreted
from gradless.methods.population import LARGEST_POPULATION, Matrix, require_points, spread
from gradless.search import Space, option
from gradless.search.space import FAR, Vector

LARGEST_FULL = 40  # variables. Above this, a full matrix costs more than many evaluations of a network.
DOUBLINGS = 4  # the most that restarts make of the population


@dataclass(frozen=True, kw_only=True, repr=False)
class CMAES(Interpreted):
    """The covariance matrix adaptation evolution strategy (Hansen and Ostermeier, 2001), from `cmaes`.

    In many variables it keeps only the diagonal (Ros and Hansen, 2008). Once it has converged it starts again
    with twice the population (Auger and Hansen, 2005), in turn from the best point and from a random one. A
    sample outside the bounds is mirrored into them. The library takes several microseconds for each point, so
    it is a poor choice when an evaluation takes less.
    """

    name = "cma-es"
    summary = "Samples from a normal distribution whose shape it learns."
    evals_per_variable = 100

    population_size: int | None = option(
        None, "Points in a generation. None means 4 + 3 ln n.", least=4, most=LARGEST_POPULATION
    )
    sigma: float = option(
        0.2, "The first standard deviation, in units of each variable's scale.", above=0, most=1e3
    )
    diagonal: bool | None = option(
        None, f"Learn only each variable's variance. None means above {LARGEST_FULL} variables."
    )
    restarts: int | None = option(
        None, "New starts after the search has converged. None means until a limit is reached.", least=0
    )

    def new_strategy(self) -> "_Strategy":
        return _Strategy(self)


class _Strategy:
    """The library searches about 0, in units of the scale."""

    def __init__(self, settings: CMAES) -> None:
        self.settings, self.restarts, self.best_value = settings, 0, np.inf

    def start(self, space: Space, rng: np.random.Generator) -> None:
        settings = self.settings
        self.space, self.rng, self.scale, self.best = space, rng, space.scale, space.start
        self.size = max(space.size, 2)  # the library needs two variables
        self.diagonal = space.size > LARGEST_FULL if settings.diagonal is None else settings.diagonal
        self.first_count = settings.population_size or 4 + int(3 * math.log(self.size))
        self._begin(space.start, settings.sigma)

    def _begin(self, origin: Vector, sigma: float) -> None:
        import cmaes

        count = min(self.first_count << min(self.restarts, DOUBLINGS), LARGEST_POPULATION)
        # A full update holds an outer product for each point.
        points = 6 * count if self.diagonal else (2 * count + 6) * self.size
        require_points(points, self.space, "cma-es", "Use diagonal=True or a smaller population.")
        kind = cmaes.SepCMA if self.diagonal else cmaes.CMA
        seed = int(self.rng.integers(2**32))
        self.library = kind(np.zeros(self.size), sigma, seed=seed, population_size=count)
        self.origin, self.converged = origin, False

    def ask(self) -> Matrix:
        if self.converged:
            if self.restarts == self.settings.restarts:
                return np.empty((0, self.space.size))
            self.restarts += 1
            low, width = spread(self.space)
            origin = self.best if self.restarts % 2 else low + width * self.rng.random(len(low))
            self._begin(origin, max(self.settings.sigma, 1.0))  # wide enough to leave the last basin
        self.samples = [self.library.ask() for _ in range(self.library.population_size)]
        points = self.origin + self.scale * np.array(self.samples)[:, : self.space.size]
        return _mirrored(points, self.space.lower, self.space.upper)

    def tell(self, points: Matrix, values: Vector) -> None:
        order = np.argsort(values, kind="stable").tolist()
        lowest, highest = float(values[order[0]]), float(values[order[-1]])
        if lowest < self.best_value:
            self.best, self.best_value = points[order[0]].copy(), lowest
        # Given ranks, the library never meets an infinity or tests a value against an absolute tolerance.
        self.library.tell([(self.samples[row], place) for place, row in enumerate(order)])
        is_flat = highest <= lowest + 1e-13 * abs(lowest)
        self.converged = is_flat or (self.library.generation % 8 == 0 and self.library.should_stop())
        if self.converged and not is_flat:
            width = np.std(self.samples, axis=0)[: self.space.size]
            if width.max() > 1e3:  # the library gives up on long steps, so lengthen its unit
                self.scale = np.minimum(self.scale * np.maximum(width, 1.0), FAR)
                self._begin(self.best, 1.0)


def _mirrored(points: Matrix, lower: Vector, upper: Vector) -> Matrix:
    """Fold points into the bounds. Clipping would leave the library on a plateau outside them."""
    outside = (points < lower) | (points > upper)
    if not outside.any():
        return points
    nearest = np.clip(points, lower, upper)
    width = np.maximum(upper - lower, np.finfo(float).tiny)
    depth = np.abs(points - nearest) % (2 * width)
    return nearest + np.sign(nearest - points) * np.minimum(depth, 2 * width - depth)
