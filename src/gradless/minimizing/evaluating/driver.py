"""Keeps an evaluator supplied with points, and passes its results back."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.evaluating.call import Call, Outputs, one_number
from gradless.minimizing.evaluating.evaluators import Evaluator, Mapped, Vectorized
from gradless.search import ChainedMethod, Observer
from gradless.search.clock import now
from gradless.search.space import Vector

_TICK = 1e-3  # seconds: with no time limit, the search is told the time no more often
_ROUNDS_TO_JUDGE = 40  # batches, before it is clear that a method gives its workers nothing to share


def evaluator_for(call: Call, workers: Any, vectorized: bool, timeout: Any, sees_each: bool) -> Evaluator:
    """With `sees_each`, a clock or a bar must see each result as it comes."""
    is_executor = hasattr(workers, "submit")
    if timeout is not None and (vectorized or (callable(workers) and not is_executor)):
        raise ValueError("timeout needs workers to be a number or an executor, and vectorized to be off.")
    if callable(workers) and not is_executor:
        return Mapped(call, workers)
    if workers == 1 and timeout is None:
        return Vectorized(call) if vectorized else Mapped(call, most=1 if sees_each else None)
    from gradless.minimizing.evaluating.workers import OnExecutor, OnProcesses  # joblib is slow to load

    return (OnExecutor if is_executor else OnProcesses)(call, workers, timeout)


class Driver:
    """`keep` follows each result. `constraint_outputs` calls the constraints alone at a point's numbers."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        evaluator: Evaluator,
        constraint_outputs: Callable[[Vector], Outputs],
        keep: Callable[[], object] | None,
    ) -> None:
        self._dispatcher, self._evaluator, self._keep = dispatcher, evaluator, keep
        self._settings, self._constraint_outputs = dispatcher.procedure.settings, constraint_outputs
        self._earlier = len(dispatcher.procedure.trials)  # from a checkpoint

    def finish(self, observers: Sequence[Observer]) -> None:
        dispatcher, procedure = self._dispatcher, self._dispatcher.procedure
        max_time, began, rounds = self._settings.limits.max_time, now(), 0
        while True:
            elapsed = now() - began
            if dispatcher.is_between_points:
                if max_time or elapsed > _TICK:
                    dispatcher.elapse(elapsed)
                    began += elapsed
                rounds += 1
                if rounds == _ROUNDS_TO_JUDGE:
                    self._warn_if_serial(rounds)
                self._supply()
            elif max_time is None or procedure.record.seconds + elapsed < max_time:
                self._supply()
            if not dispatcher.out:
                break
            self._collect()
            for observer in observers:
                observer.observe(procedure)
        dispatcher.elapse(now() - began)
        if 4 < rounds < _ROUNDS_TO_JUDGE:
            self._warn_if_serial(rounds)

    def _supply(self) -> None:
        dispatcher, evaluator, settings = self._dispatcher, self._evaluator, self._settings
        for ticket in dispatcher.hand_out(evaluator.room()):
            point = settings.variables.point(dispatcher.point(ticket))
            evaluator.submit(ticket, (point, dispatcher.sample(ticket) if settings.passes_seed else 0))

    def _collect(self) -> None:
        """Results are passed on together, which is quicker, unless each must be kept at once."""
        results: list[tuple[int, Any, str | None]] = []
        try:
            for ticket, outputs in self._evaluator.collect():
                response = self._response(ticket, outputs)
                if self._keep is None:
                    results.append((ticket, response, outputs.error))
                else:
                    self._dispatcher.answer([ticket], np.array([response]), [outputs.error])
                    self._keep()
        finally:  # an exception must not lose the results before it
            if results:
                tickets, responses, errors = zip(*results, strict=True)
                self._dispatcher.answer(list(tickets), np.array(responses), errors)

    def _response(self, ticket: int, outputs: Outputs) -> Any:
        """The checked value or, with constraints, the value and then each constraint's."""
        value, constraints = one_number(outputs.value), self._settings.constraints
        if constraints is None:
            return value
        numbers = self._dispatcher.point(ticket)
        if outputs.error and constraints.for_search is None:
            if (alone := self._constraint_outputs(numbers)).error:
                raise ValueError(
                    f"A constraint failed at the first point ({alone.error}), which cannot be skipped as it "
                    "shows how many values the constraints have. Give an x0 at which they work."
                )
            constraints.response(numbers, value, alone.constraints)  # from which they learn that number
        return constraints.response(numbers, value, outputs.constraints)

    def _warn_if_serial(self, rounds: int) -> None:
        method, evaluations = self._settings.method, len(self._dispatcher.procedure.trials) - self._earlier
        if self._evaluator.size > 1 and evaluations < 1.5 * rounds and not isinstance(method, ChainedMethod):
            message = f"{method.name} asks for one point at a time, so workers cannot help."
            warnings.warn(
                f'{message} Use "auto", or a method with a population.', RuntimeWarning, stacklevel=6
            )
