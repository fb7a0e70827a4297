"""Hands a procedure's points out under tickets, and takes their results in any order.

The procedure hears them in its own order, so its path does not depend on who finishes first. All that can
change that path is logged.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gradless.minimizing.asking.cache import Cache
from gradless.minimizing.asking.extras import Extra, ExtraSearches
from gradless.minimizing.asking.log import Kind, Log
from gradless.minimizing.running.procedure import Procedure
from gradless.minimizing.settings import Settings
from gradless.minimizing.trials import Trials
from gradless.search import ChainedMethod, Limits, Stop
from gradless.search.objective import Points
from gradless.search.space import Vector

_DRAWS_FOR_AN_EXTRA = 50  # before giving up on finding a point that is new
_FIRST_DROPPED = -(2**40)  # dropped points are not logged, so their tickets lie apart from those that are


class Dispatcher:
    """A ticket is a row of the procedure's present batch or, below zero, an extra point beside the batch."""

    def __init__(self, procedure: Procedure) -> None:
        settings = procedure.settings
        self.procedure, self.log, self._variables = procedure, Log(), settings.variables
        self.out: list[int] = []  # tickets, in the order that they were handed out
        self.unanswered: list[int] = []  # the batch's rows that need a result, whether they are out or not
        self._batch = np.empty((0, len(settings.variables.start)))
        self._told = 0  # how many of its rows the procedure has heard
        self._paid: dict[int, Any] = {}  # by row, new responses that await their turn
        self._free: dict[int, Any] = {}  # and those from the cache
        self._cache = Cache(settings.variables) if settings.variables.is_whole.any() else None
        self._extras: dict[int, Extra] = {}  # by ticket, until they are answered
        self._extra_searches = ExtraSearches(settings) if isinstance(settings.method, ChainedMethod) else None
        self._extra_tickets = itertools.count(-1, -1)
        self._dropped_tickets = itertools.count(_FIRST_DROPPED, -1)
        self._follow_procedure()

    @classmethod
    def begin(cls, settings: Settings) -> Self:
        """For a new search."""
        return cls(Procedure(settings, Trials(len(settings.variables.start))))

    def hand_out(self, count: int | None) -> list[int]:
        """Tickets that are not out yet: all that await a result, or so many, with new extras if needed."""
        if self.out or self._extras:
            taken = set(self.out)
            awaited = itertools.chain(self._extras, self.unanswered)
            tickets = list(itertools.islice((each for each in awaited if each not in taken), count))
        else:
            tickets = self.unanswered[:count]
        while count and len(tickets) < count and (ticket := self.draw_extra()) is not None:
            tickets.append(ticket)
        self.out += tickets
        return tickets

    def point(self, ticket: int) -> Vector:
        """A ticket's numbers."""
        return self._batch[ticket] if ticket >= 0 else self._extras[ticket].numbers

    def points(self, tickets: list[int]) -> Points:
        if len(tickets) == len(self._batch) and tickets == self.unanswered:
            return self._batch
        return np.array([self.point(ticket) for ticket in tickets]).reshape(-1, self._batch.shape[1])

    def sample(self, ticket: int | None = None) -> int:
        """The seed to evaluate a point with. Only the batch of a noisy search has seeds of its own."""
        if ticket is None or ticket < 0 or not self.procedure.is_noisy:
            return self.procedure.settings.seed % 2**31
        samples = self.procedure.sample
        return samples if isinstance(samples, int) else int(samples[ticket - self._told])

    def awaits(self, ticket: int) -> bool:
        return ticket in (self.unanswered if ticket >= 0 else self._extras)

    @property
    def is_between_points(self) -> bool:
        """Whether none of the procedure's own points is out, so that it is free to change its course."""
        return not self.out or max(self.out) < 0

    def answer(
        self, tickets: list[int], responses: NDArray[np.float64], errors: Sequence[str | None] = ()
    ) -> None:
        count = len(tickets)
        if errors and any(errors):
            trials = self.procedure.trials
            trials.errors.update((trials.rows + k, error) for k, error in enumerate(errors) if error)
        if self.out[:count] == tickets:
            del self.out[:count]
        else:
            self.out = [ticket for ticket in self.out if ticket not in tickets]
        if count and self._cache is None and not self._paid and tickets == self.unanswered[:count]:
            self._answer_in_turn(tickets, responses)
            return
        for ticket, response in zip(tickets, responses, strict=True):
            if ticket >= 0:
                self._hold(ticket, response)
            else:
                self._pass_on()  # as a replay will have done
                self._answer_extra(ticket, response)
        self._pass_on()

    def add(self, numbers: Vector, response: Any) -> None:
        """Take a point of the user's own. The search goes on from it if it is the best so far."""
        self.log.note(Kind.OWN_POINT, len(self.log.own_points))
        self.log.own_points.append(numbers)
        self.procedure.charge(1, self._waiting)
        self._take_from_outside(numbers, response, may_lead=True)

    def await_dropped(self, numbers: Vector) -> None:
        """Put a point out that the search no longer asks for. Its result counts as one of the user's own."""
        ticket = next(self._dropped_tickets)
        self._extras[ticket] = Extra(numbers, answer=None)
        self.out.append(ticket)

    def draw_extra(self) -> int | None:
        """The ticket of a new point for a worker that the batch leaves idle, if one can be had."""
        procedure = self.procedure
        has_room = 0 < self._waiting < procedure.left.evaluations
        if self._extra_searches is None or not has_room or procedure.is_noisy or not procedure.record.search:
            return None
        self.log.note(Kind.EXTRA)
        if (extra := self._offered_extra() or self._new_extra(self._extra_searches)) is None:
            return None
        if self._cache:
            self._cache.expect(extra.numbers)
        procedure.charge(1, self._waiting)
        ticket = next(self._extra_tickets)
        self._extras[ticket] = extra
        return ticket

    # These three may end the batch early, so they are called only between points.

    def elapse(self, seconds: float) -> None:
        self.log.note(Kind.SECONDS, seconds)
        self.procedure.elapse(seconds)
        self._follow_procedure()

    def halt(self, reason: Stop) -> None:
        self.log.note(Kind.HALT, reason)
        self.procedure.halt(reason)
        self._follow_procedure()

    def set_limits(self, limits: Limits) -> None:
        self.log.note(Kind.LIMITS, len(self.log.limits))
        self.log.limits.append(limits)
        self.procedure.set_limits(limits)
        if self._waiting and not self.procedure.has_left_its_batch:
            self._cut_batch(wanted=len(self.procedure.ask()))
        self._follow_procedure()

    @property
    def _waiting(self) -> int:
        """How many rows of the batch the procedure has yet to hear."""
        return len(self._batch) - self._told

    def _offered_extra(self) -> Extra | None:
        """A new point that the method itself would like, as it would improve its models."""
        for offer in iter(self.procedure.record.search.offer, None):
            numbers = self._variables.decode(offer.point)
            if self._cache is None or numbers not in self._cache:
                return Extra(numbers, offer.answer)
        return None

    def _new_extra(self, searches: ExtraSearches) -> Extra | None:
        for _ in range(_DRAWS_FOR_AN_EXTRA):
            numbers, answer = searches.draw()
            if self._cache is None or numbers not in self._cache:
                return Extra(numbers, answer)
            # One that is still awaited has no response yet, so the best stands in for it.
            best = self.procedure.record.best().response
            if constraints := self.procedure.settings.search_constraints:
                best = np.broadcast_to(best, 1 + constraints.size)  # while all have failed, it is one number
            answer(self._cache.get(numbers, best))
        return None

    def _answer_in_turn(self, rows: list[int], responses: NDArray[np.float64]) -> None:
        """The usual case, and the quick one: the next rows of the batch, with nothing to hold or remember."""
        count, trials = len(rows), self.procedure.trials
        if self.procedure.settings.passes_seed:
            trials.add(self._batch[rows], responses, list(map(self.sample, rows)))
        elif count == 1:
            trials.add_one(self._batch[self._told], responses[0])
        else:
            trials.add(self._batch[self._told : self._told + count], responses)
        self.log.add(responses, count)
        del self.unanswered[:count]
        self._tell(responses, is_free=False)

    def _hold(self, row: int, response: Any) -> None:
        if row != self.unanswered[0]:
            self.log.note(Kind.ANSWER, row)
        self.unanswered.remove(row)
        self._record(self._batch[row], response, row)
        self._paid[row] = response

    def _answer_extra(self, ticket: int, response: Any) -> None:
        numbers, answer = self._extras.pop(ticket)
        if answer is None:
            self.add(numbers, response)
        else:
            self.log.note(Kind.ANSWER, ticket)
            answer(response)
            self._take_from_outside(numbers, response, may_lead=False)

    def _take_from_outside(self, numbers: Vector, response: Any, may_lead: bool) -> None:
        self._record(numbers, response, ticket=None)
        self.procedure.add(numbers, response, may_lead)
        if self._cache:
            self._cache.hits = 0
        self._pass_on()

    def _record(self, numbers: Vector, response: Any, ticket: int | None) -> None:
        """Enter one result in the trials, the log and the cache."""
        procedure = self.procedure
        procedure.trials.add_one(
            numbers, response, self.sample(ticket) if procedure.settings.passes_seed else 0
        )
        self.log.add(response, 1)
        if self._cache:
            for duplicate in self._cache.store(numbers, response):
                self._free[duplicate] = response

    def _pass_on(self) -> None:
        """Tell the procedure the held responses whose turn has come."""
        while (is_free := self._told in self._free) or self._told in self._paid:
            held, responses = self._free if is_free else self._paid, list[Any]()
            while (row := self._told + len(responses)) in held and row < len(self._batch):
                responses.append(held.pop(row))
            if self._cache:
                self._cache.hits = self._cache.hits + len(responses) if is_free else 0
            self._tell(np.array(responses), is_free)

    def _tell(self, responses: NDArray[np.float64], is_free: bool) -> None:
        vectors = self.procedure.tell(responses, is_free)
        self._told += len(responses)
        if self._told == len(self._batch):
            self._begin_batch(vectors)

    def _follow_procedure(self) -> None:
        """Go on to its next batch, if it wants no more of this one."""
        if self.procedure.has_left_its_batch:
            self._cut_batch(wanted=0)
        if not self._waiting:
            self._begin_batch(self.procedure.ask())
            self._pass_on()

    def _cut_batch(self, wanted: int) -> None:
        """Keep only so many waiting rows. Results that are held for the others count as from outside."""
        end = self._told + wanted
        for row in [row for row in self._paid if row >= end]:
            self.procedure.charge(1, wanted)
            self.procedure.add(self._batch[row], self._paid.pop(row), may_lead=False)
        self._batch, self.unanswered = self._batch[:end], [row for row in self.unanswered if row < end]

    def _begin_batch(self, vectors: Points) -> None:
        self._batch, self._told, self._paid, self._free = self._variables.decode(vectors), 0, {}, {}
        self.unanswered = list(range(len(vectors)))
        if (cache := self._cache) is None:
            return
        cache.expect_only(extra.numbers for extra in self._extras.values() if extra.answer)
        if not (self.unanswered and self.procedure.is_searching_exactly):
            return
        if cache.is_exhausted:
            self.procedure.halt(Stop.EXHAUSTED)
            self._begin_batch(self.procedure.ask())
        else:
            self.unanswered, self._free = cache.look_up(self._batch)
