"""Reading a new file for a trained model: each column by name, and as it was read in training."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gradless.data.files.headers import Expected
from gradless.data.files.sources import ReadOptions, open_table
from gradless.data.files.table import RawTable
from gradless.data.inputs.encoding import Encoder
from gradless.data.meaning.cells import GAPS, loosely, name_key
from gradless.data.meaning.labels import read_labels
from gradless.data.meaning.reader import Reader, Trained
from gradless.data.meaning.targets import keep_labelled, read_targets
from gradless.data.meaning.typed import spell
from gradless.data.problem import Names, Problem, name_of, source_of
from gradless.data.wording import count, listing
from gradless.data.writing import PathLike

_FAR = 10  # times the training range


class NoTrueValues(ValueError):
    """The file has the model's inputs, but not its targets."""


def open_for(encoder: Encoder, source: dict[str, Any], path: PathLike, options: ReadOptions) -> Reader:
    """Open a file and give its columns the model's names. `source` describes the training file, if any."""
    names = encoder.titles
    needed = [names[position] for position in encoder.used]
    options = dataclasses.replace(options, missing=(*options.missing, *source.get("missing", ())))
    words = {level for category in encoder.categories for level in category.levels}
    table = open_table(path, options, Expected(needed, words))
    named = bool(encoder.names and source.get("header", True))
    if not (named and table.has_header) and not (table.has_header and set(needed) <= set(table.columns)):
        _name_by_position(table, names, source)
    spare = {name_key(name): name for name in table.columns if name not in names}
    for name in (*needed, *source.get("targets", ())):
        if name not in table.columns and name_key(name) in spare:
            table.columns[name] = table.columns[spare.pop(name_key(name))]
    if missing := [repr(name) for name in needed if name not in table.columns]:
        raise ValueError(
            f"The model needs {count(len(missing), 'column')} that the file lacks: {listing(missing)}. "
            f"The file has: {listing(table.columns)}."
        )
    ranges = zip(encoder.numbers, encoder.scaler.low.tolist(), encoder.scaler.high.tolist(), strict=True)
    return Reader(
        table, options, {names[position]: Trained(style, *ends) for (position, style), *ends in ranges}
    )


def _name_by_position(table: RawTable, names: Sequence[str], source: dict[str, Any]) -> None:
    """Without names on both sides, a file must be laid out as in training, with or without targets."""
    targets = source.get("targets") or ["target"]
    whole = source.get("columns") or [*names, *targets]
    for layout in (whole, [name for name in whole if name not in targets], names):
        if len(layout) == len(table.columns):
            renamed = dict(zip(layout, table.columns.values(), strict=True))
            table.columns = renamed | {
                name: cells
                for name, cells in table.columns.items()
                if table.has_header and name not in renamed
            }
            table.notes.append(f"Columns are matched by position, as: {listing(layout, 10)}.")
            return
    lacking = "The model has no column names" if table.has_header else "The file has no header"
    raise ValueError(
        f"{lacking}, so columns are matched by position. That needs {len(whole) - len(targets)} columns, "
        f"or {len(whole)} with the target, and the file has {len(table.columns)}."
    )


def read_inputs(reader: Reader, encoder: Encoder) -> pd.DataFrame:
    """Return the frame that the encoder expects. Columns that it ignores are filled with gaps."""
    names = encoder.titles
    columns = dict.fromkeys(names, pd.Series(np.broadcast_to(np.nan, len(reader.table.rows)), copy=False))
    for position, levels, _ in encoder.categories:
        columns[names[position]] = reader.cells[names[position]].words(levels)
    for name, (_, low, high) in reader.trained.items():
        columns[name] = reader.values(name)
        values, reach = columns[name].to_numpy(), _FAR * (high - low)
        far = np.flatnonzero((values < low - reach) | (values > high + reach))
        if len(far) and reach:
            reader.table.notes.append(
                f"{reader.cells[name].where(far[0])} is far outside the training range, {low:g} to {high:g} "
                f"({count(len(far), 'such row')}). The model knows nothing about such values."
            )
    if empty := [repr(names[i]) for i in encoder.used if _is_empty(columns[names[i]])]:
        reader.table.notes.append(f"The model uses columns that are empty here: {listing(empty, 10)}.")
    frame = pd.DataFrame(columns, copy=False)
    return frame if encoder.names else frame.set_axis(range(len(names)), axis=1)


def _is_empty(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return bool(column.cat.categories.isin(GAPS).all())
    return bool(np.isnan(column.to_numpy()).all())


def read_examples(
    encoder: Encoder,
    source: dict[str, Any],
    task: str,
    classes: np.ndarray | None,
    path: PathLike,
    *,
    target: Names = None,
    **options: Any,
) -> Problem:
    """Read labelled rows for a trained model, with each label spelled as in its `classes`."""
    reader = open_for(encoder, source, path, ReadOptions(**options))
    inputs = set(encoder.titles)
    targets = (
        reader.find(target)
        or source.get("targets")
        or [name for name in reader.cells if name not in inputs][-1:]
    )
    if not targets or not set(targets) <= set(reader.cells):
        wanted = f" ({listing(targets)})" if targets else ""
        raise NoTrueValues(
            f"The file lacks the true values{wanted}. If they have another name, give --target."
        )
    known = {loosely(spell(label)): label for label in ([] if classes is None else classes.tolist())}
    reader = keep_labelled(reader, targets, task, known)
    if task == "multilabel":
        if len(targets) != len(words := source.get("labels") or [["0", "1"]] * len(targets)):
            raise ValueError(f"The model predicts {len(words)} labels. Name as many with --target.")
        y = read_labels(reader, targets, words)
    elif classes is None:
        y = read_targets(reader, targets, task)
    else:
        labels = reader.cells[targets[0]].words(list(map(spell, known.values())))
        spellings = np.array([known.get(loosely(word), word) for word in labels.cat.categories], object)
        y = pd.Series(spellings[labels.cat.codes], name=targets[0], dtype=object).infer_objects()
        if (strange := ~y.isin(known.values())).any():
            where = reader.cells[targets[0]].where(strange.argmax())
            if strange.all():
                raise ValueError(
                    f"{where} is not one of the model's classes, and nor is any other label. "
                    f"The classes are: {listing(known.values())}."
                )
            reader.table.notes.append(
                f"{where} is not one of the model's classes ({count(strange.sum(), 'such row')})."
            )
    X = read_inputs(reader, encoder)
    source = source_of(reader, targets) | source | {"targets": targets, "form": reader.table.form}
    return Problem(name_of(path), X, y, task, None, [], reader.table.notes, source, reader.table.weights)
