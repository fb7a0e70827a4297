"""A disk cache that never runs stale code."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching

_PACKAGE = Path(__file__).parent.parent


def with_cache(compiled: Any, function: Callable[..., Any]) -> Any:
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled._cache = _LayerCache(function)
    return compiled


class _LabelledFiles(caching.IndexDataCacheFile):
    """Each file of code says what it was compiled from, since Numba's index can name the wrong one.

    The index is written first and file names are reused, so Ctrl-C or a second process can part the two.
    """

    def save(self, key: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next process a compile, and no more
            super().save(key, ((self._version, self._source_stamp, key), data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[1] if entry and entry[0] == (self._version, self._source_stamp, key) else None


class _LayerCache(caching.FunctionCache):
    """Keyed on all the sources that a kernel can call. Numba's own key sees the kernel's file alone."""

    def __init__(self, function: Callable[..., Any]) -> None:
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
