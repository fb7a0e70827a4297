"""The loop's steps for a batch of moves: many points, each one variable away from `run.current`."""

import numpy as np

from gradless.compiling import address_of, inline, routine
from gradless.search.objective import MOVE, MOVES, call
from gradless.search.run import Run, clip, confined

BLOCK = 256  # moves that are checked together on vector lanes, since a network's take nanoseconds each


@routine
def confine_moves(run: Run) -> None:
    for first in range(0, run.status.moves, BLOCK):
        moved = run.moved[first : min(first + BLOCK, run.status.moves)]
        moved_to, is_in_order = run.moved_to[first:], not run.status.has_grid
        for k in range(len(moved)):
            is_in_order &= moved[k] == moved[0] + k
        if is_in_order:
            lower, upper = run.lower[moved[0] :], run.upper[moved[0] :]
            for k in range(len(moved)):
                moved_to[k] = clip(moved_to[k], lower[k], upper[k])
        else:
            for k in range(len(moved)):
                moved_to[k] = confined(run, moved[k], moved_to[k])


@inline
def is_uneventful(run: Run, count: int) -> bool:
    """Whether the next values are all finite, with no new best one, and no entry is due in the history."""
    status = run.status
    values, best = run.values[status.answered :], status.best_value
    is_due = status.evaluations + count >= status.next_entry_at
    result = status.history > 0 and not (is_due and best < run.history[status.history - 1, 2])
    for k in range(count):
        result &= (values[k] >= best) & (values[k] < np.inf)
    return bool(result)


@routine
def evaluate_moves(run: Run, count: int) -> None:
    """Evaluate the next `count` moves: together if the objective can, and otherwise in turn."""
    status, first = run.status, run.status.answered
    moved, values = address_of(run.moved) + 8 * first, address_of(run.values) + 8 * first
    if status.serves_moves:
        moved_to = address_of(run.moved_to) + 8 * first
        call(status.function, status.context, MOVES, moved_to, count, moved, values)
        return
    trial = run.points[0]
    for i in range(len(trial)):
        trial[i] = run.current[i]
    for k in range(count):
        i = run.moved[first + k]
        trial[i] = run.moved_to[first + k]
        call(status.function, status.context, MOVE, address_of(trial), 1, moved + 8 * k, values + 8 * k)
        trial[i] = run.current[i]


@routine
def keep_best_move(run: Run, k: int) -> None:
    for i in range(len(run.best)):
        run.best[i] = run.current[i]
    run.best[run.moved[k]] = run.moved_to[k]


def points_of_moves(run: Run, first: int, count: int) -> np.ndarray:
    """Moves as whole points, for Python: as many as fit in 32 MB."""
    count = min(count, max(2**22 // len(run.current), 1))
    points = np.repeat(run.current[None], count, axis=0)
    points[np.arange(count), run.moved[first : first + count]] = run.moved_to[first : first + count]
    return points
