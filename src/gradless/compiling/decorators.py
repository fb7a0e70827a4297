"""The kinds of compiled function, and a disk cache that never runs stale code.

None of them can allocate: reference counting is off, since it costs more than a small evaluation.
Python makes the arrays, and compiled code copies between them with plain loops.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba import extending
from numba.core import caching, codegen, compiler, event, sigutils
from numba.core.ccallback import CFunc

Function = Callable[..., Any]
njit: Function = numba.njit  # its type stubs lack several of the options

# Only fused multiply-add is allowed: the other fast-math flags would lose NaN, infinity or repeatability.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parent.parent


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """Leaves optimising and machine code to the kernel that links it.

    Numba would do both at every level of calls, which nearly doubles the first run's wait.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to give an environment


class _RoutineCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "routine")
        return super().define_pipelines()


def intrinsic(function: Function) -> Function:
    """Numba's `intrinsic`: a function that writes LLVM code, and is called without its first argument."""
    return extending.intrinsic(function)


def routine(function: Function) -> Function:
    """Compile a function that only compiled code may call."""
    return njit(pipeline_class=_RoutineCompiler, **_NO_WRAPPERS, **_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a routine that is copied into its callers."""
    return njit(pipeline_class=_RoutineCompiler, forceinline=True, **_NO_WRAPPERS, **_OPTIONS)(function)


def kernel(function: Function) -> Any:
    """Compile a function that Python calls. It frees the GIL and is cached on disk."""
    return _with_cache(njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function), function)


@functools.cache
def c_function(function: Function, signature: Any) -> int:
    """Compile a function with the C calling convention, and return its address."""
    compiled: Any = CFunc(
        function, sigutils.normalize_signature(signature), locals={}, options=dict(_OPTIONS)
    )
    _with_cache(compiled, function).compile()
    _loaded.append(compiled)
    return int(compiled.address)


_loaded: list[CFunc] = []  # an address is valid only while its owner lives


def _with_cache(compiled: Any, function: Function) -> Any:
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled._cache = _LayerCache(function)
    return compiled


class _LabelledFiles(caching.IndexDataCacheFile):
    """Each file of code says what it was compiled from, since Numba's index can name the wrong one.

    The index is written first and file names are reused, so Ctrl-C or a second process can part the two.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, ((self._version, self._source_stamp, key), data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[1] if entry and entry[0] == (self._version, self._source_stamp, key) else None


class _LayerCache(caching.FunctionCache):
    """Keyed on all the sources that a kernel can call. Numba's own key sees the kernel's file alone."""

    def __init__(self, function: Function) -> None:
        super().__init__(function)
        stamp = self._cache_file._source_stamp, _digest(function.__module__)
        self._cache_file = _LabelledFiles(self._cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return signature, codegen.magic_tuple()


@functools.cache
def _digest(module: str) -> str:
    layers = {"compiling", "search", *module.split(".")[1:2]}
    sources = sorted(path for layer in layers for path in (_PACKAGE / layer).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


class _FirstCompile(event.Listener):
    def __init__(self, notify: Callable[[], object]) -> None:
        self.pending = [notify]

    def on_start(self, _: event.Event) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextlib.contextmanager
def compile_notice(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` once if code inside the block has to be compiled, and not just loaded."""
    with event.install_listener("numba:run_pass", _FirstCompile(notify)):
        yield
