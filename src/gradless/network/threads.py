"""Threads that share one objective's work.

A request takes microseconds, which is less than waking a thread does. So each thread waits in compiled code,
and watches its task's ticket. A task that nobody has taken is taken back, so a busy machine never makes the
search wait.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types

from gradless.compiling import inline, intrinsic, kernel, routine
from gradless.network.context import Context, Threads, context_at
from gradless.network.memory import Doubles, skip
from gradless.search.objective import ACCEPT, MOVE, NEARBY, call

PERFORM = -1  # an operation of the network's objectives alone: do the task written in the context

# A task of this many multiplications takes about a microsecond, which repays handing it to another thread.
WORTH_SHARING = 2**17
_CARRYING = 140  # multiplications: the cost of taking one weight to a distant core's cache and back

_IDLE, _POSTED, _TAKEN, _DISMISSED = range(4)
_PATIENCE = 2_000_000  # looks at the ticket before a thread rests: about a millisecond


@intrinsic
def _peek(_: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load_atomic(_ticket(builder, args[0]), "acquire", 8)

    return types.int64(types.int64), emit


@intrinsic
def _swap(_: Any, address: Any, old: Any, new: Any) -> Any:
    """Change the ticket from `old` to `new` atomically, and say whether it was `old`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_ticket(builder, args[0]), *args[1:], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(types.int64, types.int64, types.int64), emit


def _ticket(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, ir.IntType(64).as_pointer())


@inline
def share_points(context: Context, operation: int, points: Doubles, count: int, values: Doubles) -> int:
    """Deal whole points to the threads, and return how many have a task. The caller performs the first."""
    threads, size = context.threads, context.shape.n_variables
    saving = _work(threads, operation) - _CARRYING * size
    busy, end = max(min(threads.count, count, count * saving // WORTH_SHARING), 1), count
    for index in range(busy - 1, -1, -1):
        # The first thread takes any odd point, since the points are in its cache.
        first = (index * count + busy - 1) // busy if index else 0  # one thread pays for no division
        other = context_at(threads.contexts[index])
        task = other.task
        task.operation, task.points, task.count = operation, skip(points, size * first), end - first
        task.first_segment, task.end_segment = 0, context.columns.n_segments
        task.totals, task.has_all_rows, task.values = other.scratch.totals, True, skip(values, first)
        if index:
            post(threads, index)
        end = first
    return busy


@inline
def share_rows(context: Context, operation: int, point: Doubles, count: int) -> int:
    """As `share_points`, for the segments of rows of one point or move."""
    threads, own, n_segments = context.threads, context.task, context.columns.n_segments
    busy, end = max(min(threads.count, n_segments, _work(threads, operation) // WORTH_SHARING), 1), n_segments
    for index in range(busy - 1, -1, -1):
        first = (index * n_segments + busy // 2) // busy if index else 0
        task = context_at(threads.contexts[index]).task
        task.operation, task.points, task.count = operation, point, count
        task.moved, task.layer, task.neuron = own.moved, own.layer, own.neuron
        task.first_segment, task.end_segment = first, end
        task.totals, task.has_all_rows = context.scratch.totals, False
        if index:
            post(threads, index)
        end = first
    return busy


@inline
def _work(threads: Threads, operation: int) -> int:
    if (operation == MOVE) | (operation == ACCEPT):
        return threads.move_work
    return threads.near_work if operation == NEARBY else threads.pass_work


@inline
def post(threads: Threads, index: int) -> None:
    _swap(threads.contexts[index], _IDLE, _POSTED)


@inline
def collect(threads: Threads, busy: int) -> None:
    """Return once the posted tasks are done, here or by their threads."""
    if busy > 1:
        _wait(threads, busy)


@routine
def _wait(threads: Threads, busy: int) -> None:
    for index in range(1, busy):
        address = threads.contexts[index]
        if not _take(address):
            while _peek(address) != _IDLE:
                pass


@inline
def _take(address: int) -> bool:
    if _peek(address) != _POSTED or not _swap(address, _POSTED, _TAKEN):
        return False
    call(context_at(address).threads.function, address, PERFORM, 0, 0, 0, 0)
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
    """Keep a thread on each of these contexts."""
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
