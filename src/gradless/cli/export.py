"""`gradless export`: its flags. The work is in exporting.py, which loads the library."""

from pathlib import Path
from typing import Annotated, Any

from gradless.cli.console import on_stop_signals, print_json, print_rows, reporting_beside
from gradless.cli.options import Chip, Json, ModelFile, expand, flag, reading_options
from gradless.cli.values import parse_scales
from gradless.data.writing import check_output

_FORMATS = {".onnx": "onnx", ".h": "c"}


@expand(reading=reading_options)
def export(
    model_file: ModelFile,
    output: Annotated[str, flag("The file to write.", "FILE", "-o", "--output")],
    to: Annotated[str | None, flag("onnx or c. By default the file's suffix tells.", "FORMAT")] = None,
    name: Annotated[
        str | None, flag("The prefix of the C names; the file's name by default.", "NAME", "--name")
    ] = None,
    test_vectors: Annotated[
        str | None, flag("Also write rows with their right outputs: a C check for .h, otherwise CSV.", "FILE")
    ] = None,
    chip: Chip = None,
    integer: Annotated[bool, flag("Write C with no floats, libm or division.", None, "--integer")] = False,
    data: Annotated[
        str | None, flag("With --integer: rows to tune the rounding on, and to score on.", "DATA", "--data")
    ] = None,
    target: Annotated[
        list[str] | None, flag("The column of true values in --data, if not named as in training.", "COLUMN")
    ] = None,
    scale: Annotated[
        list[str] | None,
        flag("With --integer: readings are values times N, for one column or all.", "[COLUMN=]N", "--scale"),
    ] = None,
    weight_levels: Annotated[
        int | None, flag("With --integer: round the weights to this many levels, such as 15.", "N")
    ] = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Write a model as ONNX, or as one C header, with its input encoding and labels."""
    to = to.lower() if to else _FORMATS.get(Path(output).suffix)
    if to not in _FORMATS.values():
        raise ValueError("Say --to onnx or --to c.")
    _require("--to c", to == "c", integer=integer or None, chip=chip)
    _require("--integer", integer, data=data, scale=scale, weight_levels=weight_levels)
    _require("--data", data is not None, target=target, **reading)
    scales, inputs = parse_scales(scale), [model_file, data or model_file]
    check_output(output, inputs)
    if test_vectors:
        check_output(test_vectors, [*inputs, output])

    from gradless.cli.exporting import Export

    work = Export(model_file, output, name)
    if integer:
        work.quantize(data, reading | {"target": target}, scales, weight_levels)
    with on_stop_signals():
        if to == "c":
            work.write_c(chip)
        else:
            work.write_onnx()
        if test_vectors:
            work.write_vectors(test_vectors)
    with reporting_beside(output, test_vectors):
        if as_json:
            print_json(work.report)
        else:
            print_rows(work.rows)


def _require(needed: str, is_given: bool, **flags: Any) -> None:
    for name, value in flags.items():
        if value is not None and not is_given:
            raise ValueError(f"--{name.replace('_', '-')} needs {needed}.")
