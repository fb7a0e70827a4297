"""One call of the user's functions. Worker processes import this, so it needs only NumPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_FLOAT = np.dtype(np.float64)


class Outputs(NamedTuple):
    """What the functions returned, unchecked, or else why they did not."""

    value: Any
    constraints: list[Any] | None = None
    error: str | None = None

    @classmethod
    def failure(cls, error: BaseException) -> "Outputs":
        return cls(np.nan, error=f"{type(error).__name__}: {error}".removesuffix(": "))


class Call(NamedTuple):
    fun: Callable[..., Any]
    args: tuple[Any, ...] = ()
    constraints: tuple[Callable[[Any], Any], ...] = ()
    passes_seed: bool = False
    skips_errors: bool = False

    def __call__(self, request: tuple[Any, int]) -> Outputs:
        """Evaluate a point, which the functions may keep or change, on a sample."""
        point, sample = request
        try:
            given = point.copy() if self.constraints else point
            value = (
                self.fun(given, *self.args, seed=sample) if self.passes_seed else self.fun(given, *self.args)
            )
            return Outputs(value, [function(point.copy()) for function in self.constraints])
        except Exception as error:
            if self.skips_errors:
                return Outputs.failure(error)
            raise

    def constraints_alone(self) -> "Call":
        return self._replace(fun=_no_value)


def _no_value(*_: Any, **__: Any) -> float:
    return np.nan


def with_arguments(function: Callable[..., Any], arguments: tuple[Any, ...], point: Any) -> Any:
    return function(point, *arguments)


def one_number(value: Any) -> float:
    if isinstance(value, float):
        return value
    values = real_numbers(value, "The objective's value")
    if len(values) != 1:
        raise ValueError(f"The objective must return one number, but it returned {len(values)}.")
    return float(values[0])


def without_tensors(values: Any) -> Any:
    """NumPy cannot read a PyTorch tensor that has a gradient, lies on a GPU, or has a type that it lacks."""
    if isinstance(values, (list, tuple)) and values and hasattr(values[0], "detach"):
        return [without_tensors(value) for value in values]
    return values.tolist() if hasattr(values, "detach") else values


def real_numbers(values: Any, what: str) -> NDArray[np.float64]:
    """Flatten `values`. NumPy would read None as NaN, parse text, and drop masks and imaginary parts."""
    first = values[0] if type(values) is list and len(values) == 1 else values
    if isinstance(first, float):  # the usual case, where looking further would cost more than the search
        return np.array([first])
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values).ravel(), np.nan, real_numbers(values.data, what))
    array = np.asarray(without_tensors(values)).ravel()
    if array.dtype is _FLOAT:
        return array
    if array.dtype.kind in "biuf" or all(hasattr(value, "__float__") for value in array.tolist()):
        return array.astype(np.float64)
    raise TypeError(f"{what} must be real and numeric, not {values!r}.")
