"""The loss of each row of one tile, after a shift in one neuron's sum."""

from typing import NamedTuple

from gradless.compiling import inline, routine
from gradless.network.activations import activate
from gradless.network.context import Context, layer_of
from gradless.network.elementary import exp, log, log1p
from gradless.network.lanes import LANES, Lanes, fma, larger, load, smaller, splat, store, where
from gradless.network.losses import (
    BINARY_LOG,
    ROOT,
    SOFTMAX_LOG,
    Outputs,
    binary_terms,
    output_at,
    output_loss,
    softmax_terms,
)
from gradless.network.memory import Floats, skip
from gradless.network.moves import propagate


class Tile(NamedTuple):
    """What a neuron's shift meets on its way to the loss. Columns are `pitch` apart."""

    layer: int
    neuron: int
    sums: Floats  # the neuron's own
    following: Floats  # the next layer's sums
    targets: Floats
    pitch: int


@inline
def tile_at(context: Context, index: int, neuron: int, first: int) -> Tile:
    """The rows from `first` on. A softmax layer needs `write_margins` first."""
    layer, stride = layer_of(context.shape, index), context.columns.stride
    sums = skip(context.anchor.sums, layer.first_neuron * stride + first)
    targets = skip(context.columns.targets, first)
    is_margin = _is_output(context, index) & _is_softmax(context)
    own = skip(context.batch.margins, neuron * LANES) if is_margin else skip(sums, neuron * stride)
    if _is_output(context, index) and not is_margin:
        targets = skip(targets, neuron * stride)
    return Tile(index, neuron, own, skip(sums, layer.neurons * stride), targets, stride)


@routine
def repeat_row(context: Context, tile: Tile, row: int) -> Tile:
    """A tile with one row in every lane, so that each lane can try another shift."""
    is_output, sums = _is_output(context, tile.layer), context.batch.repeated
    n_following = 0 if is_output else layer_of(context.shape, tile.layer + 1).neurons
    following, targets = skip(sums, LANES), skip(sums, (1 + n_following) * LANES)
    store(sums, 0, splat(tile.sums[row]))
    for k in range(n_following):
        store(following, k * LANES, splat(tile.following[k * tile.pitch + row]))
    for k in range(1 if is_output or _is_softmax(context) else context.shape.n_outputs):
        store(targets, k * LANES, splat(tile.targets[k * tile.pitch + row]))
    return Tile(tile.layer, tile.neuron, sums, following, targets, LANES)


@inline
def _is_output(context: Context, index: int) -> bool:
    return index == context.shape.n_layers - 1


@inline
def _is_softmax(context: Context) -> bool:
    return context.loss.code & ~ROOT == SOFTMAX_LOG


@inline
def write_margins(context: Context, index: int, first: int) -> None:
    """In a softmax layer, write each logit less the log-sum-exp of the rest, as one_vs_rest.py explains."""
    if not (_is_output(context, index) and _is_softmax(context)):
        return
    layer, stride = layer_of(context.shape, index), context.columns.stride
    logits = skip(context.anchor.sums, layer.first_neuron * stride + first)
    top = second = splat(-3e38)
    for k in range(layer.neurons):
        logit = load(logits, k * stride)
        top, second = larger(top, logit), larger(second, smaller(top, logit))
    # All but the top class are summed apart, since they may be too small to count beside it.
    below_top = splat(-1.0)
    for k in range(layer.neurons):
        below_top += exp(smaller(load(logits, k * stride), second) - second)
    top_margin, everything = top - second - log(below_top), fma(below_top, exp(second - top), 1.0)
    for k in range(layer.neurons):
        logit = load(logits, k * stride)
        margin = logit - top - log(larger(everything - exp(logit - top), 1.0))
        store(context.batch.margins, k * LANES, where(logit > second, top_margin, margin))


@routine
def signal_change(context: Context, tile: Tile, shift: Lanes) -> Lanes:
    if _is_output(context, tile.layer):
        return shift
    sums, activation = load(tile.sums, 0), context.shape.activation
    return activate(activation, sums + shift) - activate(activation, sums)


@routine
def losses_after(context: Context, tile: Tile, change: Lanes) -> Lanes:
    """Each lane's loss after a `signal_change`. For an output, only the part that depends on it."""
    shape, code, target = context.shape, context.loss.code & ~ROOT, load(tile.targets, 0)
    if _is_output(context, tile.layer):
        if code == SOFTMAX_LOG:
            code, target = BINARY_LOG, where(target == tile.neuron, 1.0, -1.0)
        return _part_of_loss(context, code, load(tile.sums, 0) + change, target)
    following = layer_of(shape, tile.layer + 1)
    fan = skip(context.anchor.weights, following.first_weight + tile.neuron)
    outputs = Outputs(tile.following, tile.pitch, fan, following.inputs + 1, context.scratch.change)
    store(outputs.change, 0, change)
    if not _is_output(context, tile.layer + 1):
        outputs = propagate(context, tile.layer + 1, outputs, LANES, -1)
    if code == SOFTMAX_LOG:
        top, own, excess = softmax_terms(context, outputs, target, 0)
        return top - own + log1p(excess)
    result = splat(0.0)
    for k in range(shape.n_outputs):
        output, target = output_at(outputs, k, 0, change), load(tile.targets, k * tile.pitch)
        result += _part_of_loss(context, code, output, target)
    return result


@inline
def _part_of_loss(context: Context, code: int, output: Lanes, target: Lanes) -> Lanes:
    if code == BINARY_LOG:
        linear, excess = binary_terms(output * target)
        return linear + log1p(excess)
    return output_loss(code, output, target, context.loss.quantile)
