"""Made-up rows on which to try an export. They span the training ranges, and disclose no training row."""

from typing import Any

import numpy as np
import pandas as pd

from gradless.data.inputs.encoding import Encoder
from gradless.data.inputs.scaling import INPUT_LIMIT
from gradless.model import Classes, Model
from gradless.model.heads import quantities_of
from gradless.model.layers import layer_sums

TOLERANCE = 1e-4  # of a probability, or of a target's spread
_CANDIDATES = 320


def probe_rows(model: Model, count: int) -> pd.DataFrame:
    """Rows with some gaps, chosen so that rounding cannot change their class."""
    encoder, rng = model.encoder, np.random.default_rng(0)
    columns: dict[int, Any] = dict.fromkeys(range(encoder.n_columns), np.nan)
    for index, number in enumerate(encoder.numbers):
        values = _values(encoder, index, rng)
        columns[number.position] = np.where(rng.random(_CANDIDATES) < 0.05, np.nan, values)
    for category in encoder.categories:
        columns[category.position] = rng.choice(np.array(category.levels, object), _CANDIDATES)
    rows = pd.DataFrame(columns).set_axis(encoder.names or range(encoder.n_columns), axis=1)
    clearest = np.argsort(-np.minimum(_margins(model, rows), 10 * TOLERANCE), kind="stable")
    return rows.iloc[clearest[:count]].reset_index(drop=True)


def tolerances(model: Model, outputs: np.ndarray) -> np.ndarray:
    """How far an export may be from each column of the model's outputs."""
    spreads = np.ones(outputs.shape[1])
    if head := quantities_of(model.head):
        spreads[: head.n_outputs] = np.maximum(head.scale, np.ptp(outputs[:, : head.n_outputs], axis=0))
    return TOLERANCE * spreads


def survives_float32(model: Model) -> bool:
    """Whether the model stays within its tolerance when raw inputs and outputs have 24 binary digits."""
    rows, rounding = probe_rows(model, _CANDIDATES // 2), np.finfo(np.float32).eps
    positions = [number.position for number in model.encoder.numbers]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(rows), len(positions)))
    rounded = rows.copy()
    rounded.iloc[:, positions] = rows.iloc[:, positions].to_numpy(float) * (1 + float(rounding) * signs)
    outputs = model.outputs(rows)
    errors = np.abs(model.outputs(rounded) - outputs) + rounding * np.abs(outputs)
    return bool((errors < tolerances(model, outputs)).all())


def _values(encoder: Encoder, index: int, rng: np.random.Generator) -> np.ndarray:
    """Even draws would miss where most of a skewed column lies, so half go where its ramps rise."""
    scaler, ramps = encoder.scaler, encoder.ramps
    low, high = scaler.low[index], scaler.high[index]
    values = 2 * rng.uniform(low / 2, high / 2, _CANDIDATES)  # the whole range might overflow
    if len(own := np.flatnonzero((ramps.number == index) & (ramps.upper < INPUT_LIMIT))):
        chosen = rng.choice(own, _CANDIDATES)
        rises = rng.uniform(ramps.lower[chosen], ramps.upper[chosen])
        inside = (
            scaler.offset[index] + (ramps.offset[chosen] + rises / ramps.scale[chosen]) / scaler.scale[index]
        )
        values = np.where(rng.random(_CANDIDATES) < 0.5, inside, values)
    return values


def _margins(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """How far each row is from a tie between classes or a step unit's threshold."""
    margins = np.ones(len(rows))
    if isinstance(model.head, Classes):
        ranked = np.sort(model.outputs(rows), axis=1)
        margins = ranked[:, -1] - ranked[:, -2]
    if model.activation == "step" and not model.n_memory:  # a memory follows the order
        *hidden, _ = layer_sums(model.layers, model.activation, model.encoder.transform(rows))
        margins = np.min([margins, *(np.abs(sums).min(axis=1) for sums in hidden)], axis=0)
    return margins
