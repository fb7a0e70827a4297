"""Fitting to a chip: the columns, levels and width that predict held-out rows best within some flash."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from gradless.data.copies import groups_of_copies
from gradless.data.folds import Split, hold_out, make_folds, take_rows
from gradless.data.meaning.columns import DataWarning, positions_of
from gradless.data.meaning.styles import is_date
from gradless.estimators.plans.schedule import MOST_ROWS_BY_HEART
from gradless.formats.integer.designs import LEVELS, Design, FlashLimit, Shape, rounded
from gradless.formats.integer.readings import as_table
from gradless.model import Model
from gradless.search.limits import check_count

HELD_OUT = 0.25

_FOLDED_ROWS = 1500  # with more, one split is steady enough
_MOST_ROWS = 20_000
_PILOT_WIDTH, _WIDEST = 16, 64
_WORTH_WIDENING = 1.2  # times the units, for fewer levels to be tried
_FLOAT_WIDTHS = range(6, 33)  # the default fit has more inputs and takes longer, so it gets fewer units
_FLOAT_ROUNDS = 2
_KEPT_SHARE = 0.7  # of the columns, from one round to the next
_PATIENCE = 2  # rounds that bring nothing better
_PENALTY_STEP, _PENALTY_STEPS = 3.0, 3


def fit_to_chip(
    estimator: Any,
    X: Any,
    y: Any,
    max_bytes: int,
    chip: str | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
) -> Any:
    """A fitted copy of `estimator` whose integer export takes at most `max_bytes` of flash.

    It adds to `drop`, and chooses `hidden_layer_sizes`, `weight_levels` and `alpha` unless they are given.
    """
    limit = FlashLimit(check_count("max_bytes", max_bytes), chip)
    fitted = clone(estimator)
    Sizing(estimator, limit, X, y, sample_weight, groups).fit_best(
        fitted, lambda: fitted.fit(X, y, sample_weight)
    )
    return fitted


class Sizing:
    """Each round tries the widest networks that fit, and then leaves out the columns that matter least."""

    def __init__(
        self,
        estimator: Any,
        limit: FlashLimit,
        X: Any,
        y: Any,
        weights: Any = None,
        groups: Any = None,
        *,
        shapes: Sequence[Shape] = (),
        splits: Sequence[Split] = (),
    ) -> None:
        self._estimator = clone(estimator).set_params(warm_start=False, callback=None, verbose=False)
        self._limit, self._X, self._y, self._weights = limit, as_table(X), y, weights
        self._splits = splits or _splits(X, y, groups, is_regressor(estimator))
        given = estimator.hidden_layer_sizes
        self._shapes = list(shapes) or ([] if isinstance(given, str) else [tuple(np.ravel(given).tolist())])
        self._levels = (estimator.weight_levels,) if estimator.weight_levels else LEVELS
        self._float_rounds = 0 if estimator.weight_levels else _FLOAT_ROUNDS
        self.losses: list[tuple[float, Design]] = []  # on held-out rows, the lowest first

    def fit_best(
        self, estimator: Any, fit: Callable[[], object], is_stopped: Callable[[], bool] = lambda: False
    ) -> None:
        """Give `estimator` the best design that is still within the limit once `fit` has fitted it."""
        limit = self._limit
        for design in self.designs():
            estimator.set_params(**design._asdict())
            fit()
            estimator.model_ = rounded(estimator.model_)
            if is_stopped() or limit.allows(estimator.model_):
                return
        raise ValueError(
            f"No network fits in {limit.max_bytes:,} bytes. The smallest tried takes {limit.least_bytes:,}."
        )

    def designs(self) -> Iterator[Design]:
        """Best first. A fit on other rows may come out a few bytes larger, so narrower ones follow each."""
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # the last fit gives them
            self._compare_columns()
            self._compare_penalties()
        for _, design in self.losses:
            yield design
            if design.hidden_layer_sizes and not self._shapes:
                (width,) = design.hidden_layer_sizes
                yield from (design._replace(hidden_layer_sizes=(n,)) for n in (width - 1, width - 3) if n > 0)

    def _compare_columns(self) -> None:
        columns = list(getattr(self._X, "columns", ()))
        labels = columns if columns and all(isinstance(name, str) for name in columns) else None
        dropped, kept = (positions_of(getattr(self._estimator, name), self._X) for name in ("drop", "keep"))
        idle_rounds = 0
        while idle_rounds < _PATIENCE:
            drop = [labels[position] if labels else position for position in sorted(dropped)]
            design = Design((_PILOT_WIDTH,), LEVELS[0], drop, self._estimator.alpha)
            pilot = self._fit(design).model_
            used, useless = len(pilot.encoder.used), _useless(pilot) - kept
            if 0 < len(useless) < used:
                dropped |= useless
                continue
            gains = [
                self._try(each) for each in (*self._on_grids(pilot, design), *self._in_floats(pilot, design))
            ]
            idle_rounds = idle_rounds + 1 if gains and not any(gains) else 0
            spare = [position for position in _least_useful_first(pilot) if position not in kept]
            if used == 1 or not spare:
                return
            dropped |= set(spare[: used - int(_KEPT_SHARE * used)])

    def _compare_penalties(self) -> None:
        """A fit on a grid takes its penalty from a rule, which is often too weak on noisy rows."""
        on_grids = [entry for entry in self.losses if entry[1].weight_levels]
        if self._estimator.alpha != "auto" or not on_grids:
            return
        lowest, design = on_grids[0]
        alpha = self._fit(design).alpha_
        for step in range(1, _PENALTY_STEPS + 1):
            self._try(stronger := design._replace(alpha=alpha * _PENALTY_STEP**step))
            if (loss := next(loss for loss, each in self.losses if each is stronger)) >= lowest:
                return
            lowest = loss

    def _on_grids(self, pilot: Model, design: Design) -> Iterator[Design]:
        for shape in self._shapes or [()]:
            fitting = (levels for levels in self._levels if self._limit.allows_shape(pilot, shape, levels))
            if levels := next(fitting, None):
                yield design._replace(hidden_layer_sizes=shape, weight_levels=levels)
        if self._shapes:
            return
        widest = 1
        for levels in self._levels:
            if (width := self._limit.widest(pilot, levels, _WIDEST)) > _WORTH_WIDENING * widest:
                widest = width
                yield design._replace(hidden_layer_sizes=(width,), weight_levels=levels)

    def _in_floats(self, pilot: Model, design: Design) -> Iterator[Design]:
        """The default fit, whose ramps and validated penalty pay where there is flash for them."""
        least = self._shapes or [(2 * _FLOAT_WIDTHS[0],)]  # ramps at least double the inputs
        if not self._float_rounds or not any(self._limit.allows_shape(pilot, s, LEVELS[0]) for s in least):
            return
        design = design._replace(hidden_layer_sizes=(_FLOAT_WIDTHS[0],), weight_levels=None)
        like = self._fit(design).model_
        if len(like.encoder.waves.number):
            return
        if self._shapes:
            shapes = [shape for shape in self._shapes if self._limit.allows_shape(like, shape, LEVELS[0])]
        else:
            width = self._limit.widest(like, LEVELS[0], _FLOAT_WIDTHS[-1])
            shapes = [(width,)] if width in _FLOAT_WIDTHS else []
        if shapes:
            self._float_rounds -= 1
        yield from (design._replace(hidden_layer_sizes=shape) for shape in shapes)

    def _try(self, design: Design) -> bool:
        """Returns whether it is the best so far."""
        losses = []
        for train, test in self._splits:
            fitted = self._fit(design, train)
            if not is_regressor(fitted) and np.ndim(self._y) == 1:  # a class that it never saw has no loss
                test = test[np.isin(take_rows(self._y, test), fitted.classes_)]
            losses.append(fitted.loss_on(*self._rows(test)) if len(test) else 0.0)
        self.losses = sorted([*self.losses, (float(np.mean(losses)), design)], key=lambda entry: entry[0])
        return self.losses[0][1] is design

    def _fit(self, design: Design, rows: np.ndarray | None = None) -> Any:
        shuffled = np.random.default_rng(0).permutation(len(self._X) if rows is None else rows)
        rows = np.sort(shuffled[:_MOST_ROWS])
        fitted = clone(self._estimator).set_params(**design._asdict()).fit(*self._rows(rows))
        fitted.model_ = rounded(fitted.model_)
        return fitted

    def _rows(self, rows: np.ndarray) -> list[Any]:
        return [None if part is None else take_rows(part, rows) for part in (self._X, self._y, self._weights)]


def _splits(X: Any, y: Any, groups: Any, is_regression: bool) -> list[Split]:
    if len(y) <= MOST_ROWS_BY_HEART:  # a truth table must be learnt, not validated
        return [Split(np.arange(len(y)), np.arange(len(y)))]
    groups = groups_of_copies(X, y) if groups is None else groups
    if len(y) > _FOLDED_ROWS:
        return [hold_out(y, HELD_OUT, regression=is_regression, groups=groups)]
    count = min(3 if len(y) > _FOLDED_ROWS / 3 else 5, len(y) if groups is None else len(set(groups)))
    splits = make_folds(y, count, regression=is_regression, groups=groups)
    if is_regression or np.ndim(y) > 1:
        return splits
    return [split for split in splits if len(set(take_rows(y, split.train))) > 1]


def _useless(pilot: Model) -> set[int]:
    """Constants, and dates: by the time that a chip runs, they lie past all those of training."""
    numbers = zip(pilot.encoder.numbers, pilot.encoder.scaler.scale, strict=True)
    return {number.position for number, scale in numbers if not scale or is_date(number.style)}


def _least_useful_first(pilot: Model) -> list[int]:
    """The columns, by the squared weights on the paths from each of their inputs to the outputs."""
    hidden, output = (np.square(layer.weights) for layer in pilot.layers)
    columns = pilot.encoder.input_columns
    uses = np.bincount(columns, hidden @ output.sum(axis=1)) / np.maximum(np.bincount(columns), 1)
    return sorted(pilot.encoder.used, key=lambda position: uses[position])
