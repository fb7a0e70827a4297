"""The genetic algorithm's operators: selection, crossover and mutation."""

import math

import numpy as np

from gradless.compiling import Scalars, inline
from gradless.search.draws import add_noise, below, coin_flips, reserve, uniform, uniform_pair
from gradless.search.space import Vector


@inline
def fill_wheel(values: Vector, wheel: Vector) -> None:
    """Write the running totals of fitness: 1 for the best value and 0 for the worst. `values` ascend."""
    best = worst = values[0]
    for value in values:
        worst = value if value < np.inf else worst
    total = 0.0
    for place, value in enumerate(values):
        if value == best:
            total += 1.0
        elif value < worst:
            total += (worst - value) / (worst - best)
        wheel[place] = total


@inline
def spin(wheel: Vector, draw: float) -> int:
    """The place on the wheel at which a draw from U[0, 1) lands."""
    mark, place = draw * wheel[-1], 0
    for other in range(len(wheel) - 1):
        place += wheel[other] <= mark
    return place


@inline
def inner_points(status: Scalars, size: int) -> tuple[int, int]:
    """Two different genes in order, neither the first nor the last. Under 4 genes, none lies between them."""
    first, second = 1 + below(status, size - 2), 1 + below(status, size - 3)
    return (first, second + 1) if second >= first else (second, first)


@inline
def cross_two_point(first: int, second: int, mother: Vector, father: Vector, child: Vector) -> None:
    """Blend the parents 1:2 strictly between two genes, and 2:1 elsewhere."""
    for i in range(len(child)):
        share = 1 / 3 if (first < i) & (i < second) else 2 / 3
        child[i] = father[i] + share * (mother[i] - father[i])


@inline
def cross_uniform(status: Scalars, mother: Vector, father: Vector, child: Vector) -> None:
    """Take each gene from either parent."""
    for start in range(0, len(child), 64):
        flips = coin_flips(status)
        hers, his, genes = mother[start:], father[start:], child[start : start + 64]
        for i in range(len(genes)):
            one, other = hers[i], his[i]
            genes[i] = one if flips >> i & 1 else other


@inline
def drift(status: Scalars, child: Vector) -> None:
    """Add one number from U[0.1, 0.2] to every gene."""
    shift = 0.1 + 0.1 * uniform(status)
    for i in range(len(child)):
        child[i] += shift


@inline
def mutate(status: Scalars, genes: int, size: float, scale: Vector, floor: Vector, child: Vector) -> None:
    """Give some genes a step each from U[-size, size] times their scale, and no less than their floor."""
    if genes == len(child):
        add_noise(status, size, scale, child)
        return
    stream = reserve(status, genes)
    for draw in range(genes):
        where, how = uniform_pair(stream, draw)
        i = int(where * len(child))
        step = size * scale[i] * (2.0 * how - 1.0)
        child[i] += math.copysign(max(abs(step), floor[i]), step)
