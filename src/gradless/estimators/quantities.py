"""How a regressor's targets are scaled for the network, and the bounds of its predictions."""

import dataclasses

import numpy as np

from gradless.model import Quantities
from gradless.search.space import Vector

ROBUST_LOSSES = ("absolute", "quantile")
# A scaled target beyond this pulls on those losses no harder, and would cost float32's digits.
FARTHEST = 1000.0

_TYPICAL_DISTANCES = 10  # from the median: a target farther out counts as this far, in a robust scale
_MARGIN = 0.5  # of the targets' range


def scaled_head(target: np.ndarray, weights: Vector, loss: object) -> Quantities:
    """A head with no bounds, whose raw outputs for these targets are about 1 in size."""
    low, high = np.repeat([[-np.inf], [np.inf]], target.shape[1], axis=1)
    if loss in ROBUST_LOSSES:
        target = np.column_stack([_without_outliers(column, weights) for column in target.T])
    offset = np.average(target, axis=0, weights=weights)
    if loss == "poisson":
        return Quantities(np.maximum(offset, 1e-300), np.zeros_like(offset), low, high, "exp")
    deviations = np.abs(target - offset)
    largest = np.maximum(deviations.max(axis=0), 1e-300)  # so that no square overflows
    spread = largest * np.sqrt(np.average(np.square(deviations / largest), axis=0, weights=weights))
    # A constant target gets a scale so small that the prediction is the constant.
    return Quantities(np.maximum(spread, 1e-15 * np.abs(offset) + 1e-300), offset, low, high)


def bounded(head: Quantities, target: np.ndarray) -> Quantities:
    """Predictions stay near the targets' range, and are not negative if no target is."""
    least, most = target.min(axis=0), target.max(axis=0)
    with np.errstate(over="ignore"):
        margin = _MARGIN * (most - least)
        low = np.maximum(least - margin, np.where(least >= 0, 0, -np.inf))
        return dataclasses.replace(head, low=low, high=most + margin)


def with_bounds_for(head: Quantities, target: np.ndarray) -> Quantities:
    """With bounds that take in further targets too."""
    further = bounded(head, target)
    return dataclasses.replace(
        head, low=np.minimum(head.low, further.low), high=np.maximum(head.high, further.high)
    )


def _without_outliers(values: Vector, weights: Vector) -> Vector:
    middle = np.median(values[weights > 0])
    distances = np.abs(values - middle)[(weights > 0) & (values != middle)]
    reach = _TYPICAL_DISTANCES * np.median(distances) if len(distances) else 0.0
    return np.clip(values, middle - reach, middle + reach)
