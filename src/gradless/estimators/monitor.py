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

from gradless.search import Stop


class Progress(NamedTuple):
    """What a callback is shown."""

    evaluations: int
    fraction: float  # of the budget, from 0 to 1
    loss: float  # the best so far, on the objective of the present stage
    seconds: float


class Monitor:
    """Gathers the progress of a fit's restarts, which may be on several threads, and can halt them all."""

    def __init__(self, restarts: int, callback: Callable[[Progress], object] | None) -> None:
        self.halt: Stop | None = None
        self.is_watched, self._has_begun = callback is not None, False
        self._callback, self._lock = callback, threading.Lock()
        self._latest = [Progress(0, 0.0, np.inf, 0.0)] * restarts

    def report(self, restart: int, progress: Progress) -> None:
        self._has_begun = True
        if self._callback is None or self.halt:
            return
        with self._lock:
            self._latest[restart] = progress
            evaluations, fractions, losses, seconds = zip(*self._latest, strict=True)
            whole = Progress(sum(evaluations), sum(fractions) / len(fractions), min(losses), sum(seconds))
            try:
                if self._callback(whole):
                    self.halt = Stop.CALLBACK
            except StopIteration:
                self.halt = Stop.CALLBACK

    @contextlib.contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Turn Ctrl-C into a halt, wherever it lands. A second one, or one before any result, raises."""

        def interrupt(number: int, frame: FrameType | None) -> None:
            if self.halt or not self._has_begun:
                signal.default_int_handler(number, frame)
            self.halt = Stop.INTERRUPTED

        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)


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
