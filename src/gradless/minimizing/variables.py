"""The user's start and bounds, and the space that a method sees."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds

from gradless.search import Space
from gradless.search.space import FAR, Vector


class Variables(NamedTuple):
    """A start inside its bounds. Methods see only the free variables: those whose two bounds differ."""

    start: Vector
    lower: Vector
    upper: Vector
    free: NDArray[np.intp]

    @classmethod
    def read(cls, x0: ArrayLike | None, bounds: Any) -> Self:
        """Check what the user gave. The start defaults to the centre, and is moved inside the bounds."""
        if x0 is None and bounds is None:
            raise ValueError("Give a start x0, bounds, or both.")
        start = None if x0 is None else _read_start(x0)
        lower, upper = _read_bounds(Bounds() if bounds is None else bounds, start)
        if start is None:
            if (unbounded := np.flatnonzero(upper - lower >= FAR)).size:
                raise ValueError(f"Variable {unbounded[0]} needs two finite bounds, or else give a start x0.")
            start = (lower + upper) / 2
        return cls(np.clip(start, lower, upper), lower, upper, np.flatnonzero(lower < upper))

    def space(self) -> Space:
        """A first step is a fifth of a variable's range or, on an open one, half its size."""
        # With nothing free, the search is one evaluation, but a method still needs a variable.
        start, lower, upper = (vector[self.free if self.free.size else [0]] for vector in self[:3])
        boxed = (lower < upper) & (upper - lower < FAR)
        scale = np.where(boxed, (upper - lower) / 5, np.maximum(np.abs(start), 1.0) / 2)
        spread = np.where(boxed, lower, start - 2 * scale), np.where(boxed, upper, start + 2 * scale)
        min_step = 1e-12 * np.minimum(scale, 1.0)
        return Space.around(start, lower=lower, upper=upper, scale=scale, spread=spread, min_step=min_step)

    def complete(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """A copy of a method's point or points, with the fixed variables put back."""
        if len(self.free) == len(self.start):
            return points.copy()
        whole = np.empty((*points.shape[:-1], len(self.start)))
        whole[...] = self.start
        whole[..., self.free] = points
        return whole


def _read_start(x0: ArrayLike) -> Vector:
    try:
        start = np.atleast_1d(np.asarray(x0)).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"x0 must be a list of real numbers, not {x0!r}.") from None
    if start.ndim != 1 or start.size == 0:
        raise ValueError(f"x0 must be a flat list of one or more numbers, but its shape is {start.shape}.")
    if (bad := np.flatnonzero(~(np.abs(start) < FAR))).size:
        raise ValueError(f"x0 must be finite and below {FAR:g}, but x0[{bad[0]}] is {start[bad[0]]}.")
    return start


def _read_bounds(bounds: Any, start: Vector | None) -> tuple[Vector, Vector]:
    if isinstance(bounds, Bounds):
        pairs = np.column_stack([bounds.lb, bounds.ub]).astype(np.float64)
        if start is not None and len(pairs) == 1:
            pairs = pairs.repeat(len(start), axis=0)
    else:
        pairs = _read_pairs(bounds)
    if start is not None and len(pairs) != len(start):
        raise ValueError(f"x0 has {len(start)} variables, but there are bounds for {len(pairs)}.")
    if (bad := np.flatnonzero(~((pairs[:, 0] < FAR) & (pairs[:, 1] > -FAR)))).size:
        raise ValueError(f"The bounds of variable {bad[0]} hold no finite number: {pairs[bad[0]].tolist()}.")
    if (bad := np.flatnonzero(pairs[:, 0] > pairs[:, 1])).size:
        low, high = pairs[bad[0]]
        raise ValueError(f"The bounds of variable {bad[0]} are reversed: {low} is above {high}.")
    return np.maximum(pairs[:, 0], -FAR), np.minimum(pairs[:, 1], FAR)


def _read_pairs(bounds: Any) -> NDArray[np.float64]:
    try:
        given = np.array([(low, high) for low, high in bounds], dtype=object)
        is_open = np.equal(given, np.array(None))
        pairs = np.where(is_open, [-np.inf, np.inf], given).astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "bounds must hold one (lower, upper) pair of numbers for each variable, as in [(0, 1), (-5, 5)]."
        ) from None
    if (bad := np.argwhere(~(np.isfinite(pairs) | is_open))).size:
        raise ValueError(
            f"The bounds of variable {bad[0, 0]} must be finite, not {pairs[bad[0, 0]].tolist()}. "
            "To leave a side open, write None and give a start x0."
        )
    return pairs
