"""From the ways in which a user gives data to the tables of a study."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gradless.data import load_dataset
from gradless.data.copies import groups_of_copies
from gradless.data.files.table import unique_names
from gradless.data.meaning.columns import positions_of
from gradless.data.meaning.time_order import TimeOrder
from gradless.data.problem import Problem, read_problem
from gradless.fingerprints import fingerprint


@dataclass(frozen=True, eq=False)
class Dataset:
    """Raw rows. `settings` are the estimator parameters that name this table's columns."""

    name: str
    X: pd.DataFrame | np.ndarray
    y: np.ndarray
    regression: bool
    target: str
    groups: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    path: Path | None = None
    time_order: TimeOrder | None = None
    has_copies: bool = False  # whether the `groups` are rows and their copies, and not the user's

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint([self.X, self.y, self.regression, self.groups, self.settings])

    def with_copies_grouped(self) -> Self:
        """In random folds, a resampled row would be tested after training on its own copies."""
        if self.groups is not None or self.time_order or (groups := groups_of_copies(self.X, self.y)) is None:
            return self
        note = "Many rows are copies of others, so each stays in one fold with its copies."
        groups = np.unique(groups, return_inverse=True)[1]
        return replace(self, groups=groups, has_copies=True, notes=(*self.notes, note))

    def describe(self) -> dict[str, Any]:
        """Return what the report needs, as JSON values."""
        classes = None if self.regression else pd.Series(self.y).astype(str).value_counts().to_dict()
        return {
            "rows": len(self.y),
            "columns": [str(name) for name in getattr(self.X, "columns", range(self.X.shape[1]))],
            "target": self.target,
            "classes": classes,
            "groups": None if self.groups is None else int(self.groups.max()) + 1,
            "notes": list(self.notes),
        }


def bundled(name: str) -> Dataset:
    """Return a bundled table with every column as a number, whatever files the working folder has."""
    return _from_memory(name, load_dataset(name))


def read_dataset(name: str, source: Any, options: dict[str, Any]) -> Dataset:
    """`options` are those of `read_problem`. A file or a bundled table keeps its own name."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, Problem):
        return _from_problem(source, None)
    try:
        if isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            if not isinstance(options.get("group", ""), str | int):
                raise ValueError("For a file, `group` must name a column.")
            return _from_problem(read_problem(source, **options), Path(source))
        return _from_memory(name, source, **options)
    except ValueError as error:
        raise ValueError(str(error) if name in str(error).split() else f"{name}: {error}") from None


def _from_problem(problem: Problem, path: Path | None) -> Dataset:
    if problem.task == "multilabel":
        raise ValueError("A study takes one column of classes at a time, and not several labels.")
    if problem.weights is not None:
        raise ValueError("The file gives its rows weights, which a comparison cannot use. Remove them.")
    return Dataset(
        problem.name,
        problem.X,
        problem.y.to_numpy(),
        problem.task == "regression",
        ", ".join(problem.source["targets"]),
        problem.groups,
        {"categorical": problem.categorical} if problem.categorical else {},
        tuple(problem.notes),
        path,
        problem.time_order,
    )


def _from_memory(
    name: str,
    source: Any,
    target: Any = None,
    task: str | None = None,
    group: Any = None,
    time: Any = None,
    **settings: Any,
) -> Dataset:
    if isinstance(source, pd.DataFrame):
        X, y = source, None
    elif isinstance(source, tuple | list) and len(source) == 2:
        X, y = source
        X = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    else:
        raise TypeError(f"A dataset is a name, a path, a data frame or (X, y), not {type(source).__name__}.")
    if X.ndim != 2 or X.size == 0:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}.")

    if group is not None and np.ndim(group) == 0:
        X, group = _take_out(X, group)
    if y is None:
        X, y = _take_out(X, X.columns[-1] if target is None else target)
    targets = pd.DataFrame(y)
    if len(targets) != len(X) or (group is not None and len(group) != len(X)):
        raise ValueError(f"X has {len(X):,} rows, and the target and any groups must have as many.")
    targets.columns = [column if isinstance(column, str) else "y" for column in targets.columns]

    # An array keeps its columns, so only the numbers of its rows are read with the target.
    is_frame = isinstance(X, pd.DataFrame)
    if not is_frame and time not in (None, "none"):
        raise ValueError("`time` names a column of a data frame. For an array, give a splitter as `folds`.")
    inputs = X if is_frame else pd.DataFrame({"row": range(len(X))})
    groups = pd.DataFrame() if group is None else pd.DataFrame({"group": pd.Series(group).factorize()[0]})
    table = pd.concat([part.reset_index(drop=True) for part in (inputs, targets, groups)], axis="columns")
    names, width = unique_names(list(map(str, table.columns))), inputs.shape[1]
    chosen = {
        key: [names[i] for i in positions_of(columns, X)] for key, columns in settings.items() if is_frame
    }
    problem = read_problem(
        table,
        target=names[width : width + targets.shape[1]],
        group=None if group is None else names[-1],
        task=task,
        time=time,
        **(chosen if is_frame else {"keep": "row"}),
    )
    dataset = replace(_from_problem(problem, None), name=name)
    if is_frame:
        return dataset
    rows = problem.X["row"].to_numpy(int)
    return replace(dataset, X=X if len(rows) == len(X) else X[rows], settings=settings)


def _take_out(X: Any, column: Any) -> tuple[Any, Any]:
    """Split one column, or a list of them, from a frame."""
    known = list(getattr(X, "columns", ()))
    for name in column if isinstance(column, list) else [column]:
        if name not in known:
            raise ValueError(f"There is no column {name!r}. The columns are: {', '.join(map(str, known))}.")
    return X.drop(columns=column), X[column]
