"""An estimator's parameters as JSON. Code is never stored, and never named in a way that could import it."""

import contextlib
import re
from typing import Any

import numpy as np

from gradless.methods import METHODS, options_of, resolve_method

_OF_THE_SESSION = ("callback", "verbose", "n_jobs")


def store_parameters(model: Any) -> dict[str, Any]:
    given = model.get_params(deep=False)
    stored = {
        name: _plain(value) for name, value in given.items() if name not in (*_OF_THE_SESSION, "method")
    }
    if callable(model.loss):
        stored["loss"] = _placeholder(getattr(model.loss, "__name__", type(model.loss).__name__))
    if isinstance(given.get("class_weight"), dict):  # JSON would turn its keys into text
        stored["class_weight"] = _plain(list(model.class_weight.items()))
    if isinstance(model.method, str) and model.method in METHODS:
        return stored | {"method": model.method, "method_options": None}
    method = resolve_method(model.method)
    if METHODS.get(method.name) is not type(method):
        return stored | {"method": _placeholder(method.name), "method_options": None}
    return stored | {
        "method": method.name,
        "method_options": {k: _plain(v) for k, v in options_of(method).items()},
    }


def restore_parameters(model: Any, stored: dict[str, Any]) -> None:
    known = set(model.get_params(deep=False)) - {*_OF_THE_SESSION}
    for name in known & set(stored):
        setattr(model, name, stored[name])
    if isinstance(model.hidden_layer_sizes, list):
        model.hidden_layer_sizes = tuple(model.hidden_layer_sizes)
    if isinstance(stored.get("class_weight"), list):
        model.class_weight = dict(stored["class_weight"])
    if model.method not in METHODS:
        model.method = _placeholder(model.method)
    elif stored["method_options"] is not None:
        # An option that a later release has renamed must not keep a model from predicting.
        with contextlib.suppress(ValueError):
            model.method = resolve_method(model.method, **stored["method_options"])


def _placeholder(name: str) -> str:
    """Stands for the user's code. Predicting ignores it, and fitting refuses it until it is replaced."""
    name = re.sub(r"\W", "", name.removesuffix(" (not saved)"))
    return f"{name} (not saved)"


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float):
        return value
    return (
        [_plain(item) for item in np.asarray(value, object).tolist()]
        if np.ndim(np.asarray(value, object))
        else None
    )
