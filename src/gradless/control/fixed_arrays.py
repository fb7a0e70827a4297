"""Arrays for compiled code whose shapes are constants, so that LLVM can tell which numbers a loop touches."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.np import arrayobj

from gradless.compiling import intrinsic
from gradless.network.lanes import LANES


@intrinsic
def rows(_: Any, table: Any, first: Any, count: Any) -> Any:
    """`table[first : first + count]`, of a table that has a column for each lane."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data, lanes = context.make_array(table)(context, builder, args[0]).data, cgutils.intp_t(LANES)
        start = builder.gep(data, [builder.mul(args[1], lanes)])
        return _array_at(context, builder, table, start, [args[2], lanes])

    return table(table, types.intp, types.intp), emit


@intrinsic
def on_stack(_: Any, count: Any) -> Any:
    """Room for so many float64s, which LLVM can keep in registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_value_type(types.float64), count.literal_value)
        return _array_at(context, builder, signature.return_type, room, [args[0]])

    return (types.float64[::1](count), emit) if isinstance(count, types.IntegerLiteral) else None


@intrinsic
def unowned(_: Any, array: Any, count: Any) -> Any:
    """`array[:count]`, with no reference to whatever owns its memory."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return _array_at(context, builder, array, data, [args[1]])

    return array(array, types.intp), emit


def _array_at(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    array, size = context.make_array(kind)(context, builder), kind.dtype.bitwidth // 8
    strides = [cgutils.intp_t(size * LANES), cgutils.intp_t(size)][-len(shape) :]
    return arrayobj.populate_array(array, data, shape, strides, size, meminfo=None)._getvalue()
