"""A size of random step that follows the rate of success, after Rechenberg's one-fifth rule."""

import math
from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, inline, routine, scalars
from gradless.search import Space
from gradless.search.space import FAR, Vector

WANTED_SUCCESS = 0.3
PLATEAU_SIZE = 4.0  # ties widen a step up to this, so that it finds a plateau's edge and does not run away


class StepSize(NamedTuple):
    scalars: Scalars  # `size` and the `first` size, in units of `scale`
    scale: Vector


def begin_step_size(space: Space, size: float) -> StepSize:
    """A first step. One of size 0 stays 0."""
    least = float(np.min(space.min_step / space.scale))
    rate = 0.5 + 3 / space.size  # in few variables the right size changes faster
    return StepSize(scalars(size=size, first=size, least=least, rate=rate), space.scale)


@inline
def reset_step_size(step_size: StepSize) -> None:
    step_size.scalars.size = step_size.scalars.first


@routine
def adapt_step_size(numbers: Scalars, wins: int, ties: int, trials: int) -> None:
    """Grow the step if more than the wanted share of a generation's trials won, and else shrink it."""
    if numbers.size:
        share = (wins + ties * (numbers.size < PLATEAU_SIZE)) / trials
        size = numbers.size * math.exp(numbers.rate * (share - WANTED_SUCCESS))
        numbers.size = min(max(size, numbers.least), FAR)
