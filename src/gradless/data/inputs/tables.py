"""Taking columns out of an array or a data frame."""

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from gradless.data.inputs.scaling import Columns, InfiniteValue
from gradless.data.meaning import policy
from gradless.data.meaning.columns import DataWarning, column_of, is_numeric, level_counts, values_of

Table: TypeAlias = pd.DataFrame | np.ndarray


class Number(NamedTuple):
    position: int
    style: str = "decimal-point"  # how to read the column when it arrives as text


def names_of(X: Table) -> tuple[str, ...] | None:
    if isinstance(X, np.ndarray):
        return None
    names = tuple(X.columns.tolist())
    if not all(isinstance(name, str) for name in names):
        return None
    if len(set(names)) < len(names):
        raise ValueError(f"Two columns are called {X.columns[X.columns.duplicated()][0]!r}. Rename one.")
    return names


def name_at(names: tuple[str, ...] | None, position: int) -> str | int:
    return names[position] if names else position


def column_at(X: Table, position: int) -> pd.Series:
    return pd.Series(X[:, position]) if isinstance(X, np.ndarray) else X.iloc[:, position]


def column_getter(X: Table, n_wanted: int) -> Callable[[int], pd.Series]:
    """`column_at` for several columns. Listing all of a frame's is far quicker than asking for each."""
    if isinstance(X, pd.DataFrame) and 3 * n_wanted > X.shape[1]:
        return [column for _, column in X.items()].__getitem__
    return functools.partial(column_at, X)


def is_plain(X: Table) -> bool:
    """Whether every column is a number."""
    return all(map(is_numeric, [X.dtype] if isinstance(X, np.ndarray) else X.dtypes.tolist()))


def without_text(X: Table, positions: list[int]) -> Table:
    """With gaps in these columns, unless the whole table is plain numbers."""
    if not positions or is_plain(X):
        return X
    table = pd.DataFrame(X).copy(deep=False)
    for position in positions:
        table.isetitem(position, np.nan)
    return table


def recorded_styles(X: Table, names: tuple[str, ...] | None) -> dict[int, str]:
    """`read_table` records how the file wrote each column, and the model remembers it."""
    styles = getattr(X, "attrs", {}).get("styles", {})
    return {position: styles[name] for position, name in enumerate(names or ()) if name in styles}


def examine(
    X: Table,
    target: np.ndarray | None,
    names: tuple[str, ...] | None,
    forced: set[int],
    dropped: set[int],
    kept: set[int],
) -> tuple[list[Number], dict[int, pd.Series], Columns]:
    """The numbers, the counts of the levels in each column of categories, and the numbers' values."""
    columns = {
        position: column_of(name_at(names, position), column_at(X, position), position in forced)
        for position in sorted(set(range(X.shape[1])) - dropped)
    }
    reasons = policy.left_out(list(columns.values()), target, {name_at(names, i) for i in kept | forced})
    numbers, counts, values = [], {}, []
    for position, (name, cells, style) in columns.items():
        if reasons.get(name, policy.CONSTANT) != policy.CONSTANT:  # a constant is a harmless input
            message = f"Column {name!r} is left out with the {reasons[name]}. `keep` overrules."
            warnings.warn(message, DataWarning, stacklevel=2)
        elif style is None:
            counts[position] = level_counts(cells)
        else:
            numbers.append(Number(position, style))
            values.append(cells)
    return numbers, counts, values


def select(X: Table, names: tuple[str, ...] | None, numbers: Iterable[Number]) -> Columns:
    numbers = tuple(numbers)
    if len(numbers) == X.shape[1]:
        if isinstance(X, np.ndarray):
            if X.dtype.kind in "biuf":
                return X.T
        elif X.size < 1_000_000 and is_plain(X):
            return X.to_numpy(np.float64).T
    column = column_getter(X, len(numbers))
    return [values_of(name_at(names, position), column(position), style) for position, style in numbers]


def infinity_error(error: InfiniteValue, names: tuple[str, ...] | None, numbers: Any) -> ValueError:
    name = name_at(names, numbers[error.args[0]].position)
    return ValueError(f"Input X contains infinity, in column {name!r}. Use NaN for a gap.")
