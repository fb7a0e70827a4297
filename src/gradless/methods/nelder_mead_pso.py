"""Nelder-Mead with a particle swarm step."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods import nelder_mead
from gradless.methods.parts.population import require_points
from gradless.methods.parts.simplex import VERTICES, Simplex, evaluate_vertices, tell_simplex
from gradless.methods.parts.simplex_placement import Placement, rebuild_if_due
from gradless.methods.parts.swarm import Swarm, begin_swarm, move_particles, reset_swarm, update_bests
from gradless.search import Limits, Run, Space, option

BACK_OFF = 4  # what each swarm step multiplies the default interval by, since it undoes the simplex's shape


class State(NamedTuple):
    scalars: Scalars
    simplex: Simplex
    placement: Placement
    swarm: Swarm  # its particles are the vertices


@inline
def ask(state: State, run: Run) -> int:
    return nelder_mead.ask(state, run)


@inline
def tell(state: State, run: Run) -> bool:
    numbers, simplex, swarm = state.scalars, state.simplex, state.swarm
    was_placed = simplex.scalars.phase == VERTICES
    if not tell_simplex(simplex, run):
        return False
    numbers.waited += not was_placed
    # After a swarm step or a rebuild, the next gain is measured from the new vertices.
    if was_placed or numbers.waited >= numbers.interval:
        update_bests(swarm, simplex.vertices, simplex.values)
        best = simplex.values[simplex.order[0]]
        slow = not was_placed and not numbers.last_best - best >= numbers.threshold
        numbers.last_best, numbers.waited = best, 0
        if slow:
            move_particles(swarm, simplex.vertices, run.status)
            evaluate_vertices(simplex, 0, False)
            numbers.in_swarm_step = True
            numbers.interval *= numbers.back_off
            return False
    if numbers.in_swarm_step or not was_placed:
        run.status.iterations += 1
        if rebuild_if_due(state.placement, simplex, run):
            reset_swarm(swarm)
    numbers.in_swarm_step = False
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class NelderMeadPSO(nelder_mead.NelderMead):
    """Nelder-Mead with a swarm step: section 4 of Kocer, Merdan and Ibrahim (2018).

    If `interval` Nelder-Mead iterations lower the best value by less than `threshold`, every vertex moves by
    the paper's equations 4 and 5, with its own velocity and its own best point.

    `NelderMeadPSO.kocer()` checks after each iteration, as the paper does, which spends nearly every
    evaluation on the swarm. The defaults check ever more rarely, and have `NelderMead`'s departures too. It
    keeps three times the points of `NelderMead`, so it is a poor choice above a few thousand variables.
    """

    name = "nelder-mead-pso"
    summary = "Nelder-Mead, with a swarm step for every vertex when progress is slow."
    ask = ask
    tell = tell

    interval: int | None = option(
        None,
        "Iterations between checks of progress. None starts at n, and grows with each swarm step.",
        least=1,
    )
    threshold: float = option(0.5, "A smaller gain between checks brings a swarm step.", least=0)
    inertia: float = option(0.729, "The share of its velocity that a vertex keeps.", least=0, most=1)
    cognitive: float = option(1.49445, "The pull towards a vertex's own best point.", least=0)
    social: float = option(1.49445, "The pull towards the best point of all.", least=0)
    max_velocity: float | None = option(None, "The largest swarm step in any one variable.", above=0)

    @classmethod
    def kocer(cls) -> Self:
        """The paper's improved method."""
        return dataclasses.replace(super().kocer(), interval=1, max_velocity=2.0)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        require_points(3 * (space.size + 1), space, self.name, nelder_mead.SMALLER_STATE)
        simplex, placement = super().start(space, limits, rng)
        numbers = scalars(
            interval=self.interval or space.size,
            back_off=1 if self.interval else BACK_OFF,
            threshold=self.threshold,
            waited=0,
            last_best=np.inf,
            in_swarm_step=False,  # whether a swarm step placed the vertices that are being evaluated
        )
        swarm = begin_swarm(simplex.vertices, self.inertia, self.cognitive, self.social, self.max_velocity)
        return State(numbers, simplex, placement, swarm)
