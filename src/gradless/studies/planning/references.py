"""Two models that are no search: what a reviewer will want to see beside the methods.

They get the same folds and the same encoded inputs as the methods, and run to their own stopping rules.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from gradless.data.inputs.encoding import Encoder
from gradless.data.inputs.shaping import Detail
from gradless.estimators.defaults import HIDDEN_SIZES
from gradless.estimators.plans.schedule import is_truth_table
from gradless.search.clock import now
from gradless.search.history import HISTORY

_DATA_SETTINGS = ("scaling", "categorical", "drop", "keep", "class_weight", "random_state")


class _KeepsLosses:
    """scikit-learn has a `loss_curve_` for its other solvers, and none for L-BFGS."""

    def _loss_grad_lbfgs(self, *arguments: Any) -> Any:
        loss, gradient = super()._loss_grad_lbfgs(*arguments)  # type: ignore[misc]
        vars(self).setdefault("loss_curve_", []).append(loss)
        return loss, gradient


class _Classifier(_KeepsLosses, MLPClassifier):
    pass


class _Regressor(_KeepsLosses, MLPRegressor):
    pass


@dataclass(frozen=True)
class Backprop:
    """scikit-learn's MLP, with the study's hidden sizes and activation (logistic in place of step).

    L-BFGS with alpha 1 is its most accurate setting on small tables. A number given as the study's `alpha`
    replaces this one.
    """

    name: ClassVar[str] = "backprop"
    follows: ClassVar = (*_DATA_SETTINGS, "hidden_layer_sizes", "activation", "alpha")
    solver: str = "lbfgs"
    alpha: float = 1.0
    max_iter: int = 200

    def __post_init__(self) -> None:
        if self.solver not in ("lbfgs", "adam", "sgd"):
            raise ValueError(f"backprop's solver must be lbfgs, adam or sgd, not {self.solver!r}.")

    def build(self, network: Any, shape: tuple[int, ...]) -> Any:
        return (_Regressor if is_regressor(network) else _Classifier)(
            hidden_layer_sizes=shape,
            activation="logistic" if network.activation == "step" else network.activation,
            solver=self.solver,
            alpha=self.alpha if network.alpha == "auto" else network.alpha,
            max_iter=self.max_iter,
            random_state=network.random_state,
        )


@dataclass(frozen=True)
class Linear:
    """Logistic regression, or ridge regression. `alpha` is the L2 penalty, 1 / C."""

    name: ClassVar[str] = "linear"
    follows: ClassVar = _DATA_SETTINGS
    alpha: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.alpha, int | float) or self.alpha <= 0:
            raise ValueError(f"linear's alpha must be a number above 0, not {self.alpha!r}.")

    def build(self, network: Any, shape: tuple[int, ...]) -> Any:
        if is_regressor(network):
            return Ridge(self.alpha)
        model = LogisticRegression(max_iter=1000)
        # scikit-learn 1.10 replaced C with its inverse, alpha.
        return model.set_params(**{"alpha": self.alpha} if hasattr(model, "alpha") else {"C": 1 / self.alpha})


REFERENCES = {reference.name: reference for reference in (Backprop, Linear)}
Reference = Backprop | Linear


class _ReferenceModel(BaseEstimator):
    """A reference, fitted in place of `network`, the unfitted estimator whose settings it follows."""

    def __init__(self, reference: Reference, network: Any, hidden_layer_sizes: Any = "auto") -> None:
        self.reference = reference
        self.network = network
        self.hidden_layer_sizes = hidden_layer_sizes

    def predict(self, X: Any) -> Any:
        return self.model_.predict(self.encoder_.transform(X).astype(float))

    def _keep_history(self, fitted: Any, began: float) -> None:
        """A pass over the rows is one evaluation and one iteration, and all take the same time."""
        losses = np.minimum.accumulate(getattr(fitted, "loss_curve_", []))
        passes, self.history_ = np.arange(1, len(losses) + 1), np.empty(len(losses), HISTORY)
        for name in self.history_.dtype.names or ():
            self.history_[name] = losses if name == "loss" else passes
        self.history_["seconds"] *= (now() - began) / max(len(losses), 1)

    def _prepare(self, X: Any, target: np.ndarray) -> Any:
        network, shape = self.network, self.hidden_layer_sizes
        columns = {name: getattr(network, name) for name in ("categorical", "drop", "keep")}
        self.encoder_ = Encoder.fit(X, target, scaling=network.scaling, detail=Detail.LOGS, **columns)
        if network.scaling == "auto" and is_truth_table(self.encoder_, X):  # as the estimators do
            self.encoder_ = Encoder.fit(X, target, scaling="standard", **columns)
        if isinstance(self.reference, Linear):
            shape = ()
        elif shape == "auto":
            shape = HIDDEN_SIZES
        self.hidden_sizes_ = tuple(shape)
        self.model_ = self.reference.build(network, self.hidden_sizes_)
        self.encoder_, inputs = self.encoder_.with_effects(X, target, None)
        return inputs.astype(float)


class ReferenceClassifier(ClassifierMixin, _ReferenceModel):
    def fit(self, X: Any, y: Any) -> Self:
        inputs = self._prepare(X, np.unique(y, return_inverse=True)[1])
        class_weight = self.network.class_weight
        weights = {"sample_weight": compute_sample_weight(class_weight, y)} if class_weight else {}
        began = now()
        self._keep_history(self.model_.fit(inputs, y, **weights), began)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X: Any) -> Any:
        return self.model_.predict_proba(self.encoder_.transform(X).astype(float))


class ReferenceRegressor(RegressorMixin, _ReferenceModel):
    def fit(self, X: Any, y: Any) -> Self:
        inputs = self._prepare(X, np.asarray(y, float))
        began = now()
        self.model_ = TransformedTargetRegressor(self.model_, transformer=StandardScaler()).fit(inputs, y)
        self._keep_history(self.model_.regressor_, began)
        return self
