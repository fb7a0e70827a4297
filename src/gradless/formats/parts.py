"""What every format needs to know about a fitted model."""

from typing import Any, NamedTuple

import numpy as np


class Layer(NamedTuple):
    weights: np.ndarray  # (inputs, units): small integers if `step` is set
    biases: np.ndarray
    step: float | None


def layers_of(model: Any) -> list[Layer]:
    if not hasattr(model, "encoder_"):
        raise ValueError(
            f"Only a fitted GradlessClassifier or GradlessRegressor can be written, not {model!r}."
        )
    steps = model.weight_steps_
    layers = []
    for index, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        weights, biases = np.ascontiguousarray(weights, float), np.ascontiguousarray(biases, float)
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError("The model's weights are not all finite.")
        step = None if steps is None else float(steps[index])
        whole = np.round(weights / step) if step else None
        # The user may have edited coefs_ since the fit, and taken them off the grid.
        if whole is not None and np.array_equal(whole * step, weights) and np.abs(whole).max() < 2**31:
            layers.append(
                Layer(whole.astype(np.min_scalar_type(-int(np.abs(whole).max()) - 1)), biases, step)
            )
        else:
            layers.append(Layer(weights, biases, None))
    return layers


def target_names(model: Any) -> list[str]:
    count = len(model.target_scale_) if hasattr(model, "target_scale_") else 1
    known = getattr(model, "source_", {}).get("targets")
    return known or (["target"] if count == 1 else [f"target{k + 1}" for k in range(count)])
