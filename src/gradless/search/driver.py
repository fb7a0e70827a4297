"""Drives the compiled loop from Python, in slices short enough for Ctrl-C, progress and time limits."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gradless.search.clock import CLOCK, alarm, now
from gradless.search.constraints import TOLERANCE
from gradless.search.entry import entry_point
from gradless.search.history import HISTORY
from gradless.search.limits import UNLIMITED, Limits, Stop
from gradless.search.loop import NEEDS_PYTHON
from gradless.search.method import Method, Offer
from gradless.search.moves import points_of_moves
from gradless.search.objective import BatchFunction, Objective, Points
from gradless.search.observer import Observer
from gradless.search.run import Run
from gradless.search.space import Space, Vector

SLICE_SECONDS = 0.03
_LEAST_SLICE = 2e-4  # seconds: a shorter one would go mostly on entering and leaving the loop
_FIRST_SLICE_COST = 10**9  # multiplications: about a hundredth of a second
_SHORT_SLICE = 256  # evaluations that may run with no alarm, whose thread would slow a small search

Seed = int | np.random.SeedSequence | None


def seed_sequence(seed: Seed) -> np.random.SeedSequence:
    return seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)


class Search:
    """One method on one objective. Call `finish`, or with no objective, `ask` and `tell` in turn."""

    def __init__(
        self,
        method: Method,
        space: Space,
        limits: Limits,
        seed: Seed,
        objective: Objective | Callable[[Points], ArrayLike] | None = None,
    ) -> None:
        seed = seed_sequence(seed)
        self.method, self.limits = method.for_space(space, limits), limits
        self.objective = objective if isinstance(objective, Objective | None) else BatchFunction(objective)
        self.state = self.method.start(space, limits, np.random.default_rng(seed))
        batch_size, most_moves = self.method.batch_size(space), self.method.most_moves(space)
        self.run = Run.begin(space, limits, batch_size, most_moves, seed)
        self.seconds = 0.0
        self._status, self._responses = self.run.status, self.run.values
        self._loop = entry_point(type(self.method), self.state, self.run)
        # Ten times as quick to read as the record.
        self._answered, self._moves = (self._status.base[name].data for name in ("answered", "moves"))
        self._slice = 1  # evaluations in the next slice; it adapts to the clock
        self._made_points = -1, 0, self.run.points  # of which request, and from which of its moves on
        self._deadline = np.inf  # of this slice, on CLOCK
        self._timed = 0, 0  # the evaluations and the entries of the history that `seconds` covers

    def ask(self) -> Points:
        """A view of the points that await values; none at a pause, or once the search has ended."""
        return self._waiting(self._enter(0))

    def tell(self, values: Any, is_free: bool = False) -> Points:
        """Give the values of the first points that `ask` returned, and ask again.

        Values that were known already are free: they use none of the budget.
        """
        first = self._answered[0]
        self._responses[first : first + len(values)] = values
        if not is_free:
            return self._waiting(self._enter(len(values)))
        self._status["price"] = 0
        try:
            return self._waiting(self._enter(len(values)))
        finally:
            self._status["price"] = 1

    def finish(self, observers: Sequence[Observer] = (), until: int = UNLIMITED) -> None:
        """Run to the end or to a pause, or for `until` evaluations in all."""
        objective, status, max_time = self.objective, self._status, self.limits.max_time
        assert objective is not None
        # A schedule that follows the clock moves only between slices, so it needs many.
        seconds_each = min(SLICE_SECONDS, max((max_time or np.inf) / 200, _LEAST_SLICE))
        if objective.cost and not (max_time or any(observer.sees_start for observer in observers)):
            self._slice = max(self._slice, _FIRST_SLICE_COST // objective.cost)
        with contextlib.ExitStack() as stack:
            stack.enter_context(objective.serving(len(self.run.points), len(self.run.moved_to)))
            stack.callback(status.__setitem__, "pause_at", UNLIMITED)
            stack.callback(status.__setitem__, "pause_at_iteration", UNLIMITED)
            needs_alarm = self._attach(objective)
            began = now()
            while not (self.stop or self.is_paused or self.evaluations >= until):
                if needs_alarm and (max_time or self._slice > _SHORT_SLICE):
                    stack.enter_context(alarm.ticking(lambda: status.__setitem__("pause_at", 0)))
                    needs_alarm = False
                used, checks = self.evaluations, (observer.next_check(self) for observer in observers)
                end = min([until, *(check for check in checks if check > used)])
                if any(observer.sees_iterations for observer in observers):
                    status["pause_at_iteration"] = self.iterations + 1
                self._deadline = CLOCK.get()() + seconds_each
                try:
                    self._advance(objective, end, observers)
                finally:
                    elapsed, began = now() - began, now()
                    self.elapse(elapsed)
                fitting = (self.evaluations - used) * seconds_each / max(elapsed, 1e-9)
                self._slice = int(min(max(fitting, 1), 16 * self._slice))
                for observer in observers:
                    observer.observe(self)
                if observers:
                    elapsed, began = now() - began, now()
                    self.elapse(elapsed)

    def _attach(self, objective: Objective) -> bool:
        """Let the loop call a compiled objective, and say whether its time cannot be foreseen."""
        status = self._status
        status["function"], status["context"] = objective.compiled or (0, 0)
        status["serves_moves"], status["is_noisy"] = objective.serves_moves, objective.is_noisy
        return objective.compiled is not None and objective.cost is None

    def _advance(self, objective: Objective, end: int, observers: Sequence[Observer]) -> None:
        """Run one slice, which goes no further than `end` evaluations in all."""
        left = self._slice
        self._status["pause_at"] = end if objective.takes_batches else min(end, self.evaluations + left)
        wanted = self._enter(0)
        if objective.compiled is not None:
            return
        clock, responses, deadline = CLOCK.get(), self._responses, self._deadline
        each_batch = [observer for observer in observers if observer.sees_batches]
        while wanted:
            first, done = self._answered[0], 0
            if objective.is_noisy:
                objective.use_sample(self.sample)
            try:
                if objective.takes_batches:
                    done = self._evaluate_together(objective, first, wanted)
                else:
                    points = self._waiting(wanted)
                    count = len(points)
                    while done < count and not (done and clock() >= deadline):
                        responses[first + done] = objective.value(points[done])
                        done += 1
            finally:  # an exception must not lose the values before it
                wanted, left = self._enter(done), left - done
            for observer in each_batch:
                observer.observe(self)
            if left <= 0 or clock() >= deadline or (each_batch and self._status["stop"]):
                return

    def _evaluate_together(self, objective: Objective, first: int, count: int) -> int:
        """Returns how many of the waiting points or moves it evaluated."""
        if self._moves[0] and objective.serves_moves:
            run, rows = self.run, slice(first, first + count)
            run.values[rows] = objective.values_of_moves(run.current, run.moved[rows], run.moved_to[rows])
            return count
        points = self._waiting(count)
        self._responses[first : first + len(points)] = objective(points)
        return len(points)

    def _waiting(self, count: int) -> Points:
        first = self._answered[0]
        if not self._moves[0]:
            return self.run.points[first : first + count]
        # Moves are made into points once, though they may be told one at a time.
        request, start, points = self._made_points
        if request != self._status["requests"] or first >= start + len(points):
            start, points = first, points_of_moves(self.run, first, count)
            self._made_points = int(self._status["requests"]), start, points
        return points[first - start :][:count]

    def _enter(self, supplied: int) -> int:
        wanted: int = self._loop(self.state, self.run, supplied)
        while wanted == NEEDS_PYTHON:
            if (resumed := self.method.resume(self.state, self.run)) is not self.state:
                self.state, self._loop = resumed, entry_point(type(self.method), resumed, self.run)
            if self._status["function"] and CLOCK.get()() >= self._deadline:
                self._status["pause_at"] = 0  # a method's own Python was no part of the slice's forecast
            wanted = self._loop(self.state, self.run, 0)
        return wanted

    def elapse(self, seconds: float) -> None:
        """Count the time that the latest evaluations took."""
        (used, entries), limits = self._timed, self.limits
        self._timed = self.evaluations, int(self._status["history"])
        if self._timed[1] > entries:
            new = self.run.history[entries : self._timed[1]]
            new[:, 1] = self.seconds + (new[:, 0] - used) * (seconds / max(self._timed[0] - used, 1))
        self.seconds += seconds
        if limits.max_time is not None:
            if limits.max_evals is None and limits.max_iter is None:
                self._status["time_spent"] = min(self.seconds / limits.max_time, 1.0)
            if self.seconds >= limits.max_time:
                self.halt(Stop.MAX_TIME)

    def halt(self, reason: Stop) -> None:
        """End the search, unless it has ended already."""
        self._status["stop"] = self._status["stop"] or reason

    def pause_after(self, evaluations: int) -> None:
        """Ask for no new batch once so many are used. The path stays the same."""
        self._status["pause_after"] = evaluations

    def set_max_evals(self, count: int) -> None:
        """Change the budget. A search that had spent the old one goes on."""
        self.limits = dataclasses.replace(self.limits, max_evals=max(count, 1))
        self._status["max_evals"] = count
        if self.stop in (Stop.RUNNING, Stop.MAX_EVALS):
            self._status["stop"] = Stop.MAX_EVALS if self.evaluations >= count else Stop.RUNNING

    def set_limits(self, limits: Limits) -> None:
        """Change the budgets and the target. A search that the old ones or a callback had ended goes on."""
        status, self.limits = self._status, limits
        status["max_evals"], status["max_iter"] = limits.max_evals or UNLIMITED, limits.max_iter or UNLIMITED
        status["target"] = -np.inf if limits.target is None else limits.target
        status["time_spent"] = 0.0  # until `elapse` has worked it out anew
        if self.stop.can_go_on:
            status["stop"] = limits.reached_by(self)
        self.elapse(0.0)

    def offer(self) -> Offer | None:
        return self.method.offer(self.state)

    def findings(self) -> dict[str, Any]:
        return self.method.findings(self.state, self.run)

    @property
    def stop(self) -> Stop:
        return Stop(self._status["stop"])

    @property
    def has_left_its_batch(self) -> bool:
        """Whether the points that were last asked for are no longer wanted."""
        return bool(self.stop)

    @property
    def is_paused(self) -> bool:
        return bool(self._status["asked"] == 0 and self.evaluations >= self._status["pause_after"])

    @property
    def evaluations(self) -> int:
        return int(self._status["evaluations"])

    @property
    def iterations(self) -> int:
        return int(self._status["iterations"])

    @property
    def sample(self) -> int:
        """The number of the sample that the waiting points share."""
        return int(self._status["sample"])

    @property
    def best(self) -> Vector:
        """A copy of the best point ever evaluated; the start if no value was finite."""
        return self.run.best.copy()

    @property
    def best_value(self) -> float:
        return float(self._status["best_value"])

    @property
    def response(self) -> Any:
        """What the objective gave at the best point."""
        return self.best_value

    @property
    def standing(self) -> float:
        """What the best points of two searches are compared by."""
        return self.best_value

    @property
    def violation(self) -> float:
        """Of the constraints, at the best point."""
        return 0.0

    @property
    def recommendation(self) -> Vector:
        """The answer for a noisy objective."""
        point = self.method.recommendation(self.state, self.run)
        return np.minimum(np.maximum(point, self.run.lower), self.run.upper)  # `np.clip` costs more

    @property
    def recommendations(self) -> list[Vector]:
        """That answer, and then any others that deserve a trial."""
        return [self.recommendation]

    @property
    def history(self) -> NDArray[Any]:
        """The best value so far against evaluations, seconds and iterations, ending at the present."""
        entries = self._gains()
        entries = entries[entries[:, 0] < self.evaluations]
        history = np.empty(len(entries) + 1, HISTORY)
        for name, column in zip(HISTORY.names or (), entries.T, strict=True):
            history[name][:-1] = column
        value = np.inf if self.violation > TOLERANCE else self.best_value
        history[-1] = self.evaluations, self.seconds, value, self.iterations
        return history

    def _gains(self) -> NDArray[np.float64]:
        return self.run.history[: self._status["history"]]
