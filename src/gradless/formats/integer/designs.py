"""Networks that fit in some flash, found without training them."""

import bisect
import itertools
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gradless.formats.footprint import Footprint, check_chip
from gradless.formats.integer.header import IntegerHeader
from gradless.formats.integer.quantizing import quantize
from gradless.model import Dense, Model
from gradless.model.layers import best_step

Shape = tuple[int, ...]

LEVELS = (255, 15, 3)  # the most that 8, 4 and 2 bits hold
# The most by which GCC has exceeded the estimate of the code: as a share of it, or for short code in bytes.
_CODE_MARGIN, _LEAST_MARGIN = 0.13, 60


class Design(NamedTuple):
    """An estimator's parameters. With no levels, it is fitted with floats and then `rounded`."""

    hidden_layer_sizes: Shape
    weight_levels: int | None
    drop: list[Any]
    alpha: float | str


class FlashLimit:
    def __init__(self, max_bytes: int, chip: str | None) -> None:
        check_chip(chip)
        self.max_bytes, self.chip = max_bytes, chip
        self.least_bytes = math.inf  # that any model has needed so far

    def footprint(self, model: Model) -> Footprint:
        return IntegerHeader(quantize(model)).footprint(self.chip)

    def allows(self, model: Model) -> bool:
        header = IntegerHeader(quantize(model))
        size = header.footprint(self.chip)
        code = size.linked - header.constant_bytes(self.chip) if self.chip and size.linked else size.code
        flash = (size.linked or size.flash) + max(math.ceil(_CODE_MARGIN * code), _LEAST_MARGIN)
        self.least_bytes = min(self.least_bytes, flash)
        return flash <= self.max_bytes

    def allows_shape(self, like: Model, shape: Shape, levels: int) -> bool:
        """Whether a network with the inputs and outputs of `like` would fit."""
        rng, top, layers = np.random.default_rng(0), levels // 2, []
        for size in itertools.pairwise([like.sizes[0], *shape, like.sizes[-1]]):
            step = 2.0 ** -math.ceil(math.log2(top * math.sqrt(size[0])))
            weights = rng.integers(-top, top + 1, size)
            weights[0, 0] = top
            layers.append(Dense(weights * step, rng.normal(size=size[1]), step))
        return self.allows(replace(like, layers=tuple(layers)))

    def widest(self, like: Model, levels: int, most: int) -> int:
        """The units of one hidden layer that would fit, up to `most`. It may be 0."""
        widths = range(1, most + 1)
        return bisect.bisect(widths, False, key=lambda width: not self.allows_shape(like, (width,), levels))


def rounded(model: Model) -> Model:
    """With any float weights on a grid of 8 bits, so that no later export can change its size."""
    layers, top = [], LEVELS[0] // 2
    for layer in model.layers:
        step = layer.step or best_step(layer.weights, top)
        weights = layer.weights if layer.step else np.clip(np.rint(layer.weights / step), -top, top) * step
        layers.append(Dense(weights, layer.biases, step))
    return replace(model, layers=tuple(layers))
