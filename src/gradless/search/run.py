"""What the loop and a method share during a search."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, require_memory, scalars
from gradless.search.limits import UNLIMITED, Limits
from gradless.search.space import Space, Vector

HISTORY_GROWTH = 1.03  # the history has at most one entry for each 3% of evaluations
HISTORY_SIZE = 1400  # enough for UNLIMITED evaluations


class Run(NamedTuple):
    """Plain arrays, so that a search can be saved. A method writes only where a comment says so."""

    status: Scalars
    lower: Vector
    upper: Vector
    grid: Vector
    points: NDArray[np.float64]  # `ask` writes a batch here; `tell` finds it within the bounds, on the grid
    values: Vector  # of the points or moves, with infinity for anything that is not finite
    responses: NDArray[np.float64]  # with constraints: a row for each value, which is then its merit
    current: Vector  # the start, then wherever the accepted moves have led, or the centre of a batch
    moved: NDArray[np.int64]  # the indices of the move under trial, or one for each move of a batch
    moved_to: Vector  # the new value in each move of a batch
    best: Vector
    unsynced: NDArray[np.int64]  # the indices at which `best` may differ from `current`
    history: NDArray[np.float64]  # with the columns of HISTORY

    @classmethod
    def begin(
        cls, space: Space, limits: Limits, batch_size: int, most_moves: int, seed: np.random.SeedSequence
    ) -> Self:
        """A run whose first request is the start itself."""
        size = space.size
        require_memory(
            8.0 * batch_size * size,
            f"A batch of {batch_size:,} points of {size:,} variables",
            "Use a smaller population.",
        )
        random, sample = seed.generate_state(2, np.uint64)
        status = scalars(
            # A method may change these three.
            iterations=0,
            stop=0,
            random=random,
            # A method may read these.
            evaluations=0,
            requests=0,  # that have been answered. The start is the first.
            current_value=np.inf,
            best_value=np.inf,
            max_evals=limits.max_evals or UNLIMITED,
            max_iter=limits.max_iter or UNLIMITED,
            time_spent=0.0,  # the fraction of max_time, if that is the only budget
            # The rest are the loop's.
            target=-np.inf if limits.target is None else float(limits.target),
            stall_evals=limits.stall_evals or UNLIMITED,
            tol=float(limits.tol),
            last_gain_at=0,
            last_gain_value=np.inf,
            asked=1,
            answered=0,
            moved=0,
            moves=0,
            price=1,  # of a value, in evaluations: 0 while Python supplies one that it knew already
            sample=int(sample >> np.uint64(34)),
            sample_in_use=-1,  # by a compiled objective
            unsynced=size,
            history=0,
            next_entry_at=0,
            has_grid=bool(space.grid.any()),
            anchored=False,
            is_near=False,
            pause_at=UNLIMITED,
            pause_after=UNLIMITED,  # as `pause_at`, but only between batches
            pause_at_iteration=UNLIMITED,
            function=0,
            context=0,
            serves_moves=False,
            is_noisy=False,
        )
        points = np.zeros((batch_size, size))
        points[0] = space.start
        requests = max(batch_size, most_moves)
        return cls(
            status,
            space.lower,
            space.upper,
            space.grid,
            points,
            values=np.zeros(requests),
            responses=np.zeros((requests, 1 + space.constraints.size if space.constraints else 0)),
            current=space.start.copy(),
            moved=np.zeros(max(size, most_moves), np.int64),
            moved_to=np.zeros(most_moves),
            best=space.start.copy(),
            unsynced=np.zeros(size, np.int64),
            history=np.zeros((HISTORY_SIZE, 4)),
        )


@inline
def propose(run: Run, index: int, value: float) -> None:
    """Add one variable's new value to a move from `run.current`. Name each index at most once a move."""
    run.points[0, index] = value
    run.moved[run.status.moved] = index
    run.status.moved += 1


@inline
def stay_near(run: Run, centre: Vector, renew: bool) -> None:
    """Hint that this batch's points share most variables with a centre, which makes them cheaper to evaluate.

    Unless `renew`, the last centre is kept. A new one costs about as much as a full evaluation. It takes
    the place of `run.current`, so a method that proposes moves must not call this.
    """
    run.status.is_near = True
    if renew:
        anchor(run, centre)


@inline
def anchor(run: Run, point: Vector) -> None:
    """Make `point` the `run.current` that a batch of moves starts from. It must be a point of the space."""
    run.status.anchored = False
    for i in range(len(point)):
        run.current[i] = point[i]


@inline
def add_move(run: Run, index: int, value: float) -> None:
    """Add to a batch of moves the point that is `run.current` with one variable changed."""
    run.moved[run.status.moves], run.moved_to[run.status.moves] = index, value
    run.status.moves += 1


@inline
def new_sample(run: Run) -> None:
    """Say that the next points will not be compared with earlier ones, so a noisy objective may draw anew."""
    run.status.sample += 1


@inline
def confined(run: Run, index: int, value: float) -> float:
    """A value of one variable, brought onto the grid and inside the bounds."""
    return clip(rounded(value, run.grid[index]), run.lower[index], run.upper[index])


@inline
def rounded(value: float, grid: float) -> float:
    return np.rint(value / grid) * grid if grid else value


@inline
def clip(value: float, lower: float, upper: float) -> float:
    value = value if value > lower else lower  # NaN goes to the bound too
    return value if value < upper else upper


def share_spent(status: Scalars) -> float:
    """The fraction of the planned budget that is used, for schedules such as cooling."""
    counted = max(status["evaluations"] / status["max_evals"], status["iterations"] / status["max_iter"])
    return float(max(counted, status["time_spent"]))


spent = inline(share_spent)  # the same, for compiled code
