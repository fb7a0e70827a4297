"""Points on worker processes of our own, or on the user's executor. Each result is taken as it comes."""

import concurrent.futures as futures
import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any

import cloudpickle
import joblib

from gradless.minimizing.evaluating.call import Call, Outputs
from gradless.minimizing.evaluating.evaluators import Evaluator, Request
from gradless.minimizing.evaluating.process import Process, pickled_request
from gradless.search.limits import check_count

_POLL = 0.02  # seconds between looks at the clock. An endless wait is also deaf to Ctrl-C on Windows.
_EXIT_SECONDS = 3.0  # that idle workers get to exit by themselves


class WorkerDied(RuntimeError):
    """Twice, on one request."""


@dataclass
class _Job:
    ticket: int
    request: Request
    began: float  # infinite while its process is still starting
    is_second_try: bool = False


class _Elsewhere(Evaluator):
    def __init__(self, call: Call, size: int, timeout: float | None) -> None:
        self.size, self._call, self._timeout = size, call, timeout
        self._jobs: dict[Any, _Job] = {}  # by the process or the future that has each

    def _settle(self, replies: list[tuple[int, Outputs | BaseException]]) -> Iterator[tuple[int, Outputs]]:
        """Results first, so that an exception loses none of them."""
        for ticket, reply in replies:
            if isinstance(reply, Outputs):
                yield ticket, reply
        for ticket, reply in replies:
            if isinstance(reply, BaseException):
                is_of_the_call = isinstance(reply, Exception) and not isinstance(
                    reply, futures.BrokenExecutor
                )
                if not (self._call.skips_errors and is_of_the_call):
                    raise reply
                yield ticket, Outputs.failure(reply)

    def _overdue(self) -> list[Any]:
        """The keys of the jobs that have overrun."""
        since = time.monotonic() - (self._timeout or math.inf)
        return [key for key, job in self._jobs.items() if job.began < since]

    def _timed_out(self, key: Any) -> tuple[int, Outputs]:
        return self._jobs.pop(key).ticket, Outputs.failure(
            TimeoutError(f"no value within {self._timeout:g} s")
        )


class OnProcesses(_Elsewhere):
    """A worker that dies is replaced, and its point is tried once more. One that overruns is ended."""

    def __init__(self, call: Call, workers: Any, timeout: float | None) -> None:
        size = joblib.cpu_count() if workers == -1 else check_count("workers", workers)
        super().__init__(call, size, timeout)
        self._pickled_call = b""  # a worker gets the functions and their arguments once, not with each point
        self._fresh: list[Process] = []  # those that have not had it yet
        self._idle: list[Process] = []

    def room(self) -> int:
        return self.size - len(self._jobs)

    def submit(self, ticket: int, request: Request, is_second_try: bool = False) -> None:
        if not self._pickled_call:
            self._pickled_call = _pickled_call(self._call)
            self._start(self.size)  # all at once, so that they load their modules side by side
        if self._idle and not is_second_try:  # an idle one may have died too, as when memory ran out
            message = pickled_request(request)
            process, began = self._idle.pop(), time.monotonic()
        else:
            if not self._fresh:
                self._start(1)
            process, began, message = self._fresh.pop(), math.inf, self._pickled_call
        self._jobs[process] = _Job(ticket, request, began, is_second_try)
        process.send(message)

    def collect(self) -> Iterator[tuple[int, Outputs]]:
        ready = wait([process.connection for process in self._jobs], _POLL)
        replies = []
        for process, job in list(self._jobs.items()):
            if process.connection in ready:
                reply = self._after(process, process.receive())
            elif not process.is_alive and not process.connection.poll():  # a child of its holds the pipe open
                reply = self._after(process, None)
            else:
                continue
            if reply is not None:
                replies.append((job.ticket, reply))
        yield from self._settle(replies)
        for process in self._overdue():
            if not process.connection.poll():  # or its reply has come while others were seen to
                process.end()
                yield self._timed_out(process)

    def close(self) -> None:
        """Idle workers exit as a script does, which flushes the function's files and runs its cleanups."""
        idle, deadline = [*self._fresh, *self._idle], time.monotonic() + _EXIT_SECONDS
        for process in idle:
            process.send(b"")
        for process in self._jobs:
            process.end()
        for process in idle:
            process.end(patience=max(deadline - time.monotonic(), 0.0))

    def _start(self, count: int) -> None:
        threads = max(joblib.cpu_count() // self.size, 1)
        self._fresh.extend(Process(threads) for _ in range(count))

    def _after(
        self, process: Process, reply: Outputs | BaseException | None
    ) -> Outputs | BaseException | None:
        """Act on a process's reply, or on its death. Returns the outcome of its job, if that is over."""
        job = self._jobs[process]
        is_starting = job.began == math.inf
        if is_starting and isinstance(reply, Outputs):
            job.began = time.monotonic()
            process.send(pickled_request(job.request))
            return None
        if is_starting and (reply is not None or job.is_second_try):
            cause = reply if isinstance(reply, BaseException) else None
            raise RuntimeError("A worker process cannot start. Can it import the objective?") from cause
        del self._jobs[process]
        if reply is not None:
            self._idle.append(process)
            return reply
        process.end()
        if job.is_second_try:
            return WorkerDied(f"A worker process died twice at the point {job.request[0]}.")
        self.submit(job.ticket, job.request, is_second_try=True)
        return None


class OnExecutor(_Elsewhere):
    """Anything with the standard `submit`, or a Dask client. A call that overruns is left to end itself."""

    def __init__(self, call: Call, executor: Any, timeout: float | None) -> None:
        self._executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        self._stuck: list[futures.Future[Outputs]] = []
        super().__init__(call, _size_of(self._executor), timeout)

    def room(self) -> int:
        self._stuck = [future for future in self._stuck if not future.done()]
        is_held = len(self._stuck) >= self.size
        if is_held and not futures.wait(self._stuck, self._timeout, "FIRST_COMPLETED").done:
            raise TimeoutError(
                "Every worker of the executor is held by a call that overran, and cannot end it. "
                "Give workers as a number, so that such calls are ended."
            )
        return self.size - len(self._jobs) - sum(not future.done() for future in self._stuck)

    def submit(self, ticket: int, request: Request) -> None:
        self._jobs[self._executor.submit(self._call, request)] = _Job(ticket, request, time.monotonic())

    def collect(self) -> Iterator[tuple[int, Outputs]]:
        done = futures.wait(self._jobs, _POLL, "FIRST_COMPLETED").done
        yield from self._settle(
            [(self._jobs.pop(each).ticket, each.exception() or each.result()) for each in done]
        )
        for future in self._overdue():
            if not future.done():
                self._stuck.append(future)
                yield self._timed_out(future)

    def close(self) -> None:
        for future in self._jobs:
            future.cancel()


def _pickled_call(call: Call) -> bytes:
    try:
        return bytes(cloudpickle.dumps(call))
    except Exception as error:
        raise TypeError(
            f"The functions and their arguments cannot be sent to a worker process ({error}). "
            "Open files, locks and connections inside the function, or give a ThreadPoolExecutor as workers."
        ) from error


def _size_of(executor: Any) -> int:
    """No executor makes this public, so it is read where the standard library, loky and Dask keep it."""
    with contextlib.suppress(AttributeError):
        return max(sum(executor._client.nthreads().values()), 1)
    return int(getattr(executor, "_max_workers", None) or joblib.cpu_count())
