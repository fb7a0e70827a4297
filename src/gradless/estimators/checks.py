"""Checks on what users pass to `fit` and `predict`."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data

from gradless.data.inputs.encoding import Table
from gradless.search.limits import check_count
from gradless.search.space import Vector


def checked_table(estimator: Any, X: Any, *, reset: bool) -> Table:
    """A data frame or a 2-D array. The encoder checks its cells, and matches a frame's columns by name."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()  # Polars and Arrow tables keep their names and types
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(
                f"X has {X.shape[0]} rows and {X.shape[1]} columns, and needs at least one of each."
            )
        if reset:
            remember_columns(estimator, X.columns.tolist())
        return X
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"
    if not is_plain:
        if isinstance(X, np.ma.MaskedArray):
            X = np.where(X.mask, np.nan, X.data)
        if isinstance(X, list) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, dtype=object)  # keep the numbers among the text as numbers
        X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X", estimator=estimator)
    if reset:
        remember_columns(estimator, list(range(X.shape[1])))
    elif X.shape[1] != estimator.n_features_in_:
        validate_data(estimator, X, reset=False, skip_check_array=True)  # raises scikit-learn's usual error
    return X


def remember_columns(estimator: Any, columns: list[Any]) -> None:
    estimator.n_features_in_ = len(columns)
    vars(estimator).pop("feature_names_in_", None)
    if all(isinstance(name, str) for name in columns):
        estimator.feature_names_in_ = np.array(columns, dtype=object)


def checked_target(y: Any, n_rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    target = np.asarray(y)
    if target.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if target.ndim not in (1, 2) or len(target) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_rows} rows, y has shape {target.shape}."
        )
    if (gaps := pd.isna(np.array(y, dtype=object) if isinstance(y, list | tuple) else target)).any():
        raise ValueError(f"Input y contains NaN: {gaps.sum():,} targets are missing. Leave those rows out.")
    if target.dtype.kind == "f" and np.isinf(target).any():
        raise ValueError("Input y contains infinity.")
    return target


def checked_weights(sample_weight: Any, n_rows: int) -> Vector:
    weights = np.array(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, and X has {n_rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError("Each sample weight and class weight must be finite, and none negative.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def count_samples(sample_weights: Vector) -> int:
    """Whole numbers count repeats of their rows. Of other weights, only the ratios matter."""
    are_counts = (sample_weights == np.rint(sample_weights)).all()
    return int(sample_weights.sum()) if are_counts else len(sample_weights)


def checked_sizes(sizes: Any) -> tuple[int, ...]:
    if isinstance(sizes, str) or sizes is None:
        raise ValueError(f'hidden_layer_sizes must be "auto", a number or a tuple of numbers, not {sizes!r}.')
    return tuple(check_count("A hidden layer's size", size) for size in np.atleast_1d(sizes).tolist())


def checked_number(name: str, value: Any, *, zero: bool) -> float:
    if not isinstance(value, Real) or not (0 < value < math.inf or (zero and value == 0)):  # type: ignore[operator]
        raise ValueError(f"{name} must be {'zero or ' if zero else ''}a positive number, not {value!r}.")
    return float(value)


def checked_fraction(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: tuple[Any, ...], others: str = "") -> None:
    if value not in choices:
        raise ValueError(f"Unknown {name} {value!r}. Choose from: {', '.join(map(str, choices))}{others}.")
