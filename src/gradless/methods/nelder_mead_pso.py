"""Nelder-Mead with a particle swarm step."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.nelder_mead import NelderMead
from gradless.methods.population import require_points
from gradless.methods.simplex import SURVEY, Simplex, ask_simplex, tell_simplex
from gradless.methods.swarm import Swarm, begin_swarm, fly, remember
from gradless.search import Limits, Run, Space, option


class State(NamedTuple):
    own: Scalars
    simplex: Simplex
    swarm: Swarm


@inline
def ask(state: State, run: Run) -> int:
    return ask_simplex(state.simplex, run)


@inline
def tell(state: State, run: Run) -> bool:
    own, simplex = state.own, state.simplex
    surveying = simplex.own.phase == SURVEY
    if not tell_simplex(simplex, run):
        return False
    best = simplex.values[simplex.order[0]]
    remember(state.swarm, simplex.vertices, simplex.values)
    if not surveying and not own.last_best - best >= own.threshold:
        fly(state.swarm, simplex.vertices, run.status)
        simplex.own.phase, simplex.own.surveyed = SURVEY, 0
        return False
    run.status.iterations += own.started
    own.started, own.last_best = True, best
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class NelderMeadPSO(NelderMead):
    """Nelder-Mead with a particle swarm step."""

    name = "nelder-mead-pso"
    summary = "Nelder-Mead, with a swarm step for every vertex when progress is slow."
    ask = ask
    tell = tell

    threshold: float = option(0.5, "A smaller gain is followed by a swarm step.", least=0)

    @classmethod
    def kocer(cls) -> Self:
        """The paper's improved method."""
        return cls(simplex="random", adaptive=False)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> Any:
        require_points(3 * (space.size + 1), space, self.name, "Use a method that keeps fewer points.")
        simplex = self.first_simplex(space, rng)
        own = scalars(started=False, last_best=np.inf, threshold=self.threshold)
        return State(own, simplex, begin_swarm(simplex.vertices, 0.729, 1.49445, 1.49445, 2.0))
