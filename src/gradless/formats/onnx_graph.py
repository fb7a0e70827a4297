"""Export to ONNX: the input encoding, the network and the labels in one graph."""

from typing import Any

import numpy as np

from gradless.data.inputs.encoding import Encoder
from gradless.data.inputs.scaling import INPUT_LIMIT
from gradless.data.inputs.shapes import Ramps, Waves
from gradless.data.meaning.cells import GAPS
from gradless.data.writing import PathLike, atomic_write
from gradless.formats.onnx_builder import Graph
from gradless.formats.spellings import spellings
from gradless.model import Actions, Classes, Labels, Quantities, as_model
from gradless.model.heads import LOG_LIMIT


def export_onnx(model: Any, path: PathLike) -> int:
    """Write a fitted model as ONNX, and return the file's size. docs/export.md describes the graph."""
    model, graph = as_model(model), Graph()
    encoder, head, n_memory = model.encoder, model.head, model.n_memory
    inputs = [*_numbers(graph, encoder), *_categories(graph, encoder)]
    if n_memory:
        inputs.append(graph.input("memory", np.float32, n_memory))
    signal = graph.add("Concat", *inputs, axis=1)
    for index, layer in enumerate(model.layers):
        if index:
            signal = _activate(graph, model.activation, signal)
        matrix: Any = np.float32(layer.weights)
        if (levels := layer.levels()) is not None:
            matrix = graph.add("Mul", graph.cast(levels, np.float32), np.float32(layer.step))
        signal = graph.add("Gemm", signal, matrix, np.float32(layer.biases))
    metadata = {
        "numbers": [encoder.titles[number.position] for number in encoder.numbers],
        "texts": [encoder.titles[category.position] for category in encoder.categories],
        "targets": model.target_names,
    }
    if isinstance(head, Quantities):
        graph.output("prediction", _quantities(graph, head, signal), np.float64, head.n_outputs)
    elif isinstance(head, Actions):
        graph.output("action", _actions(graph, head, signal), np.float64, head.n_targets)
    elif isinstance(head, Labels):
        present = graph.cast(graph.add("Greater", signal, np.float32(0)), np.int64)
        graph.output("label", present, np.int64, head.n_outputs)
        graph.output("probabilities", graph.add("Sigmoid", signal), np.float32, head.n_outputs)
    else:
        metadata["classes"] = _classify(graph, head, signal).tolist()
    if n_memory:
        memory = graph.add("Tanh", graph.columns(signal, head.n_outputs + np.arange(n_memory)))
        graph.output("next_memory", memory, np.float32, n_memory)
    content = graph.finish(metadata)
    with atomic_write(path) as file:
        file.write(content)
    return len(content)


def _numbers(graph: Graph, encoder: Encoder) -> list[str]:
    if not encoder.numbers:
        return []
    scaler = encoder.scaler
    values = graph.input("numbers", np.float64, len(encoder.numbers))
    gaps = graph.add("Not", graph.add("Equal", values, values))
    filled = graph.add("Where", gaps, scaler.fill, values)
    scaled = graph.add("Mul", graph.add("Sub", filled, scaler.offset), scaler.scale)
    scaled = graph.cast(graph.clip(scaled, scaler.lower, scaler.upper), np.float32)
    parts = [_logs(graph, encoder, scaled) if len(encoder.logs.number) else scaled]
    if len(scaler.flagged):
        parts.append(graph.columns(graph.cast(gaps, np.float32), scaler.flagged))
    if len(encoder.ramps.number):
        parts.append(_ramps(graph, encoder.ramps, scaled))
    if len(encoder.waves.number):
        parts.append(_waves(graph, encoder.waves, filled))
    return parts


def _logs(graph: Graph, encoder: Encoder, scaled: str) -> str:
    """Every number, with a logarithm in place of each skewed one."""
    number, centre, gain = encoder.logs
    skewed = graph.columns(scaled, number)
    sizes = graph.add("Log", graph.add("Add", graph.add("Abs", skewed), np.float32(1)))
    centred = graph.add("Sub", graph.add("Mul", graph.add("Sign", skewed), sizes), np.float32(centre))
    both = graph.add("Concat", scaled, graph.add("Mul", centred, np.float32(gain)), axis=1)
    chosen = np.arange(len(encoder.numbers))
    chosen[number] = len(chosen) + np.arange(len(number))
    return graph.columns(both, chosen)


