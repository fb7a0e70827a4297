"""Turns a plan's searches into the stages of one chain."""

import warnings
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from gradless.estimators.constants import Constant, best_constant
from gradless.estimators.objectives import TrainingLoss, UserLoss, UserObjective
from gradless.estimators.spec import FitSpec, TrainedNetwork
from gradless.estimators.validation import Validation
from gradless.methods import Coordinate
from gradless.network import Network
from gradless.search import Budget, ChainedMethod, Limits, Method, Observer, Space, Stage, StageResult, Stop
from gradless.search.driver import HISTORY
from gradless.search.limits import UNLIMITED
from gradless.search.objective import BatchFunction, Objective
from gradless.search.space import Vector

T = TypeVar("T")
StagesThen: TypeAlias = Generator[Stage, StageResult, T]  # stages to `yield from`, and what they return

_NO_LIMITS = Limits()
_CONSTANT_SHARE = 0.1  # of the budget left, at most, for the best constant under a user's loss
_CONSTANT_EVALS = 25  # for each output


class Prepared(NamedTuple):
    point: Vector
    loss: float
    stop: Stop


class Checkpoint(NamedTuple):
    evaluations: int
    seconds: float
    iterations: int
    weights: Vector


def best_so_far(history: NDArray[Any], final: float) -> NDArray[Any]:
    """Make the losses fall, in place, and no lower than the `final` one."""
    history["loss"] = np.fmax(np.fmin.accumulate(history["loss"]), final)
    return history


