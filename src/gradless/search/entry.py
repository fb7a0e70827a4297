"""Entering the compiled loop from Python, without Numba's dispatch, which costs more than a small search."""

from collections.abc import Callable
from typing import Any

import numba

from gradless.compiling import argument_type
from gradless.search.loop import loop_for
from gradless.search.method import Method
from gradless.search.run import Run

Loop = Callable[[Any, Run, int], int]

_entry_points: dict[Any, Loop] = {}


def entry_point(method: type[Method], state: Any, run: Run) -> Loop:
    """The method's compiled loop. It checks nothing, so it serves only states laid out as this one."""
    loop = loop_for(method.ask, method.tell, method.has_move_batches, method.is_large)
    if numba.config.DISABLE_JIT:
        return loop
    key = loop, _layout(state)
    if key not in _entry_points:
        _entry_points[key] = loop.compile((argument_type(state), argument_type(run), numba.int64))
    return _entry_points[key]


def _layout(state: Any) -> Any:
    if isinstance(state, tuple):
        return type(state), *map(_layout, state)
    try:
        return state.dtype, state.ndim, state.flags.num
    except AttributeError:
        raise TypeError(
            f"A method's state holds only arrays and `scalars(...)`, not a {type(state).__name__}."
        ) from None
