"""Weights on a grid: each layer's weights are small whole numbers times one step."""

import numpy as np

from gradless.network import Network
from gradless.search.space import Vector


def best_steps(network: Network, weights: Vector, levels: int) -> list[float]:
    """For each layer, the step whose grid lies closest to the weights."""
    top, steps = levels // 2, []
    for layer in network.neurons(np.abs(weights)):
        sizes = layer[:, :-1].ravel()
        candidates = (sizes.max() or 1.0) / top * np.geomspace(0.1, 1, 32)
        errors = [
            np.square(np.minimum(np.rint(sizes / step), top) * step - sizes).sum() for step in candidates
        ]
        # Eight bits of mantissa, so that every multiple of the step is exact in float32.
        mantissa, exponent = np.frexp(candidates[np.argmin(errors)])
        steps.append(float(np.ldexp(np.rint(mantissa * 256) / 256, exponent)))
    return steps


def grid_of(network: Network, steps: list[float]) -> Vector:
    """Each weight's step, with 0 for the biases, which stay free."""
    grid = np.zeros(network.n_weights)
    for layer, step in zip(network.neurons(grid), steps, strict=True):
        layer[:, :-1] = step
    return grid


def rounded(weights: Vector, grid: Vector, levels: int) -> Vector:
    multiples = np.rint(weights / np.where(grid > 0, grid, 1.0))
    return np.where(grid > 0, np.clip(multiples, -(levels // 2), levels // 2) * grid, weights)
