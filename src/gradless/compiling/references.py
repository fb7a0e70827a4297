"""Hands a NamedTuple of arrays to compiled code as one pointer: that of the Python object itself.

Numba would copy about eight words for each array, on entering a kernel and again at every call inside it.
Here a field is read where it is used, through the layouts that the C interfaces of Python and NumPy publish.
"""

import struct
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, typing
from numba.np.arrayobj import populate_array

from gradless.compiling.lowering import written_once

_ADDRESS = cgutils.voidptr_t
_WORD = struct.calcsize("P")
_HEAD = object.__basicsize__
_TUPLE_ITEMS = tuple.__basicsize__
_ARRAY_DATA, _ARRAY_SHAPE, _ARRAY_STRIDES = _HEAD, _HEAD + 2 * _WORD, _HEAD + 3 * _WORD  # PyArrayObject
_RECORD_DATA = _HEAD + _WORD  # PyVoidScalarObject


class TupleReference(types.NamedTuple):
    """Compiled code may read its fields by name, or unpack it."""

    def __init__(self, kinds: Any, cls: type) -> None:
        super().__init__(kinds, cls)
        self.name = cls.__name__

    @property
    def size(self) -> int:
        return _TUPLE_ITEMS + _WORD * len(self)


def argument_type(value: Any) -> Any:
    """Numba's type for a kernel's argument, with a reference for any NamedTuple that can have one."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        kinds = [argument_type(field) for field in value]
        if all(isinstance(kind, types.Array | types.Record | TupleReference) for kind in kinds):
            return TupleReference(kinds, type(value))
    return numba.typeof(value)


@extending.register_model(TupleReference)
class _Model(extending.models.OpaqueModel):
    def from_argument(self, builder: Any, value: Any) -> Any:
        value.attributes.dereferenceable, value.attributes.align = self.fe_type.size, _WORD
        return value


@extending.unbox(TupleReference)
def _unbox(kind: TupleReference, value: Any, unboxer: Any) -> Any:
    return extending.NativeValue(value)


@extending.lower_getattr_generic(TupleReference)
def _by_name(context: Any, builder: Any, kind: TupleReference, value: Any, name: str) -> Any:
    return _field(context, builder, kind, value, kind.fields.index(name))


@extending.lower_builtin("static_getitem", TupleReference, types.IntegerLiteral)
def _by_position(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, (value, position) = signature.args[0], args
    return _field(context, builder, kind, value, position % len(kind))


def _field(context: Any, builder: Any, owner: TupleReference, value: Any, position: int) -> Any:
    kind, place = owner[position], _TUPLE_ITEMS + _WORD * position
    if isinstance(kind, TupleReference):
        return _read(builder, value, place, _ADDRESS, kind.size)
    if isinstance(kind, types.Record):
        record = _read(builder, value, place, _ADDRESS, _RECORD_DATA + _WORD)
        return _read(builder, record, _RECORD_DATA, context.get_value_type(kind))

    def describe(builder: Any, values: Any) -> Any:
        def for_each_axis(offset: int) -> list[Any]:
            numbers = _read(builder, values[0], offset, _ADDRESS, _WORD * kind.ndim)
            return [_read(builder, numbers, _WORD * axis, cgutils.intp_t) for axis in range(kind.ndim)]

        view = context.make_array(kind)(context, builder)
        data = _read(builder, values[0], _ARRAY_DATA, view.data.type)
        itemsize = context.get_abi_sizeof(context.get_data_type(kind.dtype))
        populate_array(view, data, for_each_axis(_ARRAY_SHAPE), for_each_axis(_ARRAY_STRIDES), itemsize, None)
        return view._getvalue()

    array = _read(builder, value, place, _ADDRESS, _ARRAY_STRIDES + _WORD)
    return written_once(context, builder, "field", typing.signature(kind, types.pyobject), describe, [array])


def _read(builder: Any, address: Any, offset: int, kind: Any, readable: int = 0) -> Any:
    """Load a word that never changes. LLVM may lift it out of a loop, with `readable` bytes behind it."""
    place = builder.gep(address, [cgutils.intp_t(offset)], inbounds=True)
    word = builder.load(builder.bitcast(place, kind.as_pointer()))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    if readable:
        word.set_metadata("dereferenceable", builder.module.add_metadata([ir.IntType(64)(readable)]))
        word.set_metadata("align", builder.module.add_metadata([ir.IntType(64)(_WORD)]))
    return word
