"""A method's search for a policy's weights, a batch of episodes at a time."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gradless.control import survival
from gradless.control.budget import TrainingBudget, WithinBudget
from gradless.control.converting import controller_of
from gradless.control.defaults import space_of
from gradless.control.episodes import Array, Batch, Player
from gradless.control.horizon import Horizon
from gradless.control.normaliser import Normaliser
from gradless.control.policy import Policy
from gradless.control.scoring import FIRST_FRESH_SEED
from gradless.minimizing.running.noise import Resampled
from gradless.model.controller import HISTORY, Controller
from gradless.search import Limits, Method, Stop, begin_search

REPEATS = 3  # episodes for each point, for a method that keeps one sample for long and might fit it alone
_WARM_UP_EPISODES, _WARM_UP_STEPS = 4, 100  # of random policies, which give the first normaliser
_LONGEST_HISTORY = 1000


class TrainingProgress(NamedTuple):
    """What a callback gets. `mean_return` is that of the latest policies tried, which are perturbed."""

    fraction: float
    steps: int
    seconds: float
    mean_return: float

    def __str__(self) -> str:
        return f"{self.steps:,} steps, return about {self.mean_return:.5g}"


class State(NamedTuple):
    """All that changes in training. It is replaced whole, so that Ctrl-C cannot catch it half changed."""

    weights: Array
    offset: Array  # the normaliser that those weights were judged with
    scale: Array
    normaliser: Normaliser
    horizon: Horizon
    steps: int = 0
    seconds: float = 0.0
    sample: int = -1
    for_nothing: float = 0.0  # the reward of a step in which the policy does nothing
    n_batches: int = 0  # how much of the log is part of it


class Entry(NamedTuple):
    """A batch, as it was told to the search."""

    values: Array
    steps: int
    seconds: float
    mean_return: float


class Origin(NamedTuple):
    """Where the present search began. It is a later one if training went on with another budget or method."""

    weights: Array
    steps: int = 0
    seconds: float = 0.0
    n_batches: int = 0


class Training:
    """The search's clock is the fraction of the budget, since a batch's cost in steps is not known before."""

    def __init__(self, policy: Policy, limit: int, method: Method, budget: TrainingBudget, seed: int) -> None:
        self.policy, self.method, self.budget, self.seed = policy, method, budget, seed
        self._space = space_of(policy, np.random.default_rng(seed))
        zeros, ones = np.zeros(policy.n_observed), np.ones(policy.n_observed)
        self.state = State(self._space.start, zeros, ones, Normaliser(zeros, ones), Horizon.of(limit))
        self.log: list[Entry] = []
        self.stop_reason = Stop.INTERRUPTED.reason
        self._repeats = 1 if method.averages_noise else REPEATS
        self._begin(Origin(self._space.start))

    def resume(self, state: State, log: list[Entry], origin: Origin | None) -> None:
        """Rebuild the search from its `origin`, or if that takes another path, begin one where it stood."""
        self.state, self.log = state, log
        if origin is not None:
            self._begin(origin)
            for entry in log[origin.n_batches :]:
                if len(self._search.ask()) < len(entry.values):
                    break
                self._tell(entry)
            else:
                if np.allclose(self._search.recommendation, state.weights, rtol=1e-9):
                    return
        self._begin(Origin(state.weights, state.steps, state.seconds, state.n_batches))

    def run(self, player: Player, observe: Callable[[TrainingProgress], Any]) -> None:
        """`observe` follows each batch, and stops the training by returning True."""
        self._player = WithinBudget(player, self.budget, self.state.seconds)
        if not self.state.steps:
            self._warm_up()
        spent = self.spent
        while spent < 1 and len(points := self._search.ask()):
            self._evaluate(points, spent)
            spent, mean = self.spent, self.log[-1].mean_return if self.log else math.nan
            if observe(TrainingProgress(spent, self.state.steps, self.state.seconds, mean)):
                self.stop_reason = Stop.CALLBACK.reason
                return
        if self.state.steps >= self.budget.steps:
            self.stop_reason = "max_steps"
        else:
            self.stop_reason = (Stop.MAX_TIME if self.spent >= 1 else self._search.stop).reason

    def controller(self) -> Controller:
        state, log = self.state, self.log[: self.state.n_batches]
        count = min(len(log), _LONGEST_HISTORY)
        stretches = (log[k * len(log) // count : (k + 1) * len(log) // count] for k in range(count))
        history = [
            (each[-1].steps, each[-1].seconds, sum(entry.mean_return for entry in each) / len(each))
            for each in stretches
        ]
        record = {
            "steps": state.steps,
            "stop_reason": self.stop_reason,
            "history": np.array(history, HISTORY),
        }
        return controller_of(self.policy, state.weights, state.offset, state.scale, **record)

    @property
    def spent(self) -> float:
        """The fraction of the present search's budget."""
        return self._fraction(self.state.steps, self.state.seconds)

    def _fraction(self, steps: int, seconds: float) -> float:
        origin, budget = self.origin, self.budget
        if steps >= budget.steps or seconds >= budget.seconds:
            return 1.0
        return max(
            (steps - origin.steps) / (budget.steps - origin.steps),
            (seconds - origin.seconds) / (budget.seconds - origin.seconds),
        )

    def _begin(self, origin: Origin) -> None:
        method = self.method if self.method.averages_noise else Resampled(method=self.method)
        space = self._space.narrowed(origin.weights, 1.0)
        seed = np.random.SeedSequence([self.seed, origin.n_batches])
        self.origin, self._search = origin, begin_search(method, space, Limits(max_time=1.0), seed)

    def _tell(self, entry: Entry) -> None:
        self._search.tell(entry.values)
        self._search.elapse(self._fraction(entry.steps, entry.seconds) - self._search.seconds)

    def _warm_up(self) -> None:
        count, state, rng = _WARM_UP_EPISODES, self.state, np.random.default_rng([self.seed, 1])
        weights = rng.normal(state.weights, self._space.scale / 2, (count, len(state.weights)))
        length = int(min(_WARM_UP_STEPS, state.horizon.limit, max(self.budget.steps / (10 * count), 1)))
        batch = Batch(weights, rng.integers(FIRST_FRESH_SEED, size=count), state.offset, state.scale, length)
        episodes, steps = self._player.play(batch, 0)
        normaliser = state.normaliser.updated(episodes, batch.offset)
        self.state = state._replace(normaliser=normaliser, steps=steps)

    def _batch(self, points: Array, sample: int) -> Batch:
        """Each point's episodes follow one another, and all points have the same seeds."""
        state, repeats = self.state, self._repeats
        offset, scale = state.offset, state.scale
        if sample != state.sample:  # values that are compared must come from one normaliser
            offset, scale = state.normaliser.offset_and_scale(self.policy.is_mark)
        seeds = np.empty((len(points), repeats), np.int64)
        for k in range(repeats):
            seeds[:, k] = (sample * repeats + k) % FIRST_FRESH_SEED
        weights = points.repeat(repeats, axis=0)
        return Batch(weights, seeds.ravel(), offset, scale, state.horizon.choose(state.steps))

    def _evaluate(self, points: Array, spent: float) -> None:
        state, sample, repeats = self.state, self._search.sample, self._repeats
        batch, horizon, for_nothing = self._batch(points, sample), state.horizon, state.for_nothing
        episodes, steps = self._player.play(batch, state.steps)
        steps, seconds = state.steps + steps, self._player.seconds
        if not (count := len(episodes.lengths) // repeats):
            self.state = state._replace(steps=steps, seconds=seconds)
            return
        gains = returns = horizon.returns(episodes)
        if horizon.made_a_tie(episodes, returns):  # which would widen the search's steps for nothing
            self.state = state._replace(steps=steps, seconds=seconds, horizon=horizon.uncut())
            return
        if not self.log:
            for_nothing = survival.reward_for_nothing(episodes)
        elif self.method.averages_noise:  # it compares only within a batch, so the measure may change
            if for_nothing:
                gains = returns - survival.discount(episodes, horizon.limit, for_nothing, spent)
            horizon = horizon.updated(episodes, returns)
        if repeats > 1:
            gains = gains[: count * repeats].reshape(count, repeats).mean(axis=1)
        self.log.append(Entry(-gains, steps, seconds, float(returns.sum()) / len(returns)))
        self._tell(self.log[-1])
        self.state = State(
            weights=self._search.recommendation,
            offset=batch.offset,
            scale=batch.scale,
            normaliser=state.normaliser.updated(episodes, batch.offset),
            horizon=horizon,
            steps=steps,
            seconds=seconds,
            sample=sample,
            for_nothing=for_nothing,
            n_batches=len(self.log),
        )
