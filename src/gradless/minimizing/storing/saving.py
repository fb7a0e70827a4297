"""From a live search to its saved form, and from that to its settings."""

import re
from typing import Any

import numpy as np

from gradless.methods import METHODS, options_of, resolve_method
from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.problem.variables import Variables
from gradless.minimizing.running.record import Best
from gradless.minimizing.settings import Settings
from gradless.minimizing.storing.saved import Matrix, SavedSearch
from gradless.search import Limits, Method

_KINDS = {(False, False): "real", (True, False): "whole", (False, True): "log", (True, True): "whole log"}


def saved_form(dispatcher: Dispatcher, fingerprints: dict[str, str]) -> SavedSearch:
    procedure, log = dispatcher.procedure, dispatcher.log
    settings, trials, size = procedure.settings, procedure.trials, len(procedure.settings.variables.start)
    constraints = settings.search_constraints
    return SavedSearch(
        **described(settings),
        limits=[_plain_limits(limits) for limits in (procedure.first_limits, *log.limits)],
        seed=settings.seed,
        workers=settings.workers,
        fingerprints=fingerprints,
        hints=settings.variables.hints,
        is_equality=constraints.is_equality.tolist() if constraints else None,
        earlier=procedure.earlier.evaluations,
        earlier_best=_as_row(procedure.earlier.best),
        told=np.array(log.responses),
        events=np.array(log.events, np.float64).reshape(-1, 3),
        own_points=np.reshape(log.own_points, (-1, size)),
        unkept=trials.unkept,
        points=trials.points[: trials.kept],
        responses=trials.responses[: trials.kept],
        samples=trials.samples[: trials.kept],
        errors={str(row): error for row, error in trials.errors.items()},
        best=_as_row(procedure.record.best()),
        next_point=dispatcher.points(dispatcher.unanswered[:1]),
        out=dispatcher.out.copy(),
        out_points=dispatcher.points(dispatcher.out),
    )


def described(settings: Settings) -> dict[str, Any]:
    """The fields that say which problem a search is of, and how it is searched."""
    variables, method = settings.variables, settings.method
    is_registered = type(method) is METHODS.get(method.name)
    return {
        "lower": variables.lower,
        "upper": variables.upper,
        **described_variables(variables),
        "start": variables.start,
        "has_constraints": settings.constraints is not None,
        "method": method.name if is_registered else None,
        "options": options_of(method) if is_registered else {},
        "noisy": settings.noisy,
        "passes_seed": settings.passes_seed,
    }


def described_variables(variables: Variables) -> dict[str, Any]:
    flags = zip(variables.is_whole.tolist(), variables.is_log.tolist(), strict=True)
    return {
        "names": variables.names and list(variables.names),
        "kinds": [_KINDS[pair] for pair in flags],
        "choices": {str(i): list(map(_as_json, values)) for i, values in (variables.choices or {}).items()},
    }


def variables_of(saved: SavedSearch, given: Variables | None = None) -> Variables:
    """A file holds no code, so choices that are not plain values come from the `given` variables."""
    choices: Any = {int(i): tuple(values) for i, values in saved.choices.items()}
    if given is not None:
        choices = given.choices
    elif any(isinstance(value, dict) for values in choices.values() for value in values):
        raise ValueError(
            "The saved search has choices that a file cannot hold. Give them again, as variables=."
        )
    is_whole, is_log = (np.array([word in kind for kind in saved.kinds]) for word in ("whole", "log"))
    names = None if saved.names is None else tuple(saved.names)
    return Variables(saved.start, saved.lower, saved.upper, is_whole, is_log, saved.hints, names, choices)


def method_of(saved: SavedSearch) -> Method:
    """The saved method, with the options that it still has. Only the registry is searched, never a module."""
    if saved.method not in METHODS:
        raise ValueError(f"The saved search uses the method {saved.method!r}, which needs a newer gradless.")
    method = resolve_method(saved.method)
    known = options_of(method)
    return resolve_method(method, **{name: value for name, value in saved.options.items() if name in known})


def _as_row(best: Best | None) -> Matrix:
    if best is None or not np.isfinite(best.standing):
        return np.empty((0, 0))
    return np.append(best.numbers, best.response)[None]


def _plain_limits(limits: Limits) -> dict[str, Any]:
    return {name: _as_json(getattr(limits, name)) for name in ("max_evals", "max_iter", "max_time", "target")}


def _as_json(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) in (str, int, float, bool, type(None)):
        return value
    return {"repr": re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))}
