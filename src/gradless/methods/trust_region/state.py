"""What the trust-region method keeps between its steps."""

from typing import NamedTuple

import numpy as np

from gradless.compiling import Scalars, scalars
from gradless.methods.parts.algebra import count_terms
from gradless.methods.parts.population import Matrix
from gradless.methods.parts.settling import Settling, begin_settling
from gradless.methods.trust_region.fitting import Archive, begin_archive
from gradless.methods.trust_region.offers import Offers, begin_offers
from gradless.methods.trust_region.proposing import Proposer, begin_proposer
from gradless.methods.trust_region.region import Region, begin_region
from gradless.search import Space
from gradless.search.space import Vector

STEP, DIRECTION, TRIAL, POINT = range(4)  # rows of the vectors


class State(NamedTuple):
    scalars: Scalars
    region: Region
    archive: Archive
    proposer: Proposer
    offers: Offers
    settling: Settling
    start: Vector
    least_extents: Vector
    quadratic: Matrix  # the slopes and curvatures that a proposal minimises
    vectors: Matrix
    response: Vector
    relaxed_multipliers: Vector  # the constraints', from while the variables on a grid could still move


def begin_state(space: Space, radius: float, batch: int) -> State:
    size, constraints = space.size, space.constraints.size if space.constraints else 0
    probes = min(2 * (space.workers - 1), 2 * size + 2)
    terms = count_terms(size)
    points = min(4 * terms // 3 if size < 9 else terms, 8 * size + 1) + 1  # the work grows as their cube
    points += min(3 * probes, points)
    numbers = scalars(
        designed=0,  # points of the initial design
        is_in_design=True,
        has_step=False,  # whether the batch begins with one,
        was_step=False,  # and whether the last batch did
        has_failed=False,
        probes=0,  # since the slopes were last well known
        has_whole=bool(np.any((space.grid > 0) & (space.lower < space.upper))),
        whole_can_move=False,  # whether any of those can still move
        reduced_slope=0.0,  # the slope along the constraints
        expected=0.0,  # the step's gain, by the models
    )
    return State(
        numbers,
        region=begin_region(space.start, np.maximum(0.9 * radius * space.scale, space.grid), 1 + constraints),
        archive=begin_archive(points, size, 1 + constraints),
        proposer=begin_proposer(space),
        offers=begin_offers(probes, batch, size, 1 + constraints),
        settling=begin_settling(size + 4, 0.1, space.value_to_beat),
        start=space.start,
        least_extents=np.maximum(space.min_step, 1e-9 * space.scale),
        quadratic=np.zeros((2, size)),
        vectors=np.zeros((4, size)),
        response=np.zeros(1 + constraints),
        relaxed_multipliers=np.zeros(constraints),
    )
