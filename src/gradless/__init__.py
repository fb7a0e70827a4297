"""Train neural networks without gradients, and compare the methods that do so."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gradless.data import load_dataset, read_table
    from gradless.estimators import GradlessClassifier, GradlessRegressor
    from gradless.formats import load, save
    from gradless.minimizing import Optimizer, minimize, minimize_on_simplex
    from gradless.network import Network
    from gradless.studies import compare

__version__ = "0.1.0"

# Names load on first use, so that `gradless --help` never waits for Numba or scikit-learn.
_HOMES = {
    "GradlessClassifier": "estimators",
    "GradlessRegressor": "estimators",
    "Network": "network",
    "Optimizer": "minimizing",
    "compare": "studies",
    "load": "formats",
    "load_dataset": "data",
    "minimize": "minimizing",
    "minimize_on_simplex": "minimizing",
    "read_table": "data",
    "save": "formats",
}

__all__ = [
    "GradlessClassifier",
    "GradlessRegressor",
    "Network",
    "Optimizer",
    "compare",
    "load",
    "load_dataset",
    "minimize",
    "minimize_on_simplex",
    "read_table",
    "save",
]


def __getattr__(name: str) -> Any:
    if name == "methods":
        return import_module("gradless.methods")
    if name not in _HOMES:
        raise AttributeError(f"module 'gradless' has no attribute {name!r}")
    return getattr(import_module(f"gradless.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "methods"]
