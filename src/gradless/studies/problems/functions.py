"""Functions to minimise. Each run is independent, and begins at a point that all the methods share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gradless.minimizing import minimize
from gradless.minimizing.problem.reading import read_variables
from gradless.minimizing.problem.variables import Variables
from gradless.search.constraints import TOLERANCE
from gradless.studies.planning.entrants import Entrant
from gradless.studies.planning.plan import shown
from gradless.studies.planning.problem import Cancelled, Case, RunRecord, StudyProblem
from gradless.studies.problems.timing import WARM_UP_EVALUATIONS, cpu_stopwatch, warm_up

EVALUATIONS_A_VARIABLE = 1000
LAST_TARGET = 1e-8  # above the minimum


class Minimisation(StudyProblem):
    """What the user's functions and COCO's share."""

    kind = "function"
    default_repeats = 15
    default_methods = ("auto", "cma-es", "differential-evolution", "nelder-mead", "random")

    size: int

    @abstractmethod
    def solve(self, case: Case, **how: Any) -> RunRecord:
        """Call `minimize` with these keywords, and return the `loss`, `evaluations` and `curve`."""

    def admit(self, entrant: Entrant) -> Entrant | None:
        settings = entrant.settings_among("max_evals", "max_time", "random_state")
        if "max_time" not in settings:
            settings.setdefault("max_evals", EVALUATIONS_A_VARIABLE * self.size)
        return None if entrant.is_reference else replace(entrant, settings=settings, shapes=())

    def perform(self, entrant: Entrant, case: Case, cancelled: Cancelled) -> RunRecord:
        method, budget = entrant.method, entrant.settings_among("max_evals", "max_time")
        brief: dict[str, Any] = {"bounds": [(0, 1)] * self.size, "max_evals": WARM_UP_EVALUATIONS}
        warm_up(self.kind, method, lambda: minimize(np.sum, method=method, **brief))
        with cpu_stopwatch() as seconds:
            return self.solve(case, method=method, seed=case.seed, **budget) | {"cpu_seconds": seconds()}


@dataclass(frozen=True, eq=False)
class Function(Minimisation):
    """A function of your own, for `compare`. All but `minimum` are as for `minimize`.

    Without `x0`, each repeat starts at a random point inside the ranges. If you know the lowest value, give
    it as `minimum`, and the report counts the targets reached above it.
    """

    fun: Callable[..., Any]
    bounds: Any = None
    _: KW_ONLY
    x0: Any = None
    minimum: float | None = None
    args: Any = ()
    variables: Mapping[str, Any] | None = None
    integrality: ArrayLike | None = None
    constraints: Any = None
    target: float | None = None
    noisy: bool | None = None
    pass_seed: bool = False
    vectorized: bool = False
    size: int = field(init=False)

    def __post_init__(self) -> None:
        if not callable(self.fun):
            raise TypeError(f"A Function needs a function to minimise, not {self.fun!r}.")
        if self.minimum is not None and not (isinstance(self.minimum, Real) and math.isfinite(self.minimum)):
            raise ValueError(
                f"minimum is the function's lowest value, a finite number, not {self.minimum!r}."
            )
        vars(self).update(size=len(self._read().start), name=self.name or getattr(self.fun, "__name__", ""))

    @property
    def recipe(self) -> list[Any]:
        return [self._keywords]

    def describe(self) -> dict[str, Any]:
        others = {name for name, value in self._keywords.items() if value is not None and value is not False}
        about = ", ".join([shown(self.fun), *sorted(others & {"constraints", "integrality", "noisy"})])
        minimum = None if self.minimum is None else float(self.minimum)
        return {"size": self.size, "minimum": minimum, "last_target": LAST_TARGET, "about": about}

    def solve(self, case: Case, **how: Any) -> RunRecord:
        keywords = self._keywords
        if self.x0 is None:
            keywords["x0"] = self._random_start(case)
        result = minimize(**keywords, **how)
        is_answer = math.isfinite(result.fun) and result.maxcv <= TOLERANCE
        # Under noise the lowest value so far is a lucky draw, and no estimate is exact enough for a target.
        history = result.history[:0] if result.noisy else result.history[:-1]
        history = history[np.isfinite(history["loss"])]
        ends = ([result.nfev], [result.fun]) if is_answer and not result.noisy else ([], [])
        return {
            "loss": result.fun if is_answer else math.inf,
            "evaluations": result.nfev,
            "stop_reason": result.stop_reason,
            "curve": {
                "evaluations": history["evaluations"].tolist() + ends[0],
                "loss": history["loss"].tolist() + ends[1],
            },
        }

    @property
    def _keywords(self) -> dict[str, Any]:
        ours = ("name", "design", "minimum", "size")
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name not in ours}

    def _random_start(self, case: Case) -> Any:
        """A named variable is drawn on its own scale, and among all its values if they are whole."""
        read = self._read()
        if self.variables is None:
            return random_start(read.lower, read.upper, case)
        low, high = read.encode(read.lower), read.encode(read.upper)
        wider = 0.5 * read.space().grid
        return read.point(read.decode(random_start(low - wider, high + wider, case, gap=0.0)))

    def _read(self) -> Variables:
        return read_variables(self.x0, self.bounds, self.integrality, self.variables)


def random_start(lower: np.ndarray, upper: np.ndarray, case: Case, gap: float = 0.1) -> np.ndarray:
    """By default from the middle four fifths of a box, as is usual on COCO's suites."""
    shares = np.random.default_rng([case.seed, 1]).uniform(gap, 1 - gap, len(lower))
    return lower + (upper - lower) * shares
