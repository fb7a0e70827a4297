"""The networks and tables on which we and the peers are timed: sigmoid units and squared error."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.preprocessing import scale

from gradless import GradlessClassifier, load_dataset


class Workload(NamedTuple):
    inputs: np.ndarray  # standardised
    labels: np.ndarray
    hidden: tuple

    @property
    def sizes(self):
        return (self.inputs.shape[1], *self.hidden, self.labels.max() + 1)

    @property
    def n_weights(self):
        return sum(
            (inputs + 1) * neurons for inputs, neurons in zip(self.sizes, self.sizes[1:], strict=False)
        )

    def model(self, method, **settings):
        """Our estimator on the peers' objective. Its loss is theirs times the number of classes."""
        usual = {"loss": "squared", "alpha": 0, "init_range": 1, "random_state": 1}
        return GradlessClassifier(self.hidden, "logistic", method=method, **usual | settings)


def load(name):
    """S, M, L, or a made-up table written as ROWSxCOLUMNS-HIDDEN-...-CLASSES."""
    if name in ("S", "M"):
        (inputs, labels), hidden = (
            load_dataset("iris" if name == "S" else "australian"),
            [8 if name == "S" else 10],
        )
    elif name == "L":
        (inputs, labels), hidden = load_digits(return_X_y=True), [32]
    else:
        rows, columns, *hidden, classes = map(int, name.replace("x", "-").split("-"))
        shape = {"n_informative": min(columns, 10), "n_redundant": 0, "n_clusters_per_class": 1}
        inputs, labels = make_classification(rows, columns, n_classes=classes, random_state=0, **shape)
    return Workload(
        scale(np.asarray(inputs, float)), np.unique(labels, return_inverse=True)[1], tuple(hidden)
    )
