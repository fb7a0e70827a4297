"""Calls an objective that Numba compiled from inside the loop, with no return to Python.

The function is passed as a value, so our side is compiled once for each signature and is cached on disk.
"""

import contextlib
import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from gradless.compiling import address_of, c_function, intrinsic, kernel, pointer
from gradless.minimizing.evaluating.objectives import OneByOne
from gradless.minimizing.problem.variables import Variables
from gradless.minimizing.trials import Trials
from gradless.search import CompiledObjective
from gradless.search.objective import MOVE, SIGNATURE, is_batch

_PLAIN = type(None), bool, int, float, complex, np.bool_, np.ndarray
_REAL = types.Float, types.Integer, types.Boolean


class Compiled(OneByOne):
    """Repeats are evaluated from Python, as by `OneByOne`, and the searches' own points from the loop."""

    _kind: Any  # the function's Numba type
    _arguments: tuple[Any, ...]  # the vector that the function sees, then `args`

    @classmethod
    def of(cls, fun: Any, args: tuple[Any, ...], variables: Variables, trials: Trials) -> Self | None:
        """None unless `fun` is compiled, takes numbers, arrays and tuples of them, and returns a number."""
        options = fun.targetoptions if is_jitted(fun) else {}
        if not options.get("nopython") or options.get("no_cfunc_wrapper"):
            return None
        bound = inspect.signature(fun.py_func).bind(variables.start.copy(), *args)
        bound.apply_defaults()
        parameters, arguments = bound.signature.parameters.values(), bound.args
        if any(each.kind > each.POSITIONAL_OR_KEYWORD for each in parameters) or not _is_plain(arguments):
            return None
        # This compiles it, or finds a declared signature that the arguments fit.
        signature = fun.typingctx.resolve_function_type(
            numba.typeof(fun), tuple(map(numba.typeof, arguments)), {}
        )
        if signature is None or not isinstance(signature.return_type, _REAL):
            return None
        objective = cls(fun, args, variables, trials)
        objective._kind = types.FunctionType(signature.return_type(*signature.args))
        objective._arguments = arguments
        return objective

    @contextlib.contextmanager
    def linked(self, evaluations: int, halt: Callable[[], object]) -> Iterator[None]:
        """Inside this block the loop may call the function. An exception halts it, and is raised again."""
        variables, trials = self._variables, self._trials
        trials.reserve(evaluations)
        is_running = np.zeros(1, np.bool_)  # stays set after a call that raised
        data = variables.start, variables.free, trials.points, trials.responses, trials.counter, is_running
        kinds = numba.typeof(self._arguments), numba.typeof(data), self._kind
        store = _store.compile((types.uint8[::1], *kinds))
        memory = np.zeros(store(np.zeros(0, np.uint8), self._arguments, data, self._fun), np.uint8)
        store(memory, self._arguments, data, self._fun)
        function = c_function(_adapter(types.Tuple(kinds)), SIGNATURE)
        self.compiled = CompiledObjective(function, memory.ctypes.data)
        with _raised_again(halt):
            yield


def _is_plain(value: Any) -> bool:
    """Whether compiled code can hold `value` uncounted, and without a user's class in the disk cache."""
    if type(value) is tuple:
        return all(map(_is_plain, value))
    return type(value) in _PLAIN or isinstance(value, np.number)


@functools.cache
def _adapter(kind: Any) -> Any:
    """The loop's objective, for a context of this Numba type."""

    @intrinsic
    def load(_: Any, address: Any) -> Any:
        def emit(target: Any, builder: Any, _signature: Any, args: Any) -> Any:
            return builder.load(builder.inttoptr(args[0], target.get_value_type(kind).as_pointer()), align=1)

        return kind(types.int64), emit

    def evaluate(address: int, operation: int, points: int, count: int, moved: int, values: int) -> None:
        if not (is_batch(operation) or operation == MOVE):
            return
        arguments, (start, free, kept_points, kept_values, counter, is_running), function = load(address)
        source, results, x = pointer(points, np.float64), pointer(values, np.float64), arguments[0]
        count = 1 if operation == MOVE else count
        for row in range(count):
            results[row] = np.nan
        for row in range(0 if is_running[0] else count):
            if len(free) == len(x):
                for i in range(len(x)):
                    x[i] = source[row * len(x) + i]
            else:
                for i in range(len(x)):
                    x[i] = start[i]
                for i in range(len(free)):
                    x[free[i]] = source[row * len(free) + i]
            trial = counter[0]
            if trial < len(kept_points):
                for i in range(len(x)):
                    kept_points[trial, i] = x[i]
            is_running[0] = True
            results[row] = function(*arguments)
            is_running[0], counter[0] = False, trial + 1
            if trial < len(kept_points):
                kept_values[trial, 0] = results[row]

    return evaluate


@intrinsic
def _write(_: Any, address: Any, room: Any, value: Any) -> Any:
    """Write a value as compiled code holds it, if there is room, and give its size in bytes."""

    def emit(target: Any, builder: Any, _signature: Any, args: Any) -> Any:
        size = target.get_constant(types.int64, target.get_abi_sizeof(args[2].type))
        with builder.if_then(builder.icmp_signed(">=", args[1], size)):
            builder.store(args[2], builder.inttoptr(args[0], args[2].type.as_pointer()), align=1)
        return size

    return types.int64(types.int64, types.int64, value), emit


@kernel
def _store(memory: Any, arguments: Any, data: Any, function: Any) -> int:
    return _write(address_of(memory), len(memory), (arguments, data, function))


_handlers: dict[int, Callable[[BaseException], None]] = {}  # by thread
_hook_lock = threading.Lock()
_other_hook: list[Any] = []


@contextlib.contextmanager
def _raised_again(halt: Callable[[], object]) -> Iterator[None]:
    """A C function cannot raise, so Numba hands the exception to `sys.unraisablehook`. Take it from there."""
    errors: list[BaseException] = []

    def handle(error: BaseException) -> None:
        errors.append(error)
        halt()

    with _hook_lock:
        if not _handlers:
            _other_hook[:], sys.unraisablehook = [sys.unraisablehook], _hook
        _handlers[threading.get_ident()] = handle
    try:
        yield
    finally:
        with _hook_lock:
            del _handlers[threading.get_ident()]
            if not _handlers:
                sys.unraisablehook = _other_hook[0]
    if errors:
        raise errors[0]


def _hook(event: Any) -> None:
    handle = _handlers.get(threading.get_ident())
    if handle is not None and "numba" in str(event.object):
        handle(event.exc_value)
    else:
        _other_hook[0](event)
