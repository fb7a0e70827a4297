"""What a minimisation returns, and whether it is a success."""

import functools
import math
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from gradless.minimizing.running.procedure import Procedure
from gradless.search import Stop
from gradless.search.constraints import TOLERANCE
from gradless.search.space import FAR, Vector

SUCCESS, GOAL_MISSED, NO_FINITE_VALUE, INFEASIBLE, UNBOUNDED = range(5)
STOPPED = 99  # as SciPy has it for a callback


class Result(OptimizeResult):
    """Makes `trials` when it is first read, since pandas takes longer to load than most searches to run."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(value := super().__getitem__(name), _Deferred):
            value = self[name] = value()
        return value

    # A dict's own methods read its values directly. Those of a mapping go through `__getitem__`, and so do
    # `copy`, `dict`, `|` and `**` once a subclass has an `__iter__`.
    get, items, values, setdefault = Mapping.get, Mapping.items, Mapping.values, MutableMapping.setdefault

    def __iter__(self) -> Iterator[str]:
        return super().__iter__()

    def pop(self, name: str, *default: Any) -> Any:
        value = super().pop(name, *default)
        return value() if isinstance(value, _Deferred) else value

    def __repr__(self) -> str:
        return repr(OptimizeResult({name: self[name] for name in self if name != "trials"}))

    def __reduce__(self) -> Any:
        return OptimizeResult, (dict(self),)


class _Deferred(functools.partial[Any]):
    """Makes a value."""


def progress_of(procedure: Procedure) -> OptimizeResult:
    """The answer so far."""
    variables = procedure.settings.variables
    if found := procedure.answer_under_noise():
        numbers, response = variables.decode(found.point), found.response
    else:
        numbers, response, _ = procedure.record.best()
    value = float(np.ravel(response)[0])
    return OptimizeResult(
        x=variables.point(numbers),
        fun=value if math.isfinite(value) else math.nan,
        maxcv=procedure.settings.violation_of(response),
        nfev=len(procedure.trials),
        nit=procedure.record.iterations,
    )


def result_of(procedure: Procedure) -> Result:
    settings, record, trials = procedure.settings, procedure.record, procedure.trials
    result = Result(progress_of(procedure), lower_bound=None, noisy=procedure.is_noisy, standard_error=0.0)
    if procedure.is_noisy:
        result.standard_error = procedure.estimate.standard_error if procedure.estimate else math.nan
    elif record.search:
        result.update(record.search.findings())
    result.history = record.history(len(trials))
    status, message = _verdict(procedure, result)
    if trials.errors:
        first = next(iter(trials.errors.values()))
        message += f" {len(trials.errors):,} evaluations failed, the first with {first}"
    result.update(success=status == SUCCESS, status=status, message=message)
    result.stop_reason = procedure.stop.reason
    result.trials = _Deferred(
        trials.frame, trials.rows, settings.variables, settings.search_constraints, settings.passes_seed
    )
    return result


def _verdict(procedure: Procedure, result: Result) -> tuple[int, str]:
    settings, stop = procedure.settings, procedure.stop
    target = settings.limits.target
    if stop in (Stop.CALLBACK, Stop.INTERRUPTED):
        return STOPPED, stop.message
    if result.nfev and math.isnan(result.fun):
        return NO_FINITE_VALUE, f"The objective was NaN or infinite at all {result.nfev:,} points tried."
    if result.maxcv > TOLERANCE:
        return INFEASIBLE, (
            f"No feasible point was found: the best one breaks a constraint by {result.maxcv:.3g}. "
            "The constraints may contradict each other or the bounds, or need a larger budget."
        )
    if stop != Stop.TARGET and _has_run_off(procedure, procedure.record.best().numbers, result.history):
        return UNBOUNDED, (
            "The search ran off towards infinity, so the objective seems to have no minimum. "
            "Check its sign, or give bounds."
        )
    if settings.variables.free.size == 0 and stop == Stop.MAX_EVALS:
        return SUCCESS, "The bounds fix every variable."
    if stop == Stop.RUNNING:
        return GOAL_MISSED, stop.message
    if procedure.is_noisy and target is not None:
        return (SUCCESS if result.fun <= target or stop == Stop.TARGET else GOAL_MISSED), stop.message
    has_goal = target is not None or result.lower_bound is not None
    return (GOAL_MISSED if has_goal and stop not in (Stop.TARGET, Stop.GAP_CLOSED) else SUCCESS), stop.message


def _has_run_off(procedure: Procedure, best: Vector, history: Any) -> bool:
    """Whether the best point is far out on an open side, and at the end of the numbers or still going."""
    variables = procedure.settings.variables
    is_open = np.where(best > variables.start, variables.upper >= FAR, variables.lower <= -FAR)
    distances = np.abs(best - variables.start) / np.maximum(np.abs(variables.start), 1)
    distance = distances[is_open].max(initial=0)
    losses = history["loss"]
    if distance < 1e6 or len(losses) < 3:
        return False
    halfway = losses[max(np.searchsorted(history["evaluations"], history["evaluations"][-1] / 2) - 1, 0)]
    is_accelerating = halfway - losses[-1] >= (losses[0] - halfway) / 2
    # Past 1e15 the start is lost to rounding, and a quick method may have overflowed and stalled.
    is_falling = losses[-1] < -abs(losses[0]) and (is_accelerating or distance > 1e15)
    return bool(distance > 1e50 or losses[-1] < -1e300 or is_falling)
