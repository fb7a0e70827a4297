"""What an estimator holds beside its model: its parameters, and the record of its search.

Code is never stored, and never named in a way that could import it.
"""

import contextlib
import re
from typing import Any

import numpy as np

from gradless.estimators import GradlessClassifier, GradlessRegressor
from gradless.formats.checks import Tensors, require
from gradless.methods import METHODS, options_of, resolve_method
from gradless.model import Model

_OF_THE_SESSION = ("callback", "callback_interval", "verbose", "n_jobs", "device")
# The fitted attributes that are stored under their own names.
_FACTS = ("alpha", "loss", "n_evals", "n_iter", "stop_reason")
_CURVES = ("loss_curve", "validation_losses", "validation_scores")


def store_fit(estimator: Any) -> tuple[dict[str, Any], Tensors]:
    history = estimator.history_
    tensors = {f"history.{name}": history[name] for name in history.dtype.names}
    curves = {name: getattr(estimator, f"{name}_") for name in _CURVES}
    tensors |= {name: np.array(curve, float) for name, curve in curves.items() if curve is not None}
    description = {
        "history": history.dtype.names,
        "fit": {name: getattr(estimator, f"{name}_") for name in _FACTS},
        "parameters": _store_parameters(estimator),
    }
    return description, tensors


def restore_estimator(
    model: Model, description: dict[str, Any], tensors: Tensors
) -> GradlessClassifier | GradlessRegressor:
    estimator = GradlessRegressor() if model.head.task == "regression" else GradlessClassifier()
    estimator.model_ = model
    _restore_parameters(estimator, description["parameters"])
    estimator._gives_probabilities = estimator.loss == "log"
    for name in _FACTS:
        value = description["fit"][name]
        require(
            isinstance(value, str if name == "stop_reason" else int | float), f"{name} has the wrong type"
        )
        setattr(estimator, f"{name}_", value)
    for name in _CURVES:
        setattr(estimator, f"{name}_", tensors[name].tolist() if name in tensors else None)
    columns = [tensors[f"history.{name}"] for name in description["history"]]
    estimator.history_ = np.asarray(np.rec.fromarrays(columns, names=description["history"]))
    return estimator


def _store_parameters(model: Any) -> dict[str, Any]:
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


def _restore_parameters(model: Any, stored: dict[str, Any]) -> None:
    known = set(model.get_params(deep=False)) - {*_OF_THE_SESSION}
    for name in known & set(stored):
        setattr(model, name, stored[name])
    if isinstance(model.hidden_layer_sizes, list):
        model.hidden_layer_sizes = tuple(model.hidden_layer_sizes)
    if isinstance(model.weight_bounds, list):
        model.weight_bounds = tuple(model.weight_bounds)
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
    items = np.asarray(value, object)
    return [_plain(item) for item in items.tolist()] if items.ndim else None
