"""The losses, summed over one chunk of rows.

Each reads output k of a row as `outputs[k] + fan[k] * change`. That is how a move in one neuron reaches the
loss without a pass of its own. A full pass gives a fan of zeros.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.compiling import inline, pointer, routine
from gradless.network.elementary import exp_minus_factors, log1p, sigmoid
from gradless.network.job import MOVE_CHUNK, MOVE_COLUMNS, Job, floats, is_uncached
from gradless.network.lanes import (
    LANES,
    Floats,
    Lanes,
    fma,
    larger,
    load,
    magnitude,
    splat,
    store,
    stream,
    total,
    where,
)

# Each code, and the target columns that it reads.
BINARY_LOG = 0  # -1 or 1
SOFTMAX_LOG = 1  # the class's index
SIGMOID_SQUARES = 2  # 0 or 1, for each output
SQUARES = 3  # a number for each output
PINBALL = 4  # a number for each output
COSTS = 5  # the cost of predicting each class
F_SCORE = 6  # the class's index
ROOT = 8  # added to a code: take the square root of the mean


class Outputs(NamedTuple):
    base: Floats
    pitch: int
    fan: Floats
    fan_step: int
    change: Floats


@inline
def _output(outputs: Outputs, k: int, row: int, change: Lanes) -> Lanes:
    column = stream(outputs.base, k * outputs.pitch + row, is_uncached(outputs.pitch, MOVE_COLUMNS))
    return fma(change, outputs.fan[k * outputs.fan_step], column)


@inline
def row_weights_at(job: Job, first: int, rows: int) -> Floats:
    """Where all the weights are 1, read a short column that stays in the cache."""
    return floats(job.ones, 0) if first + rows <= job.unweighted_rows else floats(job.row_weights, first)


def product_runs(row_weights: NDArray[np.float32], n_classes: int) -> NDArray[np.bool_]:
    """Mark the tiles that close a run.

    A sum of logs is the log of a product, so a run of tiles with equal weights needs one logarithm. Each
    factor is at most `n_classes`, which bounds the run.
    """
    tiles = row_weights.reshape(-1, LANES)
    closes = np.ones(len(tiles), bool)
    closes[:-1] = (tiles[1:] != tiles[:-1]).any(axis=1)
    longest = 2 ** int(math.log2(120 / math.log2(max(n_classes, 2))))
    closes[longest - 1 :: longest] = True
    return closes


@inline
def softmax_terms(job: Job, outputs: Outputs, target: Lanes, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """The largest logit, the logit of the row's own class, and the sum of exp(logit - largest), less 1."""
    change, indices, logits = load(outputs.change, row), floats(job.indices, 0), floats(job.logits, 0)
    classes, top = job.n_outputs, splat(-np.inf)
    own = top
    for k in range(classes):
        logit = _output(outputs, k, row, change)
        store(logits, k * LANES, logit)
        top, own = larger(top, logit), where(target == indices[k], logit, own)
    # The 1 comes off the row's own class, so that a tiny loss is not lost in a sum near 1.
    excess = splat(0.0)
    for k in range(classes):
        scale, fraction = exp_minus_factors(top - load(logits, k * LANES))
        excess += fma(scale, fraction, where(target == indices[k], -1.0, 0.0))
    return top, own, excess


