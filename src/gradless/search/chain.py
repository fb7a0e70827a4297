"""Runs a list of stages on one budget. To its caller a chain is one search, so a stage may be a chain too."""

import dataclasses
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gradless.search.clock import now
from gradless.search.constrained import ConstrainedSearch
from gradless.search.driver import Search, Seed, seed_sequence
from gradless.search.history import HISTORY, gains_only
from gradless.search.limits import UNLIMITED, Limits, Stop
from gradless.search.method import Method, Offer
from gradless.search.objective import Points
from gradless.search.observer import Observer
from gradless.search.space import Space, Vector
from gradless.search.stages import Budget, Stage, StageResult, Stages

_ENDS_THE_CHAIN = Stop.TARGET, Stop.CALLBACK, Stop.INTERRUPTED


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class ChainedMethod(Method):
    """A method that is a list of searches by other methods, and so has no steps of its own."""

    @abstractmethod
    def stages(self, space: Space, budget: Budget) -> Stages:
        """It may go on for ever: the chain ends with its budget. Its first stage starts at `space.start`."""

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> NoReturn:
        raise TypeError(f"{self.name} is a chain of searches. Run it with begin_search.")


def begin_search(
    method: Method, space: Space, limits: Limits, seed: Seed, objective: Any = None
) -> "AnySearch":
    """The search that runs any method on any space."""
    if not isinstance(method, ChainedMethod):
        return (ConstrainedSearch if space.constraints else Search)(method, space, limits, seed, objective)
    budget = Budget(limits, seed_sequence(seed))
    return Chain(method.stages(space, budget), budget, objective)


