"""The plan of `auto`: which searches it makes, and how they share the budget."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from gradless.methods.auto.explorer import Explorer, OutOfBudget
from gradless.methods.auto.noisy import stages_under_noise
from gradless.methods.auto.sizing import SIMPLEX, SURROGATE
from gradless.search import Budget, ChainedMethod, Space, Stages

Kind = Callable[[], Stages]


@dataclass(frozen=True, kw_only=True, repr=False)
class Auto(ChainedMethod):
    """A local search on models of the value and of the constraints, and then global searches in turn.

    It has no options. It chooses by the number and kinds of the variables, the noise, the budget and the
    workers. It is a poor choice when an evaluation takes under a microsecond, as its own work then dominates.
    """

    name = "auto"
    summary = "A chain of other methods, chosen to suit the problem."
    models_constraints = True
    averages_noise = True

    def stages(self, space: Space, budget: Budget) -> Stages:
        with contextlib.suppress(OutOfBudget):
            yield from stages_under_noise(space) if space.is_noisy else _stages(Explorer(space, budget))


def _stages(explorer: Explorer) -> Stages:
    space, left = explorer.space, explorer.budget.evaluations_left
    if space.size > SURROGATE and left < 4 * space.size:  # too few for slopes to pay
        yield from explorer.use_coordinates()
    if not space.constraints and left >= 10 * space.size:
        yield from explorer.search_axes()
    yield from explorer.descend()
    yield from _in_turn(explorer, *_shares(explorer))


def _shares(explorer: Explorer) -> tuple[dict[Kind, float], dict[Kind, float]]:
    """Each kind's share of the evaluations, and how many it counts as having had, which sets the order."""
    space, used = explorer.space, explorer.budget.evaluations
    shares: dict[Kind, float] = {explorer.change_one: 1.0} if space.grid.any() else {}
    if space.constraints:  # a population is slow under constraints, so descents come first
        shares |= {explorer.descend_elsewhere: 0.5, explorer.descend_nearby: 0.5, explorer.evolve_widely: 0.3}
        spent = dict.fromkeys(shares, used / 2)
        return shares, spent | {explorer.change_one: 0, explorer.evolve_widely: used + 60 * space.size}
    # The fewer the variables, the likelier that a new start finds a better minimum.
    shares |= {explorer.evolve_widely: 1.0, explorer.descend_elsewhere: max(5 / space.size, 0.2)}
    shares |= {explorer.descend_nearby: 10 / space.size**2, explorer.evolve_narrowly: 0.3}
    if space.grid.all():
        shares[explorer.anneal] = 1.0
    elif space.size <= SIMPLEX:
        shares[explorer.use_simplex] = 3.0
    elif space.size > SURROGATE:
        shares[explorer.use_coordinates] = 0.5
    spent = dict.fromkeys(shares, float(used)) | {explorer.change_one: 0, explorer.evolve_widely: 1}
    if explorer.has_followed_a_valley:  # which a population would be slow to follow again
        spent[explorer.descend_elsewhere] = 0
    return shares, spent


def _in_turn(explorer: Explorer, shares: dict[Kind, float], spent: dict[Kind, float]) -> Stages:
    """The kind that is furthest behind its share goes next. The last to find a better point gets double."""
    budget, last_to_gain = explorer.budget, explorer.descend_elsewhere
    least = 10 * explorer.space.size  # that a search counts as, or many tiny ones could follow
    while True:
        kind = min(shares, key=lambda each: spent[each] / shares[each] / (2 if each == last_to_gain else 1))
        used, standing = budget.evaluations, explorer.best_search.standing
        yield from kind()
        spent[kind] += max(budget.evaluations - used, least)
        if explorer.best_search.standing < standing - 1e-9 * abs(explorer.best_search.standing):
            last_to_gain = kind
