"""What a fit is asked for, and what it gives back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from gradless.estimators.objectives import TrainingLoss
from gradless.estimators.validation import Curves, Validator
from gradless.network import Network
from gradless.search import Limits, Method, Stop
from gradless.search.space import Vector


class WarmStart(NamedTuple):
    weights: Vector
    steps: list[float] | None
    is_constant: bool  # whether the output layer ignores the units
    may_retune: bool  # whether moving its thresholds may stand in for a search on a loss of decisions


@dataclass(frozen=True, kw_only=True)
class FitSpec:
    """One call of `fit`, with its settings checked and its rows encoded."""

    effort: str  # as it was settled on
    loss: TrainingLoss
    smooth: TrainingLoss  # where to start if `loss` may be flat almost everywhere; otherwise `loss` itself
    is_regression: bool
    n_samples: int  # the rows, each counted as often as a whole-number weight says
    n_outputs: int
    input_columns: NDArray[Any]  # for each input, the column that it comes from
    is_linear: NDArray[Any]  # marks the inputs that a linear model has
    trends_and_seasons: NDArray[Any]  # two rows of marks on the inputs
    hidden_sizes: tuple[int, ...] | None  # None leaves them to the plan
    activation: str
    init_range: float | None
    weight_levels: int | None
    weight_bounds: tuple[float, float] | None
    is_alpha_free: bool  # whether the plan may change the penalty
    method: Method
    limits: Limits  # as the user gave them, for all the restarts together
    n_restarts: int
    warm_start: WarmStart | None
    validator: Validator | None
    device: Any  # a JAX device, or None for our own kernels

    @property
    def n_rows(self) -> int:
        return len(self.loss.rows.weights)

    @property
    def n_inputs(self) -> int:
        return int(self.loss.rows.inputs.shape[1])

    @property
    def solves_output_layer(self) -> bool:
        return self.loss.rows.solved_for is not None

    @property
    def is_smooth(self) -> bool:
        return self.smooth is self.loss and not self.weight_levels and self.activation != "step"

    @property
    def decides_by_probabilities(self) -> bool:
        """Whether a loss on decisions can be met from the log loss's fit, with no search of its own."""
        is_searched = self.activation == "step" or self.validator is not None or self.solves_output_layer
        return self.loss.is_on_decisions and not is_searched

    @property
    def needs_smooth_start(self) -> bool:
        """Where there are plateaus. A warm start has had one, unless it is stranded on a constant."""
        return self.warm_start is None or self.warm_start.is_constant


class TrainedNetwork(NamedTuple):
    """How a fit ended. Its history and its curves are on the last stage's objective."""

    network: Network
    weights: Vector
    loss: float
    penalty: float  # which the loss includes
    alpha: float
    stop: Stop
    evaluations: int
    iterations: int
    history: NDArray[Any]
    curves: Curves | None
    steps: list[float] | None = None  # of each layer, if the weights lie on a grid
