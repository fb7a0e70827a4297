"""The steps of the trust-region method: step along each axis, and then fit, step and resize in turn."""

import numpy as np

from gradless.compiling import inline
from gradless.methods.parts.algebra import norm
from gradless.methods.parts.merit import merit_of, read_response
from gradless.methods.parts.population import copy
from gradless.methods.parts.settling import has_settled
from gradless.methods.trust_region.choosing import choose_point
from gradless.methods.trust_region.fitting import fit, keep, recall
from gradless.methods.trust_region.region import locate, move, reshape
from gradless.methods.trust_region.state import POINT, STEP, TRIAL, State
from gradless.search import Run, Stop
from gradless.search.run import confined


@inline
def ask(state: State, run: Run) -> int:
    region = state.region
    state.offers.scalars.ready = state.offers.scalars.taken = 0
    if state.archive.scalars.count == 0:
        read_response(run, 0, region.response)
        keep(state.archive, region.centre, region.response)
    count = _initial_design(state, run) if merit_of(state.proposer.merit, region.response) < np.inf else -1
    while count == 0:
        count = choose_point(state, run) if fit(state.archive, region) else -1
    if count < 0:
        run.status.stop = Stop.CONVERGED.value
    return max(count, 0)


@inline
def _initial_design(state: State, run: Run) -> int:
    """One step along each axis from the best point so far, and then a second: onward, or the other way."""
    numbers, centre, start, count = state.scalars, state.region.centre, state.start, 0
    while count < len(run.points) and numbers.designed < 2 * len(centre):
        is_second, i = numbers.designed >= len(centre), numbers.designed % len(centre)
        if is_second and i == 0 and count:
            break
        numbers.designed += 1
        step = state.region.axes[i, i]
        step = step if run.upper[i] - start[i] >= min(step, start[i] - run.lower[i]) else -step
        value = confined(run, i, centre[i] + (-step if is_second and centre[i] == start[i] else step))
        if value != centre[i]:
            copy(centre, run.points[count])
            run.points[count, i] = value
            count += 1
    numbers.is_in_design, numbers.has_step = count > 0, False
    return count


@inline
def tell(state: State, run: Run) -> bool:
    numbers, region, merit, offers = state.scalars, state.region, state.proposer.merit, state.offers
    points, responses, answered = offers.points, offers.responses, offers.scalars.answered
    for row in range(run.status.asked):
        copy(run.points[row], points[answered + row])
        read_response(run, row, responses[answered + row])
    here = lowest = merit_of(merit, region.response)
    winner, first, offers.scalars.answered = -1, merit_of(merit, responses[answered]), 0
    has_constraints = len(merit.penalties) > 0
    lacks_penalties = has_constraints and numbers.is_in_design
    for row in range(answered + run.status.asked):
        value = merit_of(merit, responses[row])
        if value < np.inf:
            keep(state.archive, points[row], responses[row])
        if value < lowest and not lacks_penalties:
            winner, lowest = row, value
    if winner >= 0:
        locate(region.centre, region.inverse, points[winner], state.vectors[TRIAL])
        move(region, points[winner], responses[winner], state.vectors[TRIAL])
    run.status.iterations += 1
    numbers.was_step = numbers.has_step
    if numbers.has_step:
        ratio, length = (here - first) / numbers.expected, min(norm(state.vectors[STEP]), 1.0)
        numbers.has_failed = not ratio >= 0.1
        reshape(region, length / 2 if first == np.inf else _growth(ratio, length), numbers.reduced_slope)
        if has_settled(state.settling, first):
            run.status.stop = Stop.CONVERGED.value
        if has_constraints:
            _retreat(state)
    elif first == np.inf:
        reshape(region, 0.5 ** (1 / len(region.centre) if numbers.is_in_design else 1.0), np.inf)
    return False


@inline
def _retreat(state: State) -> None:
    """Go back to an earlier point that breaks the constraints less, if the penalties now favour it."""
    region, archive, merit, response = state.region, state.archive, state.proposer.merit, state.response
    lowest, winner, point = merit_of(merit, region.response), -1, state.vectors[POINT]
    for k in range(archive.scalars.count):
        recall(archive, k, point, response)
        if response[0] > region.response[0] and merit_of(merit, response) < lowest:
            lowest, winner = merit_of(merit, response), k
    if winner >= 0:
        recall(archive, winner, point, response)
        locate(region.centre, region.inverse, point, state.vectors[TRIAL])
        move(region, point, response, state.vectors[TRIAL])
        reshape(region, max(norm(state.vectors[TRIAL]) / 3, 1.0), np.inf)


@inline
def _growth(ratio: float, length: float) -> float:
    """Of the region, after a step of this length has gained this share of what was expected."""
    if ratio >= 0.1:
        return max(length * (2.3 if ratio > 0.4 else 1.3), 0.8)
    return min(max(2 * length, 0.6), 1.0)
