"""What the classifier and the regressor share."""

import contextlib
import functools
import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from gradless.data.encoding import Encoder
from gradless.estimators import defaults, inputs
from gradless.estimators.budget import Outcome
from gradless.estimators.goals import Goal
from gradless.estimators.monitor import printing
from gradless.estimators.plan import Plan
from gradless.estimators.restarts import best_of_restarts
from gradless.estimators.validation import Validator, hold_out
from gradless.methods import Coordinate, options_of, resolve_method
from gradless.network import Network
from gradless.search import Limits, Method, Stop
from gradless.search.limits import check_count
from gradless.search.space import Vector

Array = NDArray[Any]

MAX_LEVELS = 2**16 - 1
MAX_CACHE_BYTES = 16 * 2**30


class GradlessEstimator(BaseEstimator, ABC):
    """A network trained on loss values alone. docs/reference.md describes each parameter and attribute."""

    _losses: ClassVar[tuple[str, ...]]

    alpha_: float
    loss_curve_: list[float]
    validation_losses_: list[float] | None
    validation_scores_: list[float] | None
    coefs_: list[NDArray[np.float64]]
    intercepts_: list[Vector]
    weight_steps_: list[float] | None

    def _store(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update((name, value) for name, value in parameters.items() if name != "self")

    @abstractmethod
    def _encode_target(self, y: Array, weights: Vector, is_warm: bool) -> tuple[Array, Vector]:
        """Set the attributes that describe the target. Returns it as numbers, and each row's final weight."""

    @abstractmethod
    def _goals(self, table: Array, target: Array, weights: Vector, solved: bool) -> tuple[Goal, Goal]:
        """The goal that was asked for, and a smooth one to start on (the same one, if it is smooth)."""

    @abstractmethod
    def _score(self, raw: Array, target: Array, weights: Vector) -> float:
        """Accuracy or R2, from raw outputs and the encoded target."""

    @property
    @abstractmethod
    def _n_outputs(self) -> int: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on a raw array or data frame. Ctrl-C stops the search and keeps the best model so far."""
        before = vars(self).copy()
        try:
            self._fit(X, y, sample_weight)
        except BaseException:  # a failed fit must not leave half of a new model on top of the old one
            self.__dict__ = before
            raise
        if self.stop_reason_ == Stop.INTERRUPTED.reason:
            warnings.warn("Training was interrupted. The best model so far is kept.", stacklevel=2)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        method, limits = self._checked_settings()
        is_warm = bool(self.warm_start) and hasattr(self, "coefs_")
        X = inputs.checked_table(self, X, reset=not is_warm)
        weights = inputs.checked_weights(sample_weight, len(X))
        target, row_weights = self._encode_target(inputs.checked_target(y, len(X)), weights, is_warm)
        if not is_warm:
            self.encoder_ = Encoder.fit(
                X,
                scaling=self.scaling,
                sample_weight=None if sample_weight is None else weights,
                categorical=self.categorical,
                drop=self.drop,
            )
        is_automatic = (
            isinstance(method, Coordinate)
            and limits == Limits(tol=limits.tol)
            and self.output_layer == "searched"
            and not (is_warm or self.early_stopping)
        )
        network = self._new_network(len(X), is_warm, is_automatic)
        table = self.encoder_.transform(X)
        if not row_weights.all():
            table, target, row_weights = (rows[row_weights > 0] for rows in (table, target, row_weights))
        goal, smooth = self._goals(table, target, row_weights, self.output_layer == "least-squares")
        plan = Plan(
            network,
            goal,
            smooth,
            self.init_range,
            self.weight_levels and int(self.weight_levels),
            warm_weights=network.pack(self.coefs_, self.intercepts_) if is_warm else None,
            warm_steps=self.weight_steps_ if is_warm else None,
            is_automatic=is_automatic,
            adapts_alpha=is_automatic and self.alpha == "auto" and self.n_restarts == 1,
        )
        if not limits.has_budget:
            budget = plan.default_evals(method) * int(self.n_restarts)
            limits = Limits(budget, target=limits.target, stall_evals=limits.stall_evals, tol=limits.tol)
        seed = self._seed()
        outcome, self.alpha_, self.weight_steps_ = best_of_restarts(
            plan,
            method,
            limits,
            restarts=int(self.n_restarts),
            threads=1 if self.n_jobs is None else min(joblib.effective_n_jobs(self.n_jobs), _cores()),
            seed=seed,
            validator=self._validator(table, target, row_weights, seed) if self.early_stopping else None,
            callback=printing(self.callback) if self.verbose else self.callback,
        )
        self._keep(network, outcome)

    def _checked_settings(self) -> tuple[Method, Limits]:
        if not callable(self.loss):
            inputs.check_choice("loss", self.loss, self._losses, ", or pass a function")
        inputs.check_choice("output_layer", self.output_layer, ("searched", "least-squares"))
        if self.n_jobs is not None and check_count("n_jobs", self.n_jobs, least=-(2**31)) == 0:
            raise ValueError("n_jobs must not be 0. Use -1 for all the cores.")
        check_count("n_restarts", self.n_restarts)
        check_count("n_iter_no_change", self.n_iter_no_change)
        if self.init_range is not None:
            inputs.checked_number("init_range", self.init_range, zero=False)
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function, not {self.callback!r}.")
        if (levels := self.weight_levels) is not None:
            if check_count("weight_levels", levels, least=3) % 2 == 0 or levels > MAX_LEVELS:
                raise ValueError(
                    f"weight_levels must be odd and at most {MAX_LEVELS}, such as 3 or 255, not {levels}."
                )
            if self.output_layer != "searched":
                raise ValueError(
                    "A least-squares output layer has free weights, so it cannot have weight_levels."
                )
        limits = Limits(
            self.max_evals, self.max_iter, self.max_time, self.target_loss, self.stall_evals, self.tol
        )
        return resolve_method(self.method), limits

    def _alpha(self, loss: str, weights: Vector) -> float:
        if isinstance(self.alpha, str) and self.alpha == "auto":
            if self.warm_start and hasattr(self, "alpha_"):
                return self.alpha_
            usual = defaults.alpha(loss, self.activation, len(weights), self.encoder_.n_inputs)
            return usual * float(weights.mean())  # so that only the weights' ratios matter
        return inputs.checked_number("alpha", self.alpha, zero=True)

    def _new_network(self, n_rows: int, is_warm: bool, is_automatic: bool) -> Network:
        n_inputs = self.encoder_.n_inputs
        if not (isinstance(self.hidden_layer_sizes, str) and self.hidden_layer_sizes == "auto"):
            hidden = inputs.checked_sizes(self.hidden_layer_sizes)
        elif is_warm:
            hidden = self.network_.layer_sizes[1:-1]
        else:
            hidden = defaults.wide_hidden_sizes(n_rows) if is_automatic else defaults.HIDDEN_SIZES
        if not hidden and self.output_layer != "searched":
            raise ValueError(
                "With a least-squares output layer and no hidden layer, nothing is left to search."
            )
        network = Network((n_inputs, *hidden, self._n_outputs), self.activation)
        if (cached := 8 * n_rows * network.n_neurons) > MAX_CACHE_BYTES:
            raise ValueError(
                f"{n_rows:,} rows through {network.n_neurons:,} units need {cached / 2**30:,.0f} GiB, "
                f"and the limit is {MAX_CACHE_BYTES // 2**30} GiB. Use fewer units or fewer rows."
            )
        if is_warm and network.layer_sizes != self.network_.layer_sizes:
            raise ValueError(
                f"warm_start goes on from a network of shape {self.network_.layer_sizes}, "
                f"but these settings need {network.layer_sizes}."
            )
        return network

    def _seed(self) -> int:
        source = self.random_state
        if source is None or isinstance(source, int | np.integer | np.random.Generator):
            if isinstance(source, int | np.integer) and source < 0:
                raise ValueError(f"random_state must be zero or more, not {source}.")
            return int(np.random.default_rng(source).integers(2**31))
        return int(check_random_state(source).randint(2**31 - 1))

    def _validator(self, table: Array, target: Array, weights: Vector, seed: int) -> Validator:
        strata = target if target.ndim == 1 else np.zeros(len(target))
        held = hold_out(
            strata,
            inputs.checked_fraction("validation_fraction", self.validation_fraction),
            np.random.default_rng(seed),
        )
        table, target, weights = table[held], target[held], weights[held]

        def score(network: Network, point: Vector) -> float:
            return self._score(network.forward(point, table), target, weights)

        return Validator(held, score, int(self.n_iter_no_change))

    def _keep(self, network: Network, outcome: Outcome) -> None:
        if not np.isfinite(outcome.loss) and outcome.stop != Stop.INTERRUPTED:
            raise ValueError(f"The loss was NaN or infinite at all {outcome.evaluations:,} points tried.")
        self.activation_ = network.activation
        self.coefs_, self.intercepts_ = network.unpack(outcome.weights)
        self.loss_, self.history_, self.stop_reason_ = outcome.loss, outcome.history, outcome.stop.reason
        self.n_evals_, self.n_iter_ = outcome.evaluations, max(outcome.iterations, 1)
        curves = outcome.curves or (outcome.history["loss"].tolist(), None, None)
        self.loss_curve_, self.validation_losses_, self.validation_scores_ = curves

    @property
    def network_(self) -> Network:
        """The fitted network's shape."""
        return _network((len(self.coefs_[0]), *map(len, self.intercepts_)), self.activation_)

    def _raw_outputs(self, X: Any) -> NDArray[np.float64]:
        if not hasattr(self, "coefs_"):
            check_is_fitted(self)
        network, table = self.network_, self.encoder_.transform(inputs.checked_table(self, X, reset=False))
        return network.forward(network.pack(self.coefs_, self.intercepts_), table)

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


_cores = functools.cache(joblib.cpu_count)  # asking takes as long as a small fit
_network = functools.lru_cache(maxsize=16)(Network)  # each keeps its scratch memory between predictions
