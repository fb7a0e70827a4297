"""`effort="standard"`: a penalty chosen on held-out rows, and networks averaged with a linear model."""

import functools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gradless.estimators.constants import best_constant
from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import averaging, decisions, held_out, relevance, schedule
from gradless.estimators.plans.averaging import Weighted, balanced
from gradless.estimators.plans.base import LATER_SCALE, Plan, weight_space
from gradless.estimators.plans.held_out import CrossValidation, Trial
from gradless.estimators.plans.members import Searches
from gradless.estimators.plans.schedule import Schedule
from gradless.estimators.spec import FitSpec, TrainedNetwork
from gradless.estimators.trainer import StagesThen, Trainer, best_so_far
from gradless.network import Network, losses
from gradless.search import Space, Stop
from gradless.search.driver import HISTORY
from gradless.search.space import Vector

_FIRST_PENALTY = 0.25  # of the usual one
_PENALTY_FOR_NOISE = 2.0  # times the usual one and the share of the loss that is left: where the path starts
_CURVED = 0.87  # networks whose held-out loss is below this share of the linear model's repay more work
_CURVED_PENALTY = 0.6  # of the chosen one, since the penalty then spares the weights that matter
# Of the correction that held-out rows ask of a quantile: one fold's network errs more than the average.
_OFFSET_SHARE = 0.5
_TEACHING_PARTS = 0.5  # of a network's part of a budget


class Candidate(NamedTuple):
    """A whole model, on centred inputs."""

    model: Weighted
    alpha: float


class StandardPlan(Plan):
    """A hidden size that the user gives is the size of the one network that is kept."""

    has_many_minima = False

    def __init__(self, spec: FitSpec) -> None:
        has_kinks = spec.loss.code == losses.PINBALL
        self.schedule = Schedule(spec.n_rows, spec.n_inputs, spec.n_outputs, spec.hidden_sizes, has_kinks)
        super().__init__(spec)

    def hidden_sizes(self) -> tuple[int, ...]:
        return self.schedule.sizes[1:-1]

    def default_evals(self) -> int:
        return self.schedule.most_evals * (2 if decisions.needs_teaching(self.spec) else 1)

    def stages(self, trainer: Trainer) -> StagesThen[TrainedNetwork]:
        return _Fit(self, trainer).stages()


