"""What `--max-bytes` adds to `gradless train`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from gradless.cli.console import note
from gradless.cli.held_out import HeldOut
from gradless.cli.sizes import facts_of_size
from gradless.data.folds import take_rows
from gradless.data.problem import Problem
from gradless.formats.integer.designs import FlashLimit, Shape, rounded
from gradless.formats.integer.network import IntegerNetwork
from gradless.formats.integer.quantizing import quantize
from gradless.formats.integer.sizing import HELD_OUT, Sizing
from gradless.model import Model


class ChipTraining:
    def __init__(self, problem: Problem, max_bytes: int, chip: str | None, keep: Sequence[str]) -> None:
        self._problem, self._limit = problem, FlashLimit(max_bytes, chip)
        self._keep = [name for name in keep if name in problem.X.columns]

    def fit(
        self,
        estimator: Any,
        shapes: Sequence[Shape],
        held_out: HeldOut | None,
        fit_all_rows: Callable[[], None],
        is_stopped: Callable[[], bool],
    ) -> dict[str, Any]:
        """Returns what to report."""
        limit = self._limit
        note(f"Choosing the width, levels and columns that predict best in {limit.max_bytes:,} bytes...")
        sizing = self._sizing(estimator, shapes, held_out)
        sizing.fit_best(estimator, fit_all_rows, is_stopped)
        return facts_of_size(limit.footprint(estimator.model_), limit.chip) | {
            "max_bytes": limit.max_bytes,
            "weight_bits": quantize(estimator.model_).weight_bits,
            "left_out": estimator.drop,
            "designs_compared": len(sizing.losses),
        }

    @staticmethod
    def as_shipped(model: Model) -> IntegerNetwork:
        return quantize(rounded(model))

    def _sizing(self, estimator: Any, shapes: Sequence[Shape], held_out: HeldOut | None) -> Sizing:
        """It never sees the held-out rows, so that their score stays honest."""
        problem = self._problem
        rows = held_out.split.train if held_out else np.arange(len(problem.y))
        parts = (problem.X, problem.y, problem.weights, problem.groups)
        X, y, weights, groups = (None if part is None else take_rows(part, rows) for part in parts)
        order, columns = problem.time_order, list(problem.X.columns)
        splits = []
        if order and groups is None:
            splits = [order._replace(times=order.times[rows]).hold_out_latest(HELD_OUT)]
        clock = [order.column] if order and order.column in set(columns) - set(self._keep) else []
        template = clone(estimator).set_params(keep=self._keep, drop=clock if len(columns) > 1 else [])
        return Sizing(template, self._limit, X, y, weights, groups, shapes=shapes, splits=splits)
