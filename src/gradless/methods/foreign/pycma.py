"""pycma, Hansen's own CMA-ES."""

import dataclasses
import functools
import itertools
from typing import Any

import numpy as np

from gradless.methods.foreign.loop import Evaluate, LibraryLoop, OwnLoop, bounds_of
from gradless.methods.parts.interpreted import SearchBudget
from gradless.search import Space

_DOUBLINGS = 9  # of the population, one at each of its own restarts
_ALGORITHMS = {"CMA-ES": "CMA-ES", "sep-CMA-ES": "sep-CMA-ES", "lq-CMA-ES": "lq-CMA-ES"}
_ALGORITHMS |= dict.fromkeys(["CMA", "CMAEvolutionStrategy", "fmin", "fmin2"], "CMA-ES")
_ALGORITHMS |= {"fmin_lq_surr2": "lq-CMA-ES"}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class PyCMA(LibraryLoop):
    """Active CMA-ES with IPOP restarts. Options are pycma's, and `sigma0`, the first step in scales."""

    prefix, package = "pycma", "cma"
    summary = "pycma's CMA-ES."

    @classmethod
    def named(cls, name: str) -> OwnLoop:
        cls.library()
        return cls(algorithm=_ALGORITHMS[cls.choose(name, _ALGORITHMS)])

    @classmethod
    def of(cls, given: Any) -> OwnLoop:
        """Of a strategy that is made already we take the options, since its start is of one problem."""
        if isinstance(given, cls.library().CMAEvolutionStrategy):
            options = {name: value for name, value in given.inopts.items() if name != "seed"}
            return cls.named("CMA-ES").with_options(options)
        return cls.named(getattr(given, "__name__", type(given).__name__))

    def check_options(self, options: dict[str, Any]) -> None:
        self.refuse_unknown(options, {"sigma0", *self.library().CMAOptions()}, " See cma.CMAOptions().")

    def run(
        self, evaluate: Evaluate, space: Space, rng: np.random.Generator, budget: SearchBudget, **options: Any
    ) -> None:
        cma, (low, high) = self.library(), bounds_of(space)
        usual = {"verbose": -9, "seed": np.nan, "CMA_stds": space.scale}  # NaN leaves the generator as it is
        usual |= {"bounds": [low, high]} if np.isfinite([low, high]).any() else {}
        usual |= {"CMA_diagonal": self.algorithm == "sep-CMA-ES"}
        step = options.pop("sigma0", 1.0)
        doublings = _DOUBLINGS if self.options.get("restarts") is None else 0
        anywhere = (rng.uniform(space.spread_low, space.spread_high) for _ in itertools.count())
        next_start = functools.partial(next, itertools.chain([space.start], anywhere))
        if self.algorithm == "lq-CMA-ES":
            cma.fmin_lq_surr2(evaluate, next_start, step, usual | options, restarts=doublings)
        else:
            in_batches = {"parallel_objective": lambda points: list(evaluate(points))}
            cma.fmin2(None, next_start, step, usual | options, restarts=doublings, **in_batches)
