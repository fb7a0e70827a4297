"""`effort="quick"` on a wide or long table: every weight's move at once, on a fresh sample of rows each time.

One move at a time costs a pass over many rows for each weight. An evolution strategy along the axes gets all
its moves for the price of a few passes over a small sample.
"""

import math
from functools import cached_property

import numpy as np

from gradless.estimators import defaults
from gradless.estimators.objectives import TrainingLoss, UserLoss
from gradless.estimators.plans import caution
from gradless.estimators.plans.averaging import Weighted
from gradless.estimators.plans.generations import DIFFERENCE, Generations
from gradless.estimators.plans.quick import QuickPlan, Refined
from gradless.estimators.spec import FitSpec
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.methods import Coordinate
from gradless.network import Network
from gradless.network.samples import by_rows
from gradless.search import Limits, Space, Stop
from gradless.search.limits import UNLIMITED
from gradless.search.space import Vector

_LEAST_SIZE = 5 * 10**5  # rows, times inputs, times one more than the outputs
_PILOT = 0.25  # of the generations, on all but some held-out rows
_SECOND_PILOT, _WEAK = 0.5, 0.5  # a signal that seems so weak may only be hard to find, and gets longer
_PINNING = 0.2  # of as many again, for each of the four rounds that pin weights to a grid
_LONGEST = 10  # times its usual length, that a budget stretches a stage
_LAST_WORK = 3 * 10**9  # rows times outputs, of all the single moves on a loss or a network with plateaus
_MEASUREMENTS = 12  # evaluations that are kept back for whole points


