"""The constants of an integer header, each in the smallest type that holds it."""

import numpy as np

from gradless.formats.integer.network import IntegerNetwork
from gradless.model import Actions

_TYPES = ("uint8", "int8", "uint16", "int16", "int32")


class Records:
    """An array of C structures. A field that is the same in all is left out, and written into the code."""

    def __init__(self, **fields: np.ndarray) -> None:
        self.fields = {name: np.asarray(values, np.int64) for name, values in fields.items()}
        self.count = len(next(iter(self.fields.values())))
        kinds = {name: smallest_type(v) for name, v in self.fields.items() if (v != v[:1]).any()}
        # The largest come first, so that none is padded.
        self.stored = dict(sorted(kinds.items(), key=lambda item: -item[1].itemsize))

    @property
    def rows(self) -> list[list[int]]:
        return np.column_stack([self.fields[name] for name in self.stored]).tolist()

    def size(self, alignment: int) -> int:
        sizes = [kind.itemsize for kind in self.stored.values()]
        multiple = min(max(sizes, default=1), alignment)
        return self.count * -(-sum(sizes) // multiple) * multiple


def smallest_type(values: np.ndarray) -> np.dtype:
    low, high = values.min(initial=0), values.max(initial=0)
    return next(np.dtype(name) for name in _TYPES if np.iinfo(name).min <= low <= high <= np.iinfo(name).max)


def arrays_of(network: IntegerNetwork) -> dict[str, np.ndarray]:
    """By their names in the header. All the layers' weights lie in one, and so do their biases."""
    arrays = {
        "weights": np.concatenate([_packed(layer.weights, network.weight_bits) for layer in network.layers]),
        "biases": np.concatenate([layer.biases for layer in network.layers]).astype(np.int16),
    }
    for index, activation in enumerate([*network.activations, network.remembering]):
        if activation and activation.curve is not None:
            arrays[f"curve{index}"] = activation.curve.astype(np.uint16)
    for index, lookup in enumerate(network.inputs.lookups):
        arrays[f"lookup{index}"] = lookup.table.ravel().astype(np.uint16)
    return arrays


def records_of(network: IntegerNetwork) -> dict[str, Records]:
    """Every table that has rows."""
    inputs, readings = network.inputs, network.inputs.readings
    lines = inputs.lines._asdict()
    if not np.array_equal(inputs.sources, np.arange(len(inputs.sources))):
        lines["reading"] = inputs.sources
    if inputs.joins.any():
        lines["joins"] = inputs.joins
    if readings.gap is not None:
        lines["fill"] = readings.fill[inputs.sources]
    records = {
        "lines": Records(**lines),
        "marks": Records(reading=inputs.marks.reading, value=inputs.marks.value),
    }
    if network.n_memory:
        records["recall"] = Records(**inputs.memory._asdict())
    if network.quantities:
        records["quantities"] = Records(**network.quantities.lines._asdict(), base=network.quantities.base)
    if isinstance(head := network.head, Actions):
        records["choices"] = Records(count=np.array(head.counts), start=np.array(head.starts))
    return {name: table for name, table in records.items() if table.count}


def _packed(weights: np.ndarray, bits: int) -> np.ndarray:
    """A unit's weights lie together and start on a byte, from its lowest bits up."""
    if bits >= 8:
        return weights.T.ravel().astype(f"int{bits}")
    codes, each = weights.T % 3 if bits == 2 else weights.T + 8, 8 // bits  # 1 adds, and 2 subtracts
    padded = np.pad(codes, ((0, 0), (0, -len(weights) % each)), constant_values=0 if bits == 2 else 8)
    return (padded.reshape(-1, each) << bits * np.arange(each)).sum(axis=1).astype(np.uint8)
