"""Noticing noise, and choosing and judging an answer in spite of it."""

import itertools
import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.minimizing.settings import Settings
from gradless.minimizing.trials import Trials, ranked_rows
from gradless.search import Budget, ChainedMethod, Method, Space, Stage, Stages
from gradless.search.limits import UNLIMITED
from gradless.search.objective import Points
from gradless.search.space import Vector

TRIES = 3  # of a repeat, since one that fails shows nothing
_FEW_EVALUATIONS = 10  # a budget below this has no room for a repeat
_ROUNDING = 1e-12  # relative: threads that add in another order are no noise
_MOST_FINALISTS = 8

# Evaluates all the points on each of so many fresh samples, and gives the responses in that order.
Evaluate = Callable[[Points, int], Generator[Any, None, NDArray[np.float64]]]
Standing = Callable[[NDArray[np.float64]], Any]


class Estimate(NamedTuple):
    """The mean response at a point, from evaluations that had no part in choosing it."""

    point: Vector
    response: Any
    standard_error: float


def checks(settings: Settings) -> tuple[int, ...]:
    """After how many evaluations to repeat the best one. A start may be exact where the rest is noisy."""
    total = settings.limits.max_evals
    if settings.noisy is not None or (total or UNLIMITED) < _FEW_EVALUATIONS:
        return ()
    if total is None:
        return 1, 30 + 10 * len(settings.variables.free), UNLIMITED
    return (1, total // 8, total * 3 // 4) if total >= 10 * _FEW_EVALUATIONS else (1, total // 2)


def has_value(response: Any) -> bool:
    return bool(np.isfinite(np.ravel(response)[0]))


def differences(first: Any, second: Any) -> NDArray[np.bool_]:
    """Which parts of two responses at one point differ by more than rounding. A failure is no evidence."""
    first, second = np.ravel(first), np.ravel(second)
    with np.errstate(invalid="ignore"):
        return np.abs(first - second) > _ROUNDING * np.maximum(np.abs(first), np.abs(second))


def estimate(evaluate: Evaluate, point: Vector, count: int) -> Generator[Any, None, Estimate]:
    responses = yield from evaluate(point[None], count)
    values = responses.reshape(count, -1)[:, 0]
    if not (is_finite := np.isfinite(values)).any():
        return Estimate(point, responses[0], math.nan)
    error = values[is_finite].std(ddof=1) / math.sqrt(is_finite.sum()) if is_finite.sum() > 1 else math.nan
    return Estimate(point, responses[is_finite].mean(axis=0), float(error))


def finalists(recommended: list[Vector], trials: Trials, settings: Settings, evaluations: int) -> Points:
    """The method's own answers, the centres of the best points seen, and the very best of those points."""
    variables, ranked = (
        settings.variables,
        ranked_rows(trials.responses[: trials.kept], settings.search_constraints),
    )
    can_average = variables.space().grid == 0

    def centre(size: int) -> Vector:
        best = variables.encode(trials.points[ranked[:size]])
        return np.where(can_average, best.mean(axis=0), best[0])

    sizes = [max(len(ranked) // 10, 2), max(len(ranked) // 50, 2)] if len(ranked) > 1 else []
    best_seen = (variables.encode(trials.points[row]) for row in ranked[: 20 * _MOST_FINALISTS])
    distinct: dict[bytes, Vector] = {}
    for point in itertools.chain(recommended, map(centre, sizes), best_seen):
        distinct.setdefault((point + 0.0).tobytes(), point)  # adding zero turns -0.0 into 0.0
        if len(distinct) == min(_MOST_FINALISTS, max(evaluations // 5, 1)):
            break
    return np.array(list(distinct.values()))


def race(
    evaluate: Evaluate, standing: Standing, points: Points, evaluations: int
) -> Generator[Any, None, Vector]:
    """Successive halving (Karnin, Koren and Somekh, 2013), on samples that the points share.

    The first point is the method's own answer. It runs to the end, and loses only by a standard error.
    """
    alive = list(range(len(points)))
    seen: list[list[Any]] = [[] for _ in points]
    for rounds_left in range(math.ceil(math.log2(len(points))), 0, -1):
        repeats = max(evaluations // rounds_left // len(alive), 1)
        responses = yield from evaluate(points[alive], repeats)
        evaluations -= len(responses)
        for position, each in enumerate(alive):
            seen[each].extend(responses[position :: len(alive)])
        challengers = sorted(alive[1:], key=lambda each: standing(_mean(seen[each])))
        alive = [0, *challengers[: max((len(alive) - 1) // 2, 1)]]
    if len(alive) == 1:
        return points[0]
    own, other = (np.reshape(seen[each], (len(seen[each]), -1))[:, 0] for each in alive)
    with np.errstate(invalid="ignore"):
        gaps = (own - other)[np.isfinite(own - other)]
    margin = gaps.std(ddof=1) / math.sqrt(len(gaps)) if len(gaps) > 1 else 0.0
    return points[alive[1] if standing(_mean(seen[alive[1]])) + margin < standing(_mean(seen[0])) else 0]


def _mean(responses: list[Any]) -> Any:
    finite = [response for response in responses if has_value(response)]
    return np.mean(finite or responses[:1], axis=0)


@dataclass(frozen=True, kw_only=True, repr=False)
class Resampled(ChainedMethod):
    """For a method that compares new values with old ones, so that all of one search must share a sample.

    It runs in rounds, each on a new sample from where the last one ended, so as not to fit one sample alone.
    """

    name = "resampled"

    method: Method

    def stages(self, space: Space, budget: Budget) -> Stages:
        for share in 1 / 4, 1 / 3, 1 / 2, 1.0:
            result = yield Stage(self.method, space, share=share)
            space = space.narrowed(result.point, 0.5)
