"""The Nelder-Mead method."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.population import (
    copy,
    first_population,
    first_step,
    require_points,
)
from gradless.methods.simplex import (
    SURVEY,
    SURVEY_BATCH,
    Simplex,
    ask_simplex,
    begin_simplex,
    survey_about_best,
    tell_simplex,
)
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.draws import uniform
from gradless.search.space import Vector


class State(NamedTuple):
    own: Scalars
    simplex: Simplex
    scale: Vector


@inline
def ask(state: State, run: Run) -> int:
    return ask_simplex(state.simplex, run)


@inline
def tell(state: State, run: Run) -> bool:
    simplex = state.simplex
    surveying = simplex.own.phase == SURVEY
    if tell_simplex(simplex, run) and not surveying:
        run.status.iterations += 1
        if state.own.rebuilds and run.status.iterations % (10 * len(simplex.values) + 200) == 0:
            survey_about_best(simplex)
            size = 10 ** (-2 * uniform(run.status))
            for i in range(len(state.scale)):
                copy(simplex.vertices[0], simplex.vertices[i + 1])
                simplex.vertices[i + 1, i] += size * state.scale[i] * (1 if uniform(run.status) < 0.5 else -1)
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class NelderMead(Method):
    """The Nelder-Mead simplex method."""

    name = "nelder-mead"
    summary = "A simplex that reflects, expands and contracts, with restarts."
    evals_per_variable = 1000
    ask = ask
    tell = tell

    simplex: Literal["axis", "random"] = option("axis", "The first simplex.")
    adaptive: bool = option(True, "Fit the coefficients to the number of variables.")

    @classmethod
    def kocer(cls) -> Self:
        """The paper's standard method."""
        return cls(simplex="random", adaptive=False)

    def batch_size(self, space: Space) -> int:
        return min(space.size + 1, SURVEY_BATCH)

    def first_simplex(self, space: Space, rng: np.random.Generator) -> Simplex:
        if self.simplex == "random":
            vertices = first_population(space, space.size + 1, rng)
        else:
            vertices = np.tile(space.start, (space.size + 1, 1))
            step = first_step(space)
            step = np.where(space.start + step > space.upper, -step, step)
            np.fill_diagonal(vertices[1:], space.start + step)
        size = max(space.size, 2) if self.adaptive else 2
        return begin_simplex(vertices, 1.0, 1 + 2 / size, 0.75 - 0.5 / size, 1 - 1 / size)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        require_points(space.size + 1, space, self.name, "Use a method that keeps fewer points.")
        return State(scalars(rebuilds=self.adaptive), self.first_simplex(space, rng), first_step(space))
