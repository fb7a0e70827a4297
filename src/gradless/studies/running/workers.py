"""Perform runs on this machine: in this thread, on others, or in worker processes."""

import os
import queue
import threading
import warnings
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from typing import Any

import joblib

from gradless.minimizing.evaluating.process import end_with
from gradless.studies.planning.plan import PlannedRun
from gradless.studies.planning.problem import RunRecord
from gradless.studies.running.performing import failure, fit_conditions, pack, perform, perform_packed

Finished = Generator[tuple[PlannedRun, RunRecord], None, None]  # as they finish, in any order

ENDED_ITS_WORKER = "The run ended its worker: a crash, or no memory."


def on_this_machine(runs: list[PlannedRun], jobs: int) -> Finished:
    """Compiled searches free the GIL, so they share this process. Those written in Python need their own."""
    with fit_conditions():
        if jobs == 1:
            yield from ((run, perform(run)) for run in runs)
            return
        yield from _on_threads([run for run in runs if not run.problem.holds_the_gil(run.entrant)], jobs)
    yield from _in_processes([run for run in runs if run.problem.holds_the_gil(run.entrant)], jobs)


def as_finished(futures: Collection[Any], while_waiting: Callable[[], None] = lambda: None) -> Iterator[Any]:
    """Yield futures as they end. It wakes each second, since on Windows Ctrl-C cannot break a wait."""
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    remaining = len(futures)
    while remaining:
        try:
            future = done.get(timeout=1)
        except queue.Empty:
            while_waiting()
        else:
            remaining -= 1
            yield future


def _on_threads(runs: list[PlannedRun], jobs: int) -> Finished:
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(jobs)
    try:
        futures = {pool.submit(perform, run, lambda _: cancelled.is_set()): run for run in runs}
        yield from ((futures[future], future.result()) for future in as_finished(futures))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def _in_processes(runs: list[PlannedRun], jobs: int) -> Finished:
    """joblib keeps its workers for the next study, which so need not wait for their imports."""
    packed = pack(runs)
    pending = {run.key: run for run in runs}

    def attempt(batch: list[PlannedRun]) -> Finished:
        parallel = joblib.Parallel(jobs, backend="loky", batch_size=1, return_as="generator_unordered")
        task = joblib.delayed(_perform_for)
        calls = (task(os.getpid(), run.key, *packed[run]) for run in batch)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # said on Ctrl-C
            yield from ((pending.pop(key), record) for key, record in parallel(calls))

    while pending:
        try:
            yield from attempt(list(pending.values()))
        except BrokenExecutor:
            # One of the oldest runs ended its worker. Alone, each shows whether it was the one.
            for run in list(pending.values())[:jobs]:
                try:
                    yield from attempt([run])
                except BrokenExecutor:
                    yield pending.pop(run.key), failure(ENDED_ITS_WORKER)


def _perform_for(parent: int, key: str, *packed: Any) -> tuple[str, RunRecord]:
    if os.getpid() != parent:  # joblib stays in the process where it cannot start one
        end_with(parent)
    return key, perform_packed(*packed)
