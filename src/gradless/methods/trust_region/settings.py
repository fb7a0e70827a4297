"""The options of the trust-region method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradless.methods.trust_region import iteration
from gradless.methods.trust_region.offers import next_offer
from gradless.methods.trust_region.state import State, begin_state
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.method import Offer


@dataclass(frozen=True, kw_only=True, repr=False)
class TrustRegion(Method):
    """One descent on quadratics fitted to the points tried, after Powell's NEWUOA (2006), for `auto`.

    Every point serves the models of the value and of each constraint, as in COBYQA (Ragonneau, 2022). Unlike
    theirs, the region takes the shape of the contours. The work for each point grows as the cube of the size.
    """

    name = "trust-region"
    summary = "Steps to the minimum of a quadratic model, within a region where that is trusted."
    models_constraints = True
    is_large = True
    ask = iteration.ask
    tell = iteration.tell

    radius: float = option(1.0, "The region's first radius, in scales.", above=0)

    def batch_size(self, space: Space) -> int:
        return space.size if space.workers > 1 else 1  # for the initial design

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> State:
        return begin_state(space, self.radius, self.batch_size(space))

    def offer(self, state: State) -> Offer | None:
        return next_offer(state.offers)

    def findings(self, state: State, run: Run) -> dict[str, Any]:
        return {"multipliers": state.relaxed_multipliers}
