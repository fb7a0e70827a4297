"""The method's options, and the choice between its two forms."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gradless.methods.cutting_angle import blocks, box
from gradless.search import Limits, Method, Run, Space, option
from gradless.search.space import FAR

LARGEST_BOX = 5  # variables; each one more multiplies the corners by about six
CERTIFYING_EVALS = 50_000


@dataclass(frozen=True, kw_only=True, repr=False)
class CuttingAngle(Method):
    """The cutting angle method (Ghosh et al., section 2.3, equations 5 to 7).

    Each evaluation puts a cone under the function, and the next point is the exact minimum of the saw-tooth
    that the cones make. The paper states it on the unit simplex, which is `minimize_on_simplex`. Here the
    cones are those of a Lipschitz function on a box, and there are two forms.

    Up to five variables, all bounded, share one saw-tooth. With `lipschitz` its minimum is a certified lower
    bound. Unlike the paper, we polish the best points with Nelder-Mead.

    Otherwise, as for a network, the variables are visited in small blocks, each with a saw-tooth of its own.
    That is a local search with no bound. Neither form draws random numbers.
    """

    name = "cutting-angle"
    summary = "Evaluates where a saw-tooth under the function is lowest; can certify a lower bound."
    ask = blocks.ask
    tell = blocks.tell

    lipschitz: float | None = option(
        None,
        "A promise that |f(a) - f(b)| <= lipschitz * |a - b|, which earns a lower bound.",
        above=0,
        most=1e100,
    )
    norm: Literal["euclidean", "max", "manhattan"] = option("euclidean", "The norm in that promise.")
    tol: float = option(1e-4, "Stop once the best value is this close to the lower bound.", least=0)
    polish: bool = option(True, "On a box, refine good points with Nelder-Mead.")
    max_memory: float = option(256.0, "The cap on a box's saw-tooth, in MiB.", above=0, most=16_384)
    block_size: Literal[1, 2] = option(2, "Variables in a block.")
    visit_evals: int = option(3, "Evaluations in a visit, for each variable of the block.", least=2, most=20)

    def default_evals(self, size: int) -> int:
        certifies = self.lipschitz is not None and size <= LARGEST_BOX
        return CERTIFYING_EVALS if certifies else super().default_evals(size)

    def for_space(self, space: Space, limits: Limits) -> Method:
        widths = space.upper - space.lower
        if self.lipschitz is not None and (widths >= FAR).any():
            raise ValueError("A lower bound from lipschitz needs two finite bounds on every variable.")
        # Bounds far outside the spread, like those on a network's weights, are no box worth covering.
        is_covered = self.lipschitz is not None or (space.spread_high - space.spread_low == widths).all()
        if space.size <= LARGEST_BOX and is_covered and ((widths > 0) & (space.grid == 0)).all():
            return _OnBox(**dataclasses.asdict(self))
        if self.lipschitz is not None and space.size > LARGEST_BOX:
            warnings.warn(
                f"The Lipschitz constant gives a lower bound for up to {LARGEST_BOX} variables, not "
                f"{space.size}. The search goes by blocks, and gives none.",
                RuntimeWarning,
                stacklevel=2,
            )
        return self

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> Any:
        return blocks.start(space, self.block_size, self.visit_evals)


class _OnBox(CuttingAngle):
    ask = box.ask
    tell = box.tell

    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> box.State:
        return box.start(space, self.lipschitz, self.norm, self.tol, self.polish)

    def resume(self, state: box.State, run: Run) -> box.State:
        if state.scalars["contradicted"]:
            box.withdraw(state.scalars)
            return state
        return box.make_room(state, run, self.max_memory)

    def findings(self, state: box.State, run: Run) -> dict[str, Any]:
        numbers = state.scalars
        if numbers["contradicted"]:  # by the very last evaluation
            box.withdraw(numbers)
        bound = float(min(numbers["bound"], run.status["best_value"]))
        return {"lower_bound": bound if numbers["certified"] else None}
