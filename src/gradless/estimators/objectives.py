"""What a fit minimises."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradless.network import Loss, Network, NetworkObjective, Rows, SampledObjective, losses
from gradless.search import Objective
from gradless.search.space import Vector

if TYPE_CHECKING:
    from gradless.gpu.objective import DeviceObjective

Outputs = NDArray[np.float64]  # a row for each row of the table


class UserLoss(NamedTuple):
    """A Python function of the true targets and the model's outputs."""

    function: Callable[..., float]
    finish: Callable[[Outputs], Outputs]  # turns raw outputs into what it is shown


class TrainingLoss(NamedTuple):
    """A loss on some rows. `alpha` is scikit-learn's: it is halved and divided by the rows' total weight."""

    rows: Rows
    formula: Loss | UserLoss
    alpha: float = 0.0
    hidden_share: float = 1.0  # of the penalty, that the hidden layers bear
    costs: NDArray[np.float64] | None = None  # of each decision, for each true class
    input_shares: Any = 1.0  # multiplies the first layer's penalty: for each input, or for each weight

    @property
    def code(self) -> int | None:
        """A built-in loss's."""
        return self.formula.code if isinstance(self.formula, Loss) else None

    @property
    def is_on_decisions(self) -> bool:
        return self.code in (losses.COSTS, losses.F_SCORE)

    def take(self, chosen: NDArray[Any]) -> "TrainingLoss":
        return self._replace(rows=self.rows.take(chosen))

    def for_scoring(self) -> "TrainingLoss":
        """The loss of a whole network as it stands: no penalty, and no output layer to solve."""
        return self._replace(rows=self.rows._replace(solved_for=None), alpha=0.0)

    def objective(
        self, network: Network, threads: int = 1, device: Any = None, sample_size: int | None = None
    ) -> "NetworkObjective | DeviceObjective | UserObjective":
        """With a `sample_size` it is noisy: each sample is a fresh draw of so many rows."""
        if isinstance(self.formula, UserLoss):
            return UserObjective(network, self.rows, self.formula)
        rows, formula, penalties = self.rows, self.formula, self.penalties(network)
        if device is not None:
            from gradless.gpu.objective import DeviceObjective

            return DeviceObjective(network, rows, formula, device, penalties, sample_size)
        if sample_size is not None:
            return SampledObjective(network, rows, formula, sample_size, penalties, threads)
        return NetworkObjective(network, rows, formula, penalties, threads)

    def penalties(self, network: Network) -> list[Any]:
        """For each layer, what multiplies its squared weights."""
        penalty = self.alpha / (2 * float(self.rows.weights.sum()))
        first, *later = [penalty * self.hidden_share] * (len(network.layers) - 1) + [penalty]
        return [first * self.input_shares, *later]

    def penalty(self, network: Network, weights: Vector) -> float:
        layers = zip(self.penalties(network), network.neurons(weights), strict=True)
        return float(sum((penalty * np.square(layer[:, :-1])).sum() for penalty, layer in layers))


class UserObjective(Objective):
    """A user's loss on the compiled forward pass."""

    def __init__(self, network: Network, rows: Rows, loss: UserLoss) -> None:
        self.network, self._inputs, self._loss = network, rows.inputs, loss
        self._truth = _read_only(rows.targets)
        self._function = loss.function
        if (rows.weights != rows.weights[0]).any():
            if "sample_weight" not in inspect.signature(loss.function).parameters:
                raise ValueError(
                    "The rows or classes are weighted, so the loss function must take sample_weight."
                )
            self._function = functools.partial(loss.function, sample_weight=_read_only(rows.weights))
        self._solver = None
        if rows.solved_for is not None:
            self._solver = NetworkObjective(
                network, rows._replace(targets=rows.solved_for), Loss(losses.SQUARES)
            )
        self._best_point, self._best_value = np.empty(0), np.inf

    def __call__(self, points: NDArray[np.float64]) -> list[float]:
        return [self.value(point) for point in points]

    def value(self, point: Vector) -> float:
        value = self.value_of_outputs(self.network.forward(self._all_weights(point), self._inputs))
        if -np.inf < value < self._best_value:
            self._best_point, self._best_value = point.copy(), value
        return value

    def value_of_outputs(self, raw: Outputs) -> float:
        value = self._function(self._truth, self._loss.finish(np.asfortranarray(raw)))  # quickest for heads
        if value is None or np.size(value) != 1:
            raise ValueError(f"The loss function must return one number, not {value!r:.60}.")
        return float(np.ravel(value)[0])

    def measure(self, point: Vector) -> tuple[Vector, float]:
        """The best point's value is remembered, since each call of the user's function counts."""
        is_known = np.array_equal(point, self._best_point)
        return self._all_weights(point), self._best_value if is_known else self.value(point)

    def penalise(self, penalty: list[Any]) -> None:
        """A user's loss carries no penalty."""

    def _all_weights(self, point: Vector) -> Vector:
        return point if self._solver is None else self._solver.measure(point)[0]


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
