"""Runs a method that is written in plain Python inside the compiled loop.

Such a method's state is not arrays, so it cannot be saved. The values that it was told are saved instead,
and telling them again to a fresh copy with the same seed brings that copy to the same state.
"""

import copy
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.population import Matrix
from gradless.search import Limits, Method, Run, Space, Stop
from gradless.search.space import Vector

CHUNK_NUMBERS = 2**18  # a larger batch reaches the loop in parts


class Strategy(Protocol):
    """What a method in plain Python must have."""

    def start(self, space: Space, rng: np.random.Generator) -> None:
        """Begin a search. Draw random numbers from `rng` alone, so that a seed repeats."""

    def ask(self) -> ArrayLike:
        """The next points to evaluate, as rows. No rows end the search."""

    def tell(self, points: Matrix, values: Vector) -> None:
        """Take those points as they were evaluated, inside the bounds, and their values."""


class State(NamedTuple):
    own: Scalars
    told: Vector  # every value so far, and room for more


@inline
def ask(state: State, run: Run) -> int:
    return 0 if state.own.answered else state.own.chunk


@inline
def tell(state: State, run: Run) -> bool:
    state.own.answered = True
    run.status.iterations += state.own.ends_batch
    return False


class _Conversation:
    """A live strategy, and how far its latest batch has been evaluated."""

    def __init__(self, name: str, strategy: Strategy, space: Space, seed: int) -> None:
        self.name, self.strategy, self.space, self.heard = name, strategy, space, 0
        self.on_grid = np.flatnonzero(space.grid)
        strategy.start(copy.deepcopy(space), np.random.default_rng(seed))
        self._ask()

    @property
    def waiting(self) -> Matrix:
        return self.points[self.answered :]

    def hear(self, values: Vector) -> None:
        """Take the next values, which may end within a batch or run through many."""
        while len(values) and (count := min(len(values), len(self.waiting))):
            self.values[self.answered : self.answered + count] = values[:count]
            self.answered += count
            self.heard += count
            values = values[count:]
            if self.answered == len(self.points):
                self.strategy.tell(self.points, self.values)
                self._ask()

    def _ask(self) -> None:
        asked, space = self.strategy.ask(), self.space
        points = np.array(asked, np.float64, ndmin=2)
        if points.size == 0:
            points = points.reshape(0, space.size)
        if points.shape[1:] != (space.size,) or np.isnan(points).any():
            found = "NaN" if np.isnan(points).any() else f"shape {np.shape(asked)}"
            raise ValueError(
                f"{self.name}.ask must return rows of {space.size} numbers, but returned {found}."
            )
        if len(self.on_grid):
            grid = space.grid[self.on_grid]
            points[:, self.on_grid] = np.rint(points[:, self.on_grid] / grid) * grid
        self.points = points.clip(space.lower, space.upper, out=points)
        self.values, self.answered = np.empty(len(points)), 0


@dataclass(frozen=True, kw_only=True, repr=False)
class Interpreted(Method):
    """The base of a method whose steps are a `Strategy`."""

    ask = ask
    tell = tell

    @abstractmethod
    def new_strategy(self) -> Strategy:
        """A strategy that no other search uses."""

    def for_space(self, space: Space, limits: Limits) -> Self:
        """A copy for one search, to hold that search's live strategy."""
        method = copy.copy(self)
        vars(method).update(_space=space, _conversation=None)
        return method

    def batch_size(self, space: Space) -> int:
        return min(max(CHUNK_NUMBERS // space.size, 64), 1024)

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        own = scalars(seed=rng.integers(2**63), heard=0, chunk=0, answered=True, ends_batch=False)
        return State(own, np.zeros(0))

    def resume(self, state: State, run: Run) -> State:
        own, told = state
        heard, values = int(own["heard"]), run.values[: own["chunk"]]
        conversation = self._conversation_after(told[:heard], heard, int(own["seed"]))
        conversation.hear(values)
        if not run.status["function"]:  # a search on a compiled objective is never saved
            if conversation.heard > len(told):
                told = np.concatenate([told, np.zeros(conversation.heard)])
            told[heard : conversation.heard] = values
        chunk = conversation.waiting[: len(run.points)]
        run.points[: len(chunk)] = chunk
        own["heard"], own["chunk"], own["answered"] = conversation.heard, len(chunk), False
        own["ends_batch"] = len(chunk) == len(conversation.waiting)
        if len(chunk) == 0:
            run.status["stop"] = Stop.CONVERGED
        return State(own, told)

    def _conversation_after(self, told: Vector, heard: int, seed: int) -> _Conversation:
        """The live strategy, made anew by replay if the state came from a saved search."""
        held: dict[str, Any] = vars(self)
        if held["_conversation"] is None or held["_conversation"].heard != heard:
            held["_conversation"] = _Conversation(self.name, self.new_strategy(), held["_space"], seed)
            held["_conversation"].hear(told)
        conversation: _Conversation = held["_conversation"]
        return conversation
