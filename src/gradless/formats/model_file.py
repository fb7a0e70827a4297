"""The model file: safetensors, with a JSON description. Opening one runs nothing. See docs/formats.md."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from gradless.data.writing import PathLike, atomic_write
from gradless.formats.parts import layers_of
from gradless.formats.predictor import Predictor
from gradless.formats.restoring import CURVES, FACTS, SCALER, restore

if TYPE_CHECKING:
    from gradless.estimators import GradlessClassifier, GradlessRegressor

FORMAT_VERSION = 1


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator. An older file at `path` is replaced only once the new one is whole."""
    from gradless.formats.parameters import store_parameters

    layers, encoder = layers_of(model), model.encoder_
    tensors = {f"scaler.{name}": getattr(encoder.scaler, name) for name in SCALER}
    for index, layer in enumerate(layers):
        tensors |= {f"layers.{index}.weights": layer.weights, f"layers.{index}.biases": layer.biases}
    tensors |= {f"history.{name}": model.history_[name] for name in model.history_.dtype.names}
    curves = {name.removesuffix("_"): getattr(model, name) for name in CURVES}
    tensors |= {name: np.array(curve, float) for name, curve in curves.items() if curve is not None}
    description = {
        "task": "classification" if hasattr(model, "classes_") else "regression",
        "activation": model.activation_,
        "output": model.out_activation_,
        "weight_steps": [layer.step for layer in layers],
        "n_columns": encoder.n_columns,
        "names": encoder.names,
        "numbers": encoder.numbers,
        "flagged": encoder.scaler.flagged,
        "categories": encoder.categories,
        "history": model.history_.dtype.names,
        "fit": {name.removesuffix("_"): getattr(model, name) for name in FACTS},
        "parameters": store_parameters(model),
        "source": getattr(model, "source_", None),
    }
    if hasattr(model, "classes_"):
        description["classes"] = _store_classes(model.classes_)
    else:
        tensors |= {"target.scale": model.target_scale_, "target.offset": model.target_offset_}
    metadata = {
        "format": "gradless",
        "format_version": str(FORMAT_VERSION),
        "written_by": version("gradless"),
        "model": json.dumps(description, default=lambda value: value.tolist()),
    }
    content = to_bytes({name: np.ascontiguousarray(array) for name, array in tensors.items()}, metadata)
    with atomic_write(path) as file:
        file.write(content)


def load(path: PathLike) -> "GradlessClassifier | GradlessRegressor":
    """Open a model file. A damaged, foreign, inconsistent or newer one raises a ValueError."""
    from gradless.estimators import GradlessClassifier, GradlessRegressor
    from gradless.formats.parameters import restore_parameters

    fitted = vars(load_predictor(path))
    model = GradlessClassifier() if "classes_" in fitted else GradlessRegressor()
    with _consistent(path):
        restore_parameters(model, fitted.pop("parameters"))
    model.__dict__ |= fitted
    return model


def load_predictor(path: PathLike) -> Predictor:
    """Open a model file for prediction alone, which is far quicker to start."""
    Path(path).open("rb").close()  # for Python's own errors, which name the file
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != "gradless":
                raise ValueError(f"{path} is a safetensors file, but not a gradless model.")
            if (found := metadata.get("format_version")) != str(FORMAT_VERSION):
                raise ValueError(
                    f"{path} has format version {found}, and this release reads up to version "
                    f"{FORMAT_VERSION}. A newer gradless may open it."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except (SafetensorError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a gradless model, or is truncated or damaged ({error}).") from None
    with _consistent(path):
        return restore(json.loads(metadata["model"]), tensors)


@contextmanager
def _consistent(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is an inconsistent model file: {cause}.") from None


def _store_classes(classes: np.ndarray) -> dict[str, Any]:
    kind = classes.dtype.kind
    values = (classes.astype(str) if kind in "MS" else classes).tolist()
    if kind == "m" or not all(
        isinstance(value, str | int | float | np.number | np.bool_) for value in values
    ):
        raise ValueError(f"Labels such as {classes[0]!r} cannot be saved. Use text or numbers.")
    return {"values": values, "type": {"U": "str", "S": "bytes", "T": "str"}.get(kind, classes.dtype.name)}
