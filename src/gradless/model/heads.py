"""Heads: what raw outputs mean. Each `outputs` is a formula in the array API, on a table of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np

from gradless.model.layers import Array
from gradless.model.parts import Part

LOG_LIMIT = 50.0  # on the logarithm of a count, so that no export overflows float32
_BLOCK_VALUES = 2**14


@dataclass(frozen=True, eq=False)
class Classes:
    """One label for each row."""

    labels: np.ndarray
    # "softmax"; "logistic", one logit for the second class; or "sigmoids", divided by their sum.
    activation: str

    task: ClassVar[str] = "classification"
    n_targets: ClassVar[int] = 1

    @property
    def n_outputs(self) -> int:
        return 1 if self.activation == "logistic" else len(self.labels)

    def outputs(self, raw: Array) -> Array:
        """Each class's probability. Column-major arrays are the quickest."""
        xp = raw.__array_namespace__()
        if self.activation == "logistic":
            against = _odds_against(raw[:, 0])
            odds = xp.stack([against, xp.ones_like(against)])
            against += 1
            odds /= against
            return odds.T
        # Sigmoids go as logarithms, which cannot all underflow.
        logits = -xp.logaddexp(xp.zeros_like(raw), -raw) if self.activation == "sigmoids" else raw
        odds = xp.exp(logits - xp.max(logits, axis=1, keepdims=True))
        odds /= xp.sum(odds, axis=1, keepdims=True)
        return odds

    def choices(self, raw: np.ndarray) -> np.ndarray:
        """Each row's index into `labels`."""
        return (raw[:, 0] > 0).view(np.int8) if self.activation == "logistic" else raw.argmax(axis=1)

    def predict(self, raw: np.ndarray) -> np.ndarray:
        return self.labels[self.choices(raw)]


@dataclass(frozen=True, eq=False)
class Labels:
    """Several labels, each of which a row has or lacks."""

    n_outputs: int

    activation: ClassVar[str] = "logistic"
    task: ClassVar[str] = "multilabel"

    @property
    def n_targets(self) -> int:
        return self.n_outputs

    def outputs(self, raw: Array) -> Array:
        """Each label's probability."""
        return 1 / (1 + _odds_against(raw))

    def predict(self, raw: np.ndarray) -> np.ndarray:
        return (raw > 0).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Quantities:
    """One number or several for each row."""

    scale: np.ndarray
    offset: np.ndarray
    low: np.ndarray  # the bounds of a prediction, which may be infinite
    high: np.ndarray
    activation: str = "identity"  # or "exp", where a raw output is a logarithm

    task: ClassVar[str] = "regression"

    @property
    def n_outputs(self) -> int:
        return len(self.scale)

    n_targets = n_outputs

    def outputs(self, raw: Array) -> Array:
        """Each target, in its own units."""
        xp = raw.__array_namespace__()
        scaled = xp.exp(xp.minimum(raw, LOG_LIMIT)) if self.activation == "exp" else raw
        return xp.minimum(xp.maximum(scaled * self.scale + self.offset, self.low), self.high)

    def predict(self, raw: np.ndarray) -> np.ndarray:
        quantities = self.outputs(raw)
        return quantities if self.n_outputs > 1 else quantities[:, 0]


@dataclass(frozen=True, eq=False)
class Actions:
    """A controller's: some quantities, and then choices, each of which has an output for each value."""

    quantities: Quantities
    counts: tuple[int, ...]  # of each choice's values
    starts: tuple[int, ...]  # the lowest of them

    activation: ClassVar[str] = "identity"
    task: ClassVar[str] = "control"

    @classmethod
    def of(cls, parts: Sequence[Part], quantities: Quantities) -> Self:
        counts = tuple(count for part in parts for count in part.counts)
        return cls(quantities, counts, tuple(start for part in parts for start in part.starts))

    @property
    def n_outputs(self) -> int:
        return self.quantities.n_outputs + sum(self.counts)

    @property
    def n_targets(self) -> int:
        return self.quantities.n_outputs + len(self.counts)

    def outputs(self, raw: Array) -> Array:
        """Each quantity, and then each choice's value."""
        xp, first = raw.__array_namespace__(), self.quantities.n_outputs
        columns = [self.quantities.outputs(raw[:, :first])]
        for count, start in zip(self.counts, self.starts, strict=True):
            columns.append(start + xp.argmax(raw[:, first : first + count], axis=1, keepdims=True))
            first += count
        return xp.concat(columns, axis=1)

    def of_one_step(self, raw: np.ndarray) -> np.ndarray:
        """`outputs` for one row, with short cuts for the usual actions."""
        if not self.counts:
            return self.quantities.outputs(raw)
        if self.counts == raw.shape:
            return np.array([self.starts[0] + int(raw.argmax())])
        return self.outputs(raw[None])[0]

    predict = outputs


Head: TypeAlias = Classes | Labels | Quantities | Actions


def quantities_of(head: Head) -> Quantities | None:
    """What a head has of them."""
    return head.quantities if isinstance(head, Actions) else head if isinstance(head, Quantities) else None


def outputs_in_blocks(head: Head, raw: np.ndarray) -> np.ndarray:
    """`head.outputs` for a long table. A formula's temporary arrays are far quicker if they fit the cache."""
    step = max(256, _BLOCK_VALUES // raw.shape[1])
    first = head.outputs(raw[:step])
    if len(raw) <= step:
        return first
    outputs = np.empty((len(raw), first.shape[1]), order="F")
    outputs[:step] = first
    for start in range(step, len(raw), step):
        outputs[start : start + step] = head.outputs(raw[start : start + step])
    return outputs


def _odds_against(logits: Array) -> Array:
    """Capped below overflow. Probabilities from these keep their digits near 0."""
    xp = logits.__array_namespace__()
    return xp.exp(xp.minimum(-logits, math.log(xp.finfo(logits.dtype).max) - 1))
