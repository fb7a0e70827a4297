"""Watching a fit, and halting it."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import NamedTuple

import numpy as np

from gradless.search import Budget, Observer, Search, Stop


class Progress(NamedTuple):
    """What an estimator's callback is shown.

    `fraction` is the share of the budget that is spent, from 0 to 1. `loss` is the best so far, on the
    objective of the present stage.
    """

    evaluations: int
    fraction: float
    loss: float
    seconds: float
    iterations: int


class Monitor:
    """What a fit's restarts share, on whichever threads: the callback, and a halt that ends them all."""

    def __init__(
        self, restarts: int, callback: Callable[[Progress], object] | None, interval: int | None
    ) -> None:
        self.interval, self._reported = interval, 0  # in iterations; with none, the clock decides
        self.stop: Stop | None = None
        self.error: BaseException | None = None  # to raise again, once the best model so far is kept
        self.has_begun, self.is_watched = False, callback is not None
        self._callback, self._lock = callback, threading.Lock()
        self._latest = [Progress(0, 0.0, np.inf, 0.0, 0)] * restarts
        self._budgets: list[Budget] = []

    def observer(self, restart: int, budget: Budget) -> Observer:
        self._budgets.append(budget)
        budget.halt = self.stop
        return _RestartObserver(self, restart, budget)

    def halt(self, reason: Stop) -> None:
        self.stop = self.stop or reason
        for budget in self._budgets:
            budget.end(reason)

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        """Halt on an error. The first is the one to raise, except that none may hide a Ctrl-C."""
        try:
            yield
        except BaseException as error:
            if self.error is None or (isinstance(self.error, Exception) and not isinstance(error, Exception)):
                self.error = error
            self.halt(Stop.INTERRUPTED)

    def report(self, restart: int, progress: Progress) -> None:
        self.has_begun = True
        with self._lock:
            if self._callback is None or self.stop:
                return
            self._latest[restart] = progress
            evaluations, fractions, losses, seconds, iterations = zip(*self._latest, strict=True)
            whole = Progress(
                sum(evaluations), sum(fractions) / len(fractions), min(losses), sum(seconds), sum(iterations)
            )
            if self.interval and whole.iterations // self.interval == self._reported // self.interval:
                return
            self._reported = whole.iterations
            try:
                if self._callback(whole):
                    self.halt(Stop.CALLBACK)
            except StopIteration:
                self.halt(Stop.CALLBACK)

    @contextlib.contextmanager
    def deferring_ctrl_c(self) -> Iterator[None]:
        """Turn Ctrl-C into `error`, wherever it lands. A second one, or one before any result, raises."""
        handler = signal.getsignal(signal.SIGINT)

        def defer(number: int, frame: FrameType | None) -> None:
            is_urgent = self.stop or not self.has_begun
            with self.catching():  # even if urgent, since a compiler's callback may swallow what is raised
                handler(number, frame)  # type: ignore[misc, operator]
            if is_urgent and self.error:
                raise self.error

        with contextlib.ExitStack() as stack:
            if callable(handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGINT, handler)
                signal.signal(signal.SIGINT, defer)
            yield


class _RestartObserver(Observer):
    def __init__(self, monitor: Monitor, restart: int, budget: Budget) -> None:
        self._monitor, self._restart, self._budget = monitor, restart, budget
        self.sees_start = monitor.is_watched
        self.sees_iterations = monitor.is_watched and bool(monitor.interval)

    def observe(self, search: Search) -> None:
        used, limits = self._budget, self._budget.limits
        evaluations, seconds = used.evaluations + search.evaluations, used.seconds + search.seconds
        iterations = used.iterations + search.iterations
        fraction = limits.fraction_spent(evaluations, iterations, seconds)
        progress = Progress(evaluations, fraction, search.best_value, seconds, iterations)
        self._monitor.report(self._restart, progress)
        if self._monitor.stop:
            search.halt(self._monitor.stop)


def printing(callback: Callable[[Progress], object] | None) -> Callable[[Progress], object]:
    """Add a line on standard error, at most once a second and at the end."""
    due = 0.0

    def report(progress: Progress) -> object:
        nonlocal due
        if time.monotonic() >= due or progress.fraction >= 1:
            due = time.monotonic() + 1
            print(
                f"{progress.fraction:4.0%} {progress.evaluations:>13,} evaluations, loss {progress.loss:.6g}",
                file=sys.stderr,
            )
        return callback and callback(progress)

    return report
