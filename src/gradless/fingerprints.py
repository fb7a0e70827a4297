"""Digests of values and of users' code, which say whether a stored run or a checkpoint is still theirs.

The compile cache has a key of its own, which asks something narrower: whether machine code would differ.
"""

import dataclasses
import hashlib
import inspect
import json
import secrets
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_before_use: dict[str, str] = {}


def digest(*parts: Any) -> str:
    """Digest JSON-like values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def fingerprint(value: Any) -> str:
    """Digest any value, with the code of every class and function of the user's that it can reach."""
    found = digest(_Walk().describe(value))
    return _before_use.get(found, found)


def fingerprint_or_random(value: Any) -> str:
    """For a caller that has another way to check. What cannot be digested is taken to have changed."""
    try:
        return fingerprint(value)
    except Exception:  # looking at an object runs its own code, which may raise anything
        return secrets.token_hex(16)


@contextmanager
def in_use(values: list[Any]) -> Iterator[list[str]]:
    """Give the values' fingerprints, and keep them through what their own code changes, such as a count."""
    before = list(map(fingerprint_or_random, values))
    try:
        yield before
    finally:
        for value, kept in zip(values, before, strict=True):
            with suppress(Exception):
                _before_use[digest(_Walk().describe(value))] = kept


def user_modules(value: Any) -> list[ModuleType]:
    """Return the user's own modules that `value` depends on, which a worker may not have."""
    walk = _Walk()
    walk.describe(value)
    return [module for module in walk.modules if not _is_installed(module)]


class _Walk:
    """Turns a value into nested lists that are the same in every process."""

    def __init__(self) -> None:
        self.modules: list[ModuleType] = []
        self._met: dict[int, Any] = {}

    def describe(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
        pandas = sys.modules.get("pandas")  # which is slow to load, and is loaded if this is a frame
        if isinstance(value, np.ndarray) or (pandas and isinstance(value, pandas.DataFrame | pandas.Series)):
            return _table(value)
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self.describe(item)) for item in value)
        if isinstance(value, Mapping):
            return [[repr(key), self.describe(value[key])] for key in sorted(value, key=repr)]
        if id(value) in self._met:
            return "met above"
        self._met[id(value)] = value
        return self._object(value)

    def _object(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return self._module(value, even_installed=False)
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.describe(value.co_consts)]
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, MethodType):
            return self.describe([value.__func__, value.__self__])
        if isinstance(value, partial):
            return self.describe([value.func, value.args, value.keywords])
        if isinstance(value, property):
            return self.describe(value.fget)
        if hasattr(value, "__wrapped__"):
            return self.describe(value.__wrapped__)
        # A tensor's state hides its numbers.
        if hasattr(value, "__dlpack__") and hasattr(value, "tolist"):
            return self.describe(np.array(value.tolist()))
        # Library objects such as scorers and constraints may hold the user's functions.
        holds_code = any(map(_is_code, getattr(value, "__dict__", {}).values()))
        if holds_code or dataclasses.is_dataclass(value) or not _is_library(inspect.getmodule(type(value))):
            return self.describe([type(value), value.__getstate__()])
        import joblib

        try:
            return joblib.hash(value)
        except Exception:  # A lock or an open file, which cannot be pickled and holds no setting.
            return type(value).__qualname__

    def _definition(self, value: Any) -> Any:
        module = sys.modules.get(value.__module__)
        if _is_library(module):
            return f"{value.__module__}.{value.__qualname__}"
        in_file = value.__module__ != "__main__" and hasattr(module, "__file__")
        # An installed file stands for its values. The user's may have been read from elsewhere, or assigned.
        is_fixed = in_file and module is not None and _is_installed(module)
        if isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if _is_code(member)}
            if not is_fixed or "<locals>" in value.__qualname__:
                members |= {name: member for name, member in vars(value).items() if not _is_internal(name)}
            parts = [value.__bases__, members]
        else:
            used = _named_values(value.__globals__, _names(value.__code__))
            used = {name: member for name, member in used.items() if _is_code(member) or not is_fixed}
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
        source = self._module(module, even_installed=True) if module and in_file else None
        return [value.__qualname__, source, self.describe(parts)]

    def _module(self, module: ModuleType, *, even_installed: bool) -> Any:
        """Digest a module's file, and the files of the user's that it imports."""
        path = Path(getattr(module, "__file__", None) or "")
        if _is_library(module) or module in self.modules or module.__name__ == "__main__":
            return module.__name__
        if not path.is_file() or (_is_installed(module) and not even_installed):
            return module.__name__
        self.modules.append(module)
        imported = {other.__name__: other for other in _imports(module)}
        others = [self._module(imported[name], even_installed=False) for name in sorted(imported)]
        return [hashlib.sha256(path.read_bytes()).hexdigest(), others]


def _table(value: Any) -> Any:
    """Of a frame, a series or an array of objects."""
    import pandas as pd

    frame = pd.DataFrame(np.ravel(value) if isinstance(value, np.ndarray) else value)
    try:
        rows = pd.util.hash_pandas_object(frame, index=False).to_numpy() if frame.size else b""
    except TypeError as error:
        raise TypeError(f"Each cell of a table must hold one value ({error}).") from None
    columns = [f"{name}: {dtype}" for name, dtype in frame.dtypes.items()]
    # The rows' hashes do not show the order of a column's categories.
    orders = [
        [dtype.ordered, _table(dtype.categories.to_numpy())]
        for dtype in frame.dtypes
        if isinstance(dtype, pd.CategoricalDtype)
    ]
    return [value.shape, columns, orders, hashlib.sha256(rows).hexdigest()]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if inspect.iscode(inner)))


def _named_values(namespace: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    """Return what code with these names can read: globals, and members of the user's modules among them."""
    named = {name: namespace[name] for name in names & namespace.keys()}
    for name, module in list(named.items()):
        if isinstance(module, ModuleType) and not _is_library(module) and not _is_installed(module):
            members = _named_values(vars(module), names - {name})
            named |= {f"{name}.{member}": value for member, value in members.items()}
    return named


def _is_code(member: Any) -> bool:
    return isinstance(member, FunctionType | property | type) or hasattr(member, "__wrapped__")


def _is_internal(name: str) -> bool:
    return name.startswith(("__", "_abc_"))


def _imports(module: ModuleType) -> Iterator[ModuleType]:
    """Yield the loaded modules that a module's import statements name, wherever in the file they stand."""
    for member in vars(module).values():
        if isinstance(member, ModuleType):
            yield member
    # `from settings import STEP` leaves no trace of `settings` among the members.
    try:
        names = _names(compile(inspect.getsource(module), module.__name__, "exec"))
    except (OSError, TypeError, SyntaxError):
        return
    for name in names:
        for full_name in (name, f"{module.__package__}.{name}"):
            if full_name in sys.modules:
                yield sys.modules[full_name]


def _is_library(module: ModuleType | None) -> bool:
    """Tell code that is not the user's: ours, Python's, and the libraries beneath us."""
    package = module.__name__.partition(".")[0] if module else None
    return package in {"gradless", "numba", "numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names}


def _is_installed(module: ModuleType) -> bool:
    return any(
        Path(getattr(module, "__file__", None) or "").is_relative_to(folder) for folder in _install_folders()
    )


@cache
def _install_folders() -> list[str]:
    return [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
