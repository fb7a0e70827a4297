"""How the loop calls a compiled objective.

It calls through an address, so a method's loop is compiled once and serves every objective:

    objective(context, operation, points, count, moved, values)

`context` is the objective's own. `points` and `values` point to float64, and `moved` to int64. A function
that cannot evaluate incrementally treats MOVE as one point and NEARBY as POINTS, and ignores ACCEPT and
ANCHOR.
"""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from gradless.compiling import inline, intrinsic

POINTS = 0  # write the values of `count` points
MOVE = 1  # write the value of one point, which differs from the anchor only at the `count` indices `moved`
ACCEPT = 2  # the move just evaluated becomes the anchor
ANCHOR = 3  # the point becomes the anchor
NEARBY = 4  # as POINTS, for points that are likely to differ from the anchor in few variables

SIGNATURE = types.void(*[types.int64] * 6)


@inline
def is_batch(operation: int) -> bool:
    return (operation == POINTS) | (operation == NEARBY)


class CompiledObjective(NamedTuple):
    """The address of a C function of `SIGNATURE`, and its context. Whoever makes one keeps both alive."""

    function: int
    context: int = 0


@intrinsic
def call(
    _: Any, function: Any, context: Any, operation: Any, points: Any, count: Any, moved: Any, values: Any
) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 6)
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.void(*[types.int64] * 7), emit
