"""A fitted model as a plain value. It needs neither scikit-learn nor Numba, which are slow to import."""

from typing import TYPE_CHECKING

from gradless.lazy import lazy_names
from gradless.model.heads import Actions, Classes, Head, Labels, Quantities
from gradless.model.layers import Dense

if TYPE_CHECKING:
    from gradless.model.controller import Controller, Score
    from gradless.model.model import Model, as_model

__all__ = [
    "Actions",
    "Classes",
    "Controller",
    "Dense",
    "Head",
    "Labels",
    "Model",
    "Quantities",
    "Score",
    "as_model",
]

# These bring pandas, which a worker that plays episodes has no use for.
__getattr__ = lazy_names(
    __name__, Controller="controller", Model="model", Score="controller", as_model="model"
)
