"""A simulator's episodes in compiled code, one on each vector lane.

Every size is a constant of the machine code, and every table has a column for each lane. So LLVM can turn
each loop over the lanes into vector code, the user's `step` included if it is only arithmetic.
"""

import functools
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from gradless.compiling import address_of, inline, kernel, pointer
from gradless.compiling.decorators import njit
from gradless.compiling.errors import CompileError
from gradless.compiling.fingerprint import fingerprint
from gradless.control.acting import Actor, decide, normalised
from gradless.control.episodes import Array, Batch, Episodes
from gradless.control.fixed_arrays import on_stack, rows, unowned
from gradless.control.policy import Policy
from gradless.control.trigonometry import with_our_trigonometry
from gradless.network.activations import activate
from gradless.network.lanes import LANES, fma, load, store
from gradless.network.memory import Memory

Singles = NDArray[np.float32]

_MOST_COPIED = 32  # numbers of a state. A longer one stays in its row, and is stepped a lane at a time.


class _Constants(NamedTuple):
    n_state: int
    n_copied: int  # of the state's first numbers, into columns
    n_observed: int
    n_weights: int
    sizes: tuple[int, ...]
    activation: int
    quantities: tuple[float, ...]  # an `Actor`'s, flat
    choices: tuple[int, ...]


class _Columns(NamedTuple):
    weights: Singles
    signals: Singles
    is_running: Array  # 1 or 0
    reward: Array
    length: Array
    sums: Array  # the episode's moments
    squares: Array
    state: Array


def on_lanes(step: Any, policy: Policy, n_state: int) -> Callable[[Batch, Array, Episodes], None]:
    """The function that plays a batch from its first states, and fills its episodes."""
    actor, network, n_observed = Actor.of(policy), policy.network, policy.n_observed
    n_copied = n_state if n_state <= _MOST_COPIED else n_observed
    constants = _Constants(
        n_state,
        n_copied,
        n_observed,
        network.n_weights,
        network.layer_sizes,
        actor.activation,
        tuple(actor.quantities.ravel().tolist()),
        tuple(actor.choices.ravel().tolist()),
    )
    singles, _ = Memory().zeros(network.n_weights + sum(network.layer_sizes), LANES)
    doubles, _ = Memory().zeros(3 + 2 * n_observed + n_copied, LANES, dtype=np.float64)
    play = _compiled(step, constants, fingerprint(getattr(step, "py_func", step)))

    def played(batch: Batch, states: Array, episodes: Episodes) -> None:
        try:
            play(singles, doubles, batch, states, episodes)
        except CompileError as error:
            raise _fault_in(step) or error from None

    return played


def _fault_in(step: Any) -> Exception | None:
    """Why a step cannot be compiled, with a line of the user's own and not one of ours."""
    alone, array = _jitted(step, getattr(step, "py_func", step)), numba.float64[::1]
    try:
        alone.get_call_template((array, array), {})
    except (NumbaError, TypeError) as error:
        return error
    returned = alone.nopython_signatures[0].return_type
    return TypeError(f"step must return a reward and whether the episode has ended, not {returned}.")


def _jitted(step: Any, function: Any) -> Any:
    """With the options of the user's `step`, if it has any. Checking a constant index costs nothing."""
    options = {"error_model": "numpy", **getattr(step, "targetoptions", {})}
    options |= {"forceinline": True, "_nrt": True}  # unlike our own kernels, it may make arrays
    options["boundscheck"] = options.get("boundscheck") is not False
    return numba.jit(function, locals=getattr(step, "locals", {}), **options)


@functools.lru_cache(16)
def _compiled(function: Any, constants: _Constants, _fingerprint: str) -> Any:
    """The fingerprint changes with the global values that the step reads, which are compiled into it."""
    _, n_copied, n_observed, n_weights, sizes, activation, _, _ = constants
    n_signals, advance = sum(sizes), _advancing(function, constants)

    @kernel
    def play(singles: Singles, doubles: Array, batch: Batch, states: Array, episodes: Episodes) -> None:
        columns = _Columns(
            weights=rows(singles, 0, n_weights),
            signals=rows(singles, n_weights, n_signals),
            is_running=rows(doubles, 0, 1)[0],
            reward=rows(doubles, 1, 1)[0],
            length=rows(doubles, 2, 1)[0],
            sums=rows(doubles, 3, n_observed),
            squares=rows(doubles, 3 + n_observed, n_observed),
            state=rows(doubles, 3 + 2 * n_observed, n_copied),
        )
        for first in range(0, len(states), LANES):
            count = min(LANES, len(states) - first)
            np.random.seed(batch.seeds[first])  # noqa: NPY002 (Numba's own generator, which `step` may use)
            random.seed(batch.seeds[first])  # and its other one
            _clear(doubles)
            _clear(columns.signals)
            for lane in range(count):
                _begin(columns, lane, batch.weights[first + lane], states[first + lane])
            for time in range(batch.horizon):
                _observe(columns, batch.offset, batch.scale)
                _forward(sizes, activation, columns.weights, columns.signals)
                n_running = advance(columns, states[first:])
                for lane in range(count):
                    episodes.rewards[first + lane, time] = columns.reward[lane]
                if not n_running:
                    break
            for lane in range(count):
                _end(columns, lane, episodes, first + lane)

    return play


