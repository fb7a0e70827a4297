"""Whether functions still give a saved search's values. An edit may only have mended a crash or a comment."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradless.minimizing.problem.constraints import UserConstraints
from gradless.minimizing.running.noise import TRIES, differences
from gradless.minimizing.storing.saved import SavedSearch
from gradless.minimizing.trials import ranked_rows
from gradless.search.space import Vector

_CONFIRMATIONS = 5  # of a constraint's new value, where it may be noisy


def objective_differs(saved: SavedSearch, is_noisy: bool, value_at: Callable[[Vector, int], float]) -> bool:
    """At the best trial, on its own seed. Under noise that no seed fixes, there is no telling."""
    if (is_noisy and not saved.passes_seed) or not (rows := _ranked(saved)):
        return False
    best = rows[0]
    again = partial(value_at, saved.points[best], int(saved.samples[best]))
    return _differs(saved.responses[best, 0], again, confirmations=0 if saved.noisy is False else 1)


def constraints_differ(
    saved: SavedSearch, constraints: UserConstraints, outputs_at: Callable[[Vector], Sequence[Any] | None]
) -> bool:
    """At the best trial, and at the worst, since a constraint may be flat wherever it holds."""
    if not (rows := _ranked(saved)):
        return False
    constraints.for_search = saved.search_constraints

    def response_at(numbers: Vector) -> Vector:
        return constraints.response(numbers, math.nan, outputs_at(numbers))

    confirmations = 0 if saved.noisy is False else _CONFIRMATIONS
    return any(
        _differs(saved.responses[row], partial(response_at, saved.points[row]), confirmations)
        for row in {rows[0], rows[-1]}
    )


def _ranked(saved: SavedSearch) -> list[int]:
    return ranked_rows(saved.responses, saved.search_constraints).tolist()


def _differs(before: Any, evaluate: Callable[[], Any], confirmations: int) -> bool:
    """A new value counts only if it comes again so many times, since noise may not have been noticed yet."""

    def answered() -> Any:
        tries = (evaluate() for _ in range(TRIES))
        return next((each for each in tries if np.isfinite(each).any()), math.nan)

    now = answered()
    is_changed = differences(before, now)
    for _ in range(confirmations):
        if is_changed.any():
            again = answered()
            is_changed &= np.isfinite(again) & ~differences(now, again)
    return bool(is_changed.any())
