"""Points that differ from the anchor in few weights, as the children of a close-knit population do.

The first layer's sums are then the anchor's, plus one term for each weight that differs. The other layers are
computed in full.
"""

import numpy as np

from gradless.compiling import routine
from gradless.network.context import Context, LayerShape, layer_of
from gradless.network.lanes import LANES, lane_bits, load, lowest_bit, store
from gradless.network.layers import destination
from gradless.network.losses import Outputs
from gradless.network.memory import skip
from gradless.network.moves import add_scaled, forward_from_sums, input_column

_TERM_COST = 4  # multiplications of a full pass, for a term or for the copy of a neuron's sums
_USUAL_TERMS = 25


def most_terms(first: LayerShape) -> int:
    """With more, a full pass is quicker."""
    return max(first.inputs * first.neurons // _TERM_COST - first.neurons, 0)


def usual_saving(first: LayerShape) -> int:
    """In multiplications for each row."""
    return _TERM_COST * max(most_terms(first) - _USUAL_TERMS, 0)


@routine
def list_terms(context: Context) -> bool:
    """List the first layer's weights that differ from the anchor's, and say whether they are few enough."""
    layer, terms, count = layer_of(context.shape, 0), context.scratch.terms, 0
    weights, anchor, width = context.scratch.weights, context.anchor.weights, layer.inputs + 1
    for first in range(0, layer.neurons * width, LANES):
        differing = lane_bits(load(weights, first) != load(anchor, first))
        while differing:
            i = first + lowest_bit(differing)
            if i >= layer.neurons * width:
                break
            if count == context.scratch.most_terms:
                return False
            terms[2 * count], terms[2 * count + 1] = i, np.uint32(i) // np.uint32(width)
            count, differing = count + 1, differing & (differing - 1)
    context.scratch.n_terms = count
    return True


@routine
def from_anchor(context: Context, first: int, rows: int) -> Outputs:
    """The raw outputs of one chunk of rows, after `list_terms`."""
    layer, terms, weights = layer_of(context.shape, 0), context.scratch.terms, context.scratch.weights
    sums, _, step = destination(context, 0, -1)
    for neuron in range(layer.neurons):
        cached = skip(context.anchor.sums, neuron * context.columns.stride + first)
        column = skip(sums, neuron * step)
        for row in range(0, rows, LANES):
            store(column, row, load(cached, row))
    for term in range(context.scratch.n_terms):
        i, neuron = terms[2 * term], terms[2 * term + 1]
        distance, column = weights[i] - context.anchor.weights[i], skip(sums, neuron * step)
        source = input_column(context, 0, i - neuron * (layer.inputs + 1), first)
        add_scaled(column, distance, source, column, rows)
    return forward_from_sums(context, weights, 0, rows, -1)
