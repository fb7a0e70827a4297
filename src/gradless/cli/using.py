"""The commands that use a saved model: predict and evaluate."""

import math
from typing import Annotated, Any

import typer

from gradless.cli.console import note, on_stop_signals, print_json, print_rows, to_json
from gradless.cli.control import episode_options, evaluate_in_environment
from gradless.cli.options import Data, Json, ModelFile, expand, flag, reading_options
from gradless.data.writing import atomic_write, check_output


@expand(reading=reading_options)
def predict(
    model_file: ModelFile,
    data: Data,
    proba: Annotated[bool, flag("Add the probability of each class or label.", None, "--proba")] = False,
    ids: Annotated[list[str] | None, flag("Columns to carry through, as written.", "A,B", "--id")] = None,
    output: Annotated[
        str | None, flag("Write here instead of to standard output.", "FILE", "-o", "--output")
    ] = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Predict each row of a table, as CSV. Columns are matched by name."""
    output = output or "-"
    check_output(output, [model_file, data])

    import pandas as pd

    from gradless.data.csv_writing import write_csv
    from gradless.data.files.sources import ReadOptions
    from gradless.data.matching import open_for, read_inputs
    from gradless.formats.model_file import load_model
    from gradless.formats.predictions import predictions

    model = load_model(model_file)
    if proba and model.head.task in ("regression", "control"):
        raise ValueError(f"--proba needs a classifier, and this model does {model.head.task}.")
    reader = open_for(model.encoder, model.source, data, ReadOptions(**reading))
    carried = [reader.cells[name].text.to_pandas().rename(name) for name in reader.find(ids)]
    X = read_inputs(reader, model.encoder)
    note(*reader.table.notes)
    table = pd.concat([*carried, predictions(model, X, probabilities=proba)], axis=1)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise ValueError(
            f"--id cannot carry {name!r} through, as an output has that name. Rename the column."
        )
    with on_stop_signals(), atomic_write(output) as file:
        if as_json:
            file.write(to_json(table.to_dict("records")).encode() + b"\n")
        else:
            write_csv(table, file)


@expand(reading=reading_options, playing=episode_options)
def evaluate(
    model_file: ModelFile,
    data: Annotated[
        str, typer.Argument(metavar="DATA|ENV", help="A table, as for train; or a controller's environment.")
    ],
    target: Annotated[
        list[str] | None, flag("The column of true values, if not named as in training.", "COLUMN")
    ] = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
    playing: dict[str, Any],
) -> None:
    """Score a saved model on a table that holds the true values, or a controller on 100 fresh episodes."""
    from gradless.cli.scores import describe_scores, read_labelled, score
    from gradless.formats.model_file import load_model

    model = load_model(model_file)
    if model.head.task == "control":
        if reading or target:
            raise ValueError(f"{model_file} is a controller, so the flags that read a table do not apply.")
        evaluate_in_environment(model, data, playing, as_json)
        return
    if playing:
        raise ValueError(f"{model_file} is no controller, so the flags that play episodes do not apply.")
    problem = read_labelled(model, data, target=target, **reading)
    note(*problem.notes)
    scores = score(model, problem.X, problem.y, problem.y)
    if as_json:
        print_json(scores)
        return
    print_rows([[describe_scores(scores)], [""]])
    if model.head.task != "regression":
        kind, parts = ("class", scores["classes"]) if "classes" in scores else ("label", scores["labels"])
        rows = [(p["label"], p["rows"], _percent(p["recall"]), _percent(p["precision"])) for p in parts]
        print_rows([(kind, "rows", "recall", "precision"), *rows], "<>>>")
    else:
        rows = [
            (t["name"], f"{t['r2']:.3f}", f"{t['rmse']:.4g}", f"{t['mae']:.4g}") for t in scores["targets"]
        ]
        print_rows([("target", "R2", "RMSE", "MAE"), *rows], "<>>>")


def _percent(share: float | None) -> str:
    return "-" if share is None or math.isnan(share) else f"{share:.1%}"
