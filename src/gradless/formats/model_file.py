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

from gradless.data.encoding import Category, Encoder, Number
from gradless.data.scaling import Scaler
from gradless.data.styles import DATE_STYLES, EITHER_ORDER, NUMBER_STYLES
from gradless.data.writing import PathLike, atomic_write
from gradless.formats.parts import layers_of
from gradless.formats.predictor import ACTIVATIONS, Predictor

if TYPE_CHECKING:
    from gradless.estimators import GradlessClassifier, GradlessRegressor

FORMAT_VERSION = 1

_FACTS = ("alpha_", "loss_", "n_evals_", "n_iter_", "stop_reason_")
_CURVES = ("loss_curve_", "validation_losses_", "validation_scores_")
_SCALER = ("offset", "scale", "fill", "low", "high")


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator. An older file at `path` is replaced only once the new one is whole."""
    from gradless.formats.parameters import store_parameters

    layers, encoder = layers_of(model), model.encoder_
    tensors = {f"scaler.{name}": getattr(encoder.scaler, name) for name in _SCALER}
    for index, layer in enumerate(layers):
        tensors |= {f"layers.{index}.weights": layer.weights, f"layers.{index}.biases": layer.biases}
    tensors |= {f"history.{name}": model.history_[name] for name in model.history_.dtype.names}
    curves = {name.removesuffix("_"): getattr(model, name) for name in _CURVES}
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
        "fit": {name.removesuffix("_"): getattr(model, name) for name in _FACTS},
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
        return _restore(json.loads(metadata["model"]), tensors)


@contextmanager
def _consistent(path: PathLike) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is an inconsistent model file: {cause}.") from None


def _restore(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> Predictor:
    model = Predictor(parameters=description["parameters"])
    model.encoder_ = encoder = _restore_encoder(description, tensors)
    model.n_features_in_ = encoder.n_columns
    if encoder.names:
        model.feature_names_in_ = np.array(encoder.names, object)

    steps, sizes = description["weight_steps"], [encoder.n_inputs]
    _require(
        2 * len(steps) == sum(name.startswith("layers.") for name in tensors), "the layers are miscounted"
    )
    model.coefs_, model.intercepts_ = [], []
    for index, step in enumerate(steps):
        sizes.append(tensors[f"layers.{index}.biases"].size)
        _require(step is None or 0 < step < 1e100, "a weight step is out of range")
        model.coefs_.append(_tensor(tensors, f"layers.{index}.weights", *sizes[-2:]) * (step or 1.0))
        model.intercepts_.append(_tensor(tensors, f"layers.{index}.biases", sizes[-1]))
    model.weight_steps_ = steps if all(steps) else None
    model.activation_ = description["activation"]
    _require(model.activation_ in ACTIVATIONS, "the activation is unknown")
    _require(steps and all(sizes), "a layer is empty")
    model.out_activation_ = output = description["output"]

    if description["task"] == "classification":
        model.classes_ = _restore_classes(description["classes"])
        count = len(model.classes_)
        outputs = {"softmax": count, "sigmoids": count, "logistic": 1 if count == 2 else None}
    else:
        model.target_scale_ = _tensor(tensors, "target.scale", sizes[-1])
        model.target_offset_ = _tensor(tensors, "target.offset", sizes[-1])
        outputs = {"identity": sizes[-1]}
    _require(outputs.get(output) == sizes[-1], f"{sizes[-1]} {output} outputs do not fit the targets")

    for name in _FACTS:
        value = description["fit"][name.removesuffix("_")]
        _require(
            isinstance(value, str if name == "stop_reason_" else int | float), f"{name} has the wrong type"
        )
        setattr(model, name, value)
    for name in _CURVES:
        curve = tensors.get(name.removesuffix("_"))
        setattr(model, name, None if curve is None else curve.tolist())
    columns = [tensors[f"history.{name}"] for name in description["history"]]
    model.history_ = np.asarray(np.rec.fromarrays(columns, names=description["history"]))
    if source := description["source"]:
        _require(
            all(_are_text(source[key]) for key in ("columns", "targets", "missing")),
            "its source is malformed",
        )
        _require(
            len(source["targets"]) == (sizes[-1] if output == "identity" else 1), "the targets are miscounted"
        )
        model.source_ = source
    return model


def _restore_encoder(description: dict[str, Any], tensors: dict[str, np.ndarray]) -> Encoder:
    width, names, flagged = description["n_columns"], description["names"], description["flagged"]
    numbers = tuple(Number(*number) for number in description["numbers"])
    categories = tuple(Category(position, tuple(levels)) for position, levels in description["categories"])
    _require(isinstance(width, int) and 0 < width <= 10**7, "the number of columns is out of range")
    _require(names is None or (_are_text(names) and len(names) == width), "the names do not fit the columns")
    _require(
        _are_positions([position for position, _ in (*numbers, *categories)], width),
        "a column is misplaced",
    )
    _require(
        sorted(numbers) == list(numbers) and _are_positions(flagged, len(numbers)), "a number is misplaced"
    )
    _require(
        all(number.style in (*NUMBER_STYLES, *DATE_STYLES, EITHER_ORDER) for number in numbers),
        "a style is unknown",
    )
    _require(all(levels and _are_text(levels) for _, levels in categories), "a category is malformed")
    arrays = {name: _tensor(tensors, f"scaler.{name}", len(numbers)) for name in _SCALER}
    scaler = Scaler(**arrays, flagged=np.array(flagged, np.intp))
    return Encoder(width, names and tuple(names), numbers, categories, scaler)


def _store_classes(classes: np.ndarray) -> dict[str, Any]:
    kind = classes.dtype.kind
    values = (classes.astype(str) if kind in "MS" else classes).tolist()
    if kind == "m" or not all(
        isinstance(value, str | int | float | np.number | np.bool_) for value in values
    ):
        raise ValueError(f"Labels such as {classes[0]!r} cannot be saved. Use text or numbers.")
    return {"values": values, "type": {"U": "str", "S": "bytes", "T": "str"}.get(kind, classes.dtype.name)}


def _restore_classes(stored: dict[str, Any]) -> np.ndarray:
    values, kind = stored["values"], np.dtype(stored["type"])
    _require(kind.kind in "biufMOSU" and kind.itemsize <= 16, "the labels' type is unknown")
    _require(all(isinstance(value, str | int | float) for value in values), "a label is malformed")
    classes = np.array(values, kind)
    _require(classes.ndim == 1 and len(set(classes.tolist())) == len(classes), "the labels repeat")
    return classes


def _tensor(tensors: dict[str, np.ndarray], name: str, *shape: int) -> np.ndarray:
    array = tensors[name]
    _require(array.shape == shape, f"{name} has shape {array.shape}, where {shape} is needed")
    _require(array.dtype.kind in "if" and np.isfinite(array).all(), f"{name} is not all finite numbers")
    return array.astype(np.float64)


def _are_text(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(isinstance(value, str) for value in values)


def _are_positions(values: list[Any], count: int) -> bool:
    return all(type(value) is int and 0 <= value < count for value in values) and len(set(values)) == len(
        values
    )


def _require(holds: object, flaw: str) -> None:
    if not holds:
        raise ValueError(flaw)
