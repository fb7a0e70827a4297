"""Cheap moves in a softmax layer.

While only output k changes, the other outputs act as one rival class, whose logit is their log-sum-exp. The
loss is then a constant plus a two-class loss, which takes one exponential for each row and not one for each
class. Each segment of rows keeps that form for the last output that was moved.
"""

from typing import Any

import numpy as np

from gradless.compiling import inline, pointer, routine
from gradless.network.elementary import log1p
from gradless.network.job import MOVE_CHUNK, Job, floats, layer_of, rows_of
from gradless.network.lanes import LANES, Floats, fma, load, splat, store, total, where
from gradless.network.losses import Outputs, row_weights_at, softmax_terms

_NEVER = -3e38  # added to a logit, this takes its class out of the softmax


@inline
def _state(job: Job, segment: int) -> Any:
    """The segment's output in focus, counted from 1, and its constant."""
    return pointer(job.focus + 16 * segment, np.float64)


@inline
def lose_focus(job: Job, segment: int) -> None:
    _state(job, segment)[0] = 0


@inline
def rival_columns(job: Job, first: int) -> tuple[Floats, Floats]:
    """Each row's logit less the rival's, and 1 or -1 for whether its class is the one in focus."""
    return floats(job.rival, first), floats(job.rival, job.stride + first)


@routine
def focus_on(job: Job, output: int, segment: int) -> float:
    """Bring the rival columns of one segment up to date, and return its constant."""
    state = _state(job, segment)
    if state[0] != output + 1:
        state[0], state[1] = output + 1, 0.0
        start, end = rows_of(job, segment)
        for first in range(start, end, MOVE_CHUNK):
            state[1] += _fill(job, output, first, min(MOVE_CHUNK, end - first))
    return float(state[1])


@inline
def _fill(job: Job, output: int, first: int, rows: int) -> float:
    logits = floats(job.sums, layer_of(job, job.n_layers - 1).first_neuron * job.stride + first)
    others = Outputs(logits, job.stride, floats(job.unit, job.n_outputs - output), 1, floats(job.change, 0))
    (margins, signs), row_weights = rival_columns(job, first), row_weights_at(job, first, rows)
    constant = splat(0.0)
    for row in range(0, rows, LANES):
        store(others.change, row, splat(_NEVER))
        target = load(floats(job.targets, first), row)
        top, own, excess = softmax_terms(job, others, target, row)
        spread = log1p(excess)
        store(margins, row, load(logits, output * job.stride + row) - top - spread)
        store(signs, row, where(target == output, 1.0, -1.0))
        constant = fma(where(target == output, 0.0, top - own + spread), load(row_weights, row), constant)
    return float(total(constant))
