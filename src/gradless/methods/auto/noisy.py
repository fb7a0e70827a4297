"""The searches that `auto` makes of a noisy objective."""

from dataclasses import dataclass

import numpy as np

from gradless.methods.auto.sizing import SURROGATE, WIDE, cma_es_for, whole_batches
from gradless.methods.cma_es.generation import IN_NOISE
from gradless.methods.cma_es.screening import State
from gradless.methods.cma_es.settings import ScreenedCMAES
from gradless.methods.evolution_strategy import EvolutionStrategy
from gradless.methods.parts.lagrangian import Lagrangian
from gradless.search import Run, Space, Stage, Stages, Stop
from gradless.search.run import share_spent

LATE = 0.6  # the share of the budget after which a standstill ends CMA-ES
WIDENING = 6  # from the deviations of CMA-ES to the scale of the evolution strategy


def stages_under_noise(space: Space) -> Stages:
    """CMA-ES finds the valley and its widths. If noise then hides the rest, wider steps average it away."""
    strategy = EvolutionStrategy(pairs=whole_batches(8, space))
    method = cma_es_for(space, WIDE, restarts=None) if space.size <= SURROGATE else strategy
    if space.constraints or method is strategy:
        yield Stage(Lagrangian(method=method) if space.constraints else method, space)
        return
    search = (yield Stage(_UntilLateStandstill(**vars(method)), space)).search
    widths = np.minimum(WIDENING * search.state.plain.distribution.deviations, space.scale)
    start, scale = space.on_grid(search.recommendation), np.maximum(widths, space.grid)
    yield Stage(strategy, space._replace(start=start, scale=scale))


@dataclass(frozen=True, kw_only=True, repr=False)
class _UntilLateStandstill(ScreenedCMAES):
    def resume(self, state: State, run: Run) -> State:
        if state.plain.scalars["ending"] == IN_NOISE and share_spent(run.status) >= LATE:
            run.status["stop"] = Stop.CONVERGED
            return state
        return super().resume(state, run)
