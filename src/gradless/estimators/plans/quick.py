"""`effort="quick"`: short searches on growing samples of the rows, with the network tidied in between."""

import math
from typing import NamedTuple

import numpy as np

from gradless.estimators import defaults
from gradless.estimators.constants import best_constant
from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import caution, decisions
from gradless.estimators.plans.averaging import Weighted, balanced
from gradless.estimators.plans.base import LATER_SCALE, Plan
from gradless.estimators.plans.plateaus import finish_from_smooth, smoothed
from gradless.estimators.plans.sampling import sample
from gradless.estimators.spec import TrainedNetwork
from gradless.estimators.trainer import Checkpoint, StagesThen, Trainer
from gradless.methods import Coordinate
from gradless.network import Network
from gradless.search import Limits, Stop
from gradless.search.limits import UNLIMITED
from gradless.search.space import Vector

_CACHE_BYTES = 2**27  # bounds the largest sample, so that memory does not grow with the table
_LEAST_STAGES = 4  # on samples, unless the budget is short
_SMOOTH_SHARE = 0.4  # of the budget, where plateaus follow
_ROWS_TO_CENTRE = 256


class Refined(NamedTuple):
    checkpoints: list[Checkpoint]
    loss: TrainingLoss  # with the penalty that was settled on
    last_share: float  # of the remaining budget, that is worth spending on all the rows


