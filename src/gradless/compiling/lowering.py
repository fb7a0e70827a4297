"""Writes the LLVM code of each kind of array access once, where Numba writes it out at every use.

An index or a slice takes 20 to 150 instructions, each a Python object that is then printed, parsed and
collected. Here each use is one call, which LLVM inlines.
"""

import operator
import secrets
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors, lowering

from gradless.compiling.libraries import RoutineLibrary

Emit = Callable[[ir.IRBuilder, Any], Any]

_written: dict[Any, tuple[ir.FunctionType, str, RoutineLibrary]] = {}


def written_once(context: Any, builder: Any, name: Any, signature: Any, emit: Emit, values: Any) -> Any:
    """What `emit(builder, values)` gives, through one function for each name and signature.

    The code must not raise, and its result must not point into its own stack.
    """
    if (name, signature) not in _written:
        library = RoutineLibrary(context.codegen(), "access")
        kind = ir.FunctionType(context.get_value_type(signature.return_type), [each.type for each in values])
        function = ir.Function(library.create_ir_module("access"), kind, f"access_{secrets.token_hex(8)}")
        function.attributes.add("alwaysinline")
        body = ir.IRBuilder(function.append_basic_block())
        result = emit(body, function.args)
        body.ret(context.get_dummy_value() if result is None else result)
        library.add_ir_module(function.module)
        _written[name, signature] = kind, function.name, library
    kind, symbol, library = _written[name, signature]
    context.add_linking_libs([library])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)


class Lower(lowering.Lower):
    def lower_print(self, inst: Any) -> None:
        """Numba's `print` needs an environment, which a routine lacks. It would then never free the GIL."""
        raise errors.UnsupportedError("It prints. Set NUMBA_DISABLE_JIT=1, to run it as Python.", inst.loc)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not self._cannot_raise(signature):
            return super().lower_getitem(resty, expr, value, index, signature)
        item = self._access(operator.getitem, signature, [value, index])
        return self.context.cast(self.builder, item, signature.return_type, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        array, index, _ = signature.args
        if not (self._cannot_raise(signature) and _count_integers(index) == array.ndim):
            return super().lower_setitem(target_var, index_var, value_var, signature)
        return self._access(operator.setitem, signature, [target_var, index_var, value_var])

    def _cannot_raise(self, signature: Any) -> bool:
        """Whether it indexes an array of numbers, unchecked, by integers and by slices with no step."""
        array, index, *_ = signature.args
        if self.context.enable_boundscheck or not isinstance(array, types.Array):
            return False
        is_basic = all(isinstance(part, types.Integer) or part == types.slice2_type for part in _parts(index))
        return is_basic and isinstance(array.dtype, types.Number | types.Boolean)

    def _access(self, operation: Any, signature: Any, variables: list[Any]) -> Any:
        def emit(builder: Any, values: Any) -> Any:
            return self.context.get_function(operation, signature)(builder, values)

        values = [self._cast_var(each, kind) for each, kind in zip(variables, signature.args, strict=True)]
        return written_once(self.context, self.builder, operation, signature, emit, values)


def _parts(index: Any) -> list[Any]:
    return list(getattr(index, "types", [index]))


def _count_integers(index: Any) -> int:
    return sum(isinstance(part, types.Integer) for part in _parts(index))
