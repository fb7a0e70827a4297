"""A generation of moves along the axes, which a network evaluates together.

Each variable moves up and then down. One-sided, it moves once, up and down in alternate generations, and a
last move of no length gives the value at the mean.
"""

from typing import NamedTuple

from gradless.compiling import Scalars, inline, reduction
from gradless.methods.evolution_strategy.descent import Descent, descend
from gradless.methods.parts.algebra import multiply
from gradless.search import Run, add_move, anchor, new_sample
from gradless.search.run import clip, confined
from gradless.search.space import FAR, Vector

SIZE_MEMORY, MOST_GROWTH = 30, 30.0  # generations; and times the usual size, that an estimate may be


class State(NamedTuple):
    scalars: Scalars
    descent: Descent


@inline
def ask(state: State, run: Run) -> int:
    mean, centre, one_sided = state.descent.mean[0], run.points[0], state.scalars.one_sided
    new_sample(run)
    for i in range(len(centre)):
        centre[i] = confined(run, i, mean[i])
    anchor(run, centre)
    _move_each(run, state.descent.deviations, -1.0 if one_sided and run.status.iterations % 2 else 1.0)
    if one_sided:
        add_move(run, len(centre) - 1, centre[-1])
    else:
        _move_each(run, state.descent.deviations, -1.0)
    return run.status.moves


@inline
def _move_each(run: Run, deviations: Vector, sign: float) -> None:
    """`add_move` for every variable, in a loop that runs on vector lanes."""
    moved, moved_to = run.moved[run.status.moves :], run.moved_to[run.status.moves :]
    for i in range(len(deviations)):
        moved[i], moved_to[i] = i, run.current[i] + sign * max(deviations[i], run.grid[i])
    run.status.moves += len(deviations)


@inline
def tell(state: State, run: Run) -> bool:
    gradient, scale, one_sided = state.descent.gradient, state.descent.scale, state.scalars.one_sided
    other_values, other_ends = run.values[len(scale) :], run.moved_to[len(scale) :]
    if one_sided:
        value = other_values[0]
        for i in range(len(scale)):
            gradient[i] = scale[i] * _slope(run.values[i], value, run.moved_to[i] - run.current[i])
    else:
        for i in range(len(scale)):
            gradient[i] = scale[i] * _slope(run.values[i], other_values[i], run.moved_to[i] - other_ends[i])
    total = _sum_of_sizes(gradient)
    if total:  # so that the objective's units do not matter
        multiply(gradient, len(scale) / _usual_size(state, total))
    descend(state.descent, run, total == 0 and not one_sided)  # one side may be blocked by the bounds
    return False


@inline
def _usual_size(state: State, total: float) -> float:
    """Under noise it is a running mean, or a sample with a rare, steep row would count for too little."""
    numbers = state.scalars
    memory = min(state.descent.scalars.steps + 1, SIZE_MEMORY) if state.descent.scalars.is_noisy else 1
    if memory == 1 or numbers.size == 0:
        numbers.size = total
    else:  # one failed evaluation must not still the steps that follow
        numbers.size += (min(total, MOST_GROWTH * numbers.size) - numbers.size) / memory
    return max(numbers.size, total / MOST_GROWTH)


@inline
def _slope(value: float, other: float, distance: float) -> float:
    slope = (min(value, FAR) - min(other, FAR)) / distance
    return clip(slope, -FAR, FAR) if distance else 0.0


@reduction
def _sum_of_sizes(vector: Vector) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += abs(vector[i])
    return total
