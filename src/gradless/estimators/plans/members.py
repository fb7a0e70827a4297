"""The searches that train each network of the standard plan."""

import numpy as np

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import generations
from gradless.estimators.plans.averaging import Weighted, balanced
from gradless.estimators.plans.base import LATER_SCALE, Plan, weight_space
from gradless.estimators.plans.schedule import Schedule
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.network import Network
from gradless.search import Limits, Space, Stop
from gradless.search.limits import UNLIMITED

_LATER_RATE = 0.35  # of an evolution strategy's usual one
_LONGEST = 200  # evaluations for a weight, while a target or a stall limit waits for the last stage


class Searches:
    """Each returns a better network, or once the fit is halted, the one that it was given."""

    def __init__(self, plan: Plan, schedule: Schedule, trainer: Trainer) -> None:
        self._plan, self._schedule, self._trainer, self._budget = plan, schedule, trainer, trainer.budget

    def improved(
        self, member: Weighted, loss: TrainingLoss, length: int, is_first: bool = False
    ) -> StagesThen[Weighted]:
        network, n_rows = member.network, len(loss.rows.weights)
        evals = self._schedule.evals(length, network.layer_sizes, n_rows)
        limits = Limits(evals, stall_evals=UNLIMITED)
        if self._budget.is_out_of_time:
            self._budget.end(Stop.MAX_TIME)
        if self._budget.halt:
            return member
        if not self._schedule.evolves(network.layer_sizes):
            if self._is_final(network, n_rows):
                limits = Limits(evals)
            space = self._space(member, 1.0 if is_first else LATER_SCALE)
            return (yield from self._moved(member, loss, space, 1.0, limits))
        space = self._space(member, 1.0 if is_first else _LATER_RATE)
        network.neurons(space.scale)[0][:, :-1] /= np.sqrt(np.maximum(loss.input_shares, 1))
        space.min_step[:] = generations.DIFFERENCE
        size, method = generations.sample_size(n_rows), generations.along_axes(network, boldness=1.0)
        weights = yield from self._trainer.prepare_on_samples(network, loss, size, space, 1.0, limits, method)
        weights = np.clip(weights, space.lower, space.upper)
        return Weighted(network, balanced(network, weights, loss.input_shares))

    def prolonged(self, member: Weighted, loss: TrainingLoss, share: float) -> StagesThen[Weighted]:
        """Spend a share of what is left of the user's budget, but for the one evaluation that ends a fit."""
        given, evals = self._plan.spec.limits, self._budget.evaluations_left - 1
        if given.target is not None or given.stall_evals:
            evals = min(evals, _LONGEST * member.network.n_weights)
        limits = Limits(evals, stall_evals=None if self._plan.spec.is_smooth else UNLIMITED)
        return (yield from self._moved(member, loss, self._space(member, LATER_SCALE), share, limits))

    def _is_final(self, network: Network, n_rows: int) -> bool:
        """The user's stall limit speaks of the loss that was asked for, of a network, on all the rows."""
        is_network = len(network.layers) == len(self._plan.network.layers)
        return self._plan.spec.is_smooth and is_network and n_rows == self._schedule.n_rows

    def _moved(
        self, member: Weighted, loss: TrainingLoss, space: Space, share: float, limits: Limits
    ) -> StagesThen[Weighted]:
        weights, _, stop = yield from self._trainer.prepare(member.network, loss, space, share, limits)
        if stop == Stop.STALLED:
            self._budget.end(stop)
        return Weighted(member.network, balanced(member.network, weights, loss.input_shares))

    def _space(self, member: Weighted, scale: float) -> Space:
        network, largest = member.network, self._plan.limits_of(member.network)
        return weight_space(
            network, member.weights, scale=scale * network.initial_range(), lower=-largest, upper=largest
        )
