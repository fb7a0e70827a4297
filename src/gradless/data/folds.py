"""Split rows into training and test rows, keeping class shares equal and groups whole.

scikit-learn's splitters refuse or warn about a class with fewer rows than folds, and its grouped one loops
in Python. Here the groups (single rows, if there are none) are sorted by class, and go to the folds in turn.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Indices = NDArray[np.intp]


class Split(NamedTuple):
    """Row positions, in the table's order."""

    train: Indices
    test: Indices


def fold_numbers(
    y: Any, n_folds: int, *, regression: bool = False, groups: Any = None, seed: int | None = 0
) -> Indices:
    """Return the fold, from 0, in which each row is tested. Rows with no group value form one group."""
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    group_of_row, order, _ = _stratified_order(y, regression, groups, np.random.default_rng(seed))
    if len(order) < n_folds:
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"{n_folds} folds need at least {n_folds} {unit}, and there are {len(order)}.")
    fold_of_group = np.empty_like(order)
    fold_of_group[order] = np.arange(len(order)) % n_folds
    return fold_of_group[group_of_row]


def make_folds(
    y: Any, n_folds: int, *, regression: bool = False, groups: Any = None, seed: int | None = 0
) -> list[Split]:
    """Return the splits of a stratified cross-validation, in which every row is tested once."""
    numbers = fold_numbers(y, n_folds, regression=regression, groups=groups, seed=seed)
    return [split_on(numbers == fold) for fold in range(n_folds)]


def hold_out(
    y: Any, fraction: float = 0.2, *, regression: bool = False, groups: Any = None, seed: int | None = 0
) -> Split:
    """Set aside about `fraction` of the rows, or of the groups. Every class keeps a row to train on."""
    if not 0 < fraction < 1:
        raise ValueError(f"The share of rows to hold out must be between 0 and 1, not {fraction}.")
    rng = np.random.default_rng(seed)
    group_of_row, order, strata = _stratified_order(y, regression, groups, rng)
    spare = np.ones(len(order), dtype=bool)
    spare[[rng.choice(np.flatnonzero(strata == stratum)) for stratum in np.unique(strata)]] = False
    candidates = order[spare]
    if not len(candidates):
        unit = "rows" if len(order) == len(y) else "groups"
        raise ValueError(f"There are too few {unit} ({len(order)}) to hold any out.")
    count = int(np.clip(round(fraction * len(order)), 1, len(candidates)))
    evenly_spaced = ((np.arange(count) + rng.random()) * len(candidates) / count).astype(np.intp)
    return split_on(np.isin(group_of_row, candidates[evenly_spaced]))


def split_on(is_test: NDArray[np.bool_]) -> Split:
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def take_rows(table: Any, rows: Indices) -> Any:
    """Index a frame, a series or an array by position."""
    return table.iloc[rows] if hasattr(table, "iloc") else np.asarray(table)[rows]


def _stratified_order(
    y: Any, regression: bool, groups: Any, rng: np.random.Generator
) -> tuple[Indices, Indices, Indices]:
    """Return each row's group, the groups by class, size and chance, and their classes in that order."""
    n_rows = len(y)
    has_one_class_a_row = not regression and np.ndim(y) == 1
    strata = _codes(y) if has_one_class_a_row else np.zeros(n_rows, dtype=np.intp)
    if groups is None:
        group_of_row, size_band = np.arange(n_rows), np.zeros(n_rows)
    else:
        if len(groups) != n_rows:
            raise ValueError(f"There are {len(groups)} group values for {n_rows} rows.")
        group_of_row = _codes(groups)
        strata = _commonest(strata, group_of_row)
        # Groups of like size lie together, so that folds come out alike, yet differ between seeds.
        size_band = np.log2(np.bincount(group_of_row)).round()
    order = np.lexsort((rng.random(len(strata)), size_band, strata))
    return group_of_row, order, strata[order]


def _codes(values: Any) -> Indices:
    return pd.factorize(pd.Series(np.ravel(values)), use_na_sentinel=False)[0]


def _commonest(strata: Indices, group_of_row: Indices) -> Indices:
    """Return the commonest class of each group."""
    n_strata = strata.max() + 1
    pairs, counts = np.unique(group_of_row * n_strata + strata, return_counts=True)
    rarest_first = pairs[np.argsort(counts, kind="stable")]
    by_group = rarest_first[np.argsort(rarest_first // n_strata, kind="stable")]
    is_last_of_group = np.diff(by_group // n_strata, append=-1) != 0
    return by_group[is_last_of_group] % n_strata
