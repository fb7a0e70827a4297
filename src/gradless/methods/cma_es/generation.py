"""The steps of plain CMA-ES, which evaluates each generation whole."""

from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline
from gradless.methods.cma_es.adaptation import Adaptation, adapt
from gradless.methods.cma_es.distribution import Distribution, draw, place
from gradless.methods.cma_es.trend import Trend, is_at_standstill
from gradless.methods.parts.algebra import multiply
from gradless.methods.parts.population import Indices, Matrix, copy, rank
from gradless.methods.parts.restarts import Restarts, record_progress, restart
from gradless.methods.parts.settling import ROUNDING, Settling, has_settled
from gradless.search import Run
from gradless.search.run import new_sample
from gradless.search.space import Vector

RUNNING, CONVERGED, STALLED, IN_NOISE = range(4)  # how a run has ended, for `resume` to begin the next


class State(NamedTuple):
    scalars: Scalars
    distribution: Distribution
    adaptation: Adaptation
    order: Indices
    settling: Settling
    trend: Trend
    restarts: Restarts
    next_origin: Matrix


@inline
def ask(state: State, run: Run) -> int:
    if state.scalars.ending:
        return 0
    distribution = state.distribution
    new_sample(run)
    draw(distribution, run.status)
    for row in range(len(state.order)):
        place(distribution, row, run.points[row])
    return len(state.order)


@inline
def tell(state: State, run: Run) -> bool:
    values = run.values[: len(state.order)]
    end_generation(state, run, values, values)
    return False


@inline
def end_generation(state: State, run: Run, scores: Vector, values: Vector) -> None:
    """Learn from the order of the points' `scores`. `values` are of those that were evaluated."""
    status, lowest, highest = run.status, np.inf, -np.inf
    for value in values:
        lowest, highest = min(lowest, value), max(highest, value)
    if lowest == np.inf and status.best_value < np.inf:  # ranks say nothing, so go back to finite values
        copy(run.best, state.distribution.mean)
        multiply(state.distribution.deviations, 0.5)
        has_converged = False
    else:
        rank(scores, state.order)
        # On a grid, a whole generation can fall in one cell by chance.
        is_flat = highest <= lowest + ROUNDING * abs(lowest) and len(values) > 3 and not status.has_grid
        has_converged = not adapt(state.adaptation, state.distribution, state.order) or is_flat
    # The median is recorded too, as a surrogate can offer one best point again and again.
    has_settled(state.settling, lowest)
    has_converged |= has_settled(state.settling, scores[state.order[len(scores) // 2]])
    status.iterations += 1
    if len(state.trend.medians) and is_at_standstill(state.trend, values, state.distribution.mean):
        if not state.scalars.is_noisy:
            has_converged |= lowest > state.settling.scalars.value_to_beat
        elif has_converged or not _is_wide(state.distribution.deviations, state.restarts.scale):
            has_converged = True
        else:
            state.scalars.ending = IN_NOISE
            return
    record_progress(state.restarts, len(values), lowest)
    if restart(state.restarts, run, has_converged, state.next_origin):
        state.scalars.ending = CONVERGED if has_converged else STALLED


@inline
def _is_wide(deviations: Vector, scale: Vector) -> bool:
    """If not, the noise is slight, and another minimum is worth more than further digits of this one."""
    is_wide = False
    for i in range(len(scale)):
        is_wide |= deviations[i] > 1e-4 * scale[i]
    return is_wide
