"""The scikit-learn estimators, which join data, network and search."""

from gradless.estimators.budget import Progress
from gradless.estimators.classifier import GradlessClassifier
from gradless.estimators.regressor import GradlessRegressor

__all__ = ["GradlessClassifier", "GradlessRegressor", "Progress"]
