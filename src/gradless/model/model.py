"""A fitted model: an encoder, layers and a head."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradless.data.inputs.encoding import Encoder, Table
from gradless.model.heads import Classes, Head, outputs_in_blocks
from gradless.model.layers import Dense, forward

_CACHE_FLOATS = 2**17


@dataclass(frozen=True, eq=False)
class Model:
    """All that a prediction needs. It gives an estimator's predictions to within float32 rounding."""

    encoder: Encoder
    layers: tuple[Dense, ...]
    activation: str  # of the hidden units
    head: Head
    source: dict[str, Any] = field(default_factory=dict)  # how the training file was read, if there was one

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, and of each layer's units."""
        return [len(self.layers[0].weights), *(len(layer.biases) for layer in self.layers)]

    @property
    def n_memory(self) -> int:
        """How many of the last outputs return as inputs. Only a controller has any."""
        return self.sizes[0] - self.encoder.n_inputs

    @property
    def classes(self) -> np.ndarray | None:
        """A classifier's labels, in the order of its outputs."""
        return self.head.labels if isinstance(self.head, Classes) else None

    @property
    def target_names(self) -> list[str]:
        count = self.head.n_targets
        unnamed = ["target"] if count == 1 else [f"target{number + 1}" for number in range(count)]
        return self.source.get("targets") or unnamed

    def predict(self, X: Table) -> np.ndarray:
        """Each row's class, labels or quantities."""
        return self.head.predict(self.raw_outputs(X))

    def outputs(self, X: Table) -> np.ndarray:
        """A column for the probability of each class or label, or for each quantity."""
        return outputs_in_blocks(self.head, self.raw_outputs(X))

    def raw_outputs(self, X: Table) -> np.ndarray:
        """The last layer's sums, computed in float32 as in training."""
        layers = [layer.in_float32() for layer in self.layers]
        raw = np.empty((len(X), self.head.n_outputs), order="F")
        step = max(256, _CACHE_FLOATS // max(self.sizes))
        for rows, inputs in self.encoder.transform_in_blocks(X):
            for start in range(0, len(inputs), step):
                raw[rows][start : start + step] = forward(
                    layers, self.activation, inputs[start : start + step]
                )
        return raw


def as_model(fitted: Any) -> Model:
    """The `Model` of something that is to be saved or exported."""
    model = fitted if isinstance(fitted, Model) else getattr(fitted, "model_", None)
    if not isinstance(model, Model):
        raise ValueError(
            "Only a controller, or a fitted GradlessClassifier or GradlessRegressor, can be written, "
            f"not {fitted!r}."
        )
    if not all(
        np.isfinite(layer.weights).all() and np.isfinite(layer.biases).all() for layer in model.layers
    ):
        raise ValueError("The model's weights are not all finite.")
    return model
