"""Several labels at once: target columns that each say whether a row has one."""

import numpy as np
import pandas as pd

from gradless.data.meaning.cells import loosely
from gradless.data.meaning.reader import Reader
from gradless.data.wording import listing

_ABSENT = ("0", "-1", "no", "n", "false", "f", "absent", "negative", "off", "none", "-")
_PRESENT = ("1", "yes", "y", "true", "t", "present", "positive", "on", "x", "+")


def label_words(reader: Reader, name: str) -> list[str]:
    """How a column says that a row lacks its label, and that it has it. Other words go in sorted order."""
    words = sorted(reader.cells[name].labels.dropna().unique())
    if len(words) != 2:
        raise ValueError(
            f"Each of several labels needs two values, such as 0 and 1, and column {name!r} has "
            f"{len(words):,}: {listing(map(repr, words), 5)}."
        )
    return sorted(words, key=lambda word: (loosely(word) not in _ABSENT, loosely(word) in _PRESENT))


def read_labels(reader: Reader, targets: list[str], words: list[list[str]]) -> pd.DataFrame:
    """A column of 0 and 1 for each target, given its `label_words`."""
    columns = {}
    for name, (absent, present) in zip(targets, words, strict=True):
        codes = {loosely(absent): 0, loosely(present): 1}
        if loosely(absent) in _ABSENT and loosely(present) in _PRESENT:
            codes = dict.fromkeys(_ABSENT, 0) | dict.fromkeys(_PRESENT, 1)
        cells = reader.cells[name].labels
        marks = np.array([codes.get(loosely(word), -1) for word in cells.cat.categories])
        columns[name] = marks[cells.cat.codes]
        if columns[name].min() < 0:
            where = reader.cells[name].where(columns[name].argmin())
            raise ValueError(f"{where} is neither {absent!r} nor {present!r}.")
    return pd.DataFrame(columns)