class EvolvingPlan(QuickPlan):
    """A pilot search shows how well the network predicts new rows, and that sets the penalty of the rest."""

    @classmethod
    def suits(cls, spec: FitSpec) -> bool:
        """Whether this gets there sooner, with any budget given. It stands in only for the default method."""
        is_large = spec.n_rows * spec.n_inputs * (1 + spec.n_outputs) >= _LEAST_SIZE
        is_wanted = is_large or spec.device is not None  # single moves would leave a GPU idle
        if not is_wanted or spec.method != Coordinate() or spec.validator or spec.solves_output_layer:
            return False
        return cls(spec).generations.are_affordable

    @cached_property
    def generations(self) -> Generations:
        return Generations(self.spec, self.network)

    def hidden_sizes(self) -> tuple[int, ...]:
        return defaults.wide_hidden_sizes(self.spec.n_samples)

    def default_evals(self) -> int:
        lengths = [_PILOT, 1 - _PILOT, *[_PINNING] * (4 if self.spec.weight_levels else 0)]
        each, usual = self.generations.evaluations_each, self.generations.usual
        stages = sum(math.floor(length * usual) * each + 1 for length in lengths)
        return stages + 2 * len(caution.TRUSTS) + 1 + self._last_evals + _MEASUREMENTS

    @cached_property
    def _last_evals(self) -> int:
        """Single moves on the plateaus, unless even one sweep would take long."""
        spec, evals = self.spec, 0 if self.spec.is_smooth else super().default_evals() // 2
        if isinstance(spec.loss.formula, UserLoss):
            return evals
        affordable = _LAST_WORK // (spec.n_rows * (1 + spec.n_outputs))
        return min(evals, affordable) if affordable >= self.n_variables else 0

    def refine(
        self, trainer: Trainer, network: Network, loss: TrainingLoss, share: float
    ) -> StagesThen[Refined]:
        spec = self.spec
        loss = loss._replace(rows=loss.rows._replace(inputs=by_rows(loss.rows.inputs)))  # once for all stages
        if spec.weight_levels:
            share = 0.6
        elif not self._last_evals:
            share = 1.0
        weights, alpha, spent = yield from self._pilot(trainer, network, loss, share)
        checkpoints, loss = [trainer.checkpoint(weights)], loss._replace(alpha=alpha)
        whole = loss._replace(rows=spec.smooth.rows)
        if spec.is_smooth:
            weights = yield from self._spend_surplus(trainer, loss, whole, weights)
        share = share * (1 - spent) / (1 - share * spent)
        weights = yield from self._evolve(trainer, network, loss, self.space(weights), 1 - spent, share)
        return Refined([*checkpoints, trainer.checkpoint(weights)], whole, last_share=0.0)

    def improve(
        self,
        trainer: Trainer,
        network: Network,
        loss: TrainingLoss,
        space: Space,
        share: float,
        limits: Limits,
    ) -> StagesThen[Vector]:
        return (yield from self._evolve(trainer, network, loss, space, _PINNING, share))

    def _pilot(
        self, trainer: Trainer, network: Network, loss: TrainingLoss, share: float
    ) -> StagesThen[tuple[Vector, float, float]]:
        """Returns the weights, the penalty for the rest, and the share of the generations that it took.

        The more loss that noise or overfitting leaves on held-out rows, the larger the penalty.
        """
        spec, budget, row_weights = self.spec, trainer.budget, loss.rows.weights.copy()
        held = caution.held_out_rows(spec, np.random.default_rng(budget.seed.spawn(1)[0]))
        row_weights[held] = 0
        known = loss._replace(rows=loss.rows._replace(weights=row_weights))
        weights, alpha, spent = self._first_weights(budget.seed, network), self._alpha(loss, None), 0.0
        for length in _PILOT, _SECOND_PILOT:
            space, portion = self.space(weights), share * length / (1 - share * spent)
            training = known._replace(alpha=alpha)
            weights = yield from self._evolve(trainer, network, training, space, length, portion)
            spent += length
            if not len(held) or budget.halt:
                return weights, alpha, spent
            verdict = caution.judge(spec, budget, Weighted(network, weights), loss, held)
            alpha = loss.alpha * min(max(14 * verdict.share_left, 0.5), 12)
            if verdict.weakness < _WEAK:
                return weights, alpha, spent
        return verdict.weights, verdict.raised(alpha), spent

    def _spend_surplus(
        self, trainer: Trainer, loss: TrainingLoss, whole: TrainingLoss, weights: Vector
    ) -> StagesThen[Vector]:
        """A vast budget goes in stages, between which the user's limits are checked on the `whole` table."""
        budget, limits, lowest, gained_at = trainer.budget, trainer.budget.limits, math.inf, 0
        longest = _LONGEST * (1 - _PILOT) * self.generations.usual
        while self.generations.left_in(budget) > longest and not budget.halt:
            length = min(self.generations.left_in(budget) / longest - 1 / _LONGEST, 1) * (1 - _PILOT)
            weights = yield from self._evolve(trainer, self.network, loss, self.space(weights), length, 1.0)
            once = Limits(1, target=limits.target)
            value = (yield from trainer.prepare(self.network, whole, self.space(weights), 1.0, once)).loss
            if value + limits.tol * abs(value) < lowest:
                lowest, gained_at = value, budget.evaluations
            elif budget.evaluations - gained_at >= (limits.stall_evals or UNLIMITED):
                budget.end(Stop.STALLED)
        return weights

    def _evolve(
        self,
        trainer: Trainer,
        network: Network,
        loss: TrainingLoss,
        space: Space,
        length: float,
        share: float,
    ) -> StagesThen[Vector]:
        """Run `length` of the usual generations, or what a `share` of the user's budget buys."""
        generations, budget = self.generations, trainer.budget
        count: float = math.floor(length * generations.usual)
        if self.spec.limits.has_budget:
            # The step falls to zero over the evaluations, so they must fit a time.
            count = max(min(_LONGEST * count, share * generations.left_in(budget)), 1)
        else:
            share = 1.0
        evals = min(int(count * generations.evaluations_each) + 1, budget.evaluations_left - _MEASUREMENTS)
        limits = Limits(max(evals, 1), stall_evals=UNLIMITED)
        space, size = space._replace(min_step=np.full(space.size, DIFFERENCE)), generations.sample_size
        # Each stage's step falls to zero, and after a vast budget's many stages it also starts smaller.
        method = generations.method(boldness=1 / (1 + budget.iterations // (_LONGEST * generations.usual)))
        return (yield from trainer.prepare_on_samples(network, loss, size, space, share, limits, method))