def _advancing(function: Any, constants: _Constants) -> Any:
    """The routine that takes a step in each running episode, and returns how many still run."""
    users_step = _jitted(function, with_our_trigonometry(getattr(function, "py_func", function)))
    quantities = np.array(constants.quantities, np.float64).reshape(-1, 4)
    choices = np.array(constants.choices, np.int64).reshape(-1, 2)
    n_state, n_copied, n_observed = constants.n_state, constants.n_copied, constants.n_observed
    n_inputs, first_output = constants.sizes[0], sum(constants.sizes[:-1])
    n_actions = len(quantities) + len(choices)

    # Numba's own optimiser drops the reference counts of these views, which would bar vector code. Ours has
    # no pass for that.
    @njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    def step(state: Array, action: Array) -> Any:
        return users_step(unowned(state, n_state), unowned(action, n_actions))

    @inline
    def advance(columns: _Columns, states: Array) -> int:
        n_running = 0
        for lane in range(LANES):
            columns.reward[lane] = 0.0
            if columns.is_running[lane]:
                action, signals = on_stack(n_actions), columns.signals[:, lane]
                decide(quantities, choices, signals[first_output:], action, signals[n_observed:n_inputs])
                state = on_stack(n_copied) if n_copied == n_state else states[lane]
                for i in range(n_copied):
                    state[i] = columns.state[i, lane]
                columns.reward[lane], has_ended = step(state, action)
                for i in range(n_copied):
                    columns.state[i, lane] = state[i]
                columns.length[lane] += 1
                columns.is_running[lane] = not has_ended
                n_running += not has_ended
        return n_running

    return advance


@inline
def _clear(table: NDArray[Any]) -> None:
    for row in range(len(table)):
        for lane in range(LANES):
            table[row, lane] = 0.0


@inline
def _begin(columns: _Columns, lane: int, weights: Array, state: Array) -> None:
    columns.is_running[lane] = 1.0
    for i in range(len(columns.weights)):
        columns.weights[i, lane] = weights[i]
    for i in range(len(columns.state)):
        columns.state[i, lane] = state[i]


@inline
def _observe(columns: _Columns, offsets: Array, scales: Array) -> None:
    for i in range(len(columns.sums)):
        offset, scale = offsets[i], scales[i]
        for lane in range(LANES):
            distance = columns.state[i, lane] - offset if columns.is_running[lane] else 0.0
            columns.sums[i, lane] += distance
            columns.squares[i, lane] += distance * distance
            columns.signals[i, lane] = normalised(distance, scale)


@inline
def _forward(sizes: Any, activation: int, weights: Singles, signals: Singles) -> None:
    """`forward_row`, with other weights and other inputs on each lane."""
    weight_at, signal_at = pointer(address_of(weights), np.float32), pointer(address_of(signals), np.float32)
    first = weight = 0
    for layer in range(1, len(sizes)):
        n_inputs = sizes[layer - 1]
        for unit in range(sizes[layer]):
            total = load(weight_at, (weight + n_inputs) * LANES)
            for i in range(n_inputs):
                signal = load(signal_at, (first + i) * LANES)
                total = fma(load(weight_at, (weight + i) * LANES), signal, total)
            total = activate(activation, total) if layer < len(sizes) - 1 else total
            store(signal_at, (first + n_inputs + unit) * LANES, total)
            weight += n_inputs + 1
        first += n_inputs


@inline
def _end(columns: _Columns, lane: int, episodes: Episodes, row: int) -> None:
    episodes.lengths[row] = columns.length[lane]
    episodes.is_cut[row] = columns.is_running[lane] > 0
    for i in range(len(columns.sums)):
        episodes.moments[row, 0, i] = columns.sums[i, lane]
        episodes.moments[row, 1, i] = columns.squares[i, lane]
