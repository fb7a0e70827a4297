"""One minimisation from start to answer: the method's search, with the repeats that go around it.

The plan is a generator. It yields steps, each a search or some given points, to run until they end or pause.
"""

import dataclasses
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.methods.parts.lagrangian import Lagrangian
from gradless.minimizing.running import noise
from gradless.minimizing.running.given import GivenPoints
from gradless.minimizing.running.record import Best, Record
from gradless.minimizing.running.remainder import Remainder
from gradless.minimizing.settings import Settings
from gradless.minimizing.trials import Trials
from gradless.search import Limits, Objective, Observer, Stop, begin_search
from gradless.search.limits import UNLIMITED
from gradless.search.objective import Points
from gradless.search.space import Vector

Plan = Generator[Any, None, Any]

_FIRST_FRESH_SAMPLE = 3 * 2**29  # above the searches' own, and still a 32-bit seed
_AFTER_A_CALLBACK = 5  # the most evaluations for an answer under noise, once the user has asked to stop
_LONG_RUN = 10_000  # evaluations: a target is judged ten times in so many, if no budget says otherwise


class Start(NamedTuple):
    point: Vector
    response: Any = None


class Earlier(NamedTuple):
    """Evaluations from before this procedure, which count against its budget."""

    evaluations: int = 0
    best: Best | None = None
    seconds: float = 0.0


_NONE_EARLIER = Earlier()


