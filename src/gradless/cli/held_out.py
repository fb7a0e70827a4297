"""The honest figures of `gradless train`: a second fit, scored on rows that it has not seen."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from gradless.cli.console import fit_progress, note
from gradless.cli.scores import score
from gradless.data.copies import groups_of_copies
from gradless.data.folds import Split, hold_out, take_rows
from gradless.data.meaning.time_order import TimeOrder
from gradless.data.problem import Problem
from gradless.data.wording import count
from gradless.model import Model
from gradless.model.importance import column_importance

_LINEAR_ROWS = 50_000  # more would cost time, and hardly move so few weights
# What the linear model shares with the network: the columns, the aim and the clock.
_SHARED = (
    *("categorical", "drop", "keep"),
    *("loss", "class_weight", "cost_matrix", "quantile"),
    *("max_time", "random_state", "n_jobs"),
)


class HeldOut(NamedTuple):
    problem: Problem
    split: Split
    time_order: TimeOrder | None  # if the latest rows are the ones held out

    def scores(self, estimator: Any, as_shipped: Callable[[Model], Any]) -> dict[str, Any] | None:
        """Fit an unfitted estimator, and score it beside a constant and a linear model."""
        (train, test), seed = self.split, estimator.random_state
        X, y = take_rows(self.problem.X, test), take_rows(self.problem.y, test)
        seen = take_rows(self.problem.y, train)
        try:
            model = self._fit(estimator, train, f"Scoring on {count(len(test), 'held-out row')}")
        except ValueError as error:  # the earlier rows may lack a class, say
            note(f"The model has no held-out score, as the other rows cannot be fitted. {error}")
            return None
        some = np.sort(np.random.default_rng(seed).permutation(train)[:_LINEAR_ROWS])
        try:
            linear = score(self._fit(_linear(estimator), some, "Fitting a linear model"), X, y, seen)
        except ValueError as error:
            note(f"There is no linear model to compare with. {error}")
            linear = None
        return score(as_shipped(model), X, y, seen) | {
            "latest": self._latest(),
            "linear": linear,
            "column_importance": column_importance(model, X, y, seed),
        }

    def _fit(self, estimator: Any, rows: np.ndarray, title: str) -> Model:
        X, y, weights = self.problem.X, self.problem.y, self.problem.weights
        with fit_progress(title) as show:
            estimator.set_params(callback=show)
            estimator.fit(take_rows(X, rows), take_rows(y, rows), None if weights is None else weights[rows])
        return estimator.model_

    def _latest(self) -> dict[str, str] | None:
        if (order := self.time_order) is None:
            return None
        return {"column": order.column, "from": order.spell(order.times[self.split.test].min())}


def choose_held_out(problem: Problem, fraction: float, seed: int) -> HeldOut | None:
    """Whole groups if there are any, or else the latest rows of a table ordered in time."""
    if not fraction:
        return None
    order = problem.time_order if problem.groups is None else None
    try:
        if order:
            return HeldOut(problem, order.hold_out_latest(fraction), order)
        groups = groups_of_copies(problem.X, problem.y) if problem.groups is None else problem.groups
        split = hold_out(
            problem.y, fraction, regression=problem.task == "regression", groups=groups, seed=seed
        )
    except ValueError as error:
        note(f"{error} The model has no held-out score.")
        return None
    return HeldOut(problem, split, None)


def _linear(estimator: Any) -> Any:
    """It is quick, and so has no ramps, which would bend it."""
    given = clone(estimator).get_params(deep=False)
    return type(estimator)((), effort="quick", **{name: given[name] for name in _SHARED if name in given})
