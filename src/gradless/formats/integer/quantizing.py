"""From a model to an integer network.

Every signal stands for `low + signal * unit`. The lows go into the next layer's biases, and the units into
the meaning of its sums, so that nothing but a shift comes between two layers.
"""

from typing import Any, NamedTuple

import numpy as np

from gradless.data.inputs.encoding import Table
from gradless.formats.integer.agreement import output_error
from gradless.formats.integer.inputs import MEMORY_SCALE, InputPlan
from gradless.formats.integer.layers import LARGEST_SIGNAL, LEVEL_FROM, Activation, IntegerLayer
from gradless.formats.integer.network import IntegerNetwork
from gradless.formats.integer.quantities import IntegerQuantities
from gradless.formats.integer.readings import Readings, Scales, as_table
from gradless.formats.integer.tuning import tuned
from gradless.formats.probes import probe_rows
from gradless.model import Dense, Model, as_model
from gradless.model.heads import quantities_of
from gradless.model.layers import best_step, layer_sums

N_PROBES = 320
MOST_LEVELS = 4095  # more would leave the signals too few of a sum's 32 bits

_SUM_ROOM = 2**30  # half of what fits, since rounding and tuning come later
_CURVE_ROOM = 10.0  # a sum must be able to reach the end of any curve's table
_RANGES = {"tanh": (-1.0, 1.0), "logistic": (0.0, 1.0), "step": (0.0, 1.0)}


class _Precision(NamedTuple):
    steps: int  # of a reading, in its number's spread
    error: float  # the most that weights of 8 bits may cost, as a share of the outputs' spread


_COARSE, _FINE = _Precision(32, 0.03), _Precision(256, 0.005)


def quantize(
    model: Any, X: Table | None = None, *, scales: Scales = None, weight_levels: int | None = None
) -> IntegerNetwork:
    """Make the integer network of a fitted estimator or a controller. `export_c` writes it.

    Weights that were trained on a grid stay as they are. Others get 8 bits, or 16 where that would show,
    or `weight_levels`. Given rows `X`, a search then brings its outputs on them closer to the model's.
    """
    model, X = as_model(model), None if X is None else as_table(X)
    _refuse_the_uncovered(model, weight_levels)
    precision = _FINE if quantities_of(model.head) or model.activation == "step" else _COARSE
    readings = Readings.choose(model.encoder, precision.steps, scales)
    plan = InputPlan(readings, model.n_memory)
    reaches = _reaches(model, plan)

    def rounded(levels: int) -> IntegerNetwork:
        network = _rounded(model, plan, reaches, levels)
        return network if X is None else tuned(network, X, levels)

    if _is_on_grid(model, weight_levels or MOST_LEVELS):
        return _rounded(model, plan, reaches, None)
    if weight_levels:
        return rounded(weight_levels)
    small, large = rounded(255), rounded(MOST_LEVELS)
    rows = probe_rows(model, N_PROBES) if X is None else X
    return small if output_error(small, rows) <= output_error(large, rows) + precision.error else large


def _refuse_the_uncovered(model: Model, weight_levels: Any) -> None:
    encoder = model.encoder
    if weight_levels is not None and weight_levels not in range(3, MOST_LEVELS + 1, 2):
        raise ValueError(f"weight_levels must be odd, from 3 to {MOST_LEVELS}, not {weight_levels!r}.")
    if len(encoder.waves.number):
        title = encoder.titles[encoder.numbers[encoder.waves.number[0]].position]
        raise ValueError(
            "An integer export cannot cover the season, weekday or time of day, which the model takes from "
            f"{title!r}. Train without that column, or with "
            "--weight-levels or --max-bytes, which take a date as a plain number."
        )
    if encoder.lacks_ranges:
        raise ValueError(
            "An integer export needs each column's range, which this model does not know. "
            "Give from_model some training rows, as from_model(trained, X)."
        )


