"""Numba's share of compiling, without the work that it repeats or that our code has no use for."""

import contextlib
import gc
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from numba.core import compiler, compiler_machinery, targetconfig, typed_passes, types, untyped_passes

from gradless.compiling.errors import short_errors
from gradless.compiling.libraries import KernelLibrary
from gradless.compiling.lowering import Lower

_Function: Any = types.Function
_resolve_call = _Function.get_call_type
_resolved_calls: dict[str, dict[Any, Any]] = defaultdict(dict)  # for each set of options


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "gradless_lowering"
    lowering_class = Lower


class Compiler(compiler.Compiler):
    """Numba makes one for each function and signature."""

    library_class = KernelLibrary

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        with short_errors(function), _collector_paused(), _calls_remembered(self.state.flags):
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        state = self.state
        # Numba counts from 1 in every process, so two cached functions of one name could share a symbol.
        state.func_id.unique_id = secrets.randbits(64)
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        # These two serve code that allocates: one fuses arithmetic on arrays, and one releases references.
        unneeded = {typed_passes.NopythonRewrites, typed_passes.IRLegalization}
        if not any(isinstance(constant, CodeType) for constant in state.func_id.code.co_consts):
            unneeded.add(untyped_passes.InlineClosureLikes)
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
            if step not in unneeded
        ]
        pipeline.finalize()
        return [pipeline]


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Numba makes so many objects that Python's garbage collector would take a tenth of the wait."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _calls_remembered(flags: Any) -> Iterator[None]:
    """Numba searches all the overloads of `+` or `[]` several times for each use. Here once serves all uses.

    It has no hook for that, so its method is replaced while the function compiles, under Numba's own lock.
    """
    known, compiling = _resolved_calls[flags.get_mangle_string()], targetconfig.ConfigStack()
    depth = len(compiling) + 1  # anything deeper is a callee, which has options of its own

    def get_call_type(function: Any, context: Any, args: Any, keywords: Any) -> Any:
        if keywords or len(compiling) != depth:
            return _resolve_call(function, context, args, keywords)
        key = function, *args
        if key not in known:
            signature = _resolve_call(function, context, args, keywords)
            known[key] = signature, function.get_impl_key(signature)
        signature, implementation = known[key]
        function._impl_keys[signature.args] = implementation  # which is where lowering looks
        return signature

    outer, _Function.get_call_type = _Function.get_call_type, get_call_type
    try:
        yield
    finally:
        _Function.get_call_type = outer
