"""Fair comparisons of methods, and the reproduction of the two papers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gradless.studies.api import compare, reproduce
    from gradless.studies.references import Backprop, Linear
    from gradless.studies.study import Study

__all__ = ["Backprop", "Linear", "Study", "compare", "reproduce"]

# Names load on first use, since `gradless train` needs only the folds.
_HOMES = {
    "Backprop": "references",
    "Linear": "references",
    "Study": "study",
    "compare": "api",
    "reproduce": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
