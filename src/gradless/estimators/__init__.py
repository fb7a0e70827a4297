"""The scikit-learn estimators, which join data, network and search."""

from gradless.estimators.classifier import GradlessClassifier
from gradless.estimators.monitor import Progress
from gradless.estimators.regressor import GradlessRegressor

__all__ = ["GradlessClassifier", "GradlessRegressor", "Progress"]
