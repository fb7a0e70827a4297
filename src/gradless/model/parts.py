"""An observation or an action as a list of arrays, so that a controller needs no Gymnasium to act."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Part(NamedTuple):
    """One array of numbers or of choices."""

    path: tuple[str | int, ...]  # the keys of dictionaries and the positions in tuples that lead to it
    shape: tuple[int, ...]
    dtype: str
    counts: tuple[int, ...] = ()  # for choices: how many values each item can take
    starts: tuple[int, ...] = ()  # and the lowest of them

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def width(self) -> int:
        """Its inputs or outputs in a network: one for each number, and for each value of a choice."""
        return sum(self.counts) or self.size


def width_of(parts: Sequence[Part]) -> int:
    return sum(part.width for part in parts)


def flatten(parts: Sequence[Part], observation: Any) -> np.ndarray:
    """The parts in a row, each choice as a 0 or 1 for each of its values."""
    arrays = []
    for part in parts:
        try:
            item = observation
            for key in part.path:
                item = item[key]
            values = np.asarray(item, np.float64).reshape(part.size)
        except (LookupError, TypeError, ValueError):
            raise ValueError(
                f"{_name('observation', part)} must be numbers of shape {part.shape}, "
                f"but the observation is {observation!r}."
            ) from None
        arrays.append(_one_hot(part, values) if part.counts else values)
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def assemble(parts: Sequence[Part], values: np.ndarray) -> Any:
    """An action from its values: those of the parts that are numbers, and then those of the choices."""
    if not parts[0].path:
        return _item(parts[0], values)
    arrays, start = {}, 0
    for part in _numbers_first(parts):
        arrays[part.path] = _item(part, values[start : start + part.size])
        start += part.size
    return _nested(arrays)


def input_names(parts: Sequence[Part]) -> list[str]:
    """A name for each item that `flatten` gives."""
    names = []
    for part in parts:
        items = _item_names("observation", part)
        choices = zip(items, part.starts, part.counts, strict=False)
        names += [f"{item} == {start + k}" for item, start, count in choices for k in range(count)] or items
    return names


def output_names(parts: Sequence[Part]) -> list[str]:
    """A name for each value that `assemble` takes."""
    return [name for part in _numbers_first(parts) for name in _item_names("action", part)]


def _item(part: Part, values: np.ndarray) -> Any:
    return int(values[0]) if part.counts and not part.shape else values.reshape(part.shape).astype(part.dtype)


def _numbers_first(parts: Sequence[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: bool(part.counts))


def _one_hot(part: Part, values: np.ndarray) -> np.ndarray:
    marks, first = np.zeros(part.width), 0
    for value, start, count in zip(values.tolist(), part.starts, part.counts, strict=True):
        if not start <= value < start + count:
            raise ValueError(
                f"{_name('observation', part)} must be from {start} to {start + count - 1}, not {value:g}."
            )
        marks[first + int(value) - start] = 1.0
        first += count
    return marks


def _nested(arrays: dict[tuple[str | int, ...], Any]) -> Any:
    if () in arrays:
        return arrays[()]
    branches: dict[Any, Any] = {}
    for (key, *rest), array in arrays.items():
        branches.setdefault(key, {})[tuple(rest)] = array
    if isinstance(key, str):
        return {key: _nested(branch) for key, branch in branches.items()}
    return tuple(_nested(branches[position]) for position in sorted(branches))


def _name(whole: str, part: Part) -> str:
    return whole + "".join(f"[{key!r}]" for key in part.path)


def _item_names(whole: str, part: Part) -> list[str]:
    return [_name(whole, part) + (str(list(index)) if index else "") for index in np.ndindex(part.shape)]