class Chain:
    """One kind of `AnySearch`. Its best is over the stages on its own objective."""

    def __init__(self, stages: Stages, budget: Budget, objective: Any = None) -> None:
        self.budget, self.objective, self._stages = budget, objective, stages
        self.outcome: Any = None  # what the generator returned
        self._search: AnySearch | None = None  # the present stage's, until its result is passed on
        self._latest: Any = None  # the search that began last
        self._previous: Any = None  # and the one before
        self._stage: Any = None
        self._leader: Any = None  # of the finished searches on this objective, the one with the best point
        self._history = np.empty(0, HISTORY)
        self._is_over, self._pause_after = False, UNLIMITED
        self._max_evals = budget.limits.max_evals or UNLIMITED
        self._move_on()

    def run(self, observers: Sequence[Observer] = ()) -> Any:
        """Take the stages to their end, with those that get no budget passed over, and give the outcome."""
        while self._move_on(to_the_end=True) and self._search:
            self._search.finish(self._observers(observers))
        return self.outcome

    def finish(self, observers: Sequence[Observer] = (), until: int = UNLIMITED) -> None:
        """Unlike `run`, this leaves the stages where they stand when the budget ends, to go on from."""
        while self._move_on() and self._search and not (self.is_paused or self.evaluations >= until):
            self._search.finish(self._observers(observers), until - self.budget.evaluations)

    def ask(self) -> Points:
        while self._move_on() and self._search:
            if len(points := self._search.ask()) or not self._search.stop:
                return points
        return np.empty((0, len(self.best)))

    def tell(self, values: Any, is_free: bool = False) -> Points:
        assert self._search is not None
        points = self._search.tell(values, is_free)
        return points if len(points) else self.ask()

    def elapse(self, seconds: float) -> None:
        if self._search:
            self._search.elapse(seconds)

    def halt(self, reason: Stop) -> None:
        self.budget.end(reason)
        if self._search:
            self._search.halt(reason)

    def pause_after(self, evaluations: int) -> None:
        self._pause_after = evaluations
        if self._search:
            self._search.pause_after(evaluations - self.budget.evaluations)

    def set_max_evals(self, count: int) -> None:
        budget, search = self.budget, self._search
        had_the_rest = search and search.limits.max_evals == budget.evaluations_left
        budget.limits, self._max_evals = dataclasses.replace(budget.limits, max_evals=max(count, 1)), count
        if search:
            own = UNLIMITED if had_the_rest else search.limits.max_evals or UNLIMITED
            search.set_max_evals(min(own, count - budget.evaluations))

    def set_limits(self, limits: Limits) -> None:
        budget = self.budget
        budget.limits, self._max_evals = limits, limits.max_evals or UNLIMITED
        if budget.halt and budget.halt.can_go_on:
            budget.halt = None
        if self._search and (share := budget.limits_of(self._stage)):
            self._search.set_limits(share)
        if reason := limits.reached_by(self):
            self.halt(reason)

    def offer(self) -> Offer | None:
        return self._search.offer() if self._search else None

    def findings(self) -> dict[str, Any]:
        return {}

    def _observers(self, observers: Sequence[Observer]) -> list[Observer]:
        return [*self._stage.observers, *(_OfChain(observer, self) for observer in observers)]

    def _move_on(self, to_the_end: bool = False) -> bool:
        """Begin stages until one is running, and say whether one is."""
        result = None
        while not self._is_over and (self._search is None or self._search.stop):
            if self._search:
                if self._search.stop in _ENDS_THE_CHAIN:
                    self.halt(self._search.stop)
                if self._reason_to_stop() and not to_the_end:
                    return False
                result = self._close(self._search)
            began = now()
            try:
                self._stage = self._stages.send(result)  # type: ignore[arg-type]
            except StopIteration as end:
                self.outcome, self._is_over = end.value, True
                break
            if self._stage.objective or self.objective:  # with ask and tell, the caller keeps the time
                self.budget.seconds += now() - began
            result = self._begin(self._stage)
            if result is not None and not to_the_end and self._latest and self._reason_to_stop():
                self._is_over = True  # or a list with no end would be passed over for ever
        return not self._is_over

    def _begin(self, stage: Stage) -> StageResult | None:
        """Start a stage's search or, if it gets no budget, return its result."""
        budget = self.budget
        if self._latest is None and stage.objective is None:
            stage = stage._replace(is_required=True)  # so that there is always a best point
        if (limits := budget.limits_of(stage)) is None:
            stop = self.stop or Stop.MAX_EVALS
            return StageResult(stage.space.start, np.inf, stop, self._history[:0], search=None)
        objective = stage.objective or self.objective
        search = begin_search(stage.method, stage.space, limits, budget.seed.spawn(1)[0], objective)
        self._previous, self._search, self._latest = self._latest, search, search
        self.pause_after(self._pause_after)
        if stage.known_start is not None:
            search.ask()
            search.tell([stage.known_start], is_free=True)
        return None

    def _close(self, search: "AnySearch") -> StageResult:
        budget = self.budget
        history = self._shifted_history(search)
        result = StageResult(search.best, search.best_value, search.stop, history, search)
        if self._stage.objective is None:
            self._leader, self._history = self._winner, self.history
        else:  # its values are on another scale, and its caches may be large
            self._stage, self._latest, self._leader, self._history = None, None, None, self._history[:0]
        self._search = None
        budget.evaluations += search.evaluations
        budget.iterations += search.iterations
        budget.seconds += search.seconds
        return result

    def _shifted_history(self, search: "AnySearch") -> NDArray[Any]:
        history = search.history
        history["evaluations"] += self.budget.evaluations
        history["seconds"] += self.budget.seconds
        history["iterations"] += self.budget.iterations
        return history

    def _reason_to_stop(self) -> Stop:
        limits = self.limits
        spent = {
            Stop.MAX_EVALS: self.evaluations >= self._max_evals,
            Stop.MAX_ITER: self.iterations >= (limits.max_iter or np.inf),
            Stop.MAX_TIME: self.seconds >= (limits.max_time or np.inf),
        }
        return self.budget.halt or next((reason for reason in spent if spent[reason]), Stop.RUNNING)

    @property
    def _winner(self) -> Any:
        if self._search and (self._leader is None or self._search.standing < self._leader.standing):
            return self._search
        return self._leader

    @property
    def limits(self) -> Limits:
        return self.budget.limits

    @property
    def stop(self) -> Stop:
        if self._search and not self._search.stop:
            return Stop.RUNNING
        if self._search and self._search.stop in _ENDS_THE_CHAIN:
            return self.budget.halt or self._search.stop
        return self._reason_to_stop() or (Stop.CONVERGED if self._is_over else Stop.RUNNING)

    @property
    def has_left_its_batch(self) -> bool:
        """A stage may run out of time inside a batch, while the chain goes on."""
        return self._search is None or self._search.has_left_its_batch

    @property
    def is_paused(self) -> bool:
        return bool(self._search and self._search.is_paused)

    @property
    def evaluations(self) -> int:
        return self.budget.evaluations + (self._search.evaluations if self._search else 0)

    @property
    def iterations(self) -> int:
        return self.budget.iterations + (self._search.iterations if self._search else 0)

    @property
    def seconds(self) -> float:
        return self.budget.seconds + (self._search.seconds if self._search else 0.0)

    @property
    def sample(self) -> int:
        return int(self._latest.sample)

    @property
    def best(self) -> Vector:
        return self._winner.best

    @property
    def best_value(self) -> float:
        return float(self._winner.best_value) if self._winner else np.inf

    @property
    def response(self) -> Any:
        return self._winner.response

    @property
    def lowest_merit(self) -> tuple[Vector, Any]:
        return self._latest.lowest_merit

    @property
    def standing(self) -> float:
        return float(self._winner.standing)

    @property
    def violation(self) -> float:
        return float(self._winner.violation)

    @property
    def recommendation(self) -> Vector:
        return self._latest.recommendation

    @property
    def recommendations(self) -> list[Vector]:
        return [*self._latest.recommendations, *([self._previous.recommendation] if self._previous else [])]

    @property
    def history(self) -> NDArray[Any]:
        if self._search is None:
            return self._history.copy()
        return gains_only(np.concatenate([self._history, self._shifted_history(self._search)]))


# What callers may rely on in both. They drive it by `finish`, or by `ask`, `tell`, `offer` and `elapse`.
# They steer it by `halt`, `pause_after`, `set_max_evals` and `set_limits`, and read `Search`'s properties.
AnySearch = Search | Chain


class _OfChain(Observer):
    """Shows an observer the whole chain, where the present stage would show only itself."""

    def __init__(self, observer: Observer, chain: Chain) -> None:
        self._observer, self._chain = observer, chain
        self.sees_batches, self.sees_start = observer.sees_batches, observer.sees_start
        self.sees_iterations = observer.sees_iterations

    def observe(self, search: AnySearch) -> None:
        self._observer.observe(self._chain)

    def next_check(self, search: AnySearch) -> int:
        return self._observer.next_check(self._chain) - self._chain.budget.evaluations
