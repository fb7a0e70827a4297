"""Code that cannot be compiled gets a few lines: where it is, and what to do."""

import gc
import inspect
import traceback
from typing import NamedTuple

import numpy as np
import pytest

from gradless.compiling import argument_type, inline, kernel, scalars
from gradless.compiling.errors import CompileError

CONSTANT = np.ones(2)


class State(NamedTuple):
    first: np.ndarray
    second: np.ndarray


def sorts(numbers, vector):
    return np.argsort(vector)[0]


def adds_arrays(numbers, vector):
    vector[:] = 2 * vector + 1


def allocates(numbers, vector):
    np.zeros(3)


def calls_what_numba_lacks(numbers, vector):
    return np.linalg.matrix_norm(vector)


def misspells(numbers, vector):
    return numbers.setp


def calls_python(numbers, vector):
    return sorts(numbers, vector)


def prints(numbers, vector):
    print(vector[0])


def writes_to_a_constant(numbers, vector):
    CONSTANT[0] = 1.0


@pytest.mark.parametrize(
    ("function", "remedy"),
    [
        (sorts, "Make arrays in `start`"),
        (adds_arrays, "Make arrays in `start`"),
        (allocates, "Make arrays in `start`"),
        (calls_what_numba_lacks, "Write it as a loop"),
        (misspells, "no number named 'setp'"),
        (calls_python, "`@inline`"),
        (prints, "NUMBA_DISABLE_JIT=1"),
        (writes_to_a_constant, "read-only"),
    ],
)
def test_the_error_names_the_line_and_the_remedy(function, remedy):
    inner = inline(function)
    outer = inline(lambda numbers, vector: inner(numbers, vector))
    with pytest.raises(CompileError) as caught:
        kernel(lambda numbers, vector: outer(numbers, vector))(scalars(step=1.0), np.ones(3))
    (_, source), first = inspect.getsourcelines(function)
    place, shown, reason, _ = str(caught.value).splitlines()
    assert place.startswith(f"Line {first + 1} of {__file__}")
    assert shown.strip() == source.strip()
    assert remedy in reason
    assert len("".join(traceback.format_exception(caught.value)).splitlines()) < 50
    assert gc.isenabled()  # it is paused while Numba works


def test_a_state_that_is_sliced_gets_a_remedy():
    with pytest.raises(CompileError, match="one field at a time"):
        kernel(lambda state: state[1:][0][0]).compile((argument_type(State(CONSTANT, CONSTANT)),))
