"""How large the standard plan is on a table, and what it costs. The TUNING tables chose the constants."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from gradless.data.inputs.encoding import Encoder, Table
from gradless.estimators import defaults
from gradless.estimators.plans import generations
from gradless.estimators.plans.held_out import BLEND_EVALS, FOLDS
from gradless.search import Limits

Sizes = tuple[int, ...]

MOST_FOLD_ROWS = 10_000
MOST_ROWS_BY_HEART = 32

# The lengths of stages, in evaluations for each weight if they make single moves.
FIRST, STEP, REFIT, LINEAR_STEP = 12, 6, 8, 16
CURVED_REFITS = 4

# Penalties, as multiples of the usual one.
RISING = 3.0 ** np.arange(6)
FALLING = 100 / 5.0 ** np.arange(8)

_WIDTH = 16
_GENERATIONS = 0.5  # times the root of the rows, in place of each of those evaluations
_LEAST_TO_EVOLVE = 4 * 10**5  # rows, times inputs, times one more than the outputs
_MEMBER_ROWS = 100_000  # rows times networks, beyond which there are fewer networks
_MOST_ROWS, _MOST_CELLS, _MOST_SECONDS = 300_000, 3 * 10**7, 20.0


@dataclass(frozen=True)
class Schedule:
    n_rows: int
    n_inputs: int
    n_outputs: int
    given_hidden: Sizes | None
    has_kinks: bool = False  # in the loss, where single moves come to a halt

    @property
    def n_members(self) -> int:
        return int(np.clip(_MEMBER_ROWS // self.n_rows, 2, FOLDS))

    @property
    def sizes(self) -> Sizes:
        """Of the networks that are cross-validated."""
        return self._with_width(max(_WIDTH, 2 * self.n_outputs))

    @property
    def curved_sizes(self) -> Sizes:
        """What they grow to, where a linear model is far behind them."""
        width = defaults.wide_hidden_sizes(self.n_rows)[0] * 3 // 4
        return self._with_width(max(width, 2 * self.n_outputs + 16))

    @property
    def last_linear(self) -> int:
        """The length of the linear model's stage on all the rows."""
        return math.ceil(160 * min(MOST_FOLD_ROWS / self.n_rows, 1))

    def evolves(self, sizes: Sizes) -> bool:
        """Whether a network trains on samples of rows. A linear model needs the precision of single moves."""
        is_large = self.n_rows * self.n_inputs * (1 + self.n_outputs) >= _LEAST_TO_EVOLVE
        return len(sizes) > 2 and (is_large or self.has_kinks)

    def evals(self, length: int, sizes: Sizes, n_rows: int) -> int:
        """For one stage. A narrow network needs more sweeps, and can afford them."""
        if self.evolves(sizes):
            return math.ceil(length * _GENERATIONS * math.sqrt(n_rows)) * (_n_weights(sizes) + 1) + 1
        narrowness = min(max(_WIDTH / sizes[1], 1), 4) if len(sizes) > 2 else 1
        return int(length * narrowness * _n_weights(sizes))

    @property
    def most_evals(self) -> int:
        return sum(count * self.evals(*stage) for count, stage in self._stages()) + 2 * BLEND_EVALS

    def suits(self, limits: Limits) -> bool:
        """Whether the table is of a size for this plan, and any budget is enough for it."""
        # Each fold needs two rows, and so does each class, or it is unknown whenever it is held out.
        least_rows = min(2 * max(FOLDS, self.n_outputs), MOST_ROWS_BY_HEART + 1)
        if limits.max_iter or not least_rows <= self.n_rows <= min(_MOST_ROWS, _MOST_CELLS / self.n_inputs):
            return False
        seconds = sum(count * self._seconds(*stage) for count, stage in self._stages())
        is_in_time = seconds <= min(limits.max_time or math.inf, _MOST_SECONDS)
        return is_in_time and self.most_evals <= (limits.max_evals or math.inf)

    def _stages(self) -> list[tuple[int, tuple[int, Sizes, int]]]:
        """The most stages of each kind that there can be, and their length, network and rows."""
        members, fold = self.n_members, min(self.n_rows, MOST_FOLD_ROWS)
        linear = self.n_inputs, self.n_outputs
        return [
            (members * len(FALLING), (LINEAR_STEP, linear, fold)),
            (1, (self.last_linear, linear, self.n_rows)),
            (members, (FIRST, self.sizes, fold)),
            (members * len(RISING), (STEP, self.sizes, fold)),
            (members * CURVED_REFITS, (REFIT, self.curved_sizes, self.n_rows)),
        ]

    def _seconds(self, length: int, sizes: Sizes, n_rows: int) -> float:
        evals = self.evals(length, sizes, n_rows)
        if self.evolves(sizes):
            each = generations.seconds_each(sizes, _n_weights(sizes), generations.sample_size(n_rows))
            return evals / _n_weights(sizes) * each
        # A move of a linear model changes one output.
        return evals * defaults.seconds_per_move(n_rows, self.n_outputs if len(sizes) > 2 else 1)

    def _with_width(self, width: int) -> Sizes:
        return self.n_inputs, *((width,) if self.given_hidden is None else self.given_hidden), self.n_outputs


def is_truth_table(encoder: Encoder, X: Table) -> bool:
    """A few distinct rows of marks, with half or more of their combinations: to be learnt, not validated."""
    if not 2 ** len(encoder.used) <= 2 * len(X) <= 2 * MOST_ROWS_BY_HEART:
        return False
    inputs = encoder.transform(X)
    are_marks = ((inputs == inputs.min(axis=0)) | (inputs == inputs.max(axis=0))).all()
    return bool(are_marks) and len(np.unique(inputs, axis=0)) == len(X)


def _n_weights(sizes: Sizes) -> int:
    return sum((inputs + 1) * neurons for inputs, neurons in itertools.pairwise(sizes))