@inline
def _log_loss(code: int, job: Job, outputs: Outputs, targets: Floats, first: int, rows: int) -> Lanes:
    """Each row's loss is `linear + log1p(excess)`; `pending` is a product of 1 + excess, less 1."""
    row_weights = row_weights_at(job, first, rows)
    closes = pointer(job.closes + first // LANES, np.uint8)
    result = pending = splat(0.0)
    for tile in range(rows // LANES):
        row = tile * LANES
        if code == BINARY_LOG:
            margin = _output(outputs, 0, row, load(outputs.change, row)) * load(targets, row)
            scale, fraction = exp_minus_factors(magnitude(margin))
            linear, excess = larger(0.0 - margin, 0.0), scale * fraction
        else:
            top, own, excess = softmax_terms(job, outputs, load(targets, row), row)
            linear = top - own
        weight = load(row_weights, row)
        result = fma(weight, linear, result)
        pending = fma(pending, excess + 1.0, excess)
        if closes[tile] or row + LANES == rows:
            result, pending = fma(weight, log1p(pending), result), splat(0.0)
    return result


@routine
def binary_log_loss(job: Job, outputs: Outputs, signs: Floats, first: int, rows: int) -> float:
    return float(total(_log_loss(BINARY_LOG, job, outputs, signs, first, rows)))


@inline
def _distance(code: int, job: Job, outputs: Outputs, first: int, rows: int) -> Lanes:
    row_weights, over, under = row_weights_at(job, first, rows), 1.0 - job.quantile, -job.quantile
    result, is_far = splat(0.0), is_uncached(job.stride, MOVE_COLUMNS)
    for k in range(job.n_outputs):
        targets = floats(job.targets, k * job.stride + first)
        for row in range(0, rows, LANES):
            output = _output(outputs, k, row, load(outputs.change, row))
            error = (sigmoid(output) if code == SIGMOID_SQUARES else output) - stream(targets, row, is_far)
            size = larger(error * over, error * under) if code == PINBALL else error * error
            result = fma(size, load(row_weights, row), result)
    return result


@inline
def _predicted(outputs: Outputs, count: int, row: int) -> Lanes:
    """The index of the first largest output; with one output, whether it is positive."""
    change = load(outputs.change, row)
    top = _output(outputs, 0, row, change)
    choice = where(top > 0.0, 1.0, 0.0) if count == 1 else splat(0.0)
    for k in range(1, count):
        output = _output(outputs, k, row, change)
        top, choice = larger(top, output), where(output > top, k, choice)
    return choice


@routine
def _add_decisions(job: Job, outputs: Outputs, first: int, rows: int, totals: Any) -> None:
    """Add the cost of the predicted classes, or for an F score each class's hits and predictions."""
    targets, row_weights = floats(job.targets, first), row_weights_at(job, first, rows)
    choices = floats(job.change, MOVE_CHUNK)
    for row in range(0, rows, LANES):
        store(choices, row, _predicted(outputs, job.n_outputs, row))
    for k in range(max(job.n_outputs, 2)):
        hits = chosen = splat(0.0)
        for row in range(0, rows, LANES):
            weight = where(load(choices, row) == k, load(row_weights, row), 0.0)
            if job.loss == COSTS:
                hits = fma(weight, load(targets, k * job.stride + row), hits)
            else:
                hits, chosen = hits + where(load(targets, row) == k, weight, 0.0), chosen + weight
        if job.loss == COSTS:
            totals[0] += total(hits)
        else:
            totals[2 * k] += total(hits)
            totals[2 * k + 1] += total(chosen)


@routine
def add_loss(job: Job, outputs: Outputs, first: int, rows: int, totals: Any) -> None:
    """Add the loss of `rows` rows, from row `first` on, to float64 `totals`."""
    code = job.loss & ~ROOT
    if code == BINARY_LOG:
        totals[0] += binary_log_loss(job, outputs, floats(job.targets, first), first, rows)
    elif code == SOFTMAX_LOG:
        totals[0] += total(_log_loss(SOFTMAX_LOG, job, outputs, floats(job.targets, first), first, rows))
    elif code == SIGMOID_SQUARES:
        totals[0] += total(_distance(SIGMOID_SQUARES, job, outputs, first, rows))
    elif code == SQUARES:
        totals[0] += total(_distance(SQUARES, job, outputs, first, rows))
    elif code == PINBALL:
        totals[0] += total(_distance(PINBALL, job, outputs, first, rows))
    else:
        _add_decisions(job, outputs, first, rows, totals)


@routine
def finish_loss(job: Job) -> float:
    """Turn the segments' totals into the loss. They are added in order, whichever thread made them."""
    totals = pointer(job.totals, np.float64)
    for segment in range(1, job.n_segments):
        for i in range(job.n_totals):
            totals[i] += totals[segment * job.n_totals + i]
    if job.loss != F_SCORE:
        mean: float = totals[0] * job.factor
        return math.sqrt(mean) if job.loss & ROOT else mean
    support, score, counted = pointer(job.support, np.float64), 0.0, 0
    for k in range(job.n_totals // 2):
        if support[k] > 0:
            score += 2 * totals[2 * k] / (support[k] + totals[2 * k + 1])
            counted += 1
    return 1 - score / max(counted, 1)


@inline
def penalty_of(job: Job, weights: Floats) -> float:
    penalties, result = floats(job.penalties, 0), splat(0.0)
    for i in range(0, job.n_weights, LANES):
        weight = load(weights, i)
        result = fma(weight * load(penalties, i), weight, result)
    return float(total(result))
