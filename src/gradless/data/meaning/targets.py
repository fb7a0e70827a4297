"""Reading the target: whether it holds classes or quantities, and which rows have one."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gradless.data.meaning.cells import BLANKS, GAPS, loosely
from gradless.data.meaning.identifiers import is_free_text, is_identifier, is_named_identifier, is_whole
from gradless.data.meaning.reader import Reader
from gradless.data.meaning.styles import is_date
from gradless.data.meaning.typed import spell
from gradless.data.wording import count, listing

TASKS = ("classification", "multilabel", "regression")
MAX_CLASSES = 1_000
_FEW = 20  # up to this many distinct whole numbers are classes
_LABEL = re.compile(r"(?i)class(?!es)|label|categ|digit|rating|grade|stars|type|quality")


def choose_task(reader: Reader, targets: list[str], task: str | None, *, is_named: bool) -> str:
    """`is_named` says that the user chose the targets, which may then be any numbers."""
    if task not in (None, *TASKS):
        raise ValueError(f"--task takes 'classification', 'multilabel' or 'regression', not {task!r}.")
    if task in ("classification", "multilabel") and len(targets) > 1:
        return "multilabel"
    if task == "multilabel":
        raise ValueError("--task multilabel needs a column for each label, as in --target a,b,c.")
    for name in targets:
        flaw = _flaw(reader, name, "regression" if len(targets) > 1 else task)
        if not (flaw or is_named) and _is_mostly_empty(reader, name):
            flaw = "it is mostly empty (naming it overrules)"
        if not (flaw or task or is_named) and _numbers_rows(reader, name):
            flaw = "it is an identifier (--task regression overrules)"
        if flaw:
            others = [other for other in list(reader.cells)[:200] if _would_do(reader, other)]
            advice = f"Choose another with --target: {listing(others)}." if others else "No column would do."
            raise ValueError(f"Column {name!r} cannot be the target: {flaw}. {advice}")
    if task:
        return task
    return "classification" if len(targets) == 1 and _holds_classes(reader, targets[0]) else "regression"


def keep_labelled(
    reader: Reader, targets: list[str], task: str, classes: Collection[str] | None = None
) -> Reader:
    """Leave out the rows that have no target. `classes` holds a trained model's labels, spelled loosely."""
    table = reader.table
    if task == "regression":
        labelled = np.all([_has_quantity(reader, name) for name in targets], axis=0)
    else:
        labelled = np.all([_has_class(reader, name, classes) for name in targets], axis=0)
    if labelled.all():
        return reader
    if not labelled.any():
        raise ValueError(f"No row has a value for {listing(targets)}.")
    has_total = task == "regression" and any(not reader.cells[name].gaps[~labelled].all() for name in targets)
    which = "no target or only a total" if has_total and not labelled[-1] else "no target"
    table.notes.append(
        f"Left out {count((~labelled).sum(), 'row')} with {which} (row {listing(table.rows[~labelled], 5)})."
    )
    table.keep(labelled)
    return Reader(table, reader.options, reader.trained)


def read_targets(reader: Reader, targets: list[str], task: str) -> Any:
    if task == "regression":
        columns = [reader.values(name) for name in targets]
        return columns[0] if len(columns) == 1 else pd.concat(columns, axis=1)
    labels = reader.cells[targets[0]].labels
    for word in labels.cat.categories.intersection(GAPS):
        reader.table.notes.append(
            f"{word!r} is read as a class. If it marks rows with no label, say --missing {word}."
        )
    plain = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in labels.cat.categories)
    return labels.astype(np.int64 if plain else object)


def _has_quantity(reader: Reader, name: str) -> np.ndarray:
    if not reader.cells[name].styles:
        raise ValueError(f"Column {name!r} cannot be the target: regression needs numbers.")
    values = reader.values(name).to_numpy()
    present, last = ~np.isnan(values), values[-1]
    # A last row that is the sum of the others is a total, whatever it is called.
    if present.sum() > 10 and abs(last) > 2 * np.nanmax(np.abs(values[:-1])):
        present[-1] = not np.isclose(last, np.nansum(values[:-1]), rtol=1e-3, atol=0)
    return present


def _has_class(reader: Reader, name: str, classes: Collection[str] | None) -> np.ndarray:
    labels = reader.cells[name].labels
    counts = labels.value_counts()
    gaps = [
        word
        for word in counts.index.intersection(GAPS)
        if (_marks_gaps(reader, name, word, counts) if classes is None else loosely(word) not in classes)
    ]
    return (labels.notna() & ~labels.isin(gaps)).to_numpy()