class Trainer:
    """Serves one restart. A plan calls `prepare` any number of times, and then `finish` once."""

    def __init__(self, spec: FitSpec, budget: Budget, threads: int, progress: Observer) -> None:
        self.spec, self.budget, self._threads, self._progress = spec, budget, threads, progress
        self._latest: tuple[TrainingLoss, Any] | None = None

    def prepare(
        self,
        network: Network,
        loss: TrainingLoss,
        space: Space,
        share: float,
        limits: Limits = _NO_LIMITS,
        method: Method | None = None,
    ) -> StagesThen[Prepared]:
        """Search with a share of the budget left, to start a later stage well."""
        stage, validation = self._stage(network, loss, space, share, limits, method)
        result = yield stage
        weights, value = (validation and validation.best) or (result.point, result.value)
        return Prepared(weights[: space.size], value, result.stop)

    def prepare_on_samples(
        self,
        network: Network,
        loss: TrainingLoss,
        size: int,
        space: Space,
        share: float,
        limits: Limits,
        method: Method,
    ) -> StagesThen[Vector]:
        """As `prepare`, on fresh samples of `size` rows. Returns the point that the method recommends."""
        if self.budget.halt:
            return space.start
        objective = loss.objective(network, self._threads, self.spec.device, size)
        result = yield Stage(
            method, space._replace(is_noisy=True), objective, share, limits, [self._progress]
        )
        return result.search.recommendation if result.search else space.start

    def finish(
        self,
        network: Network,
        loss: TrainingLoss,
        space: Space,
        share: float = 1.0,
        earlier: Sequence[Checkpoint] = (),
    ) -> StagesThen[TrainedNetwork]:
        """The last stage, from the best of any `earlier` points. It is no worse than a constant in bounds."""
        budget = self.budget
        constant = yield from self._best_constant(network, loss)
        stage, validation = self._stage(network, loss, space, share, Limits(target=budget.limits.target))
        assert stage.objective is not None
        past = self._measured(earlier, stage.objective)
        if len(past):
            space = space._replace(start=earlier[int(past["loss"].argmin())].weights)
        is_cheap = not isinstance(stage.objective, UserObjective)
        is_required = budget.evaluations_left > 0 and (is_cheap or not budget.is_out_of_time)
        result = yield stage._replace(space=space, is_required=is_required)

        if validation and validation.best:
            weights, value = validation.best
        elif np.isfinite(result.value):  # measured in full, free of the rounding that moves gather
            weights, value = stage.objective.measure(result.point)
        else:
            weights, value = np.append(result.point, np.zeros(network.n_weights - space.size)), result.value
        weights, value = self._no_worse_than(constant, network, loss, weights, value)
        if budget.limits.target is not None and value <= budget.limits.target:
            budget.end(Stop.TARGET)
        if budget.is_out_of_time:
            budget.end(Stop.MAX_TIME)

        lowest = min(result.value, value) if validation else value
        last = np.array([(budget.evaluations, budget.seconds, lowest, budget.iterations)], HISTORY)
        return TrainedNetwork(
            network=network,
            weights=weights,
            loss=value,
            penalty=loss.penalty(network, weights),
            alpha=loss.alpha,
            stop=budget.halt or result.stop,
            evaluations=budget.evaluations,
            iterations=budget.iterations,
            history=best_so_far(np.concatenate([past, result.history[:-1], last]), lowest),
            curves=validation.curves if validation else None,
        )

    def checkpoint(self, weights: Vector) -> Checkpoint:
        return Checkpoint(self.budget.evaluations, self.budget.seconds, self.budget.iterations, weights)

    def _measured(self, points: Sequence[Checkpoint], objective: Objective) -> NDArray[Any]:
        """Their entries in the history, or none if the budget cannot spare the evaluations."""
        budget = self.budget
        if budget.halt or budget.limits.max_time or budget.evaluations_left <= len(points):
            return np.empty(0, HISTORY)
        budget.evaluations += len(points)
        entries = [
            (at.evaluations, at.seconds, objective.measure(at.weights)[1], at.iterations) for at in points
        ]
        return np.array(entries, HISTORY)

    def _no_worse_than(
        self, constant: Constant, network: Network, loss: TrainingLoss, weights: Vector, value: float
    ) -> tuple[Vector, float]:
        """The weights and their value, or the constant's if its loss on all the rows is lower."""
        is_interrupted = self.budget.halt == Stop.INTERRUPTED
        may_evaluate = not isinstance(loss.formula, UserLoss) or not (
            is_interrupted or self.budget.is_out_of_time
        )
        if self.spec.validator and np.isfinite(value) and may_evaluate:
            unpenalised = loss.for_scoring().objective(network).measure(weights)[1]  # held-out rows too
        else:
            unpenalised = value - loss.penalty(network, weights)
        low, high = self.spec.weight_bounds or (-np.inf, np.inf)
        is_in_bounds = low <= constant.outputs.min() <= constant.outputs.max() <= high
        if not (is_in_bounds and unpenalised > constant.loss):
            return weights, value
        if is_interrupted and np.isinf(value):
            return weights, np.nan  # the user's loss raised before it saw the network, whose training is kept
        weights = constant.in_network(network, weights)
        return weights, constant.loss + loss.penalty(network, weights)

    def _stage(
        self,
        network: Network,
        loss: TrainingLoss,
        space: Space,
        share: float,
        limits: Limits,
        method: Method | None = None,
    ) -> tuple[Stage, Validation | None]:
        validation = None
        if self.spec.validator is not None:
            loss, validation = self.spec.validator.split(network, loss)
        observers = [self._progress, validation] if validation else [self._progress]
        method = method or self.spec.method
        objective = self._objective(network, loss, self._device_for(method, space))
        return Stage(method, space, objective, share, limits, observers), validation

    def _device_for(self, method: Method, space: Space) -> Any:
        """The default plan leaves its last single moves to the CPU. A user's own choice is obeyed."""
        spec = self.spec
        if spec.device is None or method.batch_size(space) > 1 or method.has_move_batches:
            return spec.device
        if spec.effort != "plain" and spec.method == Coordinate():
            return None
        if not isinstance(method, ChainedMethod):
            message = (
                f"{method.name} moves one weight at a time, for which the CPU is far quicker than a GPU."
            )
            warnings.warn(f'{message} Use device="cpu", or the default method and effort.', stacklevel=2)
        return spec.device

    def _objective(self, network: Network, loss: TrainingLoss, device: Any) -> Any:
        """Stages on the same rows share one, since laying the rows out can cost as much as searching."""
        if self._latest is not None:
            before, kept = self._latest
            if before.rows is loss.rows and before.formula is loss.formula and kept.network is network:
                kept.penalise(loss.penalties(network))
                return kept
            self._latest = None
            del before, kept  # free its memory first
        self._latest = loss, loss.objective(network, self._threads, device)
        return self._latest[1]

    def _best_constant(self, network: Network, loss: TrainingLoss) -> StagesThen[Constant]:
        """Under a user's loss it has no formula, so it is searched for, from the smooth loss's."""
        n_outputs = network.layer_sizes[-1]
        if not isinstance(loss.formula, UserLoss):
            return best_constant(loss, n_outputs)
        judge, shape = UserObjective(network, loss.for_scoring().rows, loss.formula), (self.spec.n_rows, 1)
        result = yield Stage(
            Coordinate(),
            Space.around(best_constant(self.spec.smooth, n_outputs).outputs, scale=3.0),
            BatchFunction(lambda points: [judge.value_of_outputs(np.tile(point, shape)) for point in points]),
            _CONSTANT_SHARE,
            Limits(max_evals=_CONSTANT_EVALS * n_outputs, stall_evals=UNLIMITED),
            [self._progress],
            is_required=True,
        )
        return Constant(result.point, result.value)
