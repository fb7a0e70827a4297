"""From a network's probabilities to the decisions that a loss on predicted classes wants.

No label is used. A search on the rows' own mistakes follows their noise, even if it moves only a threshold
on held-out rows. The decisions with the least expected loss by the probabilities do better on new rows.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans import thresholds
from gradless.estimators.spec import FitSpec
from gradless.estimators.trainer import StagesThen, Trainer
from gradless.network import Network, Rows
from gradless.search import Budget, Limits, Space
from gradless.search.limits import UNLIMITED
from gradless.search.space import Vector

_HELD_OUT, _LEAST_HELD_OUT = 0.25, 20
_MADE_UP_ROWS, _SWAPPED = 4000, 0.25
_EVALS = 30  # for each weight, in each search


def decide(trainer: Trainer, network: Network, space: Space) -> StagesThen[Vector]:
    """The start with its thresholds moved, and taught further where that cannot be exact."""
    spec, shifted = trainer.spec, thresholds.shifted(network, space, trainer.spec.loss)
    if not needs_teaching(spec):
        return shifted
    return (yield from _taught(trainer, network, space.start, space._replace(start=shifted)))


def needs_teaching(spec: FitSpec) -> bool:
    """With two classes, a threshold is always exact."""
    has_rows = count_held_out(spec.n_rows) > 0
    return spec.n_outputs > 1 and has_rows and thresholds.depend_on_the_decision(spec.loss.costs)


def count_held_out(n_rows: int) -> int:
    """0 where they would be too few to judge by."""
    count = int(_HELD_OUT * n_rows)
    return count if count >= _LEAST_HELD_OUT else 0


def refit(
    trainer: Trainer, network: Network, loss: TrainingLoss, space: Space, share: float = 0.4
) -> StagesThen[Vector]:
    evals = None if trainer.spec.limits.has_budget else _EVALS * int((space.lower < space.upper).sum())
    limits = Limits(evals, stall_evals=UNLIMITED)
    return (yield from trainer.prepare(network, loss, space, share, limits)).point.copy()


def is_better(budget: Budget, network: Network, loss: TrainingLoss, new: Vector, old: Vector) -> bool:
    if budget.halt or budget.evaluations_left <= 2:
        return False
    budget.evaluations += 2
    objective = loss.for_scoring().objective(network)
    return bool(objective.measure(new)[1] < objective.measure(old)[1])


def _taught(trainer: Trainer, network: Network, teacher: Vector, space: Space) -> StagesThen[Vector]:
    """Learn the decisions that cost least by the teacher's probabilities.

    There can be rows enough, since they need no label: each takes some of its columns from a second one.
    """
    spec, rows = trainer.spec, trainer.spec.loss.rows

    def expected_costs(inputs: NDArray[np.floating]) -> NDArray[np.float32]:
        probabilities = softmax(network.forward(teacher, inputs), axis=1)
        return (probabilities @ spec.loss.costs).astype(np.float32)

    rng = np.random.default_rng(trainer.budget.seed.spawn(1)[0])
    held_out, rest = map(rows.take, np.split(rng.permutation(spec.n_rows), [count_held_out(spec.n_rows)]))
    first, second = rest.inputs[rng.integers(len(rest.inputs), size=(2, _MADE_UP_ROWS))]
    is_swapped = rng.random((_MADE_UP_ROWS, spec.input_columns.max() + 1)) < _SWAPPED
    inputs = np.where(is_swapped[:, spec.input_columns], second, first)
    costs = expected_costs(inputs)
    regrets = np.sort(costs, axis=1)[:, 1] - costs.min(axis=1)
    decisions = costs.argmin(axis=1)[:, None].astype(np.float32)
    lesson = spec.smooth._replace(rows=Rows(inputs, decisions, regrets / (regrets.mean() or 1) + 1e-3))
    taught = yield from refit(trainer, network, lesson, space, share=0.9)
    exam = spec.loss._replace(rows=held_out._replace(targets=expected_costs(held_out.inputs)))
    return taught if is_better(trainer.budget, network, exam, taught, space.start) else space.start
