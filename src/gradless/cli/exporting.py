"""The work of `gradless export`, and what it says."""

from pathlib import Path
from typing import Any

from gradless.cli.console import note
from gradless.cli.scores import read_labelled, score
from gradless.cli.sizes import describe_size, facts_of_size
from gradless.data.files.sources import ReadOptions
from gradless.data.matching import NoTrueValues, open_for, read_inputs
from gradless.data.wording import count, listing
from gradless.formats import export_c, export_onnx, quantize, vectors
from gradless.formats.c_header import prefix
from gradless.formats.integer.agreement import agreement
from gradless.formats.integer.network import IntegerNetwork
from gradless.formats.integer.quantizing import N_PROBES
from gradless.formats.model_file import load_model
from gradless.formats.probes import probe_rows
from gradless.model import Controller


class Export:
    """Each step adds to `report`, for JSON, and to `rows`, for people."""

    def __init__(self, model_file: str, output: str, name: str | None) -> None:
        self.model, self.output, self.name = load_model(model_file), output, prefix(name or Path(output).stem)
        self.network: IntegerNetwork | None = None
        self.report: dict[str, Any] = {"file": output, "test_vectors": None}
        self.rows = [("Wrote", output)]

    def quantize(
        self, data: str | None, reading: dict[str, Any], scales: dict[str | None, float], levels: int | None
    ) -> None:
        model = self.model
        X, y = self._read(data, reading) if data else (None, None)
        named = {title: scale for title, scale in scales.items() if title is not None}
        if None in scales:
            titles = (model.encoder.titles[number.position] for number in model.encoder.numbers)
            named = dict.fromkeys(titles, scales[None]) | named
        self.network = network = quantize(model, X, scales=named, weight_levels=levels)
        rows = probe_rows(model, N_PROBES) if X is None else X
        closeness = agreement(network, rows)
        self.report |= {
            "weight_bits": network.weight_bits,
            "scales": network.scales,
            "output_scales": network.output_scales,
            "agreement": closeness | {"rows": len(rows), "made_up": X is None},
        }
        readings = [f"{title} x {scale:.10g}" for title, scale in network.scales.items()]
        readings += [
            f"{model.encoder.titles[each.position]} as an index" for each in model.encoder.categories
        ]
        compared = count(len(rows), "made-up row" if X is None else "row")
        self.rows += [
            ("Weights", f"{network.weight_bits} bits each"),
            ("Readings", f"{network.inputs.readings.bits}-bit integers: {listing(readings, 8)}"),
            ("Agreement", _describe_agreement(closeness, compared)),
        ]
        if y is not None:
            ours, theirs = score(network, X, y, y), score(model, X, y, y)
            self.report |= {"scores": ours, "float_scores": theirs}
            key, form = ("accuracy", ".2%") if "accuracy" in ours else ("r2", ".4f")
            self.rows.append((key.title(), f"{ours[key]:{form}} (with floats, {theirs[key]:{form}})"))

    def write_c(self, chip: str | None) -> None:
        size = export_c(self.network or self.model, self.output, self.name, chip=chip)
        self.report |= {"format": "c", "integer": self.network is not None} | facts_of_size(size, chip)
        if isinstance(self.model, Controller):
            call = "act(readings, memory, outputs)" if self.network else "act(observation, memory, action)"
        else:
            call = "predict(readings, outputs)" if self.network else "predict(numbers, texts, outputs)"
        self.rows.insert(1, ("Call", f"{self.name}_{call}"))
        self.rows += describe_size(self.report)

    def write_onnx(self) -> None:
        self.report |= {"format": "onnx", "bytes": export_onnx(self.model, self.output)}
        self.rows.append(("Size", f"{self.report['bytes']:,} bytes"))

    def write_vectors(self, path: str) -> None:
        is_c = Path(path).suffix in (".h", ".c")
        if self.network and is_c:
            vectors.write_integer_c_vectors(self.network, path, self.name)
        elif self.network:
            vectors.write_integer_csv_vectors(self.network, path)
        elif is_c:
            vectors.write_c_vectors(self.model, path, self.name)
        else:
            vectors.write_csv_vectors(self.model, path)
        self.report["test_vectors"] = path
        self.rows.append(("Test vectors", path))

    def _read(self, data: str, reading: dict[str, Any]) -> tuple[Any, Any]:
        """The rows, and their true values if the file has any."""
        model = self.model
        if not isinstance(model, Controller):
            try:
                problem = read_labelled(model, data, **reading)
            except NoTrueValues as error:
                if data == "-":  # it cannot be read again
                    raise
                note(f"There is no accuracy to report. {error}")
            else:
                note(*problem.notes)
                return problem.X, problem.y
        options = ReadOptions(**{key: value for key, value in reading.items() if key != "target"})
        reader = open_for(model.encoder, model.source, data, options)
        X = read_inputs(reader, model.encoder)
        note(*reader.table.notes)
        return X, None


def _describe_agreement(closeness: dict[str, float], rows: str) -> str:
    parts = []
    if "same" in closeness:
        parts.append(f"the float model's answer in {closeness['same']:.2%}")
    if "error" in closeness:
        parts.append(
            f"an RMS difference from the float model of {closeness['error']:.2%} of a target's spread"
        )
    return f"on {rows}, {' and '.join(parts)}"
