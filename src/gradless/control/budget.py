"""Playing no more than a budget of steps or seconds allows."""

import math
import time
from typing import NamedTuple

import numpy as np

from gradless.control.episodes import Batch, Episodes, Player


class TrainingBudget(NamedTuple):
    """Infinity is no limit."""

    steps: float
    seconds: float


class WithinBudget:
    """Starts together only episodes that are sure to fit, so that the workers have no say in which run."""

    def __init__(self, player: Player, budget: TrainingBudget, seconds_so_far: float) -> None:
        self._player, self._budget = player, budget
        self._began, self._seconds_each = time.perf_counter() - seconds_so_far, math.inf

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def play(self, batch: Batch, steps_so_far: int) -> tuple[Episodes, int]:
        """The first of the episodes, as many as end within the budget, and the steps that were taken."""
        pieces, done, steps = [], 0, 0
        while done < len(batch.seeds) and (left := self._budget.steps - steps_so_far - steps) > 0:
            if (began := self.seconds) >= self._budget.seconds and (done or steps_so_far):
                break
            count = max(int(min(left / batch.horizon, self._time_for(), len(batch.seeds))), 1)
            piece = batch if count == len(batch.seeds) and not done else batch.take(slice(done, done + count))
            if left < batch.horizon:
                piece = piece._replace(horizon=int(left))
            episodes = self._player.play(piece)
            done, steps = done + count, steps + episodes.steps
            self._seconds_each = (self.seconds - began) / len(piece.seeds)
            if piece.horizon == batch.horizon:
                pieces.append(episodes)
            elif not episodes.is_cut[0]:  # it ended before the budget did
                padding = (0, 0), (0, batch.horizon - piece.horizon)
                pieces.append(episodes._replace(rewards=np.pad(episodes.rewards, padding)))
        return Episodes.joined(pieces or [Episodes.empty(batch.take(slice(0)))]), steps

    def _time_for(self) -> float:
        """How many more episodes, but enough to keep every worker busy."""
        if self._budget.seconds == math.inf:
            return math.inf
        return max((self._budget.seconds - self.seconds) / self._seconds_each, self._player.width)
