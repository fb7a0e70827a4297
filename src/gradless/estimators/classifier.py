"""The classifier."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import column_or_1d

from gradless.data.meaning.targets import MAX_CLASSES
from gradless.estimators import checks
from gradless.estimators.base import Array, GradlessEstimator
from gradless.estimators.monitor import Progress
from gradless.estimators.objectives import TrainingLoss, UserLoss
from gradless.model import Classes, Labels
from gradless.model.heads import outputs_in_blocks
from gradless.network import Loss, Rows, losses
from gradless.search.space import Vector

_SOFT_LOGIT = np.log(0.9 / 0.1)  # a least-squares layer aims at probabilities of 0.1 and 0.9


class GradlessClassifier(ClassifierMixin, GradlessEstimator):
    """A neural network classifier that is trained without gradients.

    >>> from gradless import load_dataset
    >>> X, y = load_dataset("iris")
    >>> GradlessClassifier(random_state=0).fit(X, y).score(X, y) > 0.95
    True

    X is raw: text columns, gaps and any scale will do. `score` is the accuracy. Below are the main
    parameters, and docs/reference.md has them all. Those that MLPClassifier has mean the same here.

    Parameters
    ----------
    hidden_layer_sizes
        A number, a tuple with one for each layer, or `()` for a linear model. "auto" follows the table.
    effort
        "standard" is the most accurate, "quick" fits one network, and "plain" is one search on all rows.
    method
        A name, a settings object from `gradless.methods`, or your own class.
    loss
        "log", "squared", "rms", "error-rate", "balanced-error", "f1", "macro-f1", "cost" (with
        `cost_matrix[true, predicted]`), or a function of the class indices and the probabilities.
    max_evals, max_iter, max_time
        A budget, in evaluations, iterations or seconds. With none, the fit chooses its own.
    random_state
        Makes the fit repeatable.
    """

    _loss_names = ("log", "squared", "rms", "error-rate", "balanced-error", "f1", "macro-f1", "cost")

    def __init__(
        self,
        hidden_layer_sizes: str | int | Sequence[int] = "auto",
        activation: str = "relu",
        *,
        effort: str | None = None,
        method: Any = "coordinate",
        loss: str | Callable[..., float] = "log",
        cost_matrix: Any = None,
        class_weight: str | dict[Any, float] | None = None,
        alpha: str | float = "auto",
        output_layer: str = "searched",
        weight_levels: int | None = None,
        weight_bounds: float | tuple[float, float] | None = None,
        scaling: str | None = "auto",
        categorical: Sequence[str | int] | None = None,
        drop: Sequence[str | int] | None = None,
        keep: Sequence[str | int] | None = None,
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
        device: Any = "cpu",
        verbose: bool = False,
        callback: Callable[[Progress], object] | None = None,
        callback_interval: int | None = None,
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> Array:
        """Each row's class or, with several labels, 0 or 1 for each."""
        raw = self._raw_outputs(X)
        return self._head.predict(raw)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each class, in the order of `classes_`."""
        raw = self._raw_outputs(X, order="F")
        return outputs_in_blocks(self._head, raw)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. With several labels, a row is right only if they all are."""
        self._check_fitted()
        head = self._head
        if isinstance(head, Classes) and head.labels.dtype.kind in "OU" and np.ndim(y) == 1:
            indices = pd.Index(head.labels).get_indexer(y)  # scikit-learn would sort the text three times
            if (indices >= 0).all():
                raw = self._raw_outputs(X)
                weights = checks.checked_weights(sample_weight, len(raw))
                return self._score(raw, checks.checked_target(indices, len(raw)), weights)
        return super().score(X, y, sample_weight)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def _head(self) -> Classes | Labels:
        if self.multilabel_:
            return Labels(len(self.classes_))
        return Classes(self.classes_, self.out_activation_)

    def _take_head(self, head: Classes | Labels) -> None:
        self.multilabel_ = isinstance(head, Labels)
        self.classes_: Array = np.arange(head.n_outputs) if isinstance(head, Labels) else head.labels
        self.out_activation_: str = head.activation

    def _encode_target(
        self, y: Array, weights: Vector, is_warm: bool, is_bounded: bool
    ) -> tuple[Array, Vector]:
        is_multilabel = y.ndim == 2 and y.shape[1] > 1
        if is_warm and (y.shape[1] if is_multilabel else 1) != self._head.n_targets:
            raise ValueError("warm_start needs a target with as many columns as before.")
        if is_multilabel:
            return self._encode_labels(y), weights
        self.multilabel_ = False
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
            self.classes_ = classes
        if self.loss in ("squared", "rms"):
            self.out_activation_ = "sigmoids"
        else:
            self.out_activation_ = "logistic" if len(self.classes_) == 2 else "softmax"
        if self.class_weight == "balanced":
            weights = weights * _balance(labels, weights, len(self.classes_))[labels]
        elif self.class_weight is not None:
            factors = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            weights = checks.checked_weights(weights * factors[labels], len(y))
        return labels, weights

    def _encode_labels(self, y: Array) -> Array:
        """Several labels at once, as floats, since integers would be taken for class numbers."""
        if not np.isin(y, (0, 1)).all():
            raise ValueError(
                "A target of several columns must hold only 0 and 1, with a column for each label."
            )
        if not (self.loss == "log" or callable(self.loss)):
            raise ValueError(f'Several labels need loss="log" or a function, not {self.loss!r}.')
        if self.class_weight is not None:
            raise ValueError("class_weight is for one label a row. With several, pass sample_weight.")
        self._take_head(Labels(y.shape[1]))
        return y.astype(np.float64)

    def _training_losses(
        self, table: Array, target: Array, weights: Vector, n_samples: int
    ) -> tuple[TrainingLoss, TrainingLoss]:
        count, is_binary = len(self.classes_), self.out_activation_ == "logistic"
        if self.cost_matrix is not None and self.loss != "cost":
            raise ValueError('cost_matrix is used only with loss="cost".')

        def one_hot() -> Array:
            if self.multilabel_:
                return target.astype(np.float32)
            return (target[:, None] == np.arange(count)[-self._n_outputs :]).astype(np.float32)

        indices = target.reshape(len(target), -1).astype(np.float32)
        rows = Rows(table, indices, weights)
        if self.output_layer == "least-squares":
            rows = rows._replace(solved_for=_SOFT_LOGIT * (2 * one_hot() - 1))
        if self.out_activation_ == "sigmoids":
            loss = Loss(losses.SIGMOID_SQUARES)
            if self.loss == "rms":
                loss = Loss(losses.SIGMOID_SQUARES + losses.ROOT, factor=1 / count)
            alpha = self._alpha("sigmoids", weights, n_samples)
            smooth = TrainingLoss(rows._replace(targets=one_hot()), loss, alpha)
            return smooth, smooth

        if is_binary:
            log_rows, log_loss = rows._replace(targets=2 * indices - 1), Loss(losses.BINARY_LOG)
        else:
            log_rows, log_loss = rows, Loss(losses.SOFTMAX_LOG)
        smooth = TrainingLoss(log_rows, log_loss, self._alpha("log", weights, n_samples))
        if self.loss == "log":
            return smooth, smooth
        if callable(self.loss):
            user_loss = UserLoss(self.loss, self._head.outputs)
            return TrainingLoss(rows._replace(targets=target), user_loss), smooth
        return self._decision_loss(rows, target), smooth

    def _decision_loss(self, rows: Rows, labels: Array) -> TrainingLoss:
        """A loss on predicted classes."""
        count = len(self.classes_)
        if self.loss == "f1" and count > 2:
            raise ValueError(f'loss="f1" is for two classes, and there are {count}. Use loss="macro-f1".')
        if self.loss in ("f1", "macro-f1"):
            scored = (1,) if self.loss == "f1" else tuple(range(count))
            return TrainingLoss(rows, Loss(losses.F_SCORE, scored=scored))
        costs = self._checked_costs() if self.loss == "cost" else 1 - np.eye(count)
        if self.loss == "balanced-error":
            costs *= _balance(labels, rows.weights, count)[:, None]
        rows = rows._replace(targets=costs.astype(np.float32)[labels])
        return TrainingLoss(rows, Loss(losses.COSTS), costs=costs)

    def _checked_costs(self) -> Array:
        count = len(self.classes_)
        given = np.nan if self.cost_matrix is None else self.cost_matrix
        if isinstance(given, pd.DataFrame) and set(given.index) == set(given.columns) == set(self.classes_):
            given = given.reindex(index=self.classes_, columns=self.classes_)
        costs = np.asarray(given, dtype=np.float64)
        if costs.shape != (count, count) or not np.isfinite(costs).all():
            raise ValueError(
                f'loss="cost" needs a cost_matrix of {count} by {count} numbers: a row for each true '
                f"class and a column for each predicted one, in the order {self.classes_.tolist()}."
            )
        return costs

    def _score(self, raw: Array, target: Array, weights: Vector) -> float:
        head = self._head
        if isinstance(head, Labels):
            is_right = (head.predict(raw) == target).all(axis=1)
        else:
            is_right = head.choices(raw) == target
        return float(np.average(is_right, weights=weights))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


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
        plain = np.array(y.tolist()) if all(isinstance(label, Real | np.bool_) for label in seen) else y
        if plain.dtype != object:
            return _distinct(plain)
    try:
        order = np.argsort(seen)
    except TypeError:
        raise ValueError(
            "The labels cannot be put in order. Give them as text, as y.astype(str) does."
        ) from None
    return seen[order].astype(y.dtype), np.argsort(order)[labels]


def _balance(labels: Array, weights: Vector, count: int) -> Vector:
    """For each class, the factor that gives all the classes present the same total weight."""
    totals = np.bincount(labels, weights, count)
    even = totals.sum() / np.count_nonzero(totals)
    return even / np.where(totals > 0, totals, even)
