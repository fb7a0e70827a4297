"""How our code becomes machine code: our way through Numba, its disk cache, and raw memory."""

from gradless.compiling.decorators import c_function, inline, intrinsic, kernel, outlined, reduction, routine
from gradless.compiling.memory import Scalars, address_of, pointer, prefetch, require_memory, scalars
from gradless.compiling.notice import compile_notice
from gradless.compiling.references import argument_type

__all__ = [
    "Scalars",
    "address_of",
    "argument_type",
    "c_function",
    "compile_notice",
    "inline",
    "intrinsic",
    "kernel",
    "outlined",
    "pointer",
    "prefetch",
    "reduction",
    "require_memory",
    "routine",
    "scalars",
]
