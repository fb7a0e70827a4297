"""What `minimize` and `Optimizer` share: the checked settings of a search."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from gradless.methods import resolve_method
from gradless.minimizing.problem.constraints import UserConstraints, read_constraints
from gradless.minimizing.problem.variables import Variables
from gradless.search import Constraints, Limits, Method

FEW_VARIABLES = 10  # beyond this, a simplex loses its lead over coordinate search


class Settings(NamedTuple):
    """Everything that decides a search's path, apart from the objective."""

    variables: Variables
    method: Method
    limits: Limits
    seed: int
    constraints: UserConstraints | None = None
    noisy: bool | None = False  # None until repeats have shown it
    passes_seed: bool = False
    workers: int = 1
    # Under noise:
    most_reserved: int = 2000  # evaluations, to choose and judge the answer
    defends_start: bool = False  # whether an answer that is clearly worse than the start gives way to it

    @classmethod
    def checked(
        cls,
        variables: Variables,
        *,
        method: Any,
        options: Mapping[str, Any] | None,
        limits: Limits,
        seed: Any,
        noisy: Any,
        constraints: Any = None,
        passes_seed: bool = False,
        workers: int = 1,
    ) -> Self:
        if not isinstance(options, Mapping | None):
            raise TypeError(f"options must be a dictionary of the method's options, not {options!r}.")
        size = variables.free.size
        if method is None and not options:
            method = "auto"
        elif method is None:
            method = "nelder-mead" if size <= FEW_VARIABLES else "coordinate"
        method = resolve_method(method, **(options or {}))
        if size == 0:
            limits = dataclasses.replace(limits, max_evals=1)
        elif not limits.has_budget:
            limits = dataclasses.replace(limits, max_evals=method.default_evals(size))
        if not isinstance(noisy, bool | np.bool_ | None):
            raise ValueError(f"noisy must be True, False, or None to find out, not {noisy!r}.")
        if noisy is None and (passes_seed or _is_a_papers(method)):
            noisy = passes_seed
        constraints = read_constraints(constraints, variables)
        noisy = None if noisy is None else bool(noisy)
        seed, passes_seed = drawn_seed(seed), bool(passes_seed)
        return cls(variables, method, limits, seed, constraints, noisy, passes_seed, workers)

    @property
    def search_constraints(self) -> Constraints | None:
        """The constraints as a search sees them. None if there are none, or before their first call."""
        return self.constraints.for_search if self.constraints else None

    def standing_of(self, response: Any) -> float:
        """What points are compared by: the value, with infeasible and failed points last."""
        if constraints := self.search_constraints:
            return float(constraints.standing(response))
        return float(response) if np.isfinite(response) else np.inf

    def violation_of(self, response: Any) -> float:
        constraints = self.search_constraints
        return float(constraints.violations(response).max()) if constraints and np.ndim(response) else 0.0


def _is_a_papers(method: Method) -> bool:
    """Whether these are a paper's own settings, whose evaluations must be the paper's alone."""
    return any(method == getattr(method, paper)() for paper in ("ghosh", "kocer") if hasattr(method, paper))


def drawn_seed(seed: Any) -> int:
    try:
        return int(np.random.default_rng(seed).integers(2**63))
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a whole number from 0 up, or a Generator, not {seed!r}.") from None
