"""Points that are evaluated outside any method's search, such as repeats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradless.search import Objective
from gradless.search.clock import now
from gradless.search.objective import Points

_MOST_NUMBERS = 2**20  # in one batch, so that many repeats of a large point take little memory


class GivenPoints:
    """All the points on one sample, and so on for so many samples. Is asked and told as a `Search` is."""

    is_paused = has_left_its_batch = False

    def __init__(self, points: Points, repeats: int, first_sample: int, objective: Objective | None) -> None:
        self._count, self._objective = len(points), objective
        self._samples = np.repeat(first_sample + np.arange(repeats), len(points))
        self._batch = np.tile(points, (min(repeats, max(_MOST_NUMBERS // points.size, 1)), 1))
        self.responses: list[Any] = []
        self.seconds = 0.0

    def ask(self) -> Points:
        return self._batch[len(self.responses) % len(self._batch) :][: len(self.sample)]

    def tell(self, responses: Any, is_free: bool = False) -> Points:
        self.responses.extend(responses)
        return self.ask()

    def finish(self, observers: object = ()) -> None:
        objective = self._objective
        assert objective is not None
        while len(points := self.ask()):
            began = now()
            if objective.is_noisy:
                objective.use_sample(int(self.sample[0]))
                points = points[: self._count]
            self.tell(np.asarray(objective(points if objective.takes_batches else points[:1])))
            self.elapse(now() - began)

    def elapse(self, seconds: float) -> None:
        self.seconds += seconds

    @property
    def sample(self) -> NDArray[np.int64]:
        """One for each waiting point."""
        return self._samples[len(self.responses) :]

    @property
    def stop(self) -> bool:
        return len(self.responses) == len(self._samples)
