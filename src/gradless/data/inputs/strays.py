"""Values that lie far from all the others, such as a 9999 that stands for a gap."""

import numpy as np

_STRAY_GAP = 4  # a value is stray if it lies this many times the others' range beyond them
_STRAY_SHARE = 0.05  # and if no more of the rows than this lie so far out
_MARGIN = 0.25  # of that range: where a stray is put
_LEAST_FOLLOWED = 5  # distinct values
_CLEAR_SLOPE = 6.0  # in standard errors


def fences(ordered: np.ndarray) -> tuple[float, float]:
    """The range of some sorted values, with any strays at either end drawn in to just outside the others."""
    distinct = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    most = max(int(_STRAY_SHARE * len(ordered)), 2)
    if len(distinct) < 3:
        return float(ordered[0]), float(ordered[-1])
    with np.errstate(over="ignore"):
        return -_upper_fence(-distinct[::-1], -ordered[most]), _upper_fence(distinct, ordered[-most - 1])


def are_followed(values: np.ndarray, quantities: np.ndarray) -> bool:
    """Whether a target clearly rises or falls among these far values, which are then no strays."""
    if len(np.unique(values)) < _LEAST_FOLLOWED:
        return False
    with np.errstate(all="ignore"):  # a constant target has no correlation
        shares = np.square(np.corrcoef(values, quantities, rowvar=False)[0, 1:])
    return bool(((len(values) - 2) * shares > _CLEAR_SLOPE**2 * (1 - shares)).any())


def _upper_fence(distinct: np.ndarray, least: float) -> float:
    """Just past the first value from `least` on that has a wide gap above it, or else the largest value."""
    last = len(distinct) - 1
    top = distinct[max(distinct.searchsorted(least), last // 2) :]
    ranges = top[:-1] - distinct[last // 20]
    is_before_stray = top[1:] - top[:-1] > _STRAY_GAP * ranges
    is_before_stray &= ranges > 1e-9 * np.abs(top[:-1]) + 1e-290  # more than rounding
    if not is_before_stray.any():
        return float(distinct[-1])
    first = is_before_stray.argmax()
    return float(top[first] + _MARGIN * ranges[first])
