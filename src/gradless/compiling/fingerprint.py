"""A digest of everything that decides a function's machine code.

Numba's own key sees the function's file alone. This one follows names from the function to all the code and
constants that it can reach, in any file, so that no other edit makes it compile again.
"""

import contextlib
import enum
import functools
import hashlib
import operator
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # their versions stand for their code
_first_seen: dict[FunctionType, list[Any]] = {}


def fingerprint(function: FunctionType, *target: Any) -> str:
    """The digest of `function` as compiled for a `target`, such as a signature and a CPU."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    compiler = [_source(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
    options = numba.config.OPT, numba.config.BOUNDSCHECK, compiler
    describer = _Describer()
    description = versions, options, describer.function(function), describer.each(target)
    return hashlib.sha256(repr(description).encode()).hexdigest()


class _Describer:
    """Turns values into text and lists that are the same in every process."""

    def __init__(self) -> None:
        self.seen: dict[FunctionType, int] = {}

    def each(self, values: Iterable[Any]) -> list[Any]:
        return [self.value(value) for value in values]

    def value(self, value: Any) -> Any:
        match value:
            case Dispatcher():
                return self.function(value.py_func), self.each([value.targetoptions, value.locals])
            case CodeType():
                shape = value.co_code, value.co_exceptiontable, value.co_argcount, value.co_varnames
                return shape, value.co_names, self.each(value.co_consts)
            case ModuleType():
                return value.__name__
            case enum.EnumMeta():
                return value.__qualname__, self.value(dict(value.__members__))
            case type():  # such as a NamedTuple
                fields = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
                return value.__module__, value.__qualname__, self.each(fields)
            case numba.types.BaseTuple():  # its own text leaves out the names of fields
                return self.each(
                    [type(value), getattr(value, "instance_class", None), *getattr(value, "types", ())]
                )
            case tuple() | list():
                return self.each([type(value), *value])
            case dict():
                return self.each(value.items())
            case set() | frozenset():
                return sorted(map(repr, self.each(value)))
            case np.ndarray() | np.generic():
                return value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
            case FunctionType() if _is_library(value.__module__):
                return value.__module__, value.__qualname__
            case FunctionType():
                return self.extension(value)
        return self.value(value.__wrapped__) if hasattr(value, "__wrapped__") else repr(value)

    def extension(self, function: FunctionType) -> Any:
        """An intrinsic or an overloaded function. Its file may teach Numba types and operators too."""
        templates = [] if function in self.seen else map(vars, builtin_registry.functions)
        overloads = [each.get("_overload_func") for each in templates if each.get("key") is function]
        return self.function(function), _source(Path(function.__code__.co_filename)), self.each(overloads)

    def function(self, function: FunctionType) -> Any:
        if function in self.seen:
            return self.seen[function]
        self.seen[function] = len(self.seen)
        used = _values_used(function)
        if not all(map(operator.is_, used, _first_seen.setdefault(function, used))):
            return uuid.uuid4()  # as in a notebook: it may be compiled already, with either set of values
        return self.each([function.__code__, function.__defaults__, function.__kwdefaults__, *used])


def _values_used(function: FunctionType) -> list[Any]:
    """Its globals and closure, and what it names in the modules among them."""
    names = dict.fromkeys(_names(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = set()
    for value in values:
        if isinstance(value, ModuleType) and not _is_library(value.__name__) and value not in modules:
            modules.add(value)
            values += [getattr(value, name, None) for name in names]
    return values


def _names(code: CodeType) -> list[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


@functools.cache
def _source(path: Path) -> str | None:
    with contextlib.suppress(OSError):  # code typed at a prompt has no file
        return hashlib.sha256(path.read_bytes()).hexdigest()
    return None
