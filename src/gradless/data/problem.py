"""From a file to something to learn: features, a target, and notes on every decision made on the way."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gradless.data.cells import DATE_STYLES, GAPS
from gradless.data.identifiers import MAX_COMMON_CATEGORIES, counts_rows, is_free_text, is_named_identifier
from gradless.data.layout import count
from gradless.data.reader import Reader, is_whole, listing
from gradless.data.sources import ReadOptions, open_table
from gradless.data.targets import choose_task, has_target
from gradless.data.writing import PathLike

Names = str | int | Iterable[str | int] | None


@dataclass
class Problem:
    name: str
    X: pd.DataFrame  # float64 numbers and dates, and pandas categories
    y: pd.Series | pd.DataFrame  # a frame only for several targets
    task: str  # "classification" or "regression"
    groups: np.ndarray | None
    categorical: list[str]  # for the estimator's parameter of that name
    notes: list[str]
    source: dict[str, Any]  # what a model must remember in order to read later files alike


def read_problem(
    path: PathLike,
    *,
    target: Names = None,
    task: str | None = None,
    drop: Names = None,
    categorical: Names = None,
    keep: Names = None,
    group: str | None = None,
    **options: Any,
) -> Problem:
    """Read a file or a bundled dataset for training. `options` are those of `read_table`.

    The target defaults to the last column. `keep` names numeric columns that only look like identifiers.
    """
    settings = ReadOptions(**options)
    table = open_table(path, settings)
    reader = Reader(table, settings)
    if len(table.columns) < 2:
        raise ValueError(
            "Only one column was found, and training needs two. If there are more, give --delimiter."
        )
    dropped, forced, kept, grouping = (reader.find(names) for names in (drop, categorical, keep, group))
    candidates = [name for name in table.columns if name not in (*dropped, *grouping)]
    targets = reader.find(target) or candidates[-1:]
    if not targets or set(targets) & {*dropped, *grouping}:
        raise ValueError("The target cannot also be dropped, or be the group.")
    task = choose_task(reader, targets, task or ("classification" if set(targets) <= set(forced) else None))
    reader = keep_labelled(reader, targets, task)
    y = read_targets(reader, targets, task)
    if task == "classification" and y.nunique() < 2:
        raise ValueError(
            f"The target {targets[0]!r} has only one class, {y.tolist()[0]!r}, and at least two are needed. "
            "--target chooses another column."
        )

    forced = [name for name in candidates if name in {*forced, *table.categorical} - {*targets}]
    names = [name for name in candidates if name not in targets]
    X = _features(reader, names, forced, kept)
    if task == "classification":
        table.notes += [
            f"Column {name!r} mirrors the target exactly. If it gives the answer away, --drop it."
            for name in _mirrors(X, y)
        ]
    groups = None
    if grouping:
        codes = np.column_stack([reader.words(name).cat.codes for name in grouping])
        groups = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    if not table.has_header:
        table.notes.insert(
            0, f"No header was found, so the columns are column1 to column{len(table.columns)}."
        )
    source = {
        "columns": list(table.columns),
        "targets": targets,
        "header": table.has_header,
        "missing": list(settings.missing),
        "form": table.form,
    }
    return Problem(
        name_of(path), X, y, task, groups, [name for name in forced if name in X], table.notes, source
    )


def name_of(path: PathLike) -> str:
    return "stdin" if os.fspath(path) == "-" else Path(Path(path).name.removesuffix(".gz")).stem


def keep_labelled(
    reader: Reader, targets: list[str], task: str, classes: Collection[str] | None = None
) -> Reader:
    """Leave out the rows that have no target."""
    table = reader.table
    labelled = np.all([has_target(reader, name, task, classes) for name in targets], axis=0)
    if labelled.all():
        return reader
    if not labelled.any():
        raise ValueError(f"No row has a value for {listing(targets)}.")
    where = listing(table.rows[~labelled], 5)
    table.notes.append(f"Left out {count(np.count_nonzero(~labelled), 'row')} with no target (row {where}).")
    table.keep(labelled)
    return Reader(table, reader.options, reader.trained)


def read_targets(reader: Reader, targets: list[str], task: str) -> Any:
    if task == "regression":
        return (
            reader.values(targets[0]) if len(targets) == 1 else pd.concat(map(reader.values, targets), axis=1)
        )
    labels = reader.words(targets[0], labels=True)
    for word in labels.cat.categories.intersection(GAPS):
        reader.table.notes.append(
            f"{word!r} is read as a class. If it marks rows with no label, say --missing {word}."
        )
    plain = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in labels.cat.categories)
    return labels.astype(np.int64 if plain else object)


def _features(reader: Reader, names: list[str], forced: list[str], kept: list[str]) -> pd.DataFrame:
    columns = {}
    left_out: dict[str, list[str]] = {}
    first = next(iter(reader.cells))
    for name in names:
        cells = reader.cells[name]
        if name in forced or not cells.styles:
            column, flaw = _categories(reader, name, name in forced)
        else:
            column = reader.values(name)
            flaw = (
                "empty or constant" if cells.gaps.all() or column.min(skipna=False) == column.max() else None
            )
            if not flaw and name not in kept and len(names) > 1 and reader.styles[name] not in DATE_STYLES:
                values = column.to_numpy()[~cells.gaps]
                in_order = name == first or bool((np.diff(values) > 0).all())
                if is_whole(values) and (
                    is_named_identifier(name, values) or (in_order and counts_rows(name, values))
                ):
                    flaw = "identifiers or row numbers (--keep overrules)"
        if flaw:
            left_out.setdefault(flaw, []).append(repr(name))
        else:
            columns[name] = column
    notes = [f"Left out as {flaw}: {listing(which, 10)}." for flaw, which in left_out.items()]
    if not columns:
        raise ValueError(" ".join(["No column is left to learn from.", *notes]))
    reader.table.notes += notes
    X = pd.DataFrame(columns, copy=False)
    # Only the unusual styles, since pandas copies attrs at every step.
    styles = {name: style for name, style in reader.styles.items() if style != "decimal-point"}
    X.attrs = {"styles": styles} if styles else {}
    return X


def _categories(reader: Reader, name: str, forced: bool) -> tuple[pd.Series, str | None]:
    column = reader.words(name)
    counts = column.value_counts(dropna=False)
    if len(counts) == 1:
        return column, "empty or constant"
    if not forced:
        if is_free_text(counts[counts.index.notna()].to_numpy()):
            return column, "identifiers or free text (--categorical overrules)"
        if len(counts) > MAX_COMMON_CATEGORIES:
            note = f"has {len(counts):,} categories, of which the {MAX_COMMON_CATEGORIES} commonest are used"
            reader.table.notes.append(f"Column {name!r} {note} (--categorical uses all).")
        elif (word := reader.cells[name].first_word_among_values()) is not None:
            reader.table.notes.append(
                f"{reader.cells[name].where(word)} is no number, so the column is read as categories."
            )
    return column, None


def _mirrors(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """The columns whose values pair off one to one with the classes."""
    classes = pd.factorize(y)[0]
    same = lambda column, rows: np.array_equal(pd.factorize(column[:rows])[0], classes[:rows])  # noqa: E731
    return [
        name
        for name, column in X.items()
        if len(y) >= 20 and same(column.array, 200) and same(column.array, None)
    ]
