"""Extra points, for workers that the main search has none for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gradless.methods import CMAES
from gradless.minimizing.settings import Settings
from gradless.search import AnySearch, Limits, begin_search
from gradless.search.objective import Points
from gradless.search.space import Vector


@dataclass
class _Run:
    search: AnySearch
    points: Points
    drawn: int = 0
    responses: dict[int, Any] = field(default_factory=dict)


Answer = Callable[[Any], None]  # takes a point's response


class Extra(NamedTuple):
    """A point that is awaited beside the batch."""

    numbers: Vector
    answer: Answer | None  # None if no search asks for it any longer


class ExtraSearches:
    """Further runs of CMA-ES, each from a random point. Another begins when all are waiting for values."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._runs = settings, list[_Run]()
        self._rng = np.random.default_rng([settings.seed, 1])

    def draw(self) -> tuple[Vector, Answer]:
        run = next((run for run in self._runs if run.drawn < len(run.points)), None) or self._begin()
        row = run.drawn
        run.drawn += 1
        return run.points[row], partial(self._answer, run, row)

    def _answer(self, run: _Run, row: int, response: Any) -> None:
        run.responses[row] = response
        if len(run.responses) == len(run.points):
            vectors = run.search.tell([run.responses[row] for row in range(len(run.points))])
            run.points, run.drawn, run.responses = self._settings.variables.decode(vectors), 0, {}

    def _begin(self) -> _Run:
        settings, variables = self._settings, self._settings.variables
        space = variables.space()
        start = variables.encode(variables.decode(self._rng.uniform(space.spread_low, space.spread_high)))
        space = space._replace(start=start, constraints=settings.search_constraints, workers=settings.workers)
        limits = Limits(settings.limits.max_evals)
        search = begin_search(CMAES(), space, limits, int(self._rng.integers(2**63)))
        self._runs.append(_Run(search, variables.decode(search.ask())))
        return self._runs[-1]
