"""The options of quasi-Newton."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradless.compiling import scalars
from gradless.methods.parts.population import require_points
from gradless.methods.parts.restarts import ALTERNATING, begin_restarts, restarts_option
from gradless.methods.parts.settling import begin_settling
from gradless.methods.quasi_newton import descent
from gradless.methods.quasi_newton.differences import begin_differences
from gradless.methods.quasi_newton.line_search import begin_line_search
from gradless.methods.quasi_newton.memory import begin_memory
from gradless.search import Limits, Method, Space, option

LARGEST_COMPLETE = 100  # variables, for which the memory holds every direction


@dataclass(frozen=True, kw_only=True, repr=False)
class QuasiNewton(Method):
    """Limited-memory BFGS (Liu and Nocedal, 1989) on finite differences, projected onto the bounds.

    It sees values only: a slope costs an evaluation for each variable, or two. A point on the line costs just
    one, so the line is searched more closely than is usual. Where a direction leads nowhere the differences
    widen, and once the widest fail it starts again. It is a poor choice for a rugged or noisy function.
    """

    name = "quasi-newton"
    summary = "Follows slopes from finite differences, and learns the curvature from them."
    evals_per_variable = 200
    has_move_batches = True
    ask = descent.ask
    tell = descent.tell

    step: float | None = option(
        None, "The least difference, in scales. None means 1e-9, or 0.1 under noise.", above=0, most=1
    )
    central: bool = option(False, "Take differences on both sides from the start.")
    memory: int | None = option(
        None, f"Steps remembered. None means 4n + 20 up to {LARGEST_COMPLETE} variables, then 20.", least=1
    )
    line_points: int = option(1, "Lengths tried at once along a line, for workers.", least=1, most=1000)
    restarts: int | None = restarts_option()

    def batch_size(self, space: Space) -> int:
        return self.line_points

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> Any:
        size = space.size
        pairs = self.memory or (4 * size + 20 if size <= LARGEST_COMPLETE else 20)
        require_points(2 * pairs + 20, space, self.name, "Use a smaller memory.")
        step = self.step or (0.1 if space.is_noisy else 1e-9)
        numbers = scalars(
            phase=descent.SLOPES,
            value=np.nan,  # until the start's is known
            has_step=False,
            reach=0.0,  # in scales: how far the next step may go, if that is further than usual
            best_move=0,  # of the latest differences
            best_move_to=0.0,
            best_move_value=np.inf,
        )
        return descent.State(
            numbers,
            point=space.start[None].copy(),
            slopes=np.zeros(size),
            step=np.zeros(size),
            change=np.zeros(size),
            differences=begin_differences(space, step, self.central or space.is_noisy),
            memory=begin_memory(size, pairs),
            line=begin_line_search(size, self.line_points, 1.4 if pairs > size else 4.0),
            settling=begin_settling(4, 1e-3, space.value_to_beat),
            restarts=begin_restarts(space, self.restarts, ALTERNATING),
        )
