"""A short error for code that cannot be compiled. NUMBA_FULL_TRACEBACKS=1 brings back Numba's pages."""

import contextlib
import linecache
import re
import traceback
from collections.abc import Iterator
from typing import Any

import numba
from numba.core import errors

_GUIDE = "docs/adding-a-method.md says what compiled code may use."
_SHORT_MESSAGE = re.compile(rf"Line \d+ of .*?{re.escape(_GUIDE)}", re.DOTALL)

# Numba's words, and the remedy.
_REMEDIES = {
    "NRT required|Only accept returning of array": (
        "It allocates memory, as arithmetic on whole arrays and most NumPy calls do. "
        "Make arrays in `start`, and write this as a loop."
    ),
    r"setitem>\)[^>]*>>> setitem\(readonly": "It writes to a read-only array. Copy that in `start`.",
    r"Can't index at .* in i8|no attribute 'elements'": "Read a NamedTuple of arrays one field at a time.",
    r"No implementation of function|unsupported NumPy function|of type Module\(": (
        "Numba lacks this call or operator for these types. Write it as a loop over numbers."
    ),
    "Numba type of <class 'function'>": "It calls a Python function. Mark that one `@inline` or `@routine`.",
}


class CompileError(errors.TypingError):
    """A kind of TypingError, so that Numba may still try the caller with other types."""


@contextlib.contextmanager
def short_errors(function: Any) -> Iterator[None]:
    """While `function` is compiled, name the line at fault, in it or in what it calls, and the remedy."""
    try:
        yield
    except (errors.NumbaError, errors.UnsupportedBytecodeError, KeyError, AttributeError, TypeError) as error:
        if isinstance(error, errors.ForceLiteralArg) or numba.config.FULL_TRACEBACKS:
            raise
        raise CompileError(_message(error, function.__code__), highlighting=False) from None


def _message(error: Exception, code: Any) -> str:
    if callees := _SHORT_MESSAGE.search(str(error)):
        return callees[0]
    # The error knows its place, or else the step of Numba's that was at work does.
    frames = [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)]
    holders = [error, *(frame.get(name) for frame in frames for name in ("inst", "constraint"))]
    places = filter(None, (getattr(holder, "loc", None) for holder in holders))
    line = next((place.line for place in places if place.filename == code.co_filename), code.co_firstlineno)
    source = linecache.getline(code.co_filename, line).strip()
    return f"Line {line} of {code.co_filename} cannot be compiled:\n    {source}\n{_reason(error)}\n{_GUIDE}"


def _reason(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"These `scalars` have no number named {error}."
    for words, remedy in _REMEDIES.items():
        if re.search(words, str(error)):
            return remedy
    lines = (line for line in str(error).splitlines() if not line.startswith("Failed in nopython mode"))
    return next(filter(None, lines), "")[:200]