class Procedure:
    """With an objective, call `finish`. Without one, `ask` and `tell` in turn. Points are the method's."""

    def __init__(
        self,
        settings: Settings,
        trials: Trials,
        objective: Objective | None = None,
        earlier: Earlier = _NONE_EARLIER,
    ) -> None:
        self.settings, self.trials, self.earlier = settings, trials, earlier
        self.first_limits = settings.limits
        self.record = Record(settings)
        self.record.charge(earlier.evaluations)
        self.record.elapse(earlier.seconds)
        self.is_noisy = bool(settings.noisy)
        self.estimate: noise.Estimate | None = None
        self.halted: Stop | None = None  # a reason to stop that came from outside the search
        self._objective = objective
        self._space = settings.variables.space()._replace(workers=settings.workers)
        self._seeds = np.random.SeedSequence(settings.seed)
        self._next_sample = _FIRST_FRESH_SAMPLE + settings.seed % 2**28
        self._better_start: Start | None = None
        self._plan = self._from_the_start()
        self._step: Any = None  # the one under way, until the plan has ended
        self._move_on()

    def finish(self, observers: Sequence[Observer] = ()) -> None:
        while self._move_on():
            self._step.finish(observers)

    def ask(self) -> Points:
        while self._move_on():
            if len(points := self._step.ask()):
                return points
        return np.empty((0, self._space.size))

    def tell(self, responses: Any, is_free: bool = False) -> Points:
        points = self._step.tell(responses, is_free)
        return points if len(points) else self.ask()

    def elapse(self, seconds: float) -> None:
        (self._step or self.record).elapse(seconds)

    def halt(self, reason: Stop) -> None:
        self.halted = self.halted or reason
        if self.record.search is not None:
            self.record.search.halt(reason)

    def add(self, numbers: Vector, response: Any, may_lead: bool) -> None:
        """Take an evaluation from elsewhere. If it `may_lead` and is the best, the search goes on from it."""
        if not self.record.add(numbers, response) or self.is_noisy:
            return
        target, search = self.settings.limits.target, self.record.search
        if target is not None and self.record.standing <= target:
            self.halted = self.halted or Stop.TARGET
        elif may_lead:
            self._better_start = Start(self.settings.variables.encode(numbers), response)
        if search is not None and (may_lead or self.halted):
            search.pause_after(0)  # at the end of its batch, whose points may be out

    def charge(self, evaluations: int, waiting: int = 0) -> None:
        """Take evaluations that are made elsewhere out of the budget, but not the points that are waiting."""
        self.record.charge(evaluations)
        self._share_budget(waiting)

    def set_limits(self, limits: Limits) -> None:
        """Change the budgets and the target. If the old ones or a callback had ended the plan, it goes on."""
        met_target = self.settings.limits.target if self.halted == Stop.TARGET else None
        self.settings = self.settings._replace(limits=limits)
        if self.halted and self.halted.can_go_on:
            self.halted = None
        if (search := self.record.search) is not None:
            search.set_limits(self.left.as_limits(search))
            self._share_budget()
        if met_target is not None and limits.target is not None and met_target <= limits.target:
            self.halt(Stop.TARGET)
        # A search's own limits always leave it something, so those that are met already must halt it.
        others = dataclasses.replace(limits, max_evals=None, target=None if self.is_noisy else limits.target)
        if reason := others.reached_by(self.record):
            self.halt(reason)
        if self._step is None and not search.stop:
            checks = noise.checks(self.settings)
            self._plan = self._to_the_end([each for each in checks if each > self.record.evaluations])

    def answer_under_noise(self) -> noise.Estimate | None:
        """The fresh estimate. Before that, a method that averages has its recommendation at least."""
        if self.estimate:  # a point at which every call failed is no answer
            return self.estimate if noise.has_value(self.estimate.response) else None
        if not (self.is_noisy and self.record.search and self.settings.method.averages_noise):
            return None
        latest = self.trials.latest()
        if not len(latest := latest[np.isfinite(latest).all(axis=1)]):
            return None
        mean = latest.mean(axis=0) if self.settings.constraints else latest.mean()
        return noise.Estimate(self._recommendation(), mean, standard_error=np.nan)

    @property
    def left(self) -> Remainder:
        return Remainder(self.settings.limits, self.record, self.is_noisy, self.settings.most_reserved)

    @property
    def stop(self) -> Stop:
        if self._step is not None and self.halted != Stop.INTERRUPTED:
            return Stop.RUNNING
        return self.halted or (self.record.search.stop if self.record.search else Stop.MAX_EVALS)

    @property
    def has_left_its_batch(self) -> bool:
        """Whether a halt or a limit has ended the search whose points were last asked for."""
        return self._step is not None and self._step.has_left_its_batch

    @property
    def is_searching_exactly(self) -> bool:
        """Whether a value that is known already would do for the points that are waiting."""
        return not self.is_noisy and self._step is self.record.search

    @property
    def sample(self) -> Any:
        """Of the waiting points: one for all, or one each."""
        return self._step.sample

    def _move_on(self) -> bool:
        """Follow the plan until a step wants points, and say whether one does."""
        while self._step is None or self._step.stop or self._step.is_paused:
            self._step = next(self._plan, None)
            if self._step is None:
                return False
        return True

    def _from_the_start(self) -> Plan:
        variables, start = self.settings.variables, Start(self._space.start)
        if (best := self.earlier.best) is not None:
            self.record.add(best.numbers, best.response)
            start = Start(variables.encode(best.numbers), best.response)
        elif self.settings.constraints is not None:  # their number is known only after a call
            (response,) = yield from self._evaluate(start.point[None])
            self.record.add(variables.decode(start.point), response)
            start = Start(start.point, response)
        self._begin_search(start)
        self._share_budget()
        yield from self._to_the_end(noise.checks(self.settings))

    def _to_the_end(self, checks: Sequence[int]) -> Plan:
        if not self.is_noisy:
            yield from self._search_and_check(checks)
        if not self.is_noisy:
            yield from self._search_until(UNLIMITED)
            return
        while True:
            self.estimate = None
            yield from self._search_under_noise()
            yield from self._choose_under_noise()
            if self.record.search.stop:  # unless new limits came in the meantime
                return

    def _search_and_check(self, checks: Sequence[int]) -> Plan:
        """After each of these numbers of evaluations, repeat the best point, until that shows noise."""
        for evaluations in checks:
            yield from self._search_until(evaluations)
            has_ended = bool(self.record.search.stop)
            if (yield from self._shows_noise()):
                self._start_again_under_noise()
            if has_ended or self.is_noisy:
                return

    def _search_until(self, evaluations: int) -> Plan:
        """Search until so many are used in all, and begin anew whenever a better start has come in."""
        while True:
            if self._better_start is not None and self.left.evaluations > 0 and not self.halted:
                self._begin_search(self._better_start)
            self._better_start, search = None, self.record.search
            if self.halted:
                search.halt(self.halted)
            made_outside = self.record.evaluations - search.evaluations
            search.pause_after(evaluations - made_outside)
            yield search
            has_arrived = self.record.evaluations >= evaluations and not self.halted
            if self._better_start is None and (search.stop or has_arrived):
                return

    def _shows_noise(self) -> Plan:
        best = self.record.best()
        must_end = self.record.search.stop in (Stop.MAX_TIME, Stop.CALLBACK, Stop.INTERRUPTED)
        if must_end or not np.isfinite(best.standing):
            return False
        for _ in range(min(noise.TRIES, self.left.evaluations)):
            (again,) = yield from self._evaluate(self.settings.variables.encode(best.numbers)[None])
            if noise.has_value(again) or self.left.evaluations <= 0:
                return noise.differences(best.response, again).any()
        return False

    def _start_again_under_noise(self) -> None:
        self.is_noisy = True
        if self.halted in (Stop.TARGET, Stop.EXHAUSTED):  # which took the values to be exact
            self.halted = None
        if self.left.evaluations <= 0:
            self.record.search.halt(Stop.MAX_EVALS)
        elif self.left.seconds == 0:
            self.record.search.halt(Stop.MAX_TIME)
        else:
            self._begin_search(Start(self.settings.variables.encode(self.record.best().numbers)))

    def _search_under_noise(self) -> Plan:
        """One value below the target proves nothing, so the recommendation is judged now and then."""
        search = self.record.search
        interval = (self.settings.limits.max_evals or min(2000 * self._space.size, _LONG_RUN)) // 10
        count = min(max(interval // 10, 3), 30)
        while not search.stop:
            has_room = self.left.evaluations > interval + count
            yield from self._search_until(
                self.record.evaluations + max(interval, 2) if has_room else UNLIMITED
            )
            target = self.settings.limits.target
            if target is not None and not search.stop and self.left.evaluations > count:
                found = yield from noise.estimate(self._evaluate, self._recommendation(), count)
                if self.settings.standing_of(found.response) + 2 * found.standard_error <= target:
                    self.halt(Stop.TARGET)

    def _choose_under_noise(self) -> Plan:
        """Half of the reserve chooses among the finalists, and the rest estimates the winner's value."""
        count, standing_of = self.left.for_the_answer(), self.settings.standing_of
        if self.halted == Stop.CALLBACK:
            count = min(count, _AFTER_A_CALLBACK)
        end = self.record.evaluations + count
        point, *others = map(self._space.on_grid, self.record.search.recommendations)
        if self.halted != Stop.TARGET:  # that point has been judged already
            finalists = noise.finalists([point, *others], self.trials, self.settings, count // 2)
            point = yield from noise.race(self._evaluate, standing_of, finalists, count // 2)
            if self.settings.defends_start and (rest := end - self.record.evaluations) > 2:
                pair = np.array([point, self._space.start])
                point = yield from noise.race(self._evaluate, standing_of, pair, rest // 2)
        if (rest := end - self.record.evaluations) > 0:
            self.estimate = yield from noise.estimate(self._evaluate, point, rest)

    def _recommendation(self) -> Vector:
        return self._space.on_grid(self.record.search.recommendation)

    def _begin_search(self, start: Start) -> None:
        settings, method = self.settings, self.settings.method
        if self.is_noisy and settings.passes_seed and not method.averages_noise:
            method = noise.Resampled(method=method)
        if settings.constraints and not settings.method.models_constraints:
            method = Lagrangian(method=method)
        space = self._space._replace(
            start=start.point, constraints=settings.search_constraints, is_noisy=self.is_noisy
        )
        seed = self._seeds.spawn(1)[0] if self.record.search else np.random.SeedSequence(settings.seed)
        search = begin_search(method, space, self.left.as_limits(), seed, self._objective)
        self.record.begin(search)
        if start.response is not None:
            search.pause_after(0)
            search.ask()
            search.tell([start.response], is_free=True)

    def _evaluate(self, points: Points, repeats: int = 1) -> Generator[Any, None, NDArray[np.float64]]:
        """Evaluate points outside the search, as `noise.Evaluate` describes."""
        given = GivenPoints(points, repeats, self._next_sample, self._objective)
        if self.is_noisy:
            self._next_sample += repeats
        self.charge(repeats * len(points))
        yield given
        self.record.elapse(given.seconds)
        return np.array(given.responses, np.float64)

    def _share_budget(self, waiting: int = 0) -> None:
        """Give the search the evaluations that are left, and at least those of its own waiting points."""
        search = self.record.search
        if search is not None and self.settings.limits.max_evals is not None:
            own = waiting if self._step is search else 0
            search.set_max_evals(search.evaluations + max(self.left.evaluations, own))
