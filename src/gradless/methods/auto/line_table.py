"""Where to look next on a line of which some values are known, after Baudiš and Pošík (2015).

A dip whose parabola promises a new lowest value comes first. Otherwise it is the gap in which the least
curvature would give one, as in STEP (Langerman, Seront and Bersini, 1994).
"""

import math

import numpy as np

from gradless.compiling import inline, outlined
from gradless.search.run import rounded
from gradless.search.space import Vector


@outlined
def insert(places: Vector, heights: Vector, place: float, height: float) -> None:
    """Keep the places in order. The last entry of each is free."""
    k = len(places) - 1
    while k and places[k - 1] > place:
        places[k], heights[k] = places[k - 1], heights[k - 1]
        k -= 1
    places[k], heights[k] = place, height


@outlined
def next_place(places: Vector, heights: Vector, grid: float, least_step: float, turn: int) -> float:
    """A new place between the known ones, or NaN if there is none. The lowest of `heights` is 0."""
    usual, count = 0.0, 0
    for height in heights:
        if height < np.inf:
            usual, count = usual + math.sqrt(height), count + 1
    usual = (usual / count) ** 2
    place = _best_dip(places, heights, 1e-14 * usual, grid, least_step, turn % 2 == 1) if turn % 6 else np.nan
    if not math.isnan(place):
        return place
    easiest, margin = np.inf, 0.01 * usual + 1e-300
    left = math.sqrt(min(heights[0], 4 * usual) + margin)
    for k in range(1, len(places)):
        right, width = math.sqrt(min(heights[k], 4 * usual) + margin), places[k] - places[k - 1]
        if left + right < easiest * width and width > max(1.5 * grid, 4 * least_step):
            easiest, place = (left + right) / width, rounded(places[k] - width / 2, grid)
        left = right
    return place


@inline
def _best_dip(
    places: Vector, heights: Vector, least_gain: float, grid: float, least_step: float, may_balance: bool
) -> float:
    place, lowest = np.nan, -least_gain
    for k in range(1, len(places) - 1):
        if not heights[k - 1] >= heights[k] <= heights[k + 1]:
            continue
        left, right = places[k] - places[k - 1], places[k + 1] - places[k]
        falling, rising = (heights[k] - heights[k - 1]) / left, (heights[k + 1] - heights[k]) / right
        curvature = (rising - falling) / (left + right)
        slope = falling + curvature * left
        floor, shift = heights[k] - slope * slope / (4 * curvature), -slope / (2 * curvature)
        if may_balance and max(left, right) > 5 * min(left, right):  # or a far end would never be replaced
            shift = math.copysign(math.sqrt(left * right), right - left)
        shift = rounded(math.copysign(max(abs(shift), grid), shift), grid)
        if floor < lowest and abs(shift) > least_step and -left < shift < right:
            place, lowest = places[k] + shift, floor
    return place