def key_by_label(typed: Mapping[Any, Any], y: Any, table: str) -> dict[Any, Any]:
    """Replace keys as someone typed them, such as "1" or "YES", by the labels of `y`."""
    labels = {loosely(spell(label)): label for label in pd.unique(y).tolist()}
    if unknown := [word for word in typed if loosely(spell(word)) not in labels]:
        raise ValueError(f"{table} has no class {unknown[0]!r}. Its classes are: {listing(labels.values())}.")
    return {labels[loosely(spell(word))]: value for word, value in typed.items()}


def _marks_gaps(reader: Reader, name: str, word: str, counts: pd.Series) -> bool:
    """NA is a class, unless the other labels are numbers, or it is rare and marks gaps in other columns."""
    if reader.cells[name].styles and not reader.cells[name].gaps.all():
        return True
    rare = counts[word] < min(counts.sum() / 10, counts.drop(word).min() / 2)
    return rare and any(cells.styles and cells.among([word]).any() for cells in reader.cells.values())


def _holds_classes(reader: Reader, name: str) -> bool:
    cells = reader.cells[name]
    if not cells.styles or cells.is_padded_code() or cells.has_at_most(2):
        return True
    return _numbers_are_classes(name, reader.values(name).dropna())


def _numbers_are_classes(name: str, values: pd.Series) -> bool:
    """Whether a numeric target holds class codes or ratings, and not quantities."""
    counts = values.value_counts().sort_index()
    if len(counts) == 2 or not is_whole(values):
        return len(counts) == 2
    if len(counts) <= _FEW:
        return len(values) >= 2 * len(counts) and (bool(_LABEL.search(name)) or not _are_counts(counts))
    # Many classes are numbered from 0 or 1, and are about equally common. Counts and ages are not.
    numbered = values.min() in (0, 1) and values.max() - values.min() + 1 == len(counts)
    return bool(numbered and len(counts) <= 50 and counts.min() >= max(5, counts.max() / 2))


def _are_counts(frequencies: pd.Series) -> bool:
    """Whether whole numbers peak and then thin out into a long tail. A rating's scale ends instead."""
    values, rows = frequencies.index.to_numpy(), frequencies.to_numpy()
    if len(values) < 6 or values[0] < 0 or np.median(np.diff(values[:6])) > 1:
        return False
    mean = np.average(values, weights=rows)
    variance = np.average((values - mean) ** 2, weights=rows)
    is_spread = values[0] <= 1 or variance > mean / 2  # as a Poisson count is, and marks of 3 to 9 are not
    leans_low = values[-1] - mean > 1.2 * (mean - values[0])
    is_no_scale = (is_spread and (leans_low or values[-1] > 10)) or len(values) > 11
    is_thin = (
        rows[-1] <= max(2, rows[1:].max() / (4 if len(values) > 11 else 7))
        and rows[-2:].sum() <= rows.max() / 2
    )
    rows = rows[values > 0]  # zeros are often in excess
    rises, noise = np.diff(rows), 3 * np.sqrt(rows[1:] + rows[:-1])
    keeps_falling = (rises <= noise)[rows.argmax() :].all()
    has_no_cliff = (np.abs(rises) <= 12 * np.minimum(rows[1:], rows[:-1]) + noise).all()
    return bool(is_no_scale and is_thin and keeps_falling and has_no_cliff)


def _flaw(reader: Reader, name: str, task: str | None) -> str | None:
    cells = reader.cells[name]
    if cells.gaps.all() and cells.among(GAPS).all():
        return "it is empty"
    if cells.styles and task != "classification":
        if is_date(cells.styles[0]):
            return "it holds dates"
        if task == "regression" or not _holds_classes(reader, name):
            return None
    if task == "regression":
        return "regression needs numbers, and it holds words"
    counts = cells.labels.value_counts().to_numpy()
    if len(counts) > max(_FEW, counts.sum() / 2) or (is_free_text(counts) and counts.max() == 1):
        return f"it is an identifier or free text ({len(counts):,} values in {counts.sum():,} rows)"
    if len(counts) > MAX_CLASSES:
        return f"it has {len(counts):,} classes, and the limit is {MAX_CLASSES:,}"
    return None


def _is_mostly_empty(reader: Reader, name: str) -> bool:
    """As a last column of remarks is."""
    cells = reader.cells[name]
    return bool(cells.gaps.mean() > 0.8 and cells.among(BLANKS).mean() > 0.8)


def _numbers_rows(reader: Reader, name: str) -> bool:
    if _holds_classes(reader, name):
        return False
    values = reader.values(name).dropna().to_numpy()
    rises = len(values) > _FEW and (np.diff(values) > 0).all()
    return is_named_identifier(name, values) or bool(rises and is_identifier(name, values, None))


def _would_do(reader: Reader, name: str) -> bool:
    try:
        varies = len(reader.cells[name].text.unique()) > 1
        is_unfit = _flaw(reader, name, None) or _is_mostly_empty(reader, name) or _numbers_rows(reader, name)
        return varies and not is_unfit
    except ValueError:
        return False
