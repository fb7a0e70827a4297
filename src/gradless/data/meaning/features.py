"""Reading the columns of a file that a model should learn from, with a note on each doubt."""

import numpy as np
import pandas as pd

from gradless.data.meaning import policy
from gradless.data.meaning.policy import Column
from gradless.data.meaning.reader import Reader
from gradless.data.wording import listing

_ADVICE = {
    policy.CONSTANT: "",
    policy.NUMBERING: " (--keep overrules)",
    policy.FREE_TEXT: " (--categorical overrules)",
}


def read_features(
    reader: Reader, names: list[str], forced: list[str], kept: list[str], target: np.ndarray
) -> pd.DataFrame:
    """`forced` columns are categories, and they and `kept` ones are never left out."""
    columns = [
        Column(name, reader.cells[name].words().array, None)
        if name in forced or not reader.cells[name].styles
        else Column(name, reader.values(name).to_numpy(), reader.styles[name])
        for name in names
    ]
    flaws = policy.left_out(columns, target, {*forced, *kept})
    reasons = [
        f"Left out as {flaw}{advice}: {listing(which, 10)}."
        for flaw, advice in _ADVICE.items()
        if (which := [repr(name) for name in flaws if flaws[name] == flaw])
    ]
    columns = [column for column in columns if column.name not in flaws]
    if not columns:
        raise ValueError(" ".join(["No column is left to learn from.", *reasons]))

    notes = reader.table.notes
    for name, values, style in columns:
        cells = reader.cells[name]
        if style is None and name not in forced and (word := cells.first_word_among_values()) is not None:
            notes.append(f"{cells.where(word)} is no number, so the column is read as categories.")
        if name == names[0] and isinstance(values, pd.Categorical) and _heads_groups(values):
            notes.append(
                f"Column {name!r} has each word once, over gaps. If they mean the same again, fill them in."
            )
        if target.dtype.kind != "f" and _mirrors(values, target):
            notes.append(
                f"Column {name!r} mirrors the target exactly. If it gives the answer away, --drop it."
            )
    notes += reasons
    X = pd.DataFrame({name: values for name, values, _ in columns}, copy=False)
    # "chosen" keeps a fit on a part of the rows from choosing its columns otherwise.
    X.attrs = reader.attrs() | {"chosen": X.shape[1]}
    return X


def _heads_groups(words: pd.Categorical) -> bool:
    """Whether words stand only in the first row of their groups, as in a pivot table."""
    filled = words.codes >= 0
    return bool(filled[0] and 1 < len(words.categories) == filled.sum() < len(words) / 2)


def _mirrors(values: np.ndarray | pd.Categorical, classes: np.ndarray) -> bool:
    """Whether the values pair off one to one with the classes. The first rows usually settle it."""
    return len(classes) >= 20 and all(
        np.array_equal(pd.factorize(values[:rows])[0], classes[:rows]) for rows in (200, None)
    )
