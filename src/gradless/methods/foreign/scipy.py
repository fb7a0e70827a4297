"""SciPy's optimisers: the methods of its `minimize`, and its global ones."""

import dataclasses
import inspect
import sys
import threading
from typing import Any

import numpy as np

from gradless.methods.foreign.functions import LoopFunction, call_with_its_needs
from gradless.methods.foreign.loop import Evaluate, LibraryLoop, OwnLoop, bounds_of
from gradless.methods.parts.interpreted import SearchBudget
from gradless.search import Space

_NO_LIMIT = 10**9  # Our budget ends a search, so the library's own limits must not.
_BY_DIFFERENCES = ("BFGS", "CG", "L-BFGS-B", "SLSQP", "TNC")
_LOCAL: dict[str, dict[str, Any]] = {
    "Nelder-Mead": {
        "maxfev": _NO_LIMIT,
        "maxiter": _NO_LIMIT,
        "adaptive": True,
        "xatol": 1e-9,
        "fatol": 1e-10,
    },
    "Powell": {"maxfev": _NO_LIMIT, "maxiter": _NO_LIMIT, "xtol": 1e-6, "ftol": 1e-12},
    "COBYLA": {"maxiter": 10**6, "tol": 1e-9},
    "COBYQA": {"maxfev": _NO_LIMIT, "maxiter": _NO_LIMIT, "final_tr_radius": 1e-9},
    "BFGS": {"maxiter": _NO_LIMIT, "gtol": 1e-9},
    "CG": {"maxiter": _NO_LIMIT, "gtol": 1e-9},
    "L-BFGS-B": {"maxfun": _NO_LIMIT, "maxiter": _NO_LIMIT, "ftol": 1e-14, "gtol": 1e-9},
    "SLSQP": {"maxiter": _NO_LIMIT, "ftol": 1e-11},
    "TNC": {"maxfun": _NO_LIMIT},
}
_GLOBAL: dict[str, dict[str, Any]] = {
    "differential_evolution": {"maxiter": _NO_LIMIT, "tol": 1e-12},
    "dual_annealing": {"maxfun": _NO_LIMIT},
    "direct": {"vol_tol": 0, "len_tol": 0, "eps": 1e-10},
    "basinhopping": {},
    "shgo": {"sampling_method": "sobol"},
}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class SciPy(LibraryLoop):
    """Its tolerances are tightened, and its first steps follow the space's scale. Options overrule both."""

    prefix = package = "scipy"
    summary = "One of SciPy's optimisers."

    @classmethod
    def named(cls, name: str) -> OwnLoop:
        return cls(algorithm=cls.choose(name.removeprefix("optimize."), [*_LOCAL, *_GLOBAL]))

    @classmethod
    def of(cls, given: Any) -> OwnLoop:
        name = getattr(given, "__name__", "")
        return cls(algorithm=name) if name in _GLOBAL else LoopFunction.of(given)

    def check_options(self, options: dict[str, Any]) -> None:
        from scipy import optimize

        if self.algorithm in _GLOBAL:
            known = list(inspect.signature(getattr(optimize, self.algorithm)).parameters)
        else:  # SciPy only warns of an option that it does not know.
            known = optimize.show_options("minimize", self.algorithm, disp=False).replace(",", " ").split()
        self.refuse_unknown(options, {*known, *_LOCAL.get(self.algorithm, ())})

    def run(
        self, evaluate: Evaluate, space: Space, rng: np.random.Generator, budget: SearchBudget, **options: Any
    ) -> None:
        from scipy import optimize

        name = self.algorithm
        if name in _GLOBAL:
            most = min(budget.left or _NO_LIMIT, 10**6)  # `direct` allocates by these
            limits = {"maxfun": most, "maxiter": most} if name == "direct" else {}
            options = _GLOBAL[name] | limits | options
            call_with_its_needs(getattr(optimize, name), evaluate, space, rng, budget, options)
            return
        low, high = bounds_of(space)
        has_bounds = np.isfinite([low, high]).any() and name not in ("BFGS", "CG")
        optimize.minimize(
            _unlocking(evaluate) if name == "COBYQA" else evaluate,
            space.start,
            method=name,
            bounds=optimize.Bounds(low, high) if has_bounds else None,
            options=_LOCAL[name] | _first_steps(name, space) | options,
        )


def _first_steps(name: str, space: Space) -> dict[str, Any]:
    if name == "Nelder-Mead":
        inward = np.where(space.start + space.scale > space.upper, -space.scale, space.scale)
        return {"initial_simplex": np.vstack([space.start, space.start + np.diag(inward)])}
    if name in _BY_DIFFERENCES:  # A network's loss has single precision, in which SciPy's step is lost.
        return {"eps": max(10 * float(space.min_step.max()), 1.5e-8)}
    radius = float(np.median(space.scale))
    return {"COBYLA": {"rhobeg": radius}, "COBYQA": {"initial_tr_radius": radius}}.get(name, {})


def _unlocking(evaluate: Evaluate) -> Evaluate:
    """SciPy holds one lock through a whole COBYQA run. Ours may stay suspended, so later runs get another."""

    def unlocked(point: Any) -> Any:
        vars(sys.modules["scipy.optimize._cobyqa_py"])["COBYQA_LOCK"] = threading.Lock()
        return evaluate(point)

    return unlocked
