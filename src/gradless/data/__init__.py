"""Tables: reading files, deciding what their columns mean, and encoding them for a network."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gradless.data.datasets import DATASETS, load_dataset

if TYPE_CHECKING:
    from gradless.data.problem import Problem, read_problem
    from gradless.data.reader import read_table

__all__ = ["DATASETS", "Problem", "load_dataset", "read_problem", "read_table"]

# These load on first use, so that listing the datasets does not wait for pandas.
_HOMES = {"Problem": "problem", "read_problem": "problem", "read_table": "reader"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