class QuickPlan(Plan):
    """One wide network, whose penalty follows the noise. A budget that the user gives is spent in full."""

    has_many_minima = False

    def hidden_sizes(self) -> tuple[int, ...]:
        spec = self.spec
        width = defaults.wide_hidden_sizes(spec.n_samples)[0]
        weights = defaults.affordable_weights(self._given_evals(), spec.is_regression)
        affordable = weights / (spec.n_inputs + 1 + spec.n_outputs)
        if spec.limits.max_iter:
            affordable = min(affordable, defaults.width_for_sweeps(spec.limits.max_iter / spec.n_restarts))
        return (round(min(max(affordable, min(spec.n_outputs, 3)), width)),)

    def default_evals(self) -> int:
        spec = self.spec
        # A narrow network needs more sweeps, and can afford them.
        usual_width = defaults.wide_hidden_sizes(spec.n_samples)[0]
        narrowness = np.clip(usual_width / self.network.layer_sizes[1], 1, 8)
        each = defaults.evals_per_weight(spec.n_samples, spec.n_inputs, spec.is_regression) * narrowness
        return int(each * self.n_variables / (1 if spec.is_smooth else _SMOOTH_SHARE) * self._slowness)

    def stages(self, trainer: Trainer) -> StagesThen[TrainedNetwork]:
        spec, spends_all = self.spec, self.spec.limits.has_budget
        if spec.is_smooth:
            checkpoints, loss, share = yield from self.refine(trainer, self.network, spec.loss, share=0.8)
            scale = self.reach * (LATER_SCALE if len(checkpoints) > 1 else 1)
            space, share = self.space(checkpoints[-1].weights, scale=scale), 1.0 if spends_all else share
            earlier = checkpoints if len(checkpoints) > 1 else ()
            return (yield from trainer.finish(self.network, loss, space, share, earlier))
        network, smooth = smoothed(self)
        if spec.decides_by_probabilities and not spec.weight_levels:
            share = 0.8 if spends_all else _SMOOTH_SHARE
            checkpoints, smooth, _ = yield from self.refine(trainer, network, smooth, share)
            weights = yield from decisions.decide(trainer, network, self.space(checkpoints[-1].weights))
            trained = yield from trainer.finish(network, spec.loss, self.space(weights), float(spends_all))
            return trained._replace(alpha=smooth.alpha)
        checkpoints, smooth, _ = yield from self.refine(trainer, network, smooth, _SMOOTH_SHARE)
        space, limits = self.space(checkpoints[-1].weights), self._early_limits()
        return (yield from finish_from_smooth(self, trainer, network, smooth, space, limits))

    def refine(
        self, trainer: Trainer, network: Network, loss: TrainingLoss, share: float
    ) -> StagesThen[Refined]:
        """Spend up to `share` of the budget on a smooth loss, from random weights."""
        spec, budget = self.spec, trainer.budget
        rng = np.random.default_rng(budget.seed.spawn(1)[0])
        sizes, weights = self._sample_sizes(network, share), self._first_weights(budget.seed, network)
        checkpoints = [trainer.checkpoint(weights)]
        if not sizes:  # the usual penalty stays, since a guess at a better one needs stages to correct it
            if not spec.is_smooth:
                limits = self._early_limits()
                prepared = yield from trainer.prepare(network, loss, self.space(weights), share, limits)
                checkpoints.append(trainer.checkpoint(prepared.point))
            return Refined(checkpoints, loss, 1.0)
        held = caution.held_out_rows(spec, rng) if len(sizes) > 1 else np.empty(0, np.intp)
        known = loss.take(np.delete(np.arange(spec.n_rows), held)) if len(held) else loss
        alpha, verdict = self._alpha(loss, None), None
        for stage, size in enumerate(sizes):
            part = sample(known._replace(alpha=alpha), size, rng, network, weights if stage else None)
            space = self.space(weights, scale=self.reach * (LATER_SCALE if stage else 1))
            limits = self._early_limits(is_final_loss=spec.is_smooth and part.rows is loss.rows)
            portion = share / (len(sizes) - share * stage)
            weights, value, stop = yield from trainer.prepare(network, part, space, portion, limits)
            if stop == Stop.STALLED:
                budget.end(stop)
            if np.isfinite(value) and not budget.halt:
                alpha = self._alpha(loss, max(value - part.penalty(network, weights), 0))
                # As late as leaves time to act on it, since a strong penalty would hide a signal for good.
                if len(held) and stage == len(sizes) - 2:
                    verdict = caution.judge(spec, budget, Weighted(network, weights), loss, held)
                    known, weights = loss, verdict.weights
                alpha = verdict.raised(alpha) if verdict else alpha
            weights = balanced(network, weights)
            checkpoints.append(trainer.checkpoint(weights))
            if budget.halt:
                break
        last_share = 0.0 if spec.n_rows > _largest_sample(network) else len(part.rows.weights) / spec.n_rows
        return Refined(checkpoints, loss._replace(alpha=alpha), last_share)

    def _first_weights(self, seed: np.random.SeedSequence, network: Network) -> Vector:
        spec = self.spec
        if spec.solves_output_layer:
            return self.random_weights(seed)
        weights = self.gentle_start(network, np.random.default_rng(seed))
        if spec.limits.has_budget:  # which may end before the search has reached the output biases
            step = math.ceil(spec.n_rows / _ROWS_TO_CENTRE)
            outputs = network.forward(weights, spec.loss.rows.inputs[::step])
            wanted = best_constant(spec.smooth, spec.n_outputs).outputs
            network.neurons(weights)[-1][:, -1] += wanted - outputs.mean(axis=0)
        return weights

    def _alpha(self, loss: TrainingLoss, data_loss: float | None) -> float:
        spec = self.spec
        if not spec.is_alpha_free:
            return loss.alpha
        return loss.alpha * defaults.alpha_factor(spec.is_regression, data_loss)

    def _early_limits(self, is_final_loss: bool = False) -> Limits:
        """For a stage before the last. The user's target and stall limit speak of the final loss alone."""
        # So that a vast budget still reaches the last stage.
        longest = max(self.default_evals(), 1) if self.spec.limits.has_budget else None
        if is_final_loss:
            return Limits(longest, target=self.spec.limits.target)
        return Limits(longest, stall_evals=UNLIMITED, tol=self.spec.limits.tol)

    def _sample_sizes(self, network: Network, share: float) -> list[int]:
        """The rows of each stage before the last. A short budget goes without the smallest samples."""
        spec, largest = self.spec, _largest_sample(network)
        if spec.validator or spec.solves_output_layer:  # a sample would mix in held-out rows, or lack a layer
            return []
        first = int(3 * network.n_weights / math.sqrt(network.layer_sizes[-1]))
        first = min(max(first, 500, min(spec.n_rows // 20, 8000)), largest)
        count = max(_LEAST_STAGES, math.ceil(math.log2(min(spec.n_rows, largest) / first)) + 1)
        sizes = [min(first * 2**stage, largest) for stage in range(count)]
        evals = self._given_evals(is_time_counted=spec.n_rows < 8 * first)  # small samples save time
        each = min(evals / self.n_variables, (spec.limits.max_iter or math.inf) / spec.n_restarts)
        affordable = int(min(max(share * each / defaults.least_stage_evals(spec.n_rows) - 1, 0), count))
        return sizes[count - affordable :]

    def _given_evals(self, is_time_counted: bool = True) -> float:
        """About how many of coordinate search's evaluations the user's budget is worth to one restart."""
        spec, evals = self.spec, self.spec.limits.max_evals or math.inf
        if spec.limits.max_time and is_time_counted:
            evals = min(evals, spec.limits.max_time / defaults.seconds_per_move(spec.n_rows, spec.n_outputs))
        return evals / spec.n_restarts / self._slowness

    @property
    def _slowness(self) -> float:
        """How many evaluations the method needs, for each one of the method that this plan was tuned on."""
        return self.spec.method.evals_per_variable / Coordinate.evals_per_variable


def _largest_sample(network: Network) -> int:
    return max(_CACHE_BYTES // (8 * network.n_neurons), 4096)
