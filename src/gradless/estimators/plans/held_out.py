"""Choices that are made on rows which a network has not seen: its penalty, and how far to trust it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from gradless.data import copies
from gradless.data.folds import Split
from gradless.estimators.constants import best_constant
from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.plans.averaging import Weighted
from gradless.estimators.trainer import StagesThen
from gradless.network import Network
from gradless.search import Budget
from gradless.search.space import Vector

FOLDS = 5

_MOST_SAY = 0.02  # of one held-out row, which under balanced weights may be the whole of its class
_SIZES = 0.0, 0.25, 0.5, 0.65, 0.8, 0.9, 1.0, 1.1, 1.2
_LINEAR_SHARES = np.linspace(0, 1, 11)
_USUAL_LINEAR_SHARE = 0.2
_DOUBT = 2.0  # in rows' worth of loss: the price of shares that differ from the usual ones by 1
BLEND_EVALS = len(_SIZES) * len(_LINEAR_SHARES)

Improve: TypeAlias = Callable[[Weighted, TrainingLoss], StagesThen[Weighted]]


class Trial(NamedTuple):
    """A network for each fold, and how they do on their held-out rows."""

    members: list[Weighted]
    alpha: float
    outputs: np.ndarray  # raw
    loss: float


def splits(
    loss: TrainingLoss, columns: np.ndarray, count: int, most_rows: int, rng: np.random.Generator
) -> list[Split]:
    """The first `count` folds of at most `most_rows` rows, with like targets dealt evenly among them.

    `columns` says which column each input comes from.
    """
    targets = loss.rows.targets
    rows = rng.permutation(len(targets))[:most_rows]
    strata = targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0]
    originals = copies.originals(loss.rows.inputs[rows], targets[rows], columns)
    order = np.argsort(strata[rows], kind="stable")
    order = order[originals[order] == order]
    folds = np.empty(len(rows), np.intp)
    folds[order] = np.arange(len(order)) % FOLDS
    folds = folds[originals]
    return [Split(np.sort(rows[folds != fold]), np.sort(rows[folds == fold])) for fold in range(count)]


class HeldOut:
    """One loss, on some sets of rows that each have a network which has not seen them."""

    def __init__(self, budget: Budget, loss: TrainingLoss, sets: Sequence[np.ndarray]) -> None:
        self._budget = budget
        self._inputs = [loss.rows.inputs[rows] for rows in sets]
        held = loss.take(np.concatenate(sets)).for_scoring()
        weights = np.minimum(held.rows.weights, _MOST_SAY * held.rows.weights.sum())
        self.loss = held._replace(rows=held.rows._replace(weights=weights))

    def outputs(self, members: Sequence[Weighted]) -> np.ndarray:
        pairs = zip(members, self._inputs, strict=True)
        return np.vstack([network.forward(weights, inputs) for (network, weights), inputs in pairs])

    def losses(self, parts: Sequence[np.ndarray], shares: np.ndarray, constant: Vector | float) -> Vector:
        """The loss of each mixture of outputs, as a linear network with those as its inputs."""
        count = parts[0].shape[1]
        points = [
            np.c_[np.kron(row, np.eye(count)), np.broadcast_to((1 - row.sum()) * constant, count)].ravel()
            for row in shares
        ]
        mixed = self.loss._replace(rows=self.loss.rows._replace(inputs=np.hstack(parts)))
        self._budget.evaluations += len(points)
        return np.asarray(mixed.objective(Network((len(parts) * count, count)))(np.array(points)))


class CrossValidation:
    """One loss, on the training rows and the held-out rows of some folds."""

    def __init__(self, budget: Budget, loss: TrainingLoss, folds: Sequence[Split]) -> None:
        self._budget, self._held = budget, HeldOut(budget, loss, [fold.test for fold in folds])
        self.training = [loss.take(fold.train) for fold in folds]

    def best_penalty(
        self, members: list[Weighted], alphas: Iterable[float], improve: Improve
    ) -> StagesThen[Trial]:
        """Try penalties in turn, each from the weights that the last one left, until one does worse.

        A poor second is passed over, since the networks may then be worse only for having trained longer.
        """
        best = None
        for step, alpha in enumerate(alphas):
            members = list(members)
            for fold, loss in enumerate(self.training):
                members[fold] = yield from improve(members[fold], loss._replace(alpha=alpha))
            trial = self.trial(members, alpha)
            if best is None or trial.loss < best.loss:
                best = trial
            if (best is not trial and step > 1) or self._budget.halt:
                break
        assert best is not None
        return best

    def trial(self, members: list[Weighted], alpha: float) -> Trial:
        outputs = self._held.outputs(members)
        return Trial(members, alpha, outputs, self._held.losses([outputs], np.ones((1, 1)), 0.0)[0])

    def best_shares(self, trials: Sequence[Trial], constant: Vector) -> Vector:
        """The shares in the prediction of the networks and of any linear model. The constant has the rest."""
        usual, candidates = np.ones(1), np.array(_SIZES)[:, None]
        if len(trials) > 1:
            usual = np.array([1 - _USUAL_LINEAR_SHARE, _USUAL_LINEAR_SHARE])
            candidates = np.kron(candidates, np.c_[1 - _LINEAR_SHARES, _LINEAR_SHARES])
        values = self._held.losses([trial.outputs for trial in trials], candidates, constant)
        doubts = _DOUBT * np.square(candidates - usual).sum(axis=1) / len(trials[0].outputs)
        return candidates[np.argmin(values * (1 + doubts))]

    def best_offset(self, trials: Sequence[Trial], shares: Vector, constant: Vector) -> Vector:
        """What the held-out rows would add to that prediction."""
        outputs = constant + sum(
            share * (trial.outputs - constant) for trial, share in zip(trials, shares, strict=True)
        )
        loss = self._held.loss
        residuals = loss._replace(rows=loss.rows._replace(targets=loss.rows.targets - outputs))
        return best_constant(residuals, len(constant)).outputs
