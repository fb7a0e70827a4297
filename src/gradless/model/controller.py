"""A controller: a model whose rows are the steps of an episode, and which may remember the earlier ones."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gradless.data.inputs.encoding import Table
from gradless.model.heads import Actions
from gradless.model.layers import Dense, forward
from gradless.model.model import Model
from gradless.model.parts import Part, assemble, flatten, output_names

# One entry for each of at most a thousand stretches of training.
HISTORY = np.dtype([("steps", np.int64), ("seconds", np.float64), ("return", np.float64)])


class Score(NamedTuple):
    """The mean return of fresh episodes, and a 95% interval for it."""

    mean: float
    low: float
    high: float
    episodes: int

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.5g} to {self.high:.5g}"
        return f"{self.mean:.5g} ({interval}, from {self.episodes:,} fresh episodes)"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Controller(Model):
    """Call `reset` when an episode begins, and `act` at each of its steps.

    The network's inputs are the normalised observation and then the memory. Its outputs are the head's and
    then the next memory, before a tanh. The memory starts at zero.
    """

    head: Actions
    observations: tuple[Part, ...]
    actions: tuple[Part, ...]
    # The record of its training.
    score: Score | None = None
    steps: int = 0
    stop_reason: str = ""
    history: np.ndarray = field(default_factory=lambda: np.zeros(0, HISTORY))

    def __repr__(self) -> str:
        return f"<Controller {'-'.join(map(str, self.sizes))}, return {self.score or 'unknown'}>"

    @property
    def target_names(self) -> list[str]:
        return output_names(self.actions)

    def reset(self) -> None:
        """Forget the episode so far."""
        self._memory[:] = 0.0

    def act(self, observation: Any) -> Any:
        """The action, in the form that the environment takes. A NaN counts as that number's mean."""
        scaler, values = self.encoder.scaler, flatten(self.observations, observation)
        if math.isnan(sum(values.tolist())):  # quicker than any of NumPy's tests
            values = np.where(np.isnan(values), scaler.fill, values)
        inputs = np.minimum(np.maximum((values - scaler.offset) * scaler.scale, scaler.lower), scaler.upper)
        return assemble(self.actions, self.head.of_one_step(self._step(inputs, self._memory)))

    def raw_outputs(self, X: Table) -> np.ndarray:
        """For the flat observations of one episode, in order. The memory of `act` is left alone."""
        if not self.n_memory:
            return super().raw_outputs(X)
        memory = np.zeros(self.n_memory, np.float32)
        rows = [self._step(inputs, memory) for inputs in self.encoder.transform(X)]
        return np.array(rows, np.float64).reshape(-1, self.head.n_outputs)

    def _step(self, inputs: np.ndarray, memory: np.ndarray) -> np.ndarray:
        if not len(memory):
            return forward(self._layers, self.activation, inputs.astype(np.float32))
        raw = forward(self._layers, self.activation, np.concatenate([inputs, memory], dtype=np.float32))
        memory[:] = np.tanh(raw[self.head.n_outputs :])
        return raw[: self.head.n_outputs]

    @cached_property
    def _memory(self) -> np.ndarray:
        return np.zeros(self.n_memory, np.float32)

    @cached_property
    def _layers(self) -> list[Dense]:
        return [layer.in_float32() for layer in self.layers]
