"""What the classifier and the regressor share."""

import contextlib
import copy
import functools
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gradless.data import copies
from gradless.data.folds import hold_out
from gradless.data.inputs.encoding import Encoder, Table
from gradless.estimators import checks, defaults, settings
from gradless.estimators.monitor import Monitor, printing
from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import choose_plan
from gradless.estimators.plans.schedule import Schedule, is_truth_table
from gradless.estimators.quantities import ROBUST_LOSSES
from gradless.estimators.restarts import best_of_restarts
from gradless.estimators.spec import FitSpec, TrainedNetwork, WarmStart
from gradless.estimators.validation import Validator
from gradless.gpu import find_device
from gradless.methods import options_of, resolve_method
from gradless.model import Dense, Head, Model
from gradless.network import Network
from gradless.search import Limits
from gradless.search.space import Vector

Array = NDArray[Any]


class _TrainingRows(NamedTuple):
    """Those that have any weight."""

    X: Table
    target: Array  # as numbers
    sample_weights: Vector | None  # as given
    weights: Vector  # with those of the classes
    n_samples: int


class GradlessEstimator(BaseEstimator, ABC):
    """A network trained on loss values alone. docs/reference.md describes each parameter and attribute."""

    _loss_names: ClassVar[tuple[str, ...]]

    _gives_probabilities = False  # whether the weights were trained on the log loss

    encoder_: Encoder
    alpha_: float
    loss_curve_: list[float]
    validation_losses_: list[float] | None
    validation_scores_: list[float] | None
    coefs_: list[NDArray[np.float64]]
    intercepts_: list[Vector]
    weight_steps_: list[float] | None
    source_: dict[str, Any]

    def _store(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update((name, value) for name, value in parameters.items() if name != "self")

    @abstractmethod
    def _encode_target(
        self, y: Array, weights: Vector, is_warm: bool, is_bounded: bool
    ) -> tuple[Array, Vector]:
        """Set the attributes that describe the target. Returns it as numbers, and each row's final weight."""

    @abstractmethod
    def _training_losses(
        self, table: Array, target: Array, weights: Vector, n_samples: int
    ) -> tuple[TrainingLoss, TrainingLoss]:
        """The loss that was asked for, and a smooth one to start on (the same one, if it is smooth)."""

    @abstractmethod
    def _score(self, raw: Array, target: Array, weights: Vector) -> float:
        """Accuracy or R2, from raw outputs and the encoded target."""

    @property
    @abstractmethod
    def _head(self) -> Head:
        """What the raw outputs mean, from the attributes that describe the target."""

    @abstractmethod
    def _take_head(self, head: Any) -> None:
        """The inverse of `_head`."""

    @property
    def _n_outputs(self) -> int:
        return self._head.n_outputs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a raw array or data frame.

        On Ctrl-C, or an error in a callback or a loss, it keeps the best model so far and raises again.
        """
        before = vars(self).copy()
        try:
            spec, seed = self._spec(X, y, sample_weight)
            plan = choose_plan(spec)
            callback = printing(self.callback) if self.verbose else self.callback
            monitor = Monitor(spec.n_restarts, callback, self.callback_interval)
            with monitor.deferring_ctrl_c():
                trained = best_of_restarts(plan, seed, settings.threads_for(self.n_jobs), monitor)
                if np.isinf(trained.loss):
                    failure = f"The loss was NaN or infinite at all {trained.evaluations:,} points tried."
                    raise monitor.error or ValueError(failure)
                self._take_result(trained)
                before = self.__dict__  # from here on, the new model is the one to keep
        except BaseException:  # a failed fit must not leave half of a new model on top of the old one
            self.__dict__ = before
            raise
        if monitor.error:
            raise monitor.error
        return self

    def loss_on(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The estimator's `loss` on any rows, without the penalty."""
        self._check_fitted()
        scorer, X = copy.copy(self), checks.checked_table(self, X, reset=False)
        weights = checks.checked_weights(sample_weight, len(X))
        target, weights = scorer._encode_target(checks.checked_target(y, len(X)), weights, True, False)
        loss, _ = scorer._training_losses(self.encoder_.transform(X), target, weights, len(X))
        network = self.network_
        return loss.for_scoring().objective(network).measure(network.pack(self.coefs_, self.intercepts_))[1]

    def _spec(self, X: Any, y: Any, sample_weight: Any) -> tuple[FitSpec, int]:
        """Check the settings, and learn how to encode the table. Returns the fit's seed too."""
        method, limits = settings.checked_search(self, self._loss_names)
        is_warm = bool(self.warm_start) and hasattr(self, "coefs_")
        given = self._checked_rows(X, y, sample_weight, is_warm)
        hidden_sizes = settings.hidden_sizes(self, is_warm)
        effort = settings.effort_of(self, method, hidden_sizes, is_warm)
        if not is_warm:
            effort = self._fit_encoder(given, effort, hidden_sizes, limits)
        with_effects, table = self.encoder_.with_effects(given.X, given.target, given.sample_weights)
        if not is_warm:
            self.encoder_, self.source_ = with_effects, {}
        loss, smooth = self._training_losses(table, given.target, given.weights, given.n_samples)
        seed = settings.seed_from(self.random_state)
        spec = FitSpec(
            effort=effort,
            loss=loss,
            smooth=smooth,
            is_regression=self._head.task == "regression",
            n_samples=given.n_samples,
            n_outputs=self._n_outputs,
            input_columns=self.encoder_.input_columns,
            trends_and_seasons=self.encoder_.trends_and_seasons,
            is_linear=self.encoder_.is_linear,
            hidden_sizes=hidden_sizes,
            activation=self.activation,
            init_range=self.init_range,
            weight_levels=self.weight_levels and int(self.weight_levels),
            weight_bounds=settings.weight_bounds(self),
            is_alpha_free=self.alpha == "auto",
            method=method,
            limits=limits,
            n_restarts=settings.restarts_within(self.n_restarts, limits),
            warm_start=self._warm_start() if is_warm else None,
            device=find_device(self.device),
            validator=self._validator(table, given, seed) if self.early_stopping else None,
        )
        return spec, seed

    def _checked_rows(self, X: Any, y: Any, sample_weight: Any, is_warm: bool) -> _TrainingRows:
        """Also sets the attributes that describe the columns and the target, or widens a warm start's."""
        if is_warm:
            self._check_fitted()
        X = checks.checked_table(self, X, reset=not is_warm)
        if is_warm:
            self.encoder_ = self.encoder_.with_ranges_of(X)
        given, y = checks.checked_weights(sample_weight, len(X)), checks.checked_target(y, len(X))
        target, weights = self._encode_target(y, given, is_warm, self.scaling == "auto")
        if not weights.all():
            X, target, given, weights = (each[weights > 0] for each in (X, target, given, weights))
        n_samples = checks.count_samples(given)
        return _TrainingRows(X, target, None if sample_weight is None else given, weights, n_samples)

    def _fit_encoder(
        self, given: _TrainingRows, effort: str, hidden_sizes: tuple[int, ...] | None, limits: Limits
    ) -> str:
        """All but its effects. Returns the effort, which the table or a budget may have made "quick"."""
        fit = functools.partial(
            Encoder.fit,
            given.X,
            given.target,
            detail=settings.detail_of(self, effort, hidden_sizes),
            sample_weight=given.sample_weights,
            categorical=self.categorical,
            drop=self.drop,
            keep=self.keep,
            defers_effects=True,
        )
        self.encoder_ = fit(scaling=self.scaling)
        is_by_heart = is_truth_table(self.encoder_, given.X)
        if is_by_heart and self.scaling == "auto":
            self.encoder_ = fit(scaling="standard")  # or the penalty would flatten a parity of small marks
        has_kinks = self.loss in ROBUST_LOSSES
        schedule = Schedule(len(given.X), self.encoder_.n_inputs, self._n_outputs, hidden_sizes, has_kinks)
        if effort == "standard" and (is_by_heart or not schedule.suits(limits)):
            self.encoder_ = self.encoder_.without_ramps()
            return "quick"
        return effort

    def _warm_start(self) -> WarmStart:
        return WarmStart(
            weights=self.network_.pack(self.coefs_, self.intercepts_),
            steps=self.weight_steps_,
            is_constant=not np.any(self.coefs_[-1]),
            may_retune=self._gives_probabilities and self.effort != "plain",
        )

    def _alpha(self, loss: str, weights: Vector, n_samples: int) -> float:
        if isinstance(self.alpha, str) and self.alpha == "auto":
            if self.warm_start and hasattr(self, "alpha_"):
                return self.alpha_
            usual = defaults.alpha(loss, self.activation, n_samples, self.encoder_.n_inputs)
            return usual * (float(weights.sum()) / n_samples)  # it is divided by the total weight
        return checks.checked_number("alpha", self.alpha, zero=True)

    def _validator(self, table: Array, given: _TrainingRows, seed: int) -> Validator:
        fraction = checks.checked_fraction("validation_fraction", self.validation_fraction)
        groups = copies.originals(table, given.target.reshape(len(table), -1), self.encoder_.input_columns)
        rows = hold_out(given.target, fraction, regression=given.target.ndim > 1, groups=groups, seed=seed)
        table, target, weights = table[rows.test], given.target[rows.test], given.weights[rows.test]

        def score(network: Network, point: Vector) -> float:
            return self._score(network.forward(point, table), target, weights)

        return Validator(rows, score, int(self.n_iter_no_change))

    def _take_result(self, trained: TrainedNetwork) -> None:
        self.activation_, self.weight_steps_ = trained.network.activation, trained.steps
        self.coefs_, self.intercepts_ = trained.network.unpack(trained.weights)
        self.loss_, self.alpha_, self.history_ = trained.loss, trained.alpha, trained.history
        self.n_evals_, self.n_iter_ = trained.evaluations, max(trained.iterations, 1)
        self.stop_reason_, self._gives_probabilities = trained.stop.reason, self.loss == "log"
        curves = trained.curves or (trained.history["loss"].tolist(), None, None)
        self.loss_curve_, self.validation_losses_, self.validation_scores_ = curves

    @property
    def network_(self) -> Network:
        """The fitted network's shape."""
        return _network((len(self.coefs_[0]), *map(len, self.intercepts_)), self.activation_)

    @property
    def model_(self) -> Model:
        """The fitted model as a plain value, which shares this estimator's arrays."""
        self._check_fitted()
        steps = self.weight_steps_ or [None] * len(self.coefs_)  # type: ignore[list-item]
        layers = tuple(
            Dense(np.asarray(weights, float), np.asarray(biases, float), step)
            for weights, biases, step in zip(self.coefs_, self.intercepts_, steps, strict=True)
        )
        return Model(self.encoder_, layers, self.activation_, self._head, self.source_)

    @model_.setter
    def model_(self, model: Model) -> None:
        self.encoder_, self.activation_, self.source_ = model.encoder, model.activation, model.source
        checks.remember_columns(self, list(model.encoder.names or range(model.encoder.n_columns)))
        self.coefs_, self.intercepts_, steps = map(list, zip(*model.layers, strict=True))
        self.weight_steps_ = steps if all(steps) else None
        self._take_head(model.head)

    def _check_fitted(self) -> None:
        if not hasattr(self, "coefs_"):
            check_is_fitted(self)
        if not hasattr(self, "encoder_"):
            raise ValueError(
                "coefs_ was set on an estimator that has not been fitted, and weights alone do not say how "
                "the columns are scaled. Bring in a trained network with gradless.from_model."
            )

    def _raw_outputs(self, X: Any, order: Literal["C", "F"] = "C") -> NDArray[np.float64]:
        self._check_fitted()
        network, encoder, X = self.network_, self.encoder_, checks.checked_table(self, X, reset=False)
        weights, scaler = network.pack(self.coefs_, self.intercepts_), encoder.scaler
        raw = np.empty((len(X), network.layer_sizes[-1]), order=order)
        # Encoding would take most of the time, so the kernel does it where it only scales and clips.
        is_scaled = (
            len(scaler.offset) + len(encoder.ramps.number) == encoder.n_inputs == network.layer_sizes[0]
        )
        if is_scaled and not len(encoder.logs.number):
            scaling, ramps = (
                (scaler.offset, scaler.scale, scaler.lower, scaler.upper),
                np.array(encoder.ramps),
            )
            parts = encoder.unscaled(X)
            if all(network.write_outputs(weights, part, scaling, raw[rows], ramps) for rows, part in parts):
                return raw
        for rows, inputs in encoder.transform_in_blocks(X):
            raw[rows] = network.forward(weights, inputs)
        return raw

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, the method's options are listed as `method__name`, however the method was given."""
        parameters: dict[str, Any] = super().get_params(deep=False)
        if deep:
            with contextlib.suppress(ValueError):  # a bad method is reported by fit
                options = options_of(resolve_method(self.method))
                parameters |= {f"method__{name}": value for name, value in options.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        names = [name for name in parameters if name.startswith("method__")]
        options = {name.removeprefix("method__"): parameters.pop(name) for name in names}
        super().set_params(**parameters)
        if options and not options.items() <= options_of(resolve_method(self.method)).items():
            self.method: Any = resolve_method(self.method, **options)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


_network = functools.lru_cache(maxsize=16)(Network)  # each keeps its scratch memory between predictions
