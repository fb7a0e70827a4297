"""The classifier."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import column_or_1d

from gradless.estimators import inputs
from gradless.estimators.base import Array, GradlessEstimator
from gradless.estimators.budget import Progress
from gradless.estimators.goals import Goal, UserLoss
from gradless.network import Loss, Rows, losses
from gradless.search.space import Vector

MAX_CLASSES = 1000
_SOFT_LOGIT = np.log(0.9 / 0.1)  # a least-squares layer aims at probabilities of 0.1 and 0.9


class GradlessClassifier(ClassifierMixin, GradlessEstimator):
    """A neural network classifier that is trained without gradients.

    >>> from gradless import load_dataset
    >>> X, y = load_dataset("iris")
    >>> GradlessClassifier(random_state=0).fit(X, y).score(X, y) > 0.95
    True

    X is raw: text columns, gaps and any scale will do. Parameters that scikit-learn's MLPClassifier has mean
    the same here. docs/reference.md describes them all, and docs/objectives.md the losses.
    """

    _losses = ("log", "squared", "rms", "error-rate", "balanced-error", "f1", "macro-f1", "cost")

    def __init__(
        self,
        hidden_layer_sizes: str | int | Sequence[int] = "auto",
        activation: str = "relu",
        *,
        method: Any = "coordinate",
        loss: str | Callable[..., float] = "log",
        cost_matrix: Any = None,
        class_weight: str | dict[Any, float] | None = None,
        alpha: str | float = "auto",
        output_layer: str = "searched",
        weight_levels: int | None = None,
        scaling: str | None = "standard",
        categorical: Sequence[str | int] | None = None,
        drop: Sequence[str | int] | None = None,
        init_range: float | None = None,
        n_restarts: int = 1,
        max_evals: int | None = None,
        max_iter: int | None = None,
        max_time: float | None = None,
        target_loss: float | None = None,
        stall_evals: int | None = None,
        tol: float = 1e-4,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        callback: Callable[[Progress], object] | None = None,
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> Array:
        """Each row's class."""
        choices = _choices(self._raw_outputs(X))
        return self.classes_[choices]

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each class, in the order of `classes_`."""
        raw = self._raw_outputs(X)
        return _probabilities(self.out_activation_, raw)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def _n_outputs(self) -> int:
        return 1 if self.out_activation_ == "logistic" else len(self.classes_)

    def _encode_target(self, y: Array, weights: Vector, is_warm: bool) -> tuple[Array, Vector]:
        y = y if y.ndim == 1 else column_or_1d(y, warn=True)
        classes, labels = _distinct(y)
        if is_warm:
            positions = pd.Index(self.classes_).get_indexer(classes)
            if positions.min() < 0:
                raise ValueError(f"warm_start cannot add the class {classes.tolist()[positions.argmin()]!r}.")
            labels = positions[labels]
        elif len(classes) < 2:
            raise ValueError(
                f"The target has only one class, {classes.tolist()[0]!r}. A classifier needs two or more."
            )
        else:
            self.classes_: Array = classes
        if self.loss in ("squared", "rms"):
            self.out_activation_ = "sigmoids"
        else:
            self.out_activation_ = "logistic" if len(self.classes_) == 2 else "softmax"
        if self.class_weight == "balanced":
            weights = weights * _balance(labels, weights)
        elif self.class_weight is not None:
            factors = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            weights = inputs.checked_weights(weights * factors[labels], len(y))
        return labels, weights

    def _goals(self, table: Array, target: Array, weights: Vector, solved: bool) -> tuple[Goal, Goal]:
        count, is_binary = len(self.classes_), self.out_activation_ == "logistic"
        if self.cost_matrix is not None and self.loss != "cost":
            raise ValueError('cost_matrix is used only with loss="cost".')

        def one_hot() -> Array:
            return (target[:, None] == np.arange(count)[-self._n_outputs :]).astype(np.float32)

        indices = target[:, None].astype(np.float32)
        rows = Rows(table, indices, weights, _SOFT_LOGIT * (2 * one_hot() - 1) if solved else None)
        if self.out_activation_ == "sigmoids":
            loss = Loss(losses.SIGMOID_SQUARES)
            if self.loss == "rms":
                loss = Loss(losses.SIGMOID_SQUARES + losses.ROOT, factor=1 / count)
            goal = Goal(rows._replace(targets=one_hot()), loss, self._alpha("sigmoids"))
            return goal, goal

        def log_goal(emphasis: Any = 1.0) -> Goal:
            emphasised = weights * (
                emphasis / np.average(np.broadcast_to(emphasis, len(table)), weights=weights)
            )
            log_rows = rows._replace(targets=2 * indices - 1 if is_binary else indices, weights=emphasised)
            code = losses.BINARY_LOG if is_binary else losses.SOFTMAX_LOG
            return Goal(log_rows, Loss(code), self._alpha("log"))

        if self.loss == "log":
            return (goal := log_goal()), goal
        if callable(self.loss):
            user_loss = UserLoss(self.loss, functools.partial(_probabilities, self.out_activation_))
            return Goal(rows._replace(targets=target), user_loss), log_goal()
        if self.loss in ("f1", "macro-f1"):
            if self.loss == "f1" and not is_binary:
                raise ValueError(f'loss="f1" is for two classes, and there are {count}. Use loss="macro-f1".')
            scored = (1,) if self.loss == "f1" else tuple(range(count))
            return Goal(rows, Loss(losses.F_SCORE, scored=scored)), log_goal(
                np.sqrt(_balance(target, weights))
            )
        costs = (
            self._checked_costs()[target]
            if self.loss == "cost"
            else 1 - np.eye(count, dtype=np.float32)[target]
        )
        if self.loss == "balanced-error":
            costs = costs * _balance(target, weights)[:, None]
        # Weighting each row by what a mistake on it costs moves the log loss's threshold to the right place.
        regret = (costs - costs.min(axis=1, keepdims=True)).sum(axis=1, dtype=np.float64)
        return Goal(rows._replace(targets=costs), Loss(losses.COSTS)), log_goal(
            regret if regret.any() else 1.0
        )

    def _checked_costs(self) -> Array:
        count = len(self.classes_)
        costs = np.asarray(np.nan if self.cost_matrix is None else self.cost_matrix, dtype=np.float64)
        if costs.shape != (count, count) or not np.isfinite(costs).all():
            raise ValueError(
                f'loss="cost" needs a cost_matrix of {count} by {count} numbers: a row for each true class and '
                f"a column for each predicted one, in the order {self.classes_.tolist()}."
            )
        return costs

    def _score(self, raw: Array, target: Array, weights: Vector) -> float:
        return float(np.average(_choices(raw) == target, weights=weights))


def _distinct(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's index into them."""
    if y.dtype.kind == "f" and (y != np.rint(y)).any():
        raise ValueError("Unknown label type: continuous. Use GradlessRegressor, or give the labels as text.")
    labels, seen = pd.factorize(y)  # hashing is far faster than sorting, for text above all
    if len(seen) > MAX_CLASSES:
        raise ValueError(f"The target has {len(seen):,} classes, and the limit is {MAX_CLASSES:,}.")
    if y.dtype.kind == "O" and not all(isinstance(label, str) for label in seen):
        if any(isinstance(label, str) for label in seen):
            raise ValueError("The labels mix text and numbers. Use one kind, as y.astype(str) does.")
        return _distinct(np.array(y.tolist()))
    order = np.argsort(seen)
    return seen[order].astype(y.dtype), np.argsort(order)[labels]


def _balance(labels: Array, weights: Vector) -> Vector:
    """For each row, the factor that gives every class the same total weight."""
    totals = np.bincount(labels, weights)
    return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)[labels]


def _choices(raw: Array) -> Array:
    return (raw[:, 0] > 0).view(np.int8) if raw.shape[1] == 1 else raw.argmax(axis=1)


def _probabilities(out_activation: str, raw: Array) -> Array:
    if out_activation == "logistic":
        return expit(raw * [-1.0, 1.0])
    logits = np.ascontiguousarray((log_expit(raw) if out_activation == "sigmoids" else raw).T)
    logits -= logits.max(axis=0)  # NumPy reduces far faster along the long axis
    odds = np.exp(logits, out=logits)
    odds /= odds.sum(axis=0)
    return odds.T
