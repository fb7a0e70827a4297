"""What "auto" means. These rules were chosen on the TUNING tables of benchmarks/tables.py alone."""

import math

HIDDEN_SIZES = (16,)  # most methods slow down quickly as weights are added


def wide_hidden_sizes(n_rows: int) -> tuple[int, ...]:
    """For the quick fit, where few sweeps over many units predict better than many over few."""
    return (min(max(8 * round(math.sqrt(n_rows) / 5), 40), 128),)


def evals_per_weight(n_rows: int, n_inputs: int, is_regression: bool) -> float:
    """The quick fit's budget. With few inputs, each weight matters more."""
    for_inputs = max(24 * math.sqrt(10 / n_inputs), 150 / n_inputs, 15)
    return for_inputs * _closeness(n_rows) * (1.5 if is_regression else 1)


def _closeness(n_rows: int) -> float:
    """Many rows repay a closer fit."""
    return min(max(math.sqrt(n_rows / 10_000), 1), 2)


def affordable_weights(evaluations: float, is_regression: bool) -> float:
    """The size of network that predicts best after a budget."""
    return evaluations / 20 if is_regression else 1.4 * math.pow(evaluations, 0.7)


def least_stage_evals(n_rows: int) -> float:
    """For each weight. A stage with fewer is over before it has learnt its steps."""
    return 5 * _closeness(n_rows)


def width_for_sweeps(sweeps: float) -> float:
    """A narrow network makes a budget of iterations quick but no longer, so it is narrowed only a little."""
    return 24 + 4 * sweeps


def seconds_per_move(n_rows: int, n_outputs: int) -> float:
    """A rough forecast, which only sizes the network for `max_time`. Large tables are sampled."""
    return 1e-7 + 1.5e-10 * min(n_rows, math.sqrt(10_000 * n_rows)) * (1 + n_outputs)


def alpha(loss: str, activation: str, n_rows: int, n_inputs: int) -> float:
    """The penalty before anything is known of the noise. More inputs give more room to overfit."""
    for_loss = {"sigmoids": 0.2, "quantile": 0.25, "absolute": 0.5}.get(loss, 1.0)
    for_units = 0.15 if activation == "logistic" else 1.0  # their slope is gentle, so they need large weights
    # With very few inputs or rows, a full penalty would flatten a curve or a truth table.
    for_few = (min(n_inputs / 4, 1) * min(n_rows / 30, 1)) ** 2
    return for_loss * for_units * for_few * math.sqrt(n_inputs / 10)


def alpha_factor(is_regression: bool, data_loss: float | None) -> float:
    """What the quick fit multiplies that penalty by: noisy targets need more, and clean ones less."""
    first, slope, most = (3.0, 8.5, 10.0) if is_regression else (1.0, 3.0, 3.0)
    return first if data_loss is None else min(max(slope * math.sqrt(data_loss), 0.05), most)
