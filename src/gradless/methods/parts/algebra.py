"""Linear algebra on small matrices, in place. At these sizes a call of LAPACK costs more than its work."""

import math

from gradless.compiling import inline, outlined, reduction
from gradless.methods.parts.population import Matrix
from gradless.search.space import Vector

MOST_SWEEPS = 12  # of Jacobi's method, which needs about six from scratch


def count_terms(size: int) -> int:
    """Of a quadratic in `size` variables."""
    return (size + 1) * (size + 2) // 2


@reduction
def dot(a: Vector, b: Vector) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def norm(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@outlined
def fill(vector: Vector, value: float) -> None:
    for i in range(len(vector)):
        vector[i] = value


@outlined
def multiply(vector: Vector, factor: float) -> None:
    for i in range(len(vector)):
        vector[i] *= factor


@outlined
def add(target: Vector, factor: float, vector: Vector) -> None:
    """Over the length of `target`."""
    for i in range(len(target)):
        target[i] += factor * vector[i]


@outlined
def add_rows(target: Vector, weights: Vector, rows: Matrix, first: int) -> None:
    """Add a row for each of `weights` to `target`, from their column `first` on. Four go in one pass."""
    in_fours = len(weights) & -4
    for k in range(0, in_fours, 4):
        a, b, c, d = rows[k, first:], rows[k + 1, first:], rows[k + 2, first:], rows[k + 3, first:]
        wa, wb, wc, wd = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for i in range(len(target)):
            target[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
    for k in range(in_fours, len(weights)):
        add(target, weights[k], rows[k, first:])


@inline
def combine(target: Vector, weights: Vector, rows: Matrix) -> None:
    """target = weights @ rows"""
    fill(target, 0.0)
    add_rows(target, weights, rows, 0)


@outlined
def cholesky(matrix: Matrix, size: int, width: int, work: Vector) -> float:
    """Turn the upper triangle of A, the leading `size` rows and columns, into the R of A = R'R.

    Any further columns B, up to `width`, become the solution of R'X = B. Returns the least share of its
    diagonal entry that a pivot kept, which is 0 if A is not positive definite.
    """
    least = 1.0
    for i in range(size):
        row, entry = matrix[i, i:width], matrix[i, i]
        for k in range(i):
            work[k] = -matrix[k, i]
        add_rows(row, work[:i], matrix, i)
        if not row[0] > 0:
            return 0.0
        least = min(least, row[0] / entry)
        multiply(row, 1 / math.sqrt(row[0]))
    return least


@outlined
def solve_upper(factor: Matrix, vector: Vector) -> None:
    """Replace `vector` by the solution of R x = vector."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = (vector[i] - dot(vector[i + 1 :], factor[i, i + 1 :])) / factor[i, i]


@outlined
def solve_lower(factor: Matrix, vector: Vector) -> None:
    """Replace `vector` by the solution of R'x = vector."""
    for i in range(len(vector)):
        vector[i] /= factor[i, i]
        add(vector[i + 1 :], -vector[i], factor[i, i + 1 :])


@outlined
def diagonalize(matrix: Matrix, axes: Matrix, tolerance: float) -> None:
    """Leave the eigenvalues of a symmetric matrix on its diagonal, and its eigenvectors as rows of `axes`.

    This is Jacobi's method, which is quick on a matrix that is almost diagonal. It leaves an entry that is
    below `tolerance` times the geometric mean of its two on the diagonal.
    """
    size = len(matrix)
    for i in range(size):
        fill(axes[i], 0.0)
        axes[i, i] = 1.0
    for _ in range(MOST_SWEEPS):
        is_diagonal = True
        for p in range(size):
            for q in range(p + 1, size):
                first, second, off = matrix[p, p], matrix[q, q], matrix[p, q]
                if not off * off > tolerance * tolerance * abs(first * second):
                    continue
                is_diagonal, half_gap = False, (second - first) / 2
                tangent = off / (half_gap + math.copysign(math.sqrt(half_gap**2 + off**2), half_gap))
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                _rotate(matrix[p], matrix[q], cosine, tangent * cosine)
                _rotate(axes[p], axes[q], cosine, tangent * cosine)
                matrix[p, p], matrix[q, q] = first - tangent * off, second + tangent * off
                matrix[p, q] = matrix[q, p] = 0.0
                for i in range(size):
                    matrix[i, p], matrix[i, q] = matrix[p, i], matrix[q, i]
        if is_diagonal:
            return


@inline
def _rotate(a: Vector, b: Vector, cosine: float, sine: float) -> None:
    for i in range(len(a)):
        a[i], b[i] = cosine * a[i] - sine * b[i], sine * a[i] + cosine * b[i]
