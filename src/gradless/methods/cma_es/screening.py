"""The steps of CMA-ES with a surrogate, after Hansen (2019).

The most promising points of a generation are evaluated, a few at a time, until the surrogate has foretold the
latest values well. It then ranks the whole generation, and its minimum joins the next. The paper judges the
fit on points that it has seen, which flatters it on a rugged function.
"""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, scalars
from gradless.methods.cma_es import generation
from gradless.methods.cma_es.distribution import Distribution, draw, place, standardize, unstandardize
from gradless.methods.cma_es.surrogate import (
    Surrogate,
    begin_surrogate,
    find_vertex,
    is_stale,
    learn,
    refit,
    remember,
    solve,
    write_terms,
)
from gradless.methods.parts.algebra import dot, multiply, norm
from gradless.methods.parts.population import Indices, Matrix, copy
from gradless.search import Run
from gradless.search.limits import UNLIMITED
from gradless.search.run import clip, confined, new_sample
from gradless.search.space import Vector

TRUSTED, USELESS = 0.8, 1.3  # the latest errors, as shares of the spread of a generation's scores
LONGEST_REST = 12  # generations for which a surrogate that keeps failing is left alone


class State(NamedTuple):
    scalars: Scalars
    plain: generation.State
    surrogate: Surrogate
    points: Matrix  # the generation
    terms: Matrix
    scores: Vector
    queue: Indices  # its rows, in the order of their evaluation
    values: Vector  # in that order
    vertex: Vector


def begin_screening(plain: generation.State, batch: int, has_surrogate: bool) -> State:
    """Points are evaluated in multiples of `batch`."""
    count, size = plain.distribution.draws.shape
    surrogate = begin_surrogate(size, count, len(plain.distribution.factor) == 0)
    numbers = scalars(
        batch=batch,
        done=0,  # points of this generation,
        wanted=0,  # and how many more to evaluate next
        is_fitted=False,
        has_vertex=False,
        spread=0.0,
        error=0.0,
        misses=0,  # generations in a row that had to be evaluated whole
        rest=0 if has_surrogate else UNLIMITED,  # generations until the surrogate is tried again
    )
    return State(
        numbers,
        plain,
        surrogate,
        points=np.zeros((count, size)),
        terms=np.zeros((count, len(surrogate.pivots))),
        scores=np.zeros(count),
        queue=np.arange(count),
        values=np.zeros(count),
        vertex=np.zeros(size),
    )


@inline
def ask(state: State, run: Run) -> int:
    numbers, queue, scores = state.scalars, state.queue, state.scores
    if state.plain.scalars.ending:
        return 0
    if numbers.done == 0:
        _begin_generation(state, run)
    count = min(-(-numbers.wanted // numbers.batch) * numbers.batch, len(queue) - numbers.done)
    for first in range(numbers.done, numbers.done + count):
        best = first
        for other in range(first + 1, len(queue) if numbers.is_fitted else 0):
            best = other if scores[queue[other]] < scores[queue[best]] else best
        queue[first], queue[best] = queue[best], queue[first]
        copy(state.points[queue[first]], run.points[first - numbers.done])
    return count


@inline
def _begin_generation(state: State, run: Run) -> None:
    numbers, surrogate, distribution = state.scalars, state.surrogate, state.plain.distribution
    new_sample(run)
    draw(distribution, run.status)
    if numbers.has_vertex:
        _inject(distribution, run, state.vertex)
    for row in range(len(state.points)):
        point = state.points[row]
        place(distribution, row, point)
        for i in range(len(point) if run.status.has_grid else 0):
            point[i] = confined(run, i, point[i])

    numbers.rest -= 1
    was_fitted, known = numbers.is_fitted, surrogate.scalars.count
    numbers.is_fitted = numbers.rest < 0 and known > len(state.vertex) + 1
    numbers.wanted = 1 + len(state.queue) // 16 if numbers.is_fitted else len(state.queue)
    if numbers.is_fitted:
        if not was_fitted or is_stale(surrogate):
            refit(surrogate, distribution)
        for row in range(len(state.points)):
            write_terms(surrogate, state.points[row], state.terms[row])
        _score(state)


@inline
def _inject(distribution: Distribution, run: Run, vertex: Vector) -> None:
    """Make the surrogate's minimum the first point, no further out than a draw might be (Hansen, 2011)."""
    draws, size = distribution.draws[0], len(vertex)
    for i in range(size):
        vertex[i] = clip(vertex[i], run.lower[i], run.upper[i])
    standardize(vertex, distribution.mean, distribution.deviations, distribution.factor, draws)
    multiply(draws, min(1.0, (math.sqrt(size) + 2 * size / (size + 2)) / (norm(draws) + 1e-300)))
    unstandardize(draws, distribution.factor, distribution.steps[0])


@inline
def _score(state: State) -> None:
    coefficients, mean = state.surrogate.coefficients, 0.0
    solve(state.surrogate.rows, coefficients)
    for row in range(len(state.scores)):
        score = state.surrogate.scalars.offset + dot(coefficients, state.terms[row])
        state.scores[row] = score if math.isfinite(score) else np.inf
        mean += state.scores[row] / len(state.scores)
    state.scalars.spread = 1e-300
    for score in state.scores:
        state.scalars.spread += abs(score - mean) / len(state.scores)


@inline
def tell(state: State, run: Run) -> bool:
    numbers, surrogate, count = state.scalars, state.surrogate, len(state.queue)
    for k, value in enumerate(run.values[: run.status.asked]):
        state.values[numbers.done + k] = value
        if numbers.is_fitted:
            error = abs(value - state.scores[state.queue[numbers.done + k]]) / numbers.spread
            numbers.error += 0.4 * ((error if error < 2 else 2.0) - numbers.error)
        if abs(value) < 1e90:  # its square must stay finite
            slot = remember(surrogate, run.points[k], value)
            if numbers.is_fitted:
                learn(surrogate, slot)
    numbers.done += run.status.asked
    values = state.values[: numbers.done]
    if numbers.is_fitted:
        _score(state)
    if numbers.done < count:
        if numbers.error > TRUSTED:
            numbers.wanted = (numbers.done + 1) // 2 if numbers.error < USELESS else count
            return False
        numbers.misses = 0
    else:
        for k in range(count):
            state.scores[state.queue[k]] = values[k]
        if numbers.is_fitted:
            numbers.misses += 1
            numbers.rest = min(numbers.misses, LONGEST_REST) if numbers.misses % 4 == 0 else 0
    numbers.done, numbers.has_vertex = 0, numbers.is_fitted and find_vertex(surrogate, state.vertex)
    generation.end_generation(state.plain, run, state.scores, values)
    return False
