"""Test vectors: made-up rows with the model's own outputs, for checking an export where it runs."""

import numpy as np
import pandas as pd

from gradless.data.csv_writing import write_csv
from gradless.data.inputs.categories import Category
from gradless.data.inputs.encoding import Number
from gradless.data.writing import PathLike, atomic_write
from gradless.formats.c_constants import BYTES, labels_of, real_type
from gradless.formats.c_source import render
from gradless.formats.integer.network import IntegerNetwork
from gradless.formats.predictions import predictions
from gradless.formats.probes import probe_rows, tolerances
from gradless.model import Controller, Model

N_ROWS = 16


def write_csv_vectors(model: Model, path: PathLike) -> None:
    rows, encoder = probe_rows(model, N_ROWS), model.encoder
    inputs = rows.set_axis(encoder.titles, axis=1).iloc[:, encoder.used]
    with atomic_write(path) as file:
        write_csv(pd.concat([inputs, predictions(model, rows, probabilities=True)], axis=1), file)


def write_c_vectors(model: Model, path: PathLike, name: str) -> None:
    """Write a header with one function, NAME_check, which counts the rows that the device gets wrong."""
    rows, encoder, real = probe_rows(model, N_ROWS), model.encoder, real_type(model)
    outputs = model.outputs(rows)
    numbers = rows.iloc[:, [number.position for number in encoder.numbers]].to_numpy(float)
    texts = rows.iloc[:, [category.position for category in encoder.categories]].to_numpy(object)
    text_size = 1 + max((len(text.encode()) for text in texts.ravel()), default=0)
    render(
        "check.h.jinja",
        path,
        name=name,
        real=real,
        verb="act" if isinstance(model, Controller) else "predict",
        n_memory=model.n_memory,
        classifies=model.classes is not None,
        rows=list(
            zip(numbers.tolist(), texts.tolist(), outputs.tolist(), outputs.argmax(axis=1), strict=True)
        ),
        text_size=text_size,
        row_size=BYTES[real] * (numbers.shape[1] + outputs.shape[1]) + text_size * texts.shape[1],
        tolerances=tolerances(model, outputs),
    )


def write_integer_csv_vectors(network: IntegerNetwork, path: PathLike) -> None:
    model, readings = network.model, _probe_readings(network)
    columns: list[Number | Category] = [*model.encoder.numbers, *model.encoder.categories]
    names = [f"reading_{model.encoder.titles[column.position]}" for column in columns]
    names += [f"output_{name}" for name in labels_of(model) or model.target_names]
    with atomic_write(path) as file:
        write_csv(pd.DataFrame(np.hstack([readings, network.run(readings)]), columns=names), file)


def write_integer_c_vectors(network: IntegerNetwork, path: PathLike, name: str) -> None:
    readings = _probe_readings(network)
    render(
        "integer/check.h.jinja",
        path,
        name=name,
        rows=list(zip(readings.tolist(), network.run(readings).tolist(), strict=True)),
        n_memory=network.n_memory,
        is_controller=isinstance(network.model, Controller),
    )


def _probe_readings(network: IntegerNetwork) -> np.ndarray:
    """The last two rows are the extremes of the readings' type."""
    readings, largest = network.readings(probe_rows(network.model, N_ROWS)), network.inputs.readings.largest
    readings[-2:] = [[-largest - 1], [largest]]
    return readings