def _ramps(graph: Graph, ramps: Ramps, scaled: str) -> str:
    offset, scale, lower, upper = (array.astype(np.float32) for array in ramps[1:])
    centred = graph.add("Sub", graph.columns(scaled, ramps.number), offset)
    return graph.clip(graph.add("Mul", centred, scale), lower, upper)


def _waves(graph: Graph, waves: Waves, seconds: str) -> str:
    period = waves.period.astype(np.float64)
    turns = graph.add("Div", graph.add("Mod", graph.columns(seconds, waves.number), period, fmod=1), period)
    shifted = graph.add("Sub", graph.cast(turns, np.float32), np.float32(waves.phase))
    return graph.add("Cos", graph.add("Mul", shifted, np.float32(2 * np.pi)))


def _categories(graph: Graph, encoder: Encoder) -> list[str]:
    if not encoder.categories:
        return []
    texts, parts = graph.input("texts", object, len(encoder.categories)), []
    for column, category in enumerate(encoder.categories):
        codes = spellings(category.levels)
        if "" in codes:
            codes |= dict.fromkeys(GAPS, codes[""])
        level = graph.add(
            "LabelEncoder",
            graph.columns(texts, [column]),
            domain="ai.onnx.ml",
            keys_strings=list(codes),
            values_int64s=list(codes.values()),
            default_int64=len(category.levels),
        )
        if category.n_marks:
            marks = graph.add("Equal", level, np.arange(category.n_marks, dtype=np.int64))
            parts.append(graph.cast(marks, np.float32))
        if len(category.effects):
            # The last row is for levels that were not seen.
            table = np.pad(category.effects, [(category.n_marks, 1), (0, 0)])
            parts.append(graph.add("Flatten", graph.add("Gather", table, level)))
    return parts


def _activate(graph: Graph, activation: str, signal: str) -> str:
    if activation == "step":
        return graph.cast(graph.add("Greater", signal, np.float32(0)), np.float32)
    if activation in ("relu", "identity"):
        return graph.add(
            "Clip", signal, np.float32(0 if activation == "relu" else -INPUT_LIMIT), np.float32(INPUT_LIMIT)
        )
    return graph.add({"tanh": "Tanh", "logistic": "Sigmoid"}[activation], signal)


def _quantities(graph: Graph, head: Quantities, raw: str) -> str:
    scaled = graph.cast(raw, np.float64)
    if head.activation == "exp":
        scaled = graph.add("Exp", graph.add("Min", scaled, np.float64(LOG_LIMIT)))
    quantities = graph.add("Add", graph.add("Mul", scaled, head.scale), head.offset)
    return graph.clip(quantities, head.low, head.high)


def _actions(graph: Graph, head: Actions, raw: str) -> str:
    first = head.quantities.n_outputs
    parts = [_quantities(graph, head.quantities, graph.columns(raw, range(first)))] if first else []
    for count, start in zip(head.counts, head.starts, strict=True):
        best = graph.add("ArgMax", graph.columns(raw, range(first, first + count)), axis=1)
        parts.append(graph.add("Add", graph.cast(best, np.float64), np.float64(start)))
        first += count
    return graph.add("Concat", *parts, axis=1)


def _classify(graph: Graph, head: Classes, logits: str) -> np.ndarray:
    if head.activation == "logistic":
        logits = graph.add("Mul", logits, np.array([0, 1], np.float32))
    numeric = {"b": bool, "i": np.int64, "u": np.int64, "f": np.float64}.get(head.labels.dtype.kind)
    labels = head.labels.astype(numeric) if numeric else head.labels.astype(str).astype(object)
    graph.output(
        "label", graph.add("Gather", labels, graph.add("ArgMax", logits, axis=1, keepdims=0)), labels.dtype
    )
    if head.activation == "sigmoids":  # as logarithms, which cannot all underflow
        logits = graph.add("Neg", graph.add("Softplus", graph.add("Neg", logits)))
    graph.output("probabilities", graph.add("Softmax", logits, axis=1), np.float32, len(labels))
    return labels
