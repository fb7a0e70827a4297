"""`gradless train`: its flags. The work is in training.py, which loads the library."""

from pathlib import Path
from typing import Annotated, Any

from gradless.cli.options import Chip, Data, Json, estimator_options, expand, flag, problem_options
from gradless.cli.values import (
    parse_hidden,
    parse_method_options,
    parse_name,
)
from gradless.data.writing import check_folder, check_output


@expand(reading=problem_options, settings=estimator_options)
def train(
    data: Data,
    output: Annotated[
        str | None, flag("The model file. By default a new file named after DATA.", "MODEL", "-o", "--output")
    ] = None,
    method: Annotated[
        str | None, flag("See gradless methods; coordinate by default. Or module:Class.", "NAME")
    ] = None,
    options: Annotated[
        list[str] | None, flag("One of the method's options. Repeatable.", "KEY=VALUE", "--set")
    ] = None,
    hidden: Annotated[
        list[str] | None,
        flag(
            "Hidden layers, such as 16,8. Among several (4/8/16, or the flag repeated) the best wins.",
            "SIZES",
            "--hidden",
        ),
    ] = None,
    seed: Annotated[int, flag("Seeds the search and the split; 0 by default.", "N")] = 0,
    holdout: Annotated[
        float, flag("The share of rows to score on; 0.2 by default, 0 for no score.", "F")
    ] = 0.2,
    time: Annotated[
        str | None,
        flag(
            "Hold out the rows that are latest by this column, or none for a random draw. "
            "By default, a column of dates or years that the rows follow.",
            "COLUMN",
            "--time",
        ),
    ] = None,
    resume: Annotated[
        str | None, flag("Go on from a saved model, with its columns and settings.", "MODEL")
    ] = None,
    max_bytes: Annotated[
        int | None,
        flag("Choose the width, levels and columns for an integer export within this flash.", "N"),
    ] = None,
    chip: Chip = None,
    jobs: Annotated[int | None, flag("Threads; -1 for all cores.", "N", "--jobs", "--n-jobs")] = None,
    device: Annotated[str, flag("cpu, or gpu for a wide network.", "NAME")] = "cpu",
    verbose: Annotated[bool, flag("Log the search.", None, "--verbose")] = False,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Train a network on a table, score it on held-out rows, and save it fitted on all rows.

    Ctrl-C or SIGTERM stops the search and saves the best model so far.
    """
    if not 0 <= holdout < 1:
        raise ValueError(f"--holdout must be at least 0 and below 1, not {holdout}.")
    if not 0 <= seed < 2**32:
        raise ValueError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    if output:
        check_output(output, [data, resume or data])
    else:
        check_folder(Path(), "the model")
    if max_bytes is not None and max_bytes < 1:
        raise ValueError(f"--max-bytes must be positive, not {max_bytes}.")
    if chip and max_bytes is None:
        raise ValueError("--chip needs --max-bytes. For the size of any model, give --chip to export.")
    if resume and max_bytes is not None:
        raise ValueError("--max-bytes cannot be used with --resume: the saved model has its shape.")
    if time is not None:
        if "group" in reading:
            raise ValueError("--time and --group each say which rows to hold out. Give one of them.")
        reading["time"] = time
    if settings.get("loss") == "poisson" and not resume:  # or small counts would be taken for classes
        reading.setdefault("task", "regression")
    shapes = parse_hidden(hidden)
    method_options = parse_method_options(options)
    settings |= {"random_state": seed, "n_jobs": jobs, "device": device, "verbose": verbose}
    if method is not None:
        settings["method"] = parse_name(method)

    from gradless.cli.training import Training

    training = Training.resumed(resume, data, reading) if resume else Training.new(data, reading)
    training.configure(settings, method_options, shapes)
    if max_bytes is not None:
        training.limit_flash(max_bytes, chip, reading.get("keep", []))
    training.run(output, 0 if resume else holdout, as_json)
