"""Constraints for a method that only ranks points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradless.methods.parts.given_moves import GivenMoves, Moves
from gradless.methods.parts.population import Matrix
from gradless.search import Budget, ChainedMethod, Constraints, Limits, Method, Space, Stage, Stages
from gradless.search.constraints import TOLERANCE
from gradless.search.space import Vector

_SHARES = 0.3, 0.2, 0.2, 0.25, 0.3, 0.4, 0.5  # of the budget that is left
_STIFFNESS = 10.0  # a penalty balances the objective's slope at a tenth of a step from the boundary
_NEWTON_STEPS = 6


@dataclass(frozen=True, kw_only=True, repr=False)
class Lagrangian(ChainedMethod):
    """The method of multipliers (Hestenes, 1969; Powell, 1969), with Rockafellar's terms for inequalities.

    Each round runs the method on f + sum(m c + p c^2 / 2), and then adds p c to each multiplier m. A
    penalty p grows while its violation falls slowly. We add three things. Penalties start from the slopes of
    f and c, so that units do not matter. Rounds approach a boundary from outside, so each is followed by
    Newton steps onto it. And with no equality, the last round puts feasibility first, for constraints that
    have no slope.
    """

    name = "lagrangian"

    method: Method

    def stages(self, space: Space, budget: Budget) -> Stages:
        assert space.constraints is not None
        first = space.constraints._replace(multipliers=None, penalties=None)
        space = space._replace(constraints=first)
        can_probe = _affords_slopes(space, budget)
        best = (yield Stage(_differences(space, 0.1), space, limits=Limits(None if can_probe else 1))).search
        point, response, radius = space.start, best.start_response, 1.0
        slopes = _slopes(space, best) if can_probe else None
        rule = first._replace(multipliers=np.zeros(first.size), penalties=_penalties(response, slopes))
        for number, share in enumerate(_SHARES):
            around = space.narrowed(point, radius) if number else space
            stage = Stage(self.method, around._replace(constraints=rule), share=share, known_start=response)
            search = (yield stage).search
            found, after = search.lowest_merit
            rule, is_sound = _updated(rule, response, after, slopes, is_first=number == 0)
            if is_sound:
                travel = np.abs((found - point) / space.scale).max()
                point, response, radius = found, after, float(np.clip(travel, radius / 10, max(radius, 1)))
            restored = yield from _restore(space, budget, point, response)
            best = min([best, search, *restored], key=lambda each: each.standing)
        last = space.narrowed(best.best, radius)
        has_equalities = first.is_equality.any()
        yield Stage(self.method, last._replace(constraints=rule) if has_equalities else last)


def _penalties(response: Vector, slopes: Matrix | None) -> Vector:
    """From the change of the objective and of each constraint over one step, or else from their sizes."""
    with np.errstate(over="ignore"):
        sizes = np.abs(response) if slopes is None else np.linalg.norm(slopes, axis=1)
    sizes = np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1.0)
    return _STIFFNESS * sizes[0] / sizes[1:] ** 2


def _updated(
    rule: Constraints, before: Vector, after: Vector, slopes: Matrix | None, is_first: bool
) -> tuple[Constraints, bool]:
    """The next round's terms, and whether this round's end is one to go on from."""
    assert rule.multipliers is not None and rule.penalties is not None
    if not np.isfinite(after).all():
        return rule, False
    old, new = rule.violations(before), rule.violations(after)
    step = np.ones(rule.size) if slopes is None else np.linalg.norm(slopes[1:], axis=1)
    if (has_run_off := new > 100 * (old + step + TOLERANCE)).any():  # the objective outweighed the penalty
        return rule._replace(penalties=rule.penalties * np.where(has_run_off, 100.0, 1.0)), False
    is_slow = (new > TOLERANCE) & (new > old / 4) & (not is_first)
    multipliers = rule.multipliers + rule.penalties * rule.active(after)
    penalties = rule.penalties * np.where(is_slow, 5.0, 1.0)
    return rule._replace(multipliers=multipliers, penalties=penalties), True


def _restore(space: Space, budget: Budget, point: Vector, response: Vector) -> Stages:
    """Take shortest Newton steps onto the constraints that are broken. Returns the searches that it made."""
    rule, searches = space.constraints, []
    assert rule is not None
    held, slopes = rule.is_equality.copy(), None
    for _ in range(_NEWTON_STEPS):
        violations = rule.violations(response)
        if not TOLERANCE < violations.max() < np.inf:
            break
        if slopes is None:
            if not _affords_slopes(space, budget):
                break
            here = space._replace(start=point)
            slopes = _slopes(here, (yield Stage(_differences(here, 1e-6), here, known_start=response)).search)
        held |= violations > 0
        step = _newton_step(space, point, slopes[1:][held], response[1:][held])
        point = np.clip(point + step * space.scale, space.lower, space.upper)
        only_the_start = Stage(_differences(space, 0), space._replace(start=point), limits=Limits(1))
        searches.append((yield only_the_start).search)
        response = searches[-1].start_response
        if not rule.violations(response).max() < violations.max() / 30:
            slopes = None
    return searches


def _newton_step(space: Space, point: Vector, slopes: Matrix, values: Vector) -> Vector:
    """In scales. Whole variables stay, and so do those that the step would take through a bound."""
    free, step = space.grid == 0, np.zeros(space.size)
    for _ in range(3):
        norms = np.maximum(np.linalg.norm(slopes * free, axis=1), 1e-300)
        distances = np.clip(values, -1e8 * norms, 1e8 * norms) / norms
        step = np.linalg.lstsq(slopes * free / norms[:, None], -distances)[0]
        free = free & ~(((point <= space.lower) & (step < 0)) | ((point >= space.upper) & (step > 0)))
    return step * free


def _affords_slopes(space: Space, budget: Budget) -> bool:
    return 3 * space.size <= budget.evaluations_left


def _slopes(space: Space, differences: Any) -> Matrix:
    """The change of each part of the response for one scale of each variable, from a finished search."""
    run = differences.run
    steps = (run.moved_to[: space.size] - space.start) / space.scale
    with np.errstate(all="ignore"):
        slopes = (run.responses[: space.size] - differences.start_response) / steps[:, None]
    return np.where(np.isfinite(slopes), slopes, 0.0).T


def _differences(space: Space, length: float) -> GivenMoves:
    """One step of `length` scales along each axis, away from the nearer bound."""
    steps = np.maximum(length * space.scale, space.grid)
    values = space.start + np.where(space.start + steps <= space.upper, steps, -steps)
    return GivenMoves(moves=Moves(np.arange(space.size), values))
