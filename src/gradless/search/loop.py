"""The one search loop. It owns the budget, the bounds, the best point, non-finite values and the history."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gradless.compiling import address_of, inline, kernel
from gradless.search.limits import Stop
from gradless.search.moves import BLOCK, confine_moves, evaluate_moves, is_uneventful, keep_best_move
from gradless.search.objective import ACCEPT, ANCHOR, MOVE, NEARBY, POINTS, SAMPLE, call
from gradless.search.run import HISTORY_GROWTH, Run, clip, confined

NEEDS_PYTHON = -1


@functools.cache
def loop_for(
    ask: Callable[..., int], tell: Callable[..., bool], has_move_batches: bool, is_large: bool
) -> Any:
    """The loop, compiled with one method's two functions inside it, and only the steps that they need."""

    def advance(state: Any, run: Run, supplied: int) -> int:
        """Take in `supplied` values that Python wrote, then go on until something is needed from Python.

        Returns how many points Python must evaluate, from number `status.answered` on. Returns 0 at
        a stop or a pause, and NEEDS_PYTHON if the method must be resumed. Pauses never change the path.
        """
        status = run.status
        while True:
            if supplied:
                if has_move_batches and status.moves:
                    _record_moves(run, supplied)
                else:
                    winner = _record(run, supplied)
                    if winner >= 0:
                        _keep_best(run, winner)
                if status.answered == status.asked:
                    if status.requests == 0:
                        status.current_value = run.values[0]
                    _settle(run, status.requests > 0 and tell(state, run))
                _check_limits(status)
            if status.stop:
                return 0
            if status.asked == 0:
                if status.evaluations >= status.pause_after or status.iterations >= status.pause_at_iteration:
                    return 0
                status.asked = ask(state, run)
                if status.asked == 0:
                    return 0 if status.stop else NEEDS_PYTHON
                if has_move_batches and status.moves:
                    confine_moves(run)
                else:
                    _confine(run)
            supplied = _next_count(status)
            if supplied == 0 or status.function == 0:
                return supplied
            _prepare_objective(run)
            if has_move_batches and status.moves:
                evaluate_moves(run, supplied)
            else:
                _evaluate(run, supplied)

    return kernel(advance, is_large)


@inline
def _confine(run: Run) -> None:
    """Bring what the method asked for onto the grid and inside the bounds."""
    status, lower, upper = run.status, run.lower, run.upper
    if not 0 < status.asked <= len(run.points):
        raise IndexError("The method's `ask` must return a number of points from 0 to its `batch_size`.")
    for row in range(status.asked):
        point = run.points[row]
        if status.moved or status.has_grid:
            for position in range(status.moved or len(point)):
                i = run.moved[position] if status.moved else position
                point[i] = confined(run, i, point[i])
        else:
            for i in range(len(point)):
                point[i] = clip(point[i], lower[i], upper[i])


@inline
def _next_count(status: Any) -> int:
    """How many points of the request to evaluate now. A pause does not part moves served together."""
    room = status.pause_at - status.evaluations
    if room > 0 and status.moves and status.serves_moves:
        room = status.moves
    return max(min(status.asked - status.answered, status.max_evals - status.evaluations, room), 0)


@inline
def _prepare_objective(run: Run) -> None:
    status = run.status
    if status.is_noisy and status.sample != status.sample_in_use:
        call(status.function, status.context, SAMPLE, 0, status.sample, 0, 0)
        status.sample_in_use, status.anchored = status.sample, False
    if (status.moved or status.moves or status.is_near) and not status.anchored:
        call(status.function, status.context, ANCHOR, address_of(run.current), 0, 0, 0)
        status.anchored = True


@inline
def _evaluate(run: Run, count: int) -> None:
    status = run.status
    points, values = address_of(run.points[status.answered]), address_of(run.values) + 8 * status.answered
    operation, moved = MOVE if status.moved else NEARBY if status.is_near else POINTS, address_of(run.moved)
    call(status.function, status.context, operation, points, status.moved or count, moved, values)


@inline
def _record(run: Run, count: int) -> int:
    """Count the next values, and return the number of a new best one among them, or -1."""
    status, winner = run.status, -1
    for row in range(status.answered, status.answered + count):
        if not math.isfinite(run.values[row]):
            run.values[row] = np.inf
        status.evaluations += status.price
        if run.values[row] < status.best_value:
            status.best_value, winner = run.values[row], row
        if status.evaluations >= status.next_entry_at:
            entry = status.history
            if status.price and status.best_value < (run.history[entry - 1, 2] if entry else np.inf):
                run.history[entry, 0], run.history[entry, 2] = status.evaluations, status.best_value
                run.history[entry, 3] = status.iterations
                status.history += 1
                status.next_entry_at = int(status.evaluations * HISTORY_GROWTH)
    status.answered += count
    return winner


@inline
def _record_moves(run: Run, count: int) -> None:
    status, winner = run.status, -1
    for first in range(0, count, BLOCK):
        size = min(BLOCK, count - first)
        if is_uneventful(run, size):
            status.evaluations += status.price * size
            status.answered += size
        else:
            winner = max(winner, _record(run, size))
    if winner >= 0:
        keep_best_move(run, winner)


@inline
def _keep_best(run: Run, row: int) -> None:
    """Copy the new best point. After a move, copy only what changed since the last best one."""
    status, point, best = run.status, run.points[row], run.best
    if status.moved == 0 or status.unsynced + status.moved >= len(best):
        for i in range(len(best)):
            best[i] = point[i]
    else:
        for position in range(status.unsynced):
            best[run.unsynced[position]] = point[run.unsynced[position]]
        for position in range(status.moved):
            best[run.moved[position]] = point[run.moved[position]]
    status.unsynced = 0 if status.moved else len(best)


@inline
def _settle(run: Run, taken: bool) -> None:
    """Close a request: keep or undo its move."""
    status, trial = run.status, run.points[0]
    if status.moved and taken:
        status.current_value = run.values[0]
        if status.function:
            moved = address_of(run.moved)
            call(status.function, status.context, ACCEPT, address_of(trial), status.moved, moved, 0)
    for position in range(status.moved):
        i = run.moved[position]
        if taken:
            run.current[i] = trial[i]
        trial[i] = run.current[i]
        if trial[i] != run.best[i] and status.unsynced < len(trial):
            run.unsynced[status.unsynced] = i
            status.unsynced += 1
    status.asked = status.answered = status.moved = status.moves = 0
    status.is_near = False
    status.requests += 1


@inline
def _check_limits(status: Any) -> None:
    between_batches = status.asked == 0 or status.evaluations >= status.max_evals
    if not between_batches:
        return
    if status.best_value + status.tol * abs(status.best_value) < status.last_gain_value:
        status.last_gain_at, status.last_gain_value = status.evaluations, status.best_value
    if status.best_value <= status.target:
        status.stop = Stop.TARGET.value
    elif status.stop:
        return
    elif status.evaluations >= status.max_evals:
        status.stop = Stop.MAX_EVALS.value
    elif status.iterations >= status.max_iter:
        status.stop = Stop.MAX_ITER.value
    elif status.evaluations - status.last_gain_at >= status.stall_evals:
        status.stop = Stop.STALLED.value
