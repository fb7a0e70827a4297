"""Names and modules that load on first use, so that no command waits for a library that it does not need."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any


def lazy_names(package: str, **homes: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, given each name's module. A module may be its own home."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name]}")
        return module if homes[name] == name else getattr(module, name)

    return find


def postpone(name: str) -> None:
    """Make `import name` do nothing until one of the module's names is used."""
    stand_in = ModuleType(name)

    def find(attribute: str) -> Any:
        if sys.modules.get(name) is stand_in:
            if attribute == "__file__":  # which `inspect` asks of every module
                raise AttributeError(attribute)
            del sys.modules[name]
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = find
    sys.modules.setdefault(name, stand_in)