def _is_on_grid(model: Model, most_levels: int) -> bool:
    grids = (layer.levels() for layer in model.layers)
    return all(grid is not None and np.abs(grid).max() <= most_levels // 2 for grid in grids)


def _first_layer(model: Model, plan: InputPlan) -> Dense:
    """With its weights in the order of the signals."""
    return model.layers[0]._replace(weights=model.layers[0].weights[plan.order])


def _reaches(model: Model, plan: InputPlan) -> list[np.ndarray]:
    """For each layer, the least and the most of each sum that are worth following.

    The first layer's extremes lie at corners of the inputs' ranges. Bounds on later layers grow far past
    what any row gives, so those get twice what the corners and some rows within give, and saturate there.
    """
    first, rng = _first_layer(model, plan), np.random.default_rng(0)
    corners = np.where(np.vstack([first.weights.T > 0, first.weights.T < 0]), plan.high, plan.low)
    drawn = rng.uniform(plan.low, plan.high, (N_PROBES, len(plan.low)))
    rows = np.vstack([corners, drawn, np.clip(rng.normal(size=drawn.shape), plan.low, plan.high)])
    reaches = []
    for index, sums in enumerate(layer_sums([first, *model.layers[1:]], model.activation, rows)):
        margin = np.ptp(sums, axis=0) * (0.5 if index else 0.01) + 1e-6
        reaches.append(np.array([sums.min(axis=0) - margin, sums.max(axis=0) + margin]))
    return reaches


def _rounded(model: Model, plan: InputPlan, reaches: list[np.ndarray], levels: int | None) -> IntegerNetwork:
    """With no `levels`, the model's own grid is kept."""
    first = _first_layer(model, plan)
    # An input with small weights gets small signals instead, so that its weights keep their digits.
    sizes = np.abs(first.weights).max(axis=1)
    factors = np.ones(len(sizes))
    if levels and levels > 15 and sizes.any():
        factors = plan.shared(np.maximum(sizes / sizes.max(), 1e-9))
    scaled = first._replace(weights=first.weights / factors[:, None])
    grid = _Grid.of(scaled, levels, plan.low * factors, plan.high * factors)
    inputs, layers = plan.build(grid.least_unit / factors), [grid.layer(grid.least_unit)]

    activations = []
    for dense, reach in zip(model.layers[1:], reaches, strict=False):
        name, sum_unit = model.activation, layers[-1].unit
        low, high = _RANGES.get(name, (0.0 if name == "relu" else reach.min(), max(reach.max(), 1e-6)))
        grid = _Grid.of(dense, levels, *np.tile([[low], [high]], len(dense.weights)))
        if name in LEVEL_FROM:
            activation, unit = Activation.curved(name, sum_unit, low, grid.least_unit), grid.least_unit
        elif name == "step":
            activation, unit = Activation.step(grid.least_unit)
        else:
            activation, unit = Activation.straight(low, sum_unit, grid.least_unit, high)
        activations.append(activation)
        layers.append(grid.layer(unit))

    quantities, remembering, sum_unit = None, None, layers[-1].unit
    if head := quantities_of(model.head):
        quantities = IntegerQuantities.of(head, sum_unit, *reaches[-1][:, : head.n_outputs])
    if model.n_memory:
        remembering = Activation.curved("tanh", sum_unit, -1.0, 1 / MEMORY_SCALE)
    network = IntegerNetwork(model, inputs, tuple(layers), tuple(activations), quantities, remembering)
    if network.can_overflow():
        raise ValueError("This model's sums do not fit in 32 bits. Export it with floats.")
    return network


class _Grid(NamedTuple):
    """A layer with its weights rounded, before the unit of its signals is settled."""

    weights: np.ndarray  # in whole steps
    step: float
    biases: np.ndarray  # the sums where every signal is 0
    least_unit: float  # of a signal, for the signals to fit in 16 bits and the sums in 32

    @classmethod
    def of(cls, dense: Dense, levels: int | None, low: np.ndarray, high: np.ndarray) -> "_Grid":
        step = best_step(dense.weights, levels // 2) if levels else dense.step or 1.0
        weights = np.rint(dense.weights / step)
        if levels:
            weights = np.clip(weights, -(levels // 2), levels // 2)
        biases = dense.biases + low @ weights * step
        largest_sum = ((high - low) @ np.abs(weights) + (np.abs(biases) + _CURVE_ROOM) / step).max()
        return cls(weights, step, biases, max((high - low).max() / LARGEST_SIGNAL, largest_sum / _SUM_ROOM))

    def layer(self, unit: float) -> IntegerLayer:
        return IntegerLayer.of(self.weights, self.biases / (unit * self.step), unit * self.step)
