"""A short Nelder-Mead search from the best of the saw-tooth's points."""

from typing import NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.parts.population import copy
from gradless.methods.parts.simplex import Simplex, begin_simplex, evaluate_vertices, tell_simplex
from gradless.search import Run
from gradless.search.space import Vector

PERIOD = 10  # the saw-tooth's points between two chances to polish, for each variable
SHARE = 0.5  # of the evaluations, that the saw-tooth keeps
EDGE = 0.1  # of the first simplex, as a fraction of the box

# A polish ends at this size, or after this many evaluations for each variable. One that has found the best
# point so far goes further.
SIZE, EVALS = 1e-4, 100
LEADER_SIZE, LEADER_EVALS = 1e-11, 500


class Polish(NamedTuple):
    scalars: Scalars
    simplex: Simplex
    candidate: Vector  # the best point that the saw-tooth has chosen since the last polish

    @classmethod
    def idle(cls, size: int, enabled: bool) -> Self:
        numbers = scalars(
            enabled=enabled, active=False, offered=0, value=np.inf, record=np.inf, evaluations=0
        )
        return cls(numbers, begin_simplex(np.ones(size, bool), 1.0, 2.0, 0.5, 0.5), np.zeros(size))


@inline
def offer(polish: Polish, point: Vector, value: float) -> None:
    """Take note of a point that the saw-tooth chose."""
    polish.scalars.offered += 1
    if value < polish.scalars.value:
        polish.scalars.value = value
        copy(point, polish.candidate)


@inline
def begin_if_due(polish: Polish, run: Run, records_only: bool) -> None:
    """Polish a record among the saw-tooth's points, or any candidate while polishing is within its share."""
    numbers, simplex, size = polish.scalars, polish.simplex, len(polish.candidate)
    has_share = not records_only and numbers.offered > SHARE * run.status.evaluations
    is_worthy = numbers.value < (np.inf if has_share else numbers.record)
    if not (numbers.enabled and is_worthy and numbers.offered % (PERIOD * size) == 0):
        return
    for row in range(size + 1):
        simplex.order[row] = row
    evaluate_vertices(simplex, 1, True)
    simplex.values[0], numbers.record = numbers.value, min(numbers.record, numbers.value)
    numbers.active, numbers.value, numbers.evaluations = True, np.inf, 0
    for i in range(size):
        for row in range(size + 1):
            simplex.vertices[row, i] = polish.candidate[i]
        edge = EDGE * (run.upper[i] - run.lower[i])
        simplex.vertices[i + 1, i] += edge if polish.candidate[i] + edge <= run.upper[i] else -edge


@inline
def tell_polish(polish: Polish, run: Run) -> None:
    numbers, simplex, size = polish.scalars, polish.simplex, len(polish.candidate)
    numbers.evaluations += 1
    if not tell_simplex(simplex, run):
        return
    run.status.iterations += 1
    best, extent = simplex.order[0], 0.0
    for row in range(size + 1):
        for i in range(size):
            reach = abs(simplex.vertices[row, i] - simplex.vertices[best, i])
            extent = max(extent, reach / (run.upper[i] - run.lower[i]))
    leads = simplex.values[best] <= run.status.best_value
    numbers.active = (
        extent > (LEADER_SIZE if leads else SIZE)
        and numbers.evaluations < size * (LEADER_EVALS if leads else EVALS)
        and simplex.values[simplex.order[size]] > simplex.values[best]
    )
