"""The options of CMA-ES, and how each of its runs begins."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradless.compiling import scalars
from gradless.methods.cma_es import generation, screening
from gradless.methods.cma_es.adaptation import begin_adaptation
from gradless.methods.cma_es.distribution import Distribution, begin_distribution, limits_of
from gradless.methods.cma_es.trend import begin_trend
from gradless.methods.parts.population import LARGEST_POPULATION, Matrix, require_points
from gradless.methods.parts.restarts import (
    ALTERNATING,
    TOWARDS_START,
    Restarts,
    begin_restarts,
    restarts_option,
    stall_window,
)
from gradless.methods.parts.settling import begin_settling
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.space import Vector

LARGEST_FULL = 40  # variables. Above this, a full matrix costs more than many evaluations of a network.
DOUBLINGS = 4  # the most that restarts make of the population
LARGEST_DOUBLED = 2**22  # numbers in a generation
PACE = 0.03  # a run gives up once its values span less than this share of its gap to the value to beat
INFLATION = 2.5  # of the deviations, at a standstill in noise


def usual_population(size: int) -> int:
    return 4 + int(3 * math.log(max(size, 2)))


@dataclass(frozen=True, kw_only=True, repr=False)
class CMAES(Method):
    """The covariance matrix adaptation strategy (Hansen and Ostermeier, 2001), with the active update.

    Once it has converged it starts again with twice the population (Auger and Hansen, 2005), in turn from a
    random point and near the best. A sample outside the bounds is mirrored into them, and a variable on a
    grid keeps a least deviation (Marty, Hansen, Auger, Semet and Héron, 2024).

    In many variables it keeps only the diagonal (Ros and Hansen, 2008), draws opposite pairs of which only
    the better is recombined (Auger, Brockhoff and Hansen, 2011), and is restarted when it stalls. It is a
    poor choice when the budget is below about a hundred evaluations a variable.
    """

    name = "cma-es"
    summary = "Samples from a normal distribution whose shape it learns."
    evals_per_variable = 100
    averages_noise = True
    ask = generation.ask
    tell = generation.tell

    population_size: int | None = option(
        None, "Points in a generation. None means 4 + 3 ln n.", least=4, most=LARGEST_POPULATION
    )
    sigma: float = option(
        0.2, "The first standard deviation, in units of each variable's scale.", above=0, most=1e3
    )
    diagonal: bool | None = option(
        None, f"Learn only each variable's variance. None means above {LARGEST_FULL} variables."
    )
    paired: bool | None = option(None, "Draw points in opposite pairs. None means in the diagonal form.")
    surrogate: bool = option(False, "Let a quadratic fit rank the points that it can, to save evaluations.")
    patience: int | None = option(
        20,
        "The diagonal form judges a stall over this many evaluations a variable. None never does.",
        least=0,
    )
    restarts: int | None = restarts_option()

    def for_space(self, space: Space, limits: Limits) -> Method:
        return ScreenedCMAES(**vars(self)) if self.surrogate else self

    def batch_size(self, space: Space) -> int:
        return self._population(space.size, DOUBLINGS)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> Any:
        is_diagonal = self._is_diagonal(space.size)
        points = 3 * self.batch_size(space) + (0 if is_diagonal else 2 * space.size)
        require_points(points, space, self.name, "Use diagonal=True or a smaller population.")
        if is_diagonal and self.patience is not None and not space.is_noisy:
            window = stall_window(space, self._population(space.size, 0), self.patience)
            restarts = begin_restarts(space, self.restarts, TOWARDS_START, window)
        else:  # a full matrix gains nothing for long spells, while it learns its shape
            restarts = begin_restarts(space, self.restarts, ALTERNATING)
        distribution = self._distribution(space.start, self.sigma * space.scale, limits_of(space), 0)
        return self._begin_run(distribution, 0, restarts, space.value_to_beat, space.is_noisy)

    def resume(self, state: Any, run: Run) -> Any:
        ending, old, is_noisy = state.scalars["ending"], state.distribution, bool(state.scalars["is_noisy"])
        doublings, scale = int(state.scalars["doublings"]), state.restarts.scale
        if ending != generation.STALLED:
            doublings += 1
        if ending == generation.IN_NOISE:  # it goes on from where it stands, with more points to average over
            deviations = np.minimum(INFLATION * old.deviations, np.maximum(old.deviations, scale))
            new = self._distribution(state.trend.average, deviations, old.limits, doublings)
            new.correlations[:], new.factor[:] = old.correlations, old.factor
        else:
            sigma = self.sigma if ending == generation.STALLED else max(self.sigma, 1.0)  # to leave the basin
            new = self._distribution(state.next_origin[0], sigma * scale, old.limits, doublings)
        value_to_beat = float(state.settling.scalars["value_to_beat"])
        return self._begin_run(new, doublings, state.restarts, value_to_beat, is_noisy)

    def recommendation(self, state: Any, run: Run) -> Vector:
        is_averaged = state.scalars["is_noisy"] and state.trend.scalars["is_averaging"]
        return state.trend.average if is_averaged else state.distribution.mean

    def _distribution(self, mean: Vector, deviations: Vector, limits: Matrix, doublings: int) -> Distribution:
        count, is_diagonal = self._population(len(mean), doublings), self._is_diagonal(len(mean))
        is_paired = is_diagonal if self.paired is None else self.paired
        return begin_distribution(mean, deviations, limits, count, is_diagonal, is_paired)

    def _begin_run(
        self, distribution: Distribution, doublings: int, restarts: Restarts, to_beat: float, is_noisy: bool
    ) -> generation.State:
        count, size = distribution.draws.shape
        generations = min(5 + 10 * size // count, 200)  # in which a run that is going well gains clearly
        # With exact values a standstill may be the learning of a shape, so it only ends a run that is behind.
        exact_span = 3 * size + 2 * generations if to_beat < np.inf else 0
        span = 9 + 6 * generations // 5 if is_noisy else exact_span
        return generation.State(
            scalars(doublings=doublings, ending=generation.RUNNING, is_noisy=is_noisy),
            distribution,
            adaptation=begin_adaptation(size, count, self._is_diagonal(size)),
            order=np.zeros(count, np.int64),
            settling=begin_settling(2 * generations, PACE, to_beat),
            trend=begin_trend(distribution.mean, span, doublings > 0),
            restarts=restarts,
            next_origin=np.zeros((1, size)),
        )

    def _is_diagonal(self, size: int) -> bool:
        return size > LARGEST_FULL if self.diagonal is None else self.diagonal

    def _population(self, size: int, doublings: int) -> int:
        first = self.population_size or usual_population(size)
        doublings = doublings if self.restarts is None else min(doublings, self.restarts)
        most = min(LARGEST_POPULATION, LARGEST_DOUBLED // size)
        return max(min(first << min(doublings, DOUBLINGS), most), first)


@dataclass(frozen=True, kw_only=True, repr=False)
class ScreenedCMAES(CMAES):
    """The form that can use a surrogate. It evaluates points in multiples of `batch`."""

    is_large = True
    ask = screening.ask
    tell = screening.tell

    batch: int = 1

    def for_space(self, space: Space, limits: Limits) -> Method:
        return self

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> screening.State:
        return screening.begin_screening(super().start(space, limits, rng), self.batch, self.surrogate)

    def resume(self, state: screening.State, run: Run) -> screening.State:
        return screening.begin_screening(super().resume(state.plain, run), self.batch, self.surrogate)

    def recommendation(self, state: screening.State, run: Run) -> Vector:
        return super().recommendation(state.plain, run)
