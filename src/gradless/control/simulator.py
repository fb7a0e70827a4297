"""A simulator written in Numba."""

import inspect
import numbers
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gradless.control.episodes import Array, Batch, EpisodeError, Episodes, Player
from gradless.control.on_lanes import on_lanes
from gradless.control.policy import Policy
from gradless.control.spaces import Spaces
from gradless.model.parts import Part
from gradless.network.lanes import LANES
from gradless.search.limits import check_count


@dataclass(frozen=True)
class Simulator:
    """An environment for `train_controller` that needs no Gymnasium, and no return to Python between steps.

    Parameters
    ----------
    reset : callable
        `reset(rng)` returns the numbers of a first state, given a NumPy generator. It is plain Python.
    step : callable
        `step(state, action)` changes the state in place, and returns the reward and whether the episode has
        ended. Both arguments are float64 arrays. Numba compiles it.
    observed : int
        How many of the state's first numbers the controller sees.
    actions : int or sequence of (low, high)
        The number of actions to choose among, or the bounds of each of an action's numbers.
    max_episode_steps : int
    """

    reset: Callable[[np.random.Generator], ArrayLike]
    step: Callable[[Array, Array], tuple[float, bool]]
    _: KW_ONLY
    observed: int
    actions: Any
    max_episode_steps: int

    @property
    def spaces(self) -> Spaces:
        observations = (Part((), (check_count("observed", self.observed),), "float64"),)
        if isinstance(self.actions, numbers.Integral):
            choice = Part((), (), "int64", (check_count("actions", self.actions),), (0,))
            return Spaces(observations, (choice,), (), ())
        bounds = np.array(self.actions, np.float64, ndmin=2)
        if bounds.shape[1:] != (2,) or not (bounds[:, 0] <= bounds[:, 1]).all():
            raise ValueError(f"actions must be a count, or pairs of low and high, not {self.actions!r}.")
        low, high = map(tuple, bounds.T.tolist())
        return Spaces(observations, (Part((), (len(low),), "float64"),), low, high)


class InSimulator(Player):
    width = LANES

    def __init__(self, simulator: Simulator, policy: Policy) -> None:
        if not inspect.isfunction(getattr(step := simulator.step, "py_func", step)):
            raise TypeError(f"step must be a plain function, for Numba to compile, not {step!r}.")
        self._simulator, self._policy = simulator, policy
        self._players: dict[int, Callable[[Batch, Array, Episodes], None]] = {}  # by the state's length

    def play(self, batch: Batch) -> Episodes:
        episodes = Episodes.empty(batch)
        try:
            states = self._first_states(batch.seeds.tolist())
            if (n_state := states.shape[1]) not in self._players:
                self._players[n_state] = on_lanes(self._simulator.step, self._policy, n_state)
            self._players[n_state](batch, states, episodes)
        except Exception as error:
            raise EpisodeError(f"The simulator failed. {type(error).__name__}: {error}") from error
        return episodes

    def _first_states(self, seeds: list[int]) -> Array:
        if seeds.count(seeds[0]) == len(seeds):  # as in most generations
            return self._first_state(seeds[0])[None].repeat(len(seeds), axis=0)
        states = {seed: self._first_state(seed) for seed in dict.fromkeys(seeds)}
        return np.array([states[seed] for seed in seeds])

    def _first_state(self, seed: int) -> Array:
        state = np.array(self._simulator.reset(np.random.default_rng(seed)), np.float64)
        if state.ndim != 1 or len(state) < self._simulator.observed:
            raise ValueError(f"reset must return at least {self._simulator.observed} numbers, not {state}.")
        return state
