"""The regressor."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from gradless.estimators import checks, quantities
from gradless.estimators.base import Array, GradlessEstimator
from gradless.estimators.monitor import Progress
from gradless.estimators.objectives import TrainingLoss, UserLoss
from gradless.model import Quantities
from gradless.network import Loss, Rows, losses
from gradless.search.space import Vector


class GradlessRegressor(RegressorMixin, GradlessEstimator):
    """A neural network regressor, for one target or many, that is trained without gradients.

    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(500, random_state=0)
    >>> GradlessRegressor(random_state=0).fit(X, y).score(X, y) > 0.9
    True

    X and y are raw: both are scaled inside the model. `score` is R2. Below are the main parameters, and
    docs/reference.md has them all. Those that MLPRegressor has mean the same here.

    Parameters
    ----------
    hidden_layer_sizes
        A number, a tuple with one for each layer, or `()` for a linear model. "auto" follows the table.
    effort
        "standard" is the most accurate, "quick" fits one network, and "plain" is one search on all rows.
    method
        A name, a settings object from `gradless.methods`, or your own class.
    loss
        "squared", "rms", "absolute", "quantile" (with `quantile`), "poisson", or a function of the targets
        and the predictions.
    max_evals, max_iter, max_time
        A budget, in evaluations, iterations or seconds. With none, the fit chooses its own.
    random_state
        Makes the fit repeatable.
    """

    _loss_names = ("squared", "rms", "absolute", "quantile", "poisson")

    def __init__(
        self,
        hidden_layer_sizes: str | int | Sequence[int] = "auto",
        activation: str = "relu",
        *,
        effort: str | None = None,
        method: Any = "coordinate",
        loss: str | Callable[..., float] = "squared",
        quantile: float = 0.5,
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
        """Each row's target, or its targets if there are several."""
        raw = self._raw_outputs(X)
        return self._head.predict(raw)

    @property
    def _head(self) -> Quantities:
        return Quantities(
            self.target_scale_, self.target_offset_, self.target_low_, self.target_high_, self.out_activation_
        )

    def _take_head(self, head: Quantities) -> None:
        self.target_scale_: Vector = head.scale
        self.target_offset_: Vector = head.offset
        self.target_low_: Vector = head.low
        self.target_high_: Vector = head.high
        self.out_activation_: str = head.activation

    def _encode_target(
        self, y: Array, weights: Vector, is_warm: bool, is_bounded: bool
    ) -> tuple[Array, Vector]:
        if y.dtype.kind in "mM":
            raise ValueError("The target holds dates or durations. Convert them to numbers, such as days.")
        try:
            target = checks.checked_target(y.astype(np.float64), len(y)).reshape(len(y), -1)
        except ValueError as error:
            raise ValueError(f"A regressor's target must be finite numbers: {error}") from None
        if self.loss == "poisson" and target.min() < 0:
            raise ValueError(f'loss="poisson" is for counts and rates, and a target is {target.min():g}.')
        if not is_warm:
            head = quantities.scaled_head(target, weights, self.loss)
            self._take_head(quantities.bounded(head, target[weights > 0]) if is_bounded else head)
        elif target.shape[1] != self._n_outputs:
            raise ValueError(f"warm_start needs the same {self._n_outputs} targets, not {target.shape[1]}.")
        elif not callable(self.loss) and (self.loss == "poisson") != (self.out_activation_ == "exp"):
            raise ValueError(
                'warm_start cannot change to or from loss="poisson", whose outputs are logarithms.'
            )
        else:
            self._take_head(quantities.with_bounds_for(self._head, target[weights > 0]))
        return target, weights

    def _training_losses(
        self, table: Array, target: Array, weights: Vector, n_samples: int
    ) -> tuple[TrainingLoss, TrainingLoss]:
        scaled, each = (target - self.target_offset_) / self.target_scale_, 1 / self._n_outputs
        solved = self.output_layer == "least-squares"
        if self.loss in quantities.ROBUST_LOSSES:
            scaled = np.clip(scaled, -quantities.FARTHEST, quantities.FARTHEST)
        if solved and self.out_activation_ == "exp":
            raise ValueError(
                'A least-squares output layer predicts no logarithm, so it cannot have loss="poisson".'
            )
        rows = Rows(table, scaled, weights, scaled if solved else None)
        if checks.checked_fraction("quantile", self.quantile) != 0.5:
            if self.loss != "quantile":
                raise ValueError('quantile is used only with loss="quantile".')
            if solved:
                raise ValueError(
                    "A least-squares output layer predicts the mean, so it cannot fit a quantile."
                )
        name = self.loss
        if callable(name):
            name = "poisson" if self.out_activation_ == "exp" else "squared"
        loss = {
            "squared": Loss(losses.SQUARES, each / 2),
            "rms": Loss(losses.SQUARES + losses.ROOT, each),
            "absolute": Loss(losses.PINBALL, 2 * each),
            "quantile": Loss(losses.PINBALL, each, self.quantile),
            "poisson": Loss(losses.POISSON, each),
        }[name]
        smooth = TrainingLoss(rows, loss, self._alpha(name, weights, n_samples))
        if not callable(self.loss):
            return smooth, smooth
        user_loss = UserLoss(self.loss, self._head.predict)
        return TrainingLoss(rows._replace(targets=target if each < 1 else target[:, 0]), user_loss), smooth

    def _score(self, raw: Array, target: Array, weights: Vector) -> float:
        predicted = self._head.predict(raw)
        from sklearn.metrics import r2_score  # slow to import, and `gradless train` has no use for it

        return float(r2_score(target, predicted, sample_weight=weights)) if len(raw) > 1 else np.nan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
