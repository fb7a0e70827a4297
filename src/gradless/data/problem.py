"""From a file to something to learn: features, a target, and notes on every decision made on the way."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gradless.data.files.sources import ReadOptions, open_table
from gradless.data.files.table import explained_by
from gradless.data.meaning.features import read_features
from gradless.data.meaning.labels import label_words, read_labels
from gradless.data.meaning.reader import Reader
from gradless.data.meaning.targets import choose_task, keep_labelled, read_targets
from gradless.data.meaning.time_order import TimeOrder, find_time_order, time_order
from gradless.data.wording import listing
from gradless.data.writing import PathLike

Names = str | int | Iterable[str | int] | None


@dataclass
class Problem:
    """A table that is ready to learn from.

    Attributes
    ----------
    X, y
        The features, as float64 and pandas categories, and the target, which is a frame if there are several.
    task
        "classification", "multilabel" or "regression".
    groups, weights, time_order
        Of the rows, or None.
    categorical
        For the estimator's parameter of that name.
    notes
        Each decision made on the way, in words.
    source
        What a model must remember in order to read later files alike.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    task: str
    groups: np.ndarray | None
    categorical: list[str]
    notes: list[str]
    source: dict[str, Any]
    weights: np.ndarray | None = None
    time_order: TimeOrder | None = None


def read_problem(
    path: PathLike | pd.DataFrame,
    *,
    target: Names = None,
    task: str | None = None,
    drop: Names = None,
    categorical: Names = None,
    keep: Names = None,
    group: str | None = None,
    time: str | None = None,
    **options: Any,
) -> Problem:
    """Read a file, a bundled dataset or a data frame for training, as `gradless train` does.

    Parameters
    ----------
    target
        The column or columns to predict, by name or by position from 1. By default the last.
    task
        "classification", "multilabel" or "regression". By default the target's values tell.
    drop, categorical, keep
        Columns to leave out, to treat as categories, and to use though they look like identifiers.
    group
        A column whose rows belong together when they share a value. It is no input.
    time
        The column that orders the rows in time, or "none". By default one is looked for.
    **options
        Those of `read_table`.
    """
    settings = ReadOptions(**options)
    table = open_table(path, settings)
    reader = Reader(table, settings)
    with explained_by(table.doubt):
        roles = _roles(reader, target=target, drop=drop, categorical=categorical, keep=keep, group=group)
        return _problem(name_of(path), reader, roles, task, time)


class _Roles(NamedTuple):
    """What the user's choices make of the columns."""

    targets: list[str]
    is_target_named: bool
    features: list[str]
    categorical: list[str]
    kept: list[str]
    grouping: list[str]


def _roles(
    reader: Reader, *, target: Names, drop: Names, categorical: Names, keep: Names, group: Names
) -> _Roles:
    table = reader.table
    if len(table.columns) < 2:
        raise ValueError(
            "Only one column was found, and training needs two. If there are more, give --delimiter."
        )
    dropped, forced, kept, grouping = (reader.find(names) for names in (drop, categorical, keep, group))
    candidates = [name for name in table.columns if name not in (*dropped, *grouping)]
    targets = reader.find(target) or candidates[-1:]
    if not targets or set(targets) & {*dropped, *grouping}:
        raise ValueError("The target cannot also be dropped, or be the group.")
    features = [name for name in candidates if name not in targets]
    return _Roles(targets, bool(target), features, forced, kept, grouping)


def _problem(title: str, reader: Reader, roles: _Roles, task: str | None, time: str | None) -> Problem:
    table, targets = reader.table, roles.targets
    task = task or ("classification" if set(targets) <= set(roles.categorical) else None)
    task = choose_task(reader, targets, task, is_named=roles.is_target_named)
    reader = keep_labelled(reader, targets, task)
    source = source_of(reader, targets)
    if task == "multilabel":
        source["labels"] = [label_words(reader, name) for name in targets]
        y = read_labels(reader, targets, source["labels"])
    else:
        y = read_targets(reader, targets, task)
    classes = _checked_classes(y, table.notes) if task == "classification" else None

    learned = y.to_numpy(float) if classes is None else classes
    X = read_features(reader, roles.features, roles.categorical, roles.kept, learned)
    groups = None
    if roles.grouping:
        codes = np.column_stack([reader.cells[name].words().cat.codes for name in roles.grouping])
        groups = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    if not table.has_header:
        table.notes.insert(
            0, f"No header was found, so the columns are column1 to column{len(table.columns)}."
        )
    forced = [name for name in X if name in roles.categorical]
    if time is None:
        order = find_time_order(reader, [name for name in table.columns if name not in targets], X)
    else:
        order = None if time == "none" else time_order(reader, reader.find(time)[0], X)
    return Problem(title, X, y, task, groups, forced, table.notes, source, table.weights, order)


def _checked_classes(y: pd.Series, notes: list[str]) -> np.ndarray:
    """Number the classes in order of appearance."""
    classes, labels = pd.factorize(y)
    if len(labels) < 2:
        raise ValueError(
            f"The target {y.name!r} has only one class, {labels.tolist()[0]!r}, and at least two are needed. "
            "--target chooses another column."
        )
    if len(y) >= 20 and (single := labels[np.bincount(classes) == 1].tolist()):
        notes.append(f"Only one row has the class {listing(map(repr, single), 5)}. Check it for a slip.")
    return classes


def source_of(reader: Reader, targets: list[str]) -> dict[str, Any]:
    table = reader.table
    return {
        "columns": list(table.columns),
        "targets": targets,
        "header": table.has_header,
        "missing": list(dict.fromkeys(reader.options.missing)),
        "form": table.form,
    }


def name_of(path: PathLike | pd.DataFrame) -> str:
    if isinstance(path, pd.DataFrame):
        return "data"
    return "stdin" if os.fspath(path) == "-" else Path(Path(path).name.removesuffix(".gz")).stem
