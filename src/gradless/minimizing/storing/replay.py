"""Rebuilds a saved search by telling it again all that it was told."""

import warnings
from collections.abc import Iterable

import numpy as np

from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.asking.log import Kind
from gradless.minimizing.problem.constraints import UserConstraints
from gradless.minimizing.problem.variables import Variables
from gradless.minimizing.running.procedure import Earlier, Procedure
from gradless.minimizing.running.record import Best
from gradless.minimizing.settings import Settings
from gradless.minimizing.storing.saved import Matrix, SavedSearch
from gradless.minimizing.trials import Trials
from gradless.search import Limits, Method, Stop
from gradless.search.space import Vector


class _PathDiffers(Exception):
    """The method has changed since the search was saved, or this machine rounds in another way."""


def resumed(
    saved: SavedSearch,
    variables: Variables,
    method: Method,
    constraints: UserConstraints | None,
    limits: Limits | None = None,
) -> Dispatcher:
    """The search where it stood, to go on under these `limits`, or else under its latest."""
    if constraints is not None and saved.is_equality is not None:
        constraints.for_search = saved.search_constraints
    first, limits = Limits(**saved.limits[0]), limits or Limits(**saved.limits[-1])
    settings = Settings(
        variables, method, first, saved.seed, constraints, saved.noisy, saved.passes_seed, saved.workers
    )
    told = saved.told.reshape(-1, 1 + len(saved.is_equality)) if saved.is_equality else saved.told
    try:
        dispatcher = _begun(saved, settings, saved.earlier, saved.earlier_best)
        _replay(dispatcher, saved, told)
        _check(dispatcher, saved)
    except _PathDiffers:
        warnings.warn(
            f"{method.name} no longer takes the path that the saved search took. It keeps its trials and the "
            "points that are out, and starts afresh from the best point, with the budget that is left.",
            RuntimeWarning,
            stacklevel=3,
        )
        known = [*saved.best, *np.column_stack([saved.points, saved.responses])]
        dispatcher = _begun(saved, settings._replace(limits=limits), saved.earlier + len(told), known)
    procedure = dispatcher.procedure
    procedure.trials.errors = {int(row): error for row, error in saved.errors.items()}
    if limits != procedure.settings.limits or procedure.halted == Stop.CALLBACK:
        dispatcher.set_limits(limits)
    _put_out(dispatcher, saved)
    return dispatcher


def _begun(saved: SavedSearch, settings: Settings, evaluations: int, known: Iterable[Vector]) -> Dispatcher:
    """A search that begins after so many evaluations, from the best `known` point, each with its response."""
    size = len(saved.start)

    def as_best(row: Vector) -> Best:
        response = row[size:] if settings.constraints else row[size]
        return Best(row[:size], response, settings.standing_of(response))

    best = min(map(as_best, known), key=lambda each: each.standing, default=None)
    trials, kept = Trials(size), slice(evaluations - saved.unkept)
    if len(saved.points[kept]):
        trials.add(saved.points[kept], saved.responses[kept], saved.samples[kept])
    trials.unkept = evaluations - trials.rows
    return Dispatcher(Procedure(settings, trials, earlier=Earlier(evaluations, best)))


def _replay(dispatcher: Dispatcher, saved: SavedSearch, told: Matrix) -> None:
    log = dispatcher.log

    def answer(tickets: list[int]) -> None:
        if not (tickets and dispatcher.awaits(tickets[0])):
            raise _PathDiffers
        dispatcher.answer(tickets, told[log.count : log.count + len(tickets)])

    def answer_in_turn(until: int) -> None:
        while log.count < until:
            answer(dispatcher.unanswered[: until - log.count])

    for after, kind, value in saved.events.tolist():
        answer_in_turn(int(after))
        match kind:
            case Kind.ANSWER:
                answer([int(value)])
            case Kind.OWN_POINT:
                dispatcher.add(saved.own_points[int(value)], told[log.count])
            case Kind.EXTRA:
                dispatcher.draw_extra()
            case Kind.LIMITS:
                dispatcher.set_limits(Limits(**saved.limits[1 + int(value)]))
            case Kind.SECONDS:
                dispatcher.elapse(value)
            case Kind.HALT:
                dispatcher.halt(Stop(int(value)))
    answer_in_turn(len(told))


def _check(dispatcher: Dispatcher, saved: SavedSearch) -> None:
    """The replay must have tried the saved points, and must ask for the saved one next."""
    procedure, kept = dispatcher.procedure, min(len(saved.points), dispatcher.procedure.trials.kept)
    pairs = [(procedure.trials.points[:kept], saved.points[:kept])]
    if len(saved.next_point):
        pairs.append((dispatcher.points(dispatcher.unanswered[:1]), saved.next_point))
    if len(saved.best) and not len(saved.points):  # format 1 has no trials
        pairs.append((procedure.record.best().numbers[None], saved.best[:, : len(saved.start)]))
    variables = procedure.settings.variables
    if not all(_agree(variables, here, there) for here, there in pairs):
        raise _PathDiffers


def _agree(variables: Variables, here: Matrix, there: Matrix) -> bool:
    """But for another machine's rounding."""
    if here.shape != there.shape:
        return False
    gaps = np.abs(variables.encode(here) - variables.encode(there))
    return bool(np.all(gaps <= 1e-9 * variables.space().scale))


def _put_out(dispatcher: Dispatcher, saved: SavedSearch) -> None:
    """Await the points that were out, whether or not the search still asks for them."""
    variables, tickets = dispatcher.procedure.settings.variables, saved.out
    if not len(saved.points) and dispatcher.unanswered:  # format 1 counts from the first row that waits
        tickets = [dispatcher.unanswered[0] + ticket if ticket >= 0 else ticket for ticket in tickets]
    for ticket, numbers in zip(tickets, saved.out_points, strict=True):
        if dispatcher.awaits(ticket) and _agree(variables, dispatcher.point(ticket), numbers):
            dispatcher.out.append(ticket)
        else:
            dispatcher.await_dropped(numbers)
