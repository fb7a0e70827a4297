"""The kinds of search that `auto` makes of an exact objective. Each yields its stages."""

from typing import Any

import numpy as np

from gradless.methods.annealing import Annealing
from gradless.methods.auto.axis_search import AxisSearch
from gradless.methods.auto.neighbours import most_promising, neighbours_of
from gradless.methods.auto.sizing import SIMPLEX, WIDE, cma_es_for, descent_for
from gradless.methods.coordinate import Coordinate
from gradless.methods.nelder_mead import NelderMead
from gradless.methods.parts.given_moves import GivenMoves
from gradless.methods.parts.lagrangian import Lagrangian
from gradless.search import Budget, Limits, Method, Space, Stage, Stages, Stop
from gradless.search.space import Vector

LONG_ENOUGH = 170  # evaluations a variable, in which a descent of a smooth function mostly ends


class Explorer:
    """Keeps the search that has found the best point so far, from which the others set out."""

    def __init__(self, space: Space, budget: Budget) -> None:
        self.space, self.budget, self.rng = space, budget, np.random.default_rng(budget.seed.spawn(1)[0])
        self.best_search: Any = None
        self.has_followed_a_valley = False  # whether the first descent was long, and came to an end
        self._doublings, self._has_evolved = 0, False
        self._compared_at = b""  # the whole variables and choices whose neighbours were last evaluated
        self._promising: list[tuple[int, float]] = []  # of those, the ones that are yet to be descended from
        self._multipliers = np.zeros(space.constraints.size if space.constraints else 0)

    def search_axes(self) -> Stages:
        yield from self._run(AxisSearch(sweeps=max(min(200, 2**22 // self.space.size), 8)))

    def descend(self) -> Stages:
        """A local search from the best point. If it is still going at its limit, CMA-ES takes it further."""
        search = yield from self._descend(None, radius=1.0)
        if self.space.constraints:
            return
        if search.stop == Stop.CONVERGED:  # what is left is to find other minima, which takes more points
            self._doublings, self.has_followed_a_valley = 1, search.evaluations > 60 * self.space.size
        else:
            yield from self._run(cma_es_for(self.space, 0.02), evaluations=2 * self._long_enough())

    def descend_elsewhere(self) -> Stages:
        yield from self._descend(self._anywhere(), radius=1.0)

    def descend_nearby(self) -> Stages:
        distance = 0.01 ** self.rng.random()
        yield from self._descend(self._near_best(distance), radius=distance / 3)

    def evolve_widely(self) -> Stages:
        """CMA-ES from the best point, and later from anywhere, with ever larger populations."""
        method: Method = cma_es_for(self.space, WIDE, self._doublings)
        start, evaluations = self._anywhere() if self._has_evolved else None, None
        if self.space.constraints:  # its rounds need a budget to share
            method, evaluations = Lagrangian(method=method), 3 * self._long_enough()
        elif self.space.size <= SIMPLEX:  # a rugged function could keep it wandering for the whole budget
            evaluations = 2 * self._long_enough()
        self._doublings, self._has_evolved = self._doublings + 1, True
        yield from self._run(method, start, evaluations, gives_up=not self.space.constraints)

    def evolve_narrowly(self) -> Stages:
        """A small population with a small step, as in BIPOP (Hansen, 2009)."""
        sigma = 0.01 ** self.rng.random()
        start = self._near_best(sigma) if self.rng.random() < 0.5 else self._anywhere()
        yield from self._run(cma_es_for(self.space, sigma), start, 2 * self._long_enough())

    def change_one(self) -> Stages:
        """Change one whole variable or choice of the best point, and let the other variables settle.

        All such changes are evaluated first. Under constraints they are judged by the Lagrangian, which
        foretells the value once the constraints hold again.
        """
        best, space = self.best_search.best, self.space
        if (key := best[space.grid > 0].tobytes()) != self._compared_at:
            self._compared_at, self._promising, moves = key, [], neighbours_of(best, space, self.rng)
            if len(moves.values):
                run = (yield from self._run(GivenMoves(moves=moves))).run
                with np.errstate(all="ignore"):
                    values = run.responses @ [1, *self._multipliers] if space.constraints else run.values
                self._promising = most_promising(moves, values, space.is_choice)
        if self._promising:
            variable, value = self._promising.pop(0)
            best[variable] = value
            yield from self._descend(best, 1.0 if space.is_choice[variable] else 0.2, held=variable)
        else:
            yield from self.descend_nearby()

    def use_simplex(self) -> Stages:
        yield from self._run(NelderMead(), evaluations=self._long_enough())

    def anneal(self) -> Stages:
        yield from self._run(Annealing(), evaluations=self._long_enough())

    def use_coordinates(self) -> Stages:
        yield from self._run(Coordinate(restarts=0), evaluations=self._long_enough())

    def _descend(self, start: Vector | None, radius: float, held: int | None = None) -> Stages:
        is_first, is_held = start is None, self.space.is_choice | (np.arange(self.space.size) == held)
        method = descent_for(self.space, radius, is_first)
        search = yield from self._run(method, start, self._long_enough(), not is_first, is_held)
        if search is self.best_search:
            self._multipliers = search.findings().get("multipliers", self._multipliers)
        return search

    def _run(
        self,
        method: Method,
        start: Vector | None = None,
        evaluations: int | None = None,
        gives_up: bool = True,
        is_held: Any = False,
    ) -> Stages:
        """One stage, from the best point unless it has a `start`. Returns its search."""
        space, best_search, known = self.space, self.best_search, None
        if start is not None:
            space = space._replace(start=space.on_grid(start))
        elif best_search:
            space, known = space._replace(start=best_search.best), best_search.response
        if np.any(is_held):
            lower, upper = (np.where(is_held, space.start, end) for end in (space.lower, space.upper))
            space = space._replace(lower=lower, upper=upper)
        if best_search and gives_up:
            space = space._replace(value_to_beat=best_search.standing)
        search = (yield Stage(method, space, limits=Limits(evaluations), known_start=known)).search
        if search is None:
            raise OutOfBudget
        if best_search is None or search.standing < best_search.standing:
            self.best_search = search
        return search

    def _anywhere(self) -> Vector:
        """Away from the edges of the spread, except that each cell of a grid is as likely as any other."""
        low, high, margin = self.space.spread_low, self.space.spread_high, self.space.grid / 2
        shares = self.rng.random(self.space.size)
        return low - margin + (high - low + 2 * margin) * np.where(margin, shares, 0.1 + 0.8 * shares)

    def _near_best(self, radius: float) -> Vector:
        """Choices have no order, so about one of them is drawn anew."""
        space, best = self.space, self.best_search.best
        is_redrawn = self.rng.random(space.size) * space.is_choice.sum() < 1
        moved = best + radius * space.scale * self.rng.standard_normal(space.size)
        return np.where(space.is_choice, np.where(is_redrawn, self._anywhere(), best), moved)

    def _long_enough(self) -> int:
        """Evaluations for one search. They grow with the chain, so that a slow one can finish in time."""
        return max(LONG_ENOUGH * self.space.size, self.budget.evaluations // 4)


class OutOfBudget(Exception):
    """A stage got no evaluations."""