class _Fit:
    """The state of one run of the plan."""

    def __init__(self, plan: StandardPlan, trainer: Trainer) -> None:
        self.plan, self.spec, self.schedule = plan, plan.spec, plan.schedule
        self.trainer, self.budget = trainer, trainer.budget
        self.searches = Searches(plan, plan.schedule, trainer)
        self.rng = np.random.default_rng(self.budget.seed.spawn(1)[0])
        # Single moves make slow progress where an input's mean ties its weights to the biases.
        rows = self.spec.smooth.rows
        self.means = rows.inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.loss = self.spec.smooth._replace(rows=rows._replace(inputs=rows.inputs - self.means))
        self.constant = best_constant(self.loss, self.spec.n_outputs)
        self.folds = held_out.splits(
            self.loss, self.spec.input_columns, self.schedule.n_members, schedule.MOST_FOLD_ROWS, self.rng
        )
        self.history: list[tuple[int, float, float, int]] = []

    def stages(self) -> StagesThen[TrainedNetwork]:
        spec = self.spec
        latest = self._recorded(Candidate(self._start(self.plan.network), self.loss.alpha))
        trial, linear = yield from self._linear_model()
        if spec.hidden_sizes == ():
            latest = Candidate(linear, trial.alpha)
        elif not self.budget.halt:
            latest = yield from self._networks(trial, linear)
        elif self._takes_linear_part:
            latest = Candidate(self._as_units(linear), self.loss.alpha)
        network, weights = self._uncentred(latest.model)
        space = weight_space(network, weights, scale=LATER_SCALE * network.initial_range())
        loss, share = spec.loss._replace(alpha=latest.alpha), float(spec.limits.has_budget)
        if spec.loss.is_on_decisions:
            weights = yield from decisions.decide(self.trainer, network, _output_layer_only(network, space))
            trained = yield from self.trainer.finish(network, spec.loss, space._replace(start=weights), share)
            return trained._replace(alpha=latest.alpha)
        trained = yield from self.trainer.finish(network, loss, space, share)
        history = np.concatenate([np.array(self.history, HISTORY), trained.history])
        return trained._replace(history=best_so_far(history, trained.loss))

    def _linear_model(self) -> StagesThen[tuple[Trial, Weighted]]:
        """Its penalty falls for as long as that helps, and then it learns from all the rows."""
        spec, rows = self.spec, self.loss.rows
        loss = self.loss._replace(rows=rows._replace(inputs=rows.inputs[:, spec.is_linear]))
        network = Network((int(spec.is_linear.sum()), spec.n_outputs))
        start = Weighted(network, np.zeros(network.n_weights))
        start.layers[0][:, -1] = self.constant.outputs
        improve = functools.partial(self.searches.improved, length=schedule.LINEAR_STEP)
        validation = CrossValidation(self.budget, loss, self.folds)
        trial = yield from validation.best_penalty(
            [start] * len(self.folds), loss.alpha * schedule.FALLING, improve
        )
        mean = Weighted(network, np.mean([member.weights for member in trial.members], axis=0))
        linear = yield from self.searches.improved(
            mean, loss._replace(alpha=trial.alpha), self.schedule.last_linear
        )
        return trial, linear

    def _networks(self, linear_trial: Trial, linear: Weighted) -> StagesThen[Candidate]:
        spec = self.spec
        validation = CrossValidation(self.budget, self.loss, self.folds)
        trial = yield from self._best_penalty(validation)
        if self.budget.halt:  # the later folds may not have begun
            models = [trial.members[0], *([self._as_units(linear)] if self._takes_linear_part else [])]
            return Candidate(self._best_of(models, trial.alpha), trial.alpha)
        trials = [trial, linear_trial] if self._takes_linear_part else [trial]
        shares = validation.best_shares(trials, self.constant.outputs)
        offset = np.zeros(spec.n_outputs)
        if self.loss.code == losses.PINBALL:
            offset = _OFFSET_SHARE * validation.best_offset(trials, shares, self.constant.outputs)
        if trial.loss < linear_trial.loss:  # rows that the folds left out will widen the networks' lead
            seen = min(schedule.MOST_FOLD_ROWS / spec.n_rows, 1)
            shares = seen * shares + (1 - seen) * np.eye(len(shares))[0]
        members, alpha = list(trial.members), trial.alpha
        if spec.hidden_sizes is not None:
            members = [self._best_of(members, alpha)]
        self._recorded(Candidate(self._blend(members, linear, shares), alpha))

        is_curved = trial.loss < _CURVED * linear_trial.loss
        loss = self.loss._replace(alpha=alpha)
        if spec.is_alpha_free:
            input_shares = relevance.input_shares(trial.members, self.loss.rows.inputs.var(axis=0))
            eased = alpha * (_CURVED_PENALTY if is_curved else 1)
            loss = loss._replace(alpha=eased, input_shares=input_shares)
        members = yield from self._on_all_rows(members, loss, is_curved)
        model = self._blend(members, linear, shares)
        model.layers[-1][:, -1] += offset
        return Candidate(model, alpha if self.budget.halt else loss.alpha)

    def _on_all_rows(
        self, members: list[Weighted], loss: TrainingLoss, is_curved: bool
    ) -> StagesThen[list[Weighted]]:
        """Refit each network, and then share out any budget that the user gave."""
        members, penalised = list(members), [loss] * len(members)
        for index, member in enumerate(members):
            if not self.budget.halt:
                members[index], penalised[index] = yield from self._refitted(member, loss, is_curved)
        if self.spec.limits.has_budget:
            parts = len(members) + (_TEACHING_PARTS if decisions.needs_teaching(self.spec) else 0)
            for index, member in enumerate(members):
                members[index] = yield from self.searches.prolonged(
                    member, penalised[index], 1 / (parts - index)
                )
        return members

    def _best_penalty(self, validation: CrossValidation) -> StagesThen[Trial]:
        """It rises, since units that a strong penalty has silenced do not come back under a weaker one."""
        usual, is_free = self.loss.alpha, self.spec.is_alpha_free
        members, alphas = [], np.full(3, usual)
        for fold in validation.training:
            loss = fold._replace(alpha=usual * (_FIRST_PENALTY if is_free else 1))
            member = yield from self.searches.improved(
                self._start(self.plan.network), loss, schedule.FIRST, is_first=True
            )
            members.append(member)
        if is_free:
            left = self._value(members[0], validation.training[0].for_scoring()) / (self.constant.loss or 1)
            alphas = usual * _PENALTY_FOR_NOISE * np.clip(left, 0.005, 1) * schedule.RISING
        improve = functools.partial(self.searches.improved, length=schedule.STEP)
        return (yield from validation.best_penalty(members, alphas, improve))

    def _refitted(
        self, member: Weighted, loss: TrainingLoss, is_curved: bool
    ) -> StagesThen[tuple[Weighted, TrainingLoss]]:
        """Go on from a fold's network, with all the rows. Returns the penalty that it came to, too."""
        spec, shares = self.spec, loss.input_shares
        if is_curved and spec.hidden_sizes is None:
            wide = self._start(Network(self.schedule.curved_sizes, spec.activation))
            wide.layers[0][:, :-1] /= np.sqrt(shares)
            member = averaging.with_more_units(member, wide)
        for stage in range(schedule.CURVED_REFITS if is_curved else 1):
            if stage and spec.is_alpha_free:
                loss = loss._replace(input_shares=relevance.weight_shares(member, shares, spec.input_columns))
            member = yield from self.searches.improved(member, loss, schedule.REFIT)
        return member, loss

    def _start(self, network: Network) -> Weighted:
        start = Weighted(network, self.plan.gentle_start(network, self.rng))
        start.layers[-1][:, -1] = self.constant.outputs
        return start

    @cached_property
    def _takes_linear_part(self) -> bool:
        return self.spec.hidden_sizes is None and self.spec.activation == "relu"

    def _as_units(self, linear: Weighted) -> Weighted:
        return averaging.as_relu_units(linear, self.spec.is_linear)

    def _blend(self, members: list[Weighted], linear: Weighted, shares: Vector) -> Weighted:
        each = [shares[0] / len(members)] * len(members)
        if not self._takes_linear_part:
            return averaging.weighted_sum(members, each, self.constant.outputs)
        whole = averaging.weighted_sum(
            [*members, self._as_units(linear)], [*each, shares[1]], self.constant.outputs
        )
        network, weights = averaging.without_dead_units(whole)
        return Weighted(network, balanced(network, weights))

    def _uncentred(self, model: Weighted) -> Weighted:
        model = model.copy()
        model.layers[0][:, -1] -= model.layers[0][:, :-1] @ self.means
        return model

    def _value(self, model: Weighted, loss: TrainingLoss) -> float:
        self.budget.evaluations += 1
        return loss.objective(model.network).measure(model.weights)[1]

    def _best_of(self, models: list[Weighted], alpha: float) -> Weighted:
        return min(models, key=lambda model: self._value(model, self.loss._replace(alpha=alpha)))

    def _recorded(self, candidate: Candidate) -> Candidate:
        """Enter a model in the history, and halt if it meets the user's target."""
        if not self.spec.is_smooth:  # both speak of the loss that was asked for
            return candidate
        value, budget = self._value(candidate.model, self.loss._replace(alpha=candidate.alpha)), self.budget
        self.history.append((budget.evaluations, budget.seconds, value, budget.iterations))
        if budget.limits.target is not None and value <= budget.limits.target:
            budget.end(Stop.TARGET)
        return candidate


def _output_layer_only(network: Network, space: Space) -> Space:
    """The averaged networks are too large to search again as one."""
    is_held = np.arange(space.size) < network.layers[-1].first_weight
    lower, upper = (np.where(is_held, space.start, bound) for bound in (space.lower, space.upper))
    return space._replace(lower=lower, upper=upper)
