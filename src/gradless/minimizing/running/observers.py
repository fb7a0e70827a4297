"""Callbacks, by SciPy's rules, and the progress bar."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from gradless.minimizing.running.procedure import Procedure
from gradless.minimizing.running.result import progress_of
from gradless.progress import Show, progress_bar
from gradless.search import Observer, Stop


def taking_result(callback: Callable[..., Any]) -> Callable[[OptimizeResult], Any]:
    """A callback whose one parameter is `intermediate_result` gets the result, and any other gets its x."""
    if not callable(callback):
        raise TypeError(f"callback must be a function, not {callback!r}.")
    try:
        parameters = set(inspect.signature(callback).parameters)
    except ValueError:  # some built-in functions have no signature
        parameters = set()
    if parameters == {"intermediate_result"}:
        return lambda result: callback(intermediate_result=result)
    return lambda result: callback(result.x)


class Callback(Observer):
    """Calls back after each iteration, and halts on True or StopIteration."""

    sees_batches = True

    def __init__(
        self, callback: Callable[..., Any], procedure: Procedure, halt: Callable[[Stop], None]
    ) -> None:
        self._notify, self._procedure, self._halt = taking_result(callback), procedure, halt
        self._reported = procedure.record.iterations

    def observe(self, search: Any) -> None:
        if (iterations := self._procedure.record.iterations) == self._reported:
            return
        self._reported = iterations
        try:
            answer = self._notify(progress_of(self._procedure))
        except StopIteration:
            answer = True
        if answer is True or answer is np.True_:
            self._halt(Stop.CALLBACK)


class _Bar(Observer):
    def __init__(self, show: Show, procedure: Procedure) -> None:
        self._show, self._procedure = show, procedure
        self.observe(None)

    def observe(self, search: Any) -> None:
        limits, so_far = self._procedure.settings.limits, progress_of(self._procedure)
        spent = limits.fraction_spent(so_far.nfev, so_far.nit, self._procedure.record.seconds)
        self._show(spent, f"{so_far.nfev:,} evaluations, best {so_far.fun:.6g}")


@contextlib.contextmanager
def observed_bar(procedure: Procedure) -> Iterator[Observer]:
    with progress_bar() as show:
        bar = _Bar(show, procedure)
        yield bar
        bar.observe(None)
