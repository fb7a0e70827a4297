"""The steepest slope between any two evaluated points.

Comparing each new point with all the others takes quadratic time. So the points form a k-d tree whose nodes
know the range of their subtree's coordinates and values, and a subtree too far or too level is skipped.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.search.space import Vector

# How distance is measured: by a norm in the user's units, or by the cones' own gauge in the unit cube.
EUCLIDEAN, MAXIMUM, MANHATTAN, GAUGE = range(4)
NORMS = {"euclidean": EUCLIDEAN, "max": MAXIMUM, "manhattan": MANHATTAN}

NONE = 0  # as a child: the first sample is nobody's child
SAMPLE_ARRAYS = "table", "low", "high", "children", "pending"


class Samples(NamedTuple):
    scalars: Scalars
    widths: Vector  # of the user's box
    table: NDArray[np.float64]  # rows of a point in the unit cube and then its value
    low: NDArray[np.float64]  # the least of each column over the subtree's finite samples
    high: NDArray[np.float64]
    children: NDArray[np.int32]
    pending: NDArray[np.int32]

    @classmethod
    def empty(cls, widths: Vector, capacity: int) -> Self:
        table, low, high = (np.zeros((capacity, len(widths) + 1)) for _ in range(3))
        children, pending = np.zeros((capacity, 2), np.int32), np.zeros(capacity, np.int32)
        return cls(scalars(count=0, root=-1), widths, table, low, high, children, pending)


@routine
def link(samples: Samples, number: int) -> None:
    """Hang a sample whose value is finite in the tree."""
    sample, node, axis = samples.table[number], samples.scalars.root, 0
    for i in range(len(sample)):
        samples.low[number, i] = samples.high[number, i] = sample[i]
    if node < 0:
        samples.scalars.root = number
        return
    while node != number:
        for i in range(len(sample)):
            samples.low[node, i] = min(samples.low[node, i], sample[i])
            samples.high[node, i] = max(samples.high[node, i], sample[i])
        side = int(sample[axis] > samples.table[node, axis])
        if samples.children[node, side] == NONE:
            samples.children[node, side] = number
        node, axis = samples.children[node, side], (axis + 1) % len(samples.widths)


@routine
def steepest(samples: Samples, number: int, metric: int, slope: float, noise: float) -> float:
    """The larger of `slope` and the steepest slope to a linked sample, with `noise` taken off each rise."""
    sample = samples.table[number]
    samples.pending[0], waiting = samples.scalars.root, 1
    while waiting:
        waiting -= 1
        node = samples.pending[waiting]
        if _slope_to(samples.low[node], samples.high[node], sample, samples.widths, metric, noise) > slope:
            other = samples.table[node]
            slope = max(slope, _slope_to(other, other, sample, samples.widths, metric, noise))
            for side in range(2):
                if samples.children[node, side] != NONE:
                    samples.pending[waiting] = samples.children[node, side]
                    waiting += 1
    return slope


@inline
def _slope_to(low: Vector, high: Vector, sample: Vector, widths: Vector, metric: int, noise: float) -> float:
    """A slope that none between `sample` and a sample from `low` to `high` exceeds; exact for one sample."""
    d = len(widths)
    rise, fall = high[d] - sample[d] - noise, sample[d] - low[d] - noise
    up = down = low_total = high_total = 0.0
    for i in range(d):
        below, above = low[i] - sample[i], sample[i] - high[i]
        if metric == GAUGE:
            up, down = max(up, below), max(down, above)
            low_total, high_total = low_total + below, high_total + above
        else:
            gap = max(below, above, 0.0) * widths[i]
            if metric == MAXIMUM:
                up = down = max(up, gap)
            else:
                up = down = up + gap * gap if metric == EUCLIDEAN else up + gap
    if metric == EUCLIDEAN:
        up = down = math.sqrt(up)
    return max(rise / max(up, high_total, 1e-300), fall / max(down, low_total, 1e-300))
