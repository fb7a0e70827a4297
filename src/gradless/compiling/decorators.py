"""The kinds of compiled function.

None of them can allocate: reference counting is off, since it costs more than a small evaluation.
Python makes the arrays, and compiled code copies between them with plain loops. With NUMBA_DISABLE_JIT=1 they
all stay Python functions.
"""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import numba
import numpy as np
from numba import extending
from numba.core import sigutils
from numba.core.ccallback import CFunc

from gradless.compiling.cache import with_cache
from gradless.compiling.libraries import LargeKernelLibrary, OutlinedLibrary, RoutineLibrary
from gradless.compiling.pipeline import Compiler

Function = Callable[..., Any]
njit: Function = numba.njit  # its type stubs lack several of the options

# Only fused multiply-add is allowed: the other fast-math flags would lose NaN, infinity or repeatability.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


class _LargeKernelCompiler(Compiler):
    library_class = LargeKernelLibrary


class _RoutineCompiler(Compiler):
    library_class = RoutineLibrary


class _OutlinedCompiler(Compiler):
    library_class = OutlinedLibrary


def intrinsic(function: Function) -> Function:
    """Numba's `intrinsic`: a function that writes LLVM code, and is called without its first argument."""
    return _needs_jit if numba.config.DISABLE_JIT else extending.intrinsic(function)


def _needs_jit(*_: Any) -> NoReturn:
    raise RuntimeError("NUMBA_DISABLE_JIT=1 runs a method on a Python objective only. Networks need Numba.")


def routine(function: Function) -> Function:
    """Compile a function that only compiled code may call."""
    # Left unsaid, `forceinline` is inherited from the first caller, which copies large routines many times.
    return _callee(function, pipeline_class=_RoutineCompiler, forceinline=False)


def inline(function: Function) -> Function:
    """Compile a routine that is copied into its callers."""
    return _callee(function, pipeline_class=_RoutineCompiler, forceinline=True)


def outlined(function: Function) -> Function:
    """Compile a routine that is never copied into its callers, which keeps a large method quick to compile.

    A plain routine is copied whenever an `inline` is the first to call it, as Numba hands that flag down.
    """
    return _callee(function, pipeline_class=_OutlinedCompiler, forceinline=False)


def reduction(function: Function) -> Function:
    """Compile an outlined sum that may be reordered to run on vector lanes. One machine keeps one order."""
    reordering = {"contract", "reassoc"}
    return _callee(function, pipeline_class=_OutlinedCompiler, forceinline=False, fastmath=reordering)


def _callee(function: Function, **options: Any) -> Function:
    """Compiled once for all the constants that it is called with. LLVM folds those only where it inlines."""
    if numba.config.DISABLE_JIT:
        return function
    compiled = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS | options)(function)
    for_types = compiled.get_call_template

    def without_constants(args: Any, keywords: Any) -> Any:
        return for_types([numba.types.unliteral(kind) for kind in args], keywords)

    compiled.get_call_template = without_constants
    return compiled


def kernel(function: Function, is_large: bool = False) -> Any:
    """Compile a function that Python calls. It frees the GIL and is cached on disk.

    One that `is_large` is optimised lightly: see `LargeKernelLibrary`.
    """
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # machine code overflows silently
    compiler = _LargeKernelCompiler if is_large else Compiler
    compiled = njit(pipeline_class=compiler, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    return with_cache(compiled, function)


@functools.cache
def c_function(function: Function, signature: Any) -> int:
    """Compile a function with the C calling convention, and return its address."""
    if numba.config.DISABLE_JIT:
        _needs_jit()
    compiled: Any = CFunc(function, sigutils.normalize_signature(signature), {}, dict(_OPTIONS), Compiler)
    with_cache(compiled, function).compile()
    _loaded.append(compiled)
    return int(compiled.address)


_loaded: list[CFunc] = []  # an address is valid only while its owner lives
