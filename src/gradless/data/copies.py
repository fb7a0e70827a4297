"""Copies of rows, as resampling makes. A row held out from its own copies would reward learning by heart."""

from typing import Any

import numpy as np
import pandas as pd

_LEAST_SHARE = 0.25  # of the rows: fewer copies hardly mislead
_LEAST_ORIGINALS = 10
_MOST_CHANCE = 0.01  # that a row meets its like, were the columns independent


def originals(inputs: np.ndarray, targets: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each row, the first that it is a copy of, or itself.

    Where columns have few values, rows are alike by chance, as new ones will be too, and so are no copies.
    Nor are those of one row that fills over a quarter of the table by itself, as a row of zeros may.
    """
    own = np.arange(len(inputs))
    # If copies are common, a sample of this size is expected to have 25 pairs of them or more.
    some = np.random.default_rng(0).choice(own, min(len(own), int(10 * len(own) ** 0.5)), replace=False)
    if len(np.unique(_keys(inputs[some]))) == len(some):
        return own
    _, first, kinds = np.unique(_keys(inputs), return_index=True, return_inverse=True)
    if not _LEAST_ORIGINALS <= len(first) <= (1 - _LEAST_SHARE) * len(inputs):
        return own
    chance, distinct = float(len(first)), inputs[first]
    for column in np.unique(columns):
        counts = np.unique(_keys(distinct[:, columns == column]), return_counts=True)[1]
        chance *= np.square(counts / len(first)).sum()
    is_copy = (targets == targets[first[kinds]]).all(axis=1)
    is_copy &= np.bincount(kinds)[kinds] <= _LEAST_SHARE * len(inputs)
    are_many = np.count_nonzero(is_copy & (first[kinds] != own)) >= _LEAST_SHARE * len(inputs)
    return np.where(is_copy, first[kinds], own) if are_many and chance < _MOST_CHANCE else own


def groups_of_copies(X: Any, y: Any) -> np.ndarray | None:
    """`originals` for a raw table, or None if no row counts as a copy."""
    X, y = (pd.DataFrame(part).apply(lambda column: pd.factorize(column)[0]) for part in (X, y))
    groups = originals(X.to_numpy(), y.to_numpy(), np.arange(X.shape[1]))
    return None if (groups == np.arange(len(groups))).all() else groups


def _keys(inputs: np.ndarray) -> np.ndarray:
    """A number for each row, the same for equal rows."""
    return np.einsum("ij,j->i", inputs, np.random.default_rng(0).random(inputs.shape[1]))
