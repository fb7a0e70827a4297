"""A sine and a cosine in plain arithmetic, for a simulator's step.

The C library's take most of a mechanical step's time, and a loop that calls them cannot run on vector lanes.
These are within 3e-16 of them up to 1e7 radians, and beyond that within the rounding of the angle itself.
"""

import math
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import extending, types

from gradless.compiling import inline

# A quarter turn in three parts. Whole multiples of the first two are exact (Cody and Waite, 1980).
_HEAD = float(np.float32(math.pi / 2))
_MIDDLE, _TAIL = math.pi / 2 - _HEAD, math.cos(math.pi / 2)
# Taylor's coefficients, from the highest power down.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, 0, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))


@inline
def _sine(angle: float, quarters_ahead: float) -> float:
    quarters = np.rint(angle * (2 / math.pi))
    rest = angle - quarters * _HEAD - quarters * _MIDDLE - quarters * _TAIL
    rest = 1.0 if abs(rest) > 1 else rest  # of an angle so large that it has no digits left
    square = rest * rest
    odd, even = _SINE[0], _COSINE[0]
    for k in range(1, len(_SINE)):
        odd, even = odd * square + _SINE[k], even * square + _COSINE[k]
    quadrant = quarters + quarters_ahead - 4 * np.floor((quarters + quarters_ahead) / 4)
    size = 1 + square * even if abs(quadrant - 2) == 1 else rest + rest * square * odd
    return -size if quadrant >= 2 else size


def _stand_in(original: Callable[..., Any], quarters_ahead: float) -> Callable[..., Any]:
    """Compiled, it is `_sine` of a float64, and the `original` of anything else, such as an array."""

    def function(*arguments):  # type: ignore[no-untyped-def] # Numba wants these signatures to be equal.
        return original(*arguments)

    @extending.overload(function, jit_options={"forceinline": True})
    def _(*arguments):  # type: ignore[no-untyped-def]
        if arguments == (types.float64,):
            return lambda *arguments: _sine(arguments[0], quarters_ahead)
        return function

    return function


def _stand_ins(module: ModuleType) -> dict[int, Any]:
    """For the module and for its two functions, by their ids."""
    copy: Any = ModuleType(f"our_{module.__name__}")
    copy.__getattr__ = lambda name: getattr(module, name)
    copy.sin, copy.cos = _stand_in(module.sin, 0.0), _stand_in(module.cos, 1.0)
    return {id(module): copy, id(module.sin): copy.sin, id(module.cos): copy.cos}


_STAND_INS = _stand_ins(math) | _stand_ins(np)


def with_our_trigonometry(function: FunctionType) -> FunctionType:
    """A copy in which `math`'s and NumPy's `sin` and `cos` are ours. Functions that it calls keep theirs."""
    names = {name: _STAND_INS.get(id(value), value) for name, value in function.__globals__.items()}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
