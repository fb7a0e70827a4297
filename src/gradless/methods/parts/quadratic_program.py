"""Small quadratic programs with a diagonal Hessian, by an active set in the dual (Lawson and Hanson, 1974).

    minimise  slopes . z + sum(z**2 / (2 * spans))  with  low <= rows @ z <= high

There is a row for each constraint, and then one for each variable's bounds. Rows have length 1. Each solution
starts from the multipliers of the last.
"""

from typing import NamedTuple

import numpy as np

from gradless.compiling import inline, outlined
from gradless.methods.parts.algebra import cholesky, dot, multiply, norm, solve_lower, solve_upper
from gradless.methods.parts.population import Indices, Matrix, copy
from gradless.search.space import Vector

# What is known of each row. A multiplier is negative at the low end; a length is from before scaling.
LOW, HIGH, MULTIPLIER, LENGTH = range(4)
TOLERANCE = 1e-11


class Program(NamedTuple):
    rows: Matrix
    of_rows: Matrix  # rows LOW to LENGTH
    active: Indices
    gram: Matrix  # of the active rows, with three more rows to work in


def begin_program(count: int, size: int) -> Program:
    rows, gram = np.zeros((count, size)), np.zeros((count + 3, max(count, size)))
    return Program(rows, of_rows=np.zeros((4, count)), active=np.zeros(count, np.int64), gram=gram)


@outlined
def set_row(rows: Matrix, of_rows: Matrix, j: int) -> None:
    """Scale row `j`, which has just been written. Divide its limits by its LENGTH."""
    of_rows[LENGTH, j] = max(norm(rows[j]), 1e-150)
    multiply(rows[j], 1 / of_rows[LENGTH, j])


@outlined
def solve_program(program: Program, slopes: Vector, spans: Vector, softness: float, z: Vector) -> None:
    """A constraint may be broken, at a cost of its excess squared over twice the `softness`. No bound may."""
    rows, of_rows, active, gram = program
    multipliers, changes, sides, count = of_rows[MULTIPLIER], gram[-1], gram[-2], 0
    for i in range(len(z)):
        z[i] = -spans[i] * slopes[i]
    for j in range(len(rows)):
        if multipliers[j] and abs(of_rows[HIGH if multipliers[j] > 0 else LOW, j]) < 1e100:
            active[count], sides[j] = j, np.sign(multipliers[j])
            count += 1
            _pull(z, spans, rows[j], multipliers[j])
        else:
            multipliers[j] = 0.0
    is_refined = count == 0
    for _ in range(4 * len(rows) + 10):
        if not _newton_step(program, count, spans, softness, z):
            return
        share, leaving = 1.0, -1
        for k in range(count):
            j = active[k]
            if sides[j] * (multipliers[j] + share * changes[k]) < 0:
                share, leaving = -multipliers[j] / changes[k], k
        for k in range(count):
            multipliers[active[k]] += share * changes[k]
            _pull(z, spans, rows[active[k]], share * changes[k])
        if leaving >= 0:
            count -= 1
            multipliers[active[leaving]], active[leaving] = 0.0, active[count]
            continue
        entering, side = _most_broken(rows, of_rows, z)
        if entering >= 0:
            count = _without_idle(active, count, multipliers)
            active[count], sides[entering], is_refined = entering, side, False
            count += 1
        elif is_refined:
            return
        else:  # one more step mends what cancellation left
            is_refined = True


@inline
def _pull(z: Vector, spans: Vector, row: Vector, force: float) -> None:
    for i in range(len(z)):
        z[i] -= force * spans[i] * row[i]


@inline
def _without_idle(active: Indices, count: int, multipliers: Vector) -> int:
    kept = 0
    for k in range(count):
        active[kept] = active[k]
        kept += multipliers[active[k]] != 0
    return kept


@inline
def _most_broken(rows: Matrix, of_rows: Matrix, z: Vector) -> tuple[int, float]:
    """Of the rows that are not active, with the side that it breaks; or -1."""
    worst, side, most = -1, 0.0, TOLERANCE
    for j in range(len(rows)):
        value = dot(z, rows[j])
        excess = max(value - of_rows[HIGH, j], of_rows[LOW, j] - value)
        if excess > most and of_rows[MULTIPLIER, j] == 0:
            worst, side, most = j, 1.0 if value > of_rows[HIGH, j] else -1.0, excess
    return worst, side


@inline
def _newton_step(program: Program, count: int, spans: Vector, softness: float, z: Vector) -> bool:
    """Write the change of the active multipliers that makes their rows hold."""
    rows, of_rows, active, gram = program
    changes, sides, work = gram[-1, :count], gram[-2], gram[-3]
    for k in range(count):
        j = active[k]
        copy(rows[j], work)
        for i in range(len(spans)):
            work[i] *= spans[i]
        for other in range(k, count):
            gram[k, other] = dot(rows[active[other]], work)
        give = softness if j < len(rows) - len(z) else 0.0
        gram[k, k] = gram[k, k] * (1 + 1e-13) + give + 1e-300  # rows may depend on each other
        limit = of_rows[HIGH if sides[j] > 0 else LOW, j]
        changes[k] = dot(z, rows[j]) - limit - give * of_rows[MULTIPLIER, j]
    if not cholesky(gram, count, count, work):
        return False
    solve_lower(gram, changes)
    solve_upper(gram, changes)
    return True
