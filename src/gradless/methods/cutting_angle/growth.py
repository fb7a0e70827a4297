"""Compiled code cannot allocate, so Python lengthens its arrays, within a cap on memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradless.search import Run, Stop


def spare_bytes(state: Any, max_memory: float) -> float:
    """What `state` leaves of a cap in MiB."""
    return max_memory * 2**20 - _bytes_in(state)


def _bytes_in(state: Any) -> int:
    return sum(map(_bytes_in, state)) if isinstance(state, tuple) else int(state.nbytes)


def lengthen(arrays: Any, names: Sequence[str], spare: float, run: Run) -> Any:
    """Double the named arrays of a NamedTuple, as far as `spare` bytes go. With no room, stop the search."""
    old = {name: getattr(arrays, name) for name in names}
    length = len(old[names[0]])
    # Half is left for the state's other arrays.
    extra = int(min(length, spare / 2 // sum(array[:1].nbytes for array in old.values())))
    if extra < length / 16:
        run.status["stop"] = Stop.MEMORY_FULL
        return arrays
    new = {name: np.zeros((length + extra, *array.shape[1:]), array.dtype) for name, array in old.items()}
    for name, array in old.items():
        new[name][:length] = array
    return arrays._replace(**new)
