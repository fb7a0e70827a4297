"""A quadratic fitted to the latest points by weighted least squares, at a cost of one rotation a term.

Each point updates the triangular factor of the fit, by the rotations without square roots of Gentleman
(1973), while older points fade. The terms are written in the frame of the distribution as it once was, and
are fitted afresh in a new frame now and then, before they lose their digits.
"""

from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, outlined, require_memory, scalars
from gradless.methods.cma_es.distribution import Distribution, standardize, unstandardize
from gradless.methods.parts.algebra import (
    cholesky,
    count_terms,
    dot,
    fill,
    multiply,
    solve_lower,
    solve_upper,
)
from gradless.methods.parts.population import Matrix, copy, copy_rows
from gradless.search.space import Vector


class Surrogate(NamedTuple):
    scalars: Scalars
    points: Matrix  # a ring of the latest
    values: Vector
    terms: Matrix  # of each point: 1, the variables and their products
    centre: Vector  # the frame
    deviations: Vector
    factor: Matrix
    pivots: Vector  # the fit's factor: its squared diagonal,
    rows: Matrix  # and its rows over that diagonal, each ending in its right-hand side
    coefficients: Vector
    hessian: Matrix
    work: Vector


def begin_surrogate(size: int, population: int, is_diagonal: bool) -> Surrogate:
    terms = count_terms(size)
    require_memory(32.0 * terms**2, f"A surrogate of {size:,} variables", "Use surrogate=False.")
    kept = max(2 * terms, 2 * population)
    return Surrogate(
        scalars(count=0, framed_at=0, fading=1 - 2.3 / kept, offset=0.0),
        points=np.zeros((kept, size)),
        values=np.zeros(kept),
        terms=np.zeros((kept, terms)),
        centre=np.zeros(size),
        deviations=np.ones(size),
        factor=np.eye(0 if is_diagonal else size),
        pivots=np.zeros(terms),
        rows=np.zeros((terms, terms + 1)),
        coefficients=np.zeros(terms),
        hessian=np.zeros((size, size)),
        work=np.zeros(terms + 1),
    )


@inline
def remember(surrogate: Surrogate, point: Vector, value: float) -> int:
    """Keep a point for the next fit, and return its place."""
    numbers, values = surrogate.scalars, surrogate.values
    slot = numbers.count % len(values)
    copy(point, surrogate.points[slot])
    values[slot] = value
    numbers.count += 1
    return slot


@inline
def learn(surrogate: Surrogate, slot: int) -> None:
    """Add a remembered point to the fit."""
    numbers, terms, work = surrogate.scalars, surrogate.terms[slot], surrogate.work
    write_terms(surrogate, surrogate.points[slot], terms)
    copy(terms, work)
    work[-1] = surrogate.values[slot] - numbers.offset
    weight = _weight(surrogate.values, numbers.count, surrogate.values[slot])
    multiply(surrogate.pivots, numbers.fading)
    _rotate_in(surrogate.pivots, surrogate.rows, work, weight)


@outlined
def _weight(values: Vector, count: int, value: float) -> float:
    """The inverse square of the error to expect, which grows with the value's height above the latest."""
    lowest, mean_height, latest = value, 0.0, min(count, 12)
    for back in range(latest):
        lowest = min(lowest, values[(count - 1 - back) % len(values)])
    for back in range(latest):
        mean_height += np.sqrt(values[(count - 1 - back) % len(values)] - lowest) / latest
    return 1 / ((value - lowest + mean_height**2 / 2) ** 2 + 1e-200)


@inline
def is_stale(surrogate: Surrogate) -> bool:
    """Whether its points have doubled, or have all been replaced, since the frame was set."""
    numbers = surrogate.scalars
    return numbers.count - numbers.framed_at >= min(numbers.framed_at, len(surrogate.values))


@inline
def refit(surrogate: Surrogate, distribution: Distribution) -> None:
    """Fit the remembered points in the distribution's frame."""
    numbers, size, kept = surrogate.scalars, len(surrogate.centre), len(surrogate.values)
    copy(distribution.mean, surrogate.centre)
    copy(distribution.deviations, surrogate.deviations)
    copy_rows(distribution.factor, surrogate.factor)
    numbers.framed_at, numbers.offset = numbers.count, surrogate.values[(numbers.count - 1) % kept]
    # With few points, this prior leaves the fit to the slopes first, then to the squares.
    unit = _weight(surrogate.values, numbers.count, numbers.offset)
    fill(surrogate.rows.reshape(-1), 0.0)
    fill(surrogate.pivots[: size + 1], 1e-8 * unit)
    fill(surrogate.pivots[size + 1 :], unit)
    fill(surrogate.pivots[size + 1 : 2 * size + 1], 0.01 * unit)
    for age in range(min(numbers.count, kept) - 1, -1, -1):
        learn(surrogate, (numbers.count - 1 - age) % kept)


@outlined
def _rotate_in(pivots: Vector, rows: Matrix, equation: Vector, weight: float) -> None:
    for i in range(len(pivots)):
        lead, row, rest = equation[i], rows[i, i + 1 :], equation[i + 1 :]
        pivot = pivots[i] + weight * lead * lead
        if not pivot > 0:
            continue
        keep, take = pivots[i] / pivot, weight * lead / pivot
        pivots[i], weight = pivot, weight * keep
        for k in range(len(row)):
            row[k], rest[k] = keep * row[k] + take * rest[k], rest[k] - lead * row[k]


@outlined
def solve(rows: Matrix, coefficients: Vector) -> None:
    for i in range(len(coefficients) - 1, -1, -1):
        coefficients[i] = rows[i, -1] - dot(coefficients[i + 1 :], rows[i, i + 1 :])


@inline
def write_terms(surrogate: Surrogate, point: Vector, terms: Vector) -> None:
    standardize(point, surrogate.centre, surrogate.deviations, surrogate.factor, terms[1 : len(point) + 1])
    _multiply_out(terms, len(point))


@outlined
def _multiply_out(terms: Vector, size: int) -> None:
    """Follow the variables with their squares, and then the products of those that are 1, 2, ... apart."""
    terms[0], variables, first = 1.0, terms[1 : size + 1], size + 1
    for gap in range(size):
        products, others = terms[first : first + size - gap], variables[gap:]
        for i in range(len(products)):
            products[i] = variables[i] * others[i]
        first += size - gap


@inline
def find_vertex(surrogate: Surrogate, vertex: Vector) -> bool:
    """Write the quadratic's minimum, if it has one."""
    coefficients, hessian, size = surrogate.coefficients, surrogate.hessian, len(vertex)
    term = size + 1
    for gap in range(size):
        for i in range(size - gap):
            hessian[i, i + gap] = coefficients[term] * (1 if gap else 2)
            term += 1
    if not cholesky(hessian, size, size, surrogate.work):
        return False
    draws = surrogate.work[:size]
    for i in range(size):
        draws[i] = -coefficients[1 + i]
    solve_lower(hessian, draws)
    solve_upper(hessian, draws)
    unstandardize(draws, surrogate.factor, vertex)
    for i in range(size):
        vertex[i] = surrogate.centre[i] + surrogate.deviations[i] * vertex[i]
    return True
