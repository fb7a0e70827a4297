"""Our shortcuts through Numba give what Python gives, and leave Numba as it was."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
import pytest

from gradless.compiling import Scalars, argument_type, inline, kernel, outlined, references, scalars


class Inner(NamedTuple):
    flags: np.ndarray
    cube: np.ndarray


class Outer(NamedTuple):
    numbers: Scalars
    inner: Inner
    matrix: np.ndarray


@outlined
def corner(inner, k):
    flags, cube = inner
    return cube[-1, 0, k] + cube[1][k:][0, -1] + flags[k] + cube.size


def accesses(state):
    matrix = state.matrix
    matrix[-1, 0] = 3
    matrix[0][1:][0] += matrix[:, 1][2] + len(matrix[1, :-1])
    matrix[1, 2:] = 7.5
    state.inner.flags[0] = True
    state.numbers.total = corner(state.inner, 0) + corner(state[-2], 1) + matrix[2, ::2][1]


def test_python_and_numpy_lay_out_their_objects_as_assumed():
    def word(address):
        return ctypes.c_size_t.from_address(address).value

    array, record = np.zeros((3, 5)), scalars(step=1.0)
    pair = Inner(array, record)
    assert word(id(pair) + references._TUPLE_ITEMS) == id(array)
    assert word(id(array) + references._ARRAY_DATA) == array.ctypes.data
    assert word(id(record) + references._RECORD_DATA) == record.base.ctypes.data
    assert word(word(id(array) + references._ARRAY_SHAPE)) == 3
    assert word(word(id(array) + references._ARRAY_STRIDES)) == 40


@pytest.mark.parametrize("layout", [np.copy, np.asfortranarray, lambda a: np.repeat(a, 2, 1)[:, ::2]])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_kernel_reads_and_writes_a_state_in_place(layout, is_large):
    matrix, cube = np.arange(12.0).reshape(3, 4), np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    state = Outer(scalars(unused=True, total=0.0), Inner(np.zeros(2, bool), cube), layout(matrix))
    kernel(accesses, is_large).compile((argument_type(state),))(state)
    matrix[2, 0], matrix[0, 1], matrix[1, 2:] = 3, 1 + 9 + 3, 7.5
    assert np.array_equal(state.matrix, matrix)
    assert state.numbers["total"] == (12 + 15 + 1 + 24) + (13 + 19 + 0 + 24) + 10


def test_a_routine_is_compiled_once_for_all_constants():
    double = inline(lambda k: 2 * k)
    assert numba.njit(lambda k: double(1) + double(2) + double(k))(4) == 14
    assert len(double.signatures) == 1


def test_a_routine_may_have_functions_inside_it():
    def sum_of_squares(x):
        def square(y):
            return y * y

        return square(x) + square(x + 1)

    assert kernel(sum_of_squares)(2.0) == 13


def test_plain_numba_is_unchanged_and_may_call_a_routine():
    resolve, first = numba.types.Function.get_call_type, inline(lambda vector: vector[0])
    larger = inline(lambda vector: max(first(vector), 1.0))
    assert kernel(lambda vector: larger(vector))(np.full(2, 3.0)) == 3
    assert numba.types.Function.get_call_type is resolve
    assert numba.njit(lambda x: larger(np.full(2, x) + 1))(4.0) == 5


def test_a_users_function_keeps_its_own_options_inside_ours_and_beside_it():
    def divides(a, b):
        return np.full(2, max(a, b)).sum() / b

    inner, beside = (numba.njit(_nrt=True, error_model="python")(divides) for _ in range(2))
    assert kernel(lambda a, b: max(a, b) / b)(1.0, 0.0) == np.inf
    outer = kernel(lambda a, b: max(a, b) / b + inner(a, b))
    with ThreadPoolExecutor() as threads:
        results = [threads.submit(function, 1.0, 2.0) for function in (outer, beside)]
    assert [result.result() for result in results] == [3, 2]
    for function in (outer, beside):
        with pytest.raises(ZeroDivisionError):
            function(1.0, 0.0)
