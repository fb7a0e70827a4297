"""Recognising columns that name rows instead of describing them.

A counter and a measurement such as 58, 59 ... 72 can hold the same numbers, so the target helps to tell them
apart. Dense counters are found in any order of the rows, and in a part of them, which is all that a fold has.
"""

import functools
import re
from typing import Any

import numpy as np

MAX_COMMON_CATEGORIES = 255

_SURELY = re.compile(r"(?:^| )(?:id|uuid|guid)$|^id |^(?:row|patient|customer|user|sample|record)id$")
_ROW_NAME = re.compile(
    r"(?:|index|idx|no|nr|rows?|row ?(?:num|number|names?)|unnamed \d+|level 0|obs|record|case|sample)"
)
_PERHAPS = re.compile(r"(?:^| )(?:no|nr|num|number|idx|key|code|serial)$")
_AXIS = re.compile(
    r"(?:^| )(?:[xt]\d*|time\w*|date|year|month|week|day|hour|minute|second|age|step|epoch|dose)s?(?: |$)"
)
# Names that are believed, if the values lie in this range, even where they give the class away.
_CREDIBLE = {
    r"\b(?:years?|yr)\b": (1500, 2100),
    r"\bage\b": (2, 120),
    r"time|stamp|date|epoch": (1e9, np.inf),
}


def is_whole(values: Any) -> bool:
    numbers = np.asarray(values)
    return all(((part == np.round(part)) & (np.abs(part) < 2**63)).all() for part in (numbers[:200], numbers))


def is_identifier(name: Any, values: np.ndarray, target: np.ndarray | None) -> bool:
    """Whether numbers, with no gaps, name or count the rows. An integer `target` numbers the classes.

    The name decides if the values bear it out. Otherwise they must count, or rise through a table that is
    sorted by class. docs/files.md lists the counts that are kept as measurements.
    """
    if not is_whole(values):
        return False
    words = words_of(name)
    if is_named_identifier(name, values):  # but a Reynolds number is a measurement
        is_sure = _SURELY.search(words) or _ROW_NAME.fullmatch(words)
        return bool(is_sure or _has_classes(target) or not _explains(target, values))
    if _is_credible(words, values):
        return False
    if step := _counting_step(values):
        return _counts_rows(words, values, step, target)
    is_sorted = len(values) >= 20 and abs(np.sign(np.diff(values)).sum()) == len(values) - 1
    return bool(is_sorted and _has_classes(target) and _ranks(target, values))


def _counts_rows(words: str, values: np.ndarray, step: int, target: np.ndarray | None) -> bool:
    """Whether numbers that take each value once are row numbers, and not a measurement."""
    # A measurement that does so has a short run, which starts well above zero.
    from_start = step == 1 and -1 <= values.min() <= max(1, len(values) / 10)
    is_modest = values.max() < 1000 or 1500 <= values.min() <= values.max() <= 2100
    may_be_measured = not from_start and len(values) <= 200 and (is_modest or step > 1)
    if _has_classes(target) and _follows(target, values):
        is_age = values.max() <= 100 and not _ranks(target, values)
        return not (may_be_measured and (len(values) <= 30 or is_age))
    if may_be_measured or _AXIS.search(words):
        return False
    if step > 1 or values.min() > 1e9:  # such as depths or timestamps
        return _ranks(target, values)
    is_long_count = from_start and len(values) > 100
    return _has_classes(target) or is_long_count or not _explains(target, values)


def _is_credible(words: str, values: np.ndarray) -> bool:
    ranges = (ends for name, ends in _CREDIBLE.items() if re.search(name, words))
    return any(low <= values.min() and values.max() <= high for low, high in ranges)


def _has_classes(target: np.ndarray | None) -> bool:
    return target is not None and target.dtype.kind != "f"


def _explains(target: np.ndarray | None, values: np.ndarray) -> bool:
    """Whether the target follows the values, and not merely because the table was sorted by it."""
    return _follows(target, values) and not _ranks(target, values)


def is_named_identifier(name: Any, values: np.ndarray) -> bool:
    """Whether numbers are ids, as the column's name suggests and their variety bears out."""
    words = words_of(name)
    surely = _SURELY.search(words)
    if not (surely or _ROW_NAME.fullmatch(words) or _PERHAPS.search(words)) or not is_whole(values):
        return False
    distinct = len(np.unique(values))
    return distinct >= max(5, 0.95 * len(values)) or bool(
        surely and distinct > min(100, len(values) / 10 + 10)
    )


def is_free_text(counts: np.ndarray) -> bool:
    """Whether words repeat too seldom to be categories, given how often each occurs."""
    rows = counts.sum()
    if len(counts) > MAX_COMMON_CATEGORIES:
        return bool(len(counts) > rows / 2)
    return bool(len(counts) == rows >= 10 or len(counts) > max(20, rows / 2))


@functools.lru_cache(4096)
def words_of(name: Any) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


def _counting_step(values: np.ndarray) -> int:
    """The step of numbers that hardly ever repeat, though independent draws this close would. Otherwise 0."""
    rows = len(values)
    if rows < 10 or np.ptp(values) < 0.9 * rows:
        return 0
    steps = np.diff(np.sort(values)).astype(np.int64)
    step = int(np.gcd.reduce(steps))
    places = steps.sum() / step + 1
    expected_repeats = min(rows, rows * (rows - 1) / 2 / places)
    is_close = places < 1.5 * rows or expected_repeats >= 7
    return step if is_close and np.count_nonzero(steps == 0) <= expected_repeats / 20 else 0


def _follows(target: np.ndarray | None, values: np.ndarray) -> bool:
    """Whether rows that are neighbours by these values have targets far more alike than any two rows."""
    if target is None:
        return False
    target = target[np.argsort(values)]
    if target.dtype.kind != "f":
        shares = np.bincount(target) / len(target)
        return bool(np.mean(np.diff(target) != 0) < (1 - shares @ shares) / 2)
    # Von Neumann's ratio, which by chance is 1, give or take 1 / sqrt(rows).
    most = np.clip(1 - 3 / np.sqrt(len(target)), 0.5, 0.8)
    return bool(np.any(np.mean(np.diff(target, axis=0) ** 2, axis=0) < most * 2 * target.var(axis=0)))


def _ranks(target: np.ndarray | None, values: np.ndarray) -> bool:
    """Whether the values put the target in order, as row numbers do in a file that is sorted by it."""
    if target is None:
        return False
    steps = np.diff(target[np.argsort(values)], axis=0)
    if target.dtype.kind != "f":
        return bool(np.count_nonzero(steps) < len(np.unique(target)))
    return bool(np.any((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)))
