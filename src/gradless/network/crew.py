"""Threads that share one objective's work.

A request takes microseconds, which is less than waking a thread does. So the crew waits in compiled code and
watches a ticket. A task that nobody has taken is taken back, so a busy machine never makes the search wait.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gradless.compiling import inline, intrinsic, kernel, pointer
from gradless.network.job import JOB, Job, job_at
from gradless.search.objective import NEARBY, call

PERFORM = 5  # an operation of the network's objectives alone: do the task written in the job

# A task of this many multiplications takes about a microsecond, which repays handing it to another thread.
WORTH_SHARING = 2**17
CARRYING = 140  # multiplications: the cost of taking one weight to a distant core's cache and back

_IDLE, _POSTED, _TAKEN, _DISMISSED = range(4)
_TICKET = JOB.fields["ticket"][1]  # type: ignore[index]
_PATIENCE = 2_000_000  # looks at the ticket before a thread rests: about a millisecond


@intrinsic
def _peek(_: Any, job_address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load_atomic(_ticket(builder, args[0]), "acquire", 8)

    return types.int64(types.int64), emit


@intrinsic
def _swap(_: Any, job_address: Any, old: Any, new: Any) -> Any:
    """Change the ticket from `old` to `new` atomically, and say whether it was `old`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.extract_value(
            builder.cmpxchg(_ticket(builder, args[0]), *args[1:], "acq_rel", "acquire"), 1
        )

    return types.boolean(types.int64, types.int64, types.int64), emit


def _ticket(builder: Any, job_address: Any) -> Any:
    whole = ir.IntType(64)
    return builder.inttoptr(builder.add(job_address, whole(_TICKET)), whole.as_pointer())


@inline
def member(job: Job, index: int) -> int:
    """The address of a crew member's job. Member 0 is the thread that runs the search."""
    address: int = pointer(job.crew, np.int64)[index]
    return address


@inline
def share_points(job: Job, operation: int, points: int, count: int, values: int) -> int:
    """Deal whole points to the crew, and return how many members have a task. Member 0's is not posted."""
    saving = (job.near_work if operation == NEARBY else job.work) - CARRYING * job.n_variables
    hands, end = max(min(job.n_crew, count, count * saving // WORTH_SHARING), 1), count
    for index in range(hands - 1, -1, -1):
        # Member 0 takes any odd point, since the points are in its cache.
        first, task = -(-index * count // hands) if index else 0, job_at(member(job, index))
        task.operation, task.count, end = operation, end - first, first
        task.points, task.values = points + 8 * job.n_variables * first, values + 8 * first
        task.first, task.last, task.task_totals = 0, job.n_segments, task.totals
        if index:
            post(member(job, index))
    return hands


@inline
def post(address: int) -> None:
    _swap(address, _IDLE, _POSTED)


@inline
def collect(address: int) -> None:
    """Return once the posted task is done, here or by its thread."""
    if not _take(address):
        while _peek(address) != _IDLE:
            pass


@inline
def _take(address: int) -> bool:
    if _peek(address) != _POSTED or not _swap(address, _POSTED, _TAKEN):
        return False
    call(job_at(address).function, address, PERFORM, 0, 0, 0, 0)
    _swap(address, _TAKEN, _IDLE)
    return True


@kernel
def _serve(address: int) -> None:
    waited = 0
    while waited < _PATIENCE and _peek(address) != _DISMISSED:
        waited = 0 if _take(address) else waited + 1


@kernel
def _change_ticket(address: int, old: int, new: int) -> None:
    _swap(address, old, new)


@contextlib.contextmanager
def serving(addresses: list[int]) -> Iterator[None]:
    """Keep a thread on each of these jobs."""
    dismissed = threading.Event()

    def serve(address: int) -> None:
        _serve(address)
        while not dismissed.wait(0.0002):
            _serve(address)

    threads = [threading.Thread(target=serve, args=(address,), daemon=True) for address in addresses]
    if threads:
        _serve.compile((types.int64,))
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        dismissed.set()
        for thread, address in zip(threads, addresses, strict=True):
            _change_ticket(address, _IDLE, _DISMISSED)
            if thread.is_alive():
                thread.join()
            _change_ticket(address, _DISMISSED, _IDLE)
