"""Runs a method that is written in plain Python inside the compiled loop.

Its state is a live object and not arrays. That object depends only on the seed and on the values that it was
told, so a saved search is resumed by telling them again.
"""

import copy
import inspect
import reprlib
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Protocol

import numpy as np
from numpy.typing import ArrayLike

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.parts.population import Matrix
from gradless.search import Limits, Method, Run, Space, Stop
from gradless.search.limits import UNLIMITED
from gradless.search.space import Vector


class SearchBudget:
    """One search's limits, and what it has used of them by now. Each stage of a fit has its own."""

    def __init__(self, limits: Limits) -> None:
        self.max_iter, self.max_time = limits.max_iter, limits.max_time
        self._status: Any = {"max_evals": limits.max_evals or UNLIMITED}
        self._status |= {"evaluations": 0, "iterations": 0, "time_spent": 0.0}

    def follow(self, run: Run) -> None:
        self._status = run.status

    @property
    def max_evals(self) -> int | None:
        return None if (most := int(self._status["max_evals"])) == UNLIMITED else most

    @property
    def evaluations(self) -> int:
        return int(self._status["evaluations"])

    @property
    def left(self) -> int | None:
        """Of the evaluations, if they are limited."""
        return self.max_evals and self.max_evals - self.evaluations

    @property
    def iterations(self) -> int:
        return int(self._status["iterations"])

    @property
    def spent(self) -> float:
        """From 0 to 1, whether the budget is in evaluations, iterations or seconds."""
        shares = self.evaluations / (self.max_evals or np.inf), self.iterations / (self.max_iter or np.inf)
        return max(*shares, float(self._status["time_spent"]))


class Strategy(Protocol):
    """What a method in plain Python must have. Its `start` may leave out the budget."""

    def start(self, space: Space, rng: np.random.Generator, budget: SearchBudget) -> None:
        """Begin a search. Draw random numbers from `rng` alone, so that a seed repeats."""

    def ask(self) -> ArrayLike:
        """The next points to evaluate, as rows. No rows end the search."""

    def tell(self, points: Matrix, values: Vector) -> None:
        """Take those points as they were evaluated, inside the bounds, and their values."""


class Exchange:
    """A live strategy, and how far its latest batch has been evaluated."""

    def __init__(self, name: str, strategy: Strategy, space: Space) -> None:
        self.name, self.strategy, self.space = name, strategy, space
        self.on_grid = np.flatnonzero(space.grid)
        self.points, self.values, self.answered = np.empty((0, space.size)), np.empty(0), 0

    def answer(self, values: Vector) -> Matrix:
        """Take the values of the next points, and return the points that still await theirs."""
        self.values[self.answered : self.answered + len(values)] = values
        self.answered += len(values)
        if self.answered == len(self.points):
            if self.answered:
                self.strategy.tell(self.points, self.values)
            self.points = self._confined(self.strategy.ask())
            self.values, self.answered = np.empty(len(self.points)), 0
        return self.points[self.answered :]

    def _confined(self, asked: ArrayLike) -> Matrix:
        """A copy of the points as the loop will evaluate them."""
        space = self.space
        try:
            points = np.array(asked, np.float64, ndmin=2)
        except (TypeError, ValueError):
            self._refuse(reprlib.repr(asked))
        if points.size == 0:
            return points.reshape(0, space.size)
        if points.shape[1:] != (space.size,):
            self._refuse("None" if asked is None else f"shape {np.shape(asked)}")
        if np.isnan(points).any():
            self._refuse("NaN")
        if len(self.on_grid):
            grid = space.grid[self.on_grid]
            points[:, self.on_grid] = np.rint(points[:, self.on_grid] / grid) * grid
        return np.minimum(np.maximum(points, space.lower, out=points), space.upper, out=points)

    def _refuse(self, found: str) -> NoReturn:
        raise ValueError(f"{self.name}.ask must return rows of {self.space.size} numbers, not {found}.")


class Signals(NamedTuple):
    scalars: Scalars


class State(Signals):
    """Compiled code sees the tuple, and Python the attribute too."""

    exchange: Exchange
    budget: SearchBudget


@inline
def ask(state: State, run: Run) -> int:
    return 0 if state.scalars.answered else state.scalars.count


@inline
def tell(state: State, run: Run) -> bool:
    state.scalars.answered = True
    run.status.iterations += state.scalars.ends_batch
    return False


@dataclass(frozen=True, kw_only=True, repr=False)
class Interpreted(Method):
    """The base of a method whose steps are a `Strategy`. One of its batches is one iteration."""

    ask = ask
    tell = tell

    @abstractmethod
    def new_strategy(self) -> Strategy:
        """A strategy that no other search uses."""

    def batch_size(self, space: Space) -> int:
        return min(max(2**18 // space.size, 16), 1024)  # a larger batch reaches the loop in parts

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        strategy, budget = self.new_strategy(), SearchBudget(limits)
        wanted = {"budget": budget} if "budget" in inspect.signature(strategy.start).parameters else {}
        strategy.start(copy.deepcopy(space), rng, **wanted)
        state = State(scalars(count=0, answered=True, ends_batch=False))
        state.exchange, state.budget = Exchange(self.name, strategy, space), budget
        return state

    def resume(self, state: State, run: Run) -> State:
        numbers = state.scalars
        state.budget.follow(run)
        waiting = state.exchange.answer(run.values[: numbers["count"]])
        count = min(len(waiting), len(run.points))
        run.points[:count] = waiting[:count]
        numbers["count"], numbers["answered"], numbers["ends_batch"] = count, False, count == len(waiting)
        if count == 0:
            run.status["stop"] = Stop.CONVERGED
        return state
