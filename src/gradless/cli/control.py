"""`gradless control`, and the half of `gradless evaluate` that is for controllers."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gradless.cli.console import fit_progress, note, on_stop_signals, print_json, print_rows, reporting_beside
from gradless.cli.options import Json, flag, given
from gradless.cli.saving import save_model
from gradless.cli.values import parse_hidden, parse_method_options, parse_name
from gradless.data.writing import atomic_write, check_folder, check_output

Episodes = Annotated[int | None, flag("Fresh episodes that score a controller.", "N")]
EpisodeSteps = Annotated[int | None, flag("End episodes here, and not at the environment's limit.", "N")]
Jobs = Annotated[
    int | None, flag("Processes that play episodes; -1 for all cores.", "N", "--jobs", "--n-jobs")
]
Timeout = Annotated[float | None, flag("Give up on an episode that hangs for so long.", "SECONDS")]


def control(
    environment: Annotated[
        str,
        typer.Argument(metavar="ENV", help="A Gymnasium id, or module:function that makes an environment."),
    ],
    output: Annotated[
        str | None, flag("The model file. By default a new file named after ENV.", "MODEL", "-o", "--output")
    ] = None,
    max_steps: Annotated[int | None, flag("The budget in steps; 200,000 by default.", "N")] = None,
    max_time: Annotated[float | None, flag("The budget in seconds.", "SECONDS")] = None,
    hidden: Annotated[
        str | None,
        flag("Hidden layers, such as 16,8, or 0 for none. By default the budget decides.", "SIZES"),
    ] = None,
    memory: Annotated[int, flag("Numbers that the policy remembers from step to step.", "N")] = 0,
    activation: Annotated[str, flag("Of the hidden units; tanh by default.", "NAME")] = "tanh",
    method: Annotated[
        str | None, flag("See gradless methods; evolution-strategy by default. Or module:Class.", "NAME")
    ] = None,
    options: Annotated[
        list[str] | None, flag("One of the method's options. Repeatable.", "KEY=VALUE", "--set")
    ] = None,
    episodes: Episodes = None,
    max_episode_steps: EpisodeSteps = None,
    seed: Annotated[int, flag("Seeds the search and the episodes; 0 by default.", "N")] = 0,
    jobs: Jobs = None,
    timeout: Timeout = None,
    checkpoint: Annotated[str | None, flag("Keep the training here, and resume from it.", "FILE")] = None,
    plot: Annotated[str | None, flag("Draw the learning curve, as .png, .svg or .pdf.", "FILE")] = None,
    as_json: Json = False,
) -> None:
    """Train a controller in an environment, score it on fresh episodes, and save it.

    Ctrl-C, SIGTERM or a failure of the environment stops the training and saves the controller so far.
    """
    shapes = parse_hidden([hidden] if hidden else None)
    files = [path for path in (output, checkpoint, plot) if path]
    if len(shapes) > 1:
        raise ValueError(f"--hidden takes one shape here, such as 16 or 16,8, not {hidden!r}.")
    if plot and Path(plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot takes a name that ends in .png, .svg or .pdf, not {plot!r}.")
    for position, path in enumerate(files):
        check_output(path, files[:position])
    if not output:
        check_folder(Path(), "the model")
    settings: dict[str, Any] = {
        "max_steps": max_steps,
        "max_time": max_time,
        "hidden_layer_sizes": shapes[0] if shapes else None,
        "memory": memory,
        "activation": activation,
        "method": method and parse_name(method),
        "options": parse_method_options(options),
        "episodes": episodes,
        "max_episode_steps": max_episode_steps,
        "seed": seed,
        "n_jobs": jobs,
        "timeout": timeout,
        "checkpoint": checkpoint,
    }
    signals: list[int] = []
    controller, failure = _train(parse_name(environment), given(settings), signals)
    with on_stop_signals(lambda *_: None):  # saving goes on
        saved = controller and save_model(controller, output, re.sub(r"[^\w.-]+", "-", environment))
    if controller:
        if plot:
            _draw(controller, plot)
        with reporting_beside(output):
            _report(controller, environment, saved, as_json)
    if failure and not signals:
        raise failure
    if signals:
        note(
            "Stopped early. The controller so far is saved."
            if saved
            else "Stopped before there was a controller."
        )
        raise typer.Exit(128 + signals[0])


def _train(
    environment: str, settings: dict[str, Any], signals: list[int]
) -> tuple[Any, BaseException | None]:
    """The controller, and any exception. A signal breaks in, since the environment may be hanging."""
    from gradless.control import train_controller

    def stop(number: int, _: Any) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    try:
        with on_stop_signals(stop), fit_progress(f"Training on {environment}", str) as show:
            return train_controller(environment, **settings, callback=show), None
    except (Exception, KeyboardInterrupt) as error:
        return getattr(error, "result", None), error


def _draw(controller: Any, path: str) -> None:
    from matplotlib.figure import Figure

    from gradless.control import plot_learning_curve

    figure = Figure(layout="constrained")
    plot_learning_curve(controller, ax=figure.subplots())
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower())


def _report(controller: Any, environment: str, saved: str | None, as_json: bool) -> None:
    score, seconds = controller.score, float(controller.history["seconds"].max(initial=0))
    if as_json:
        facts = {"environment": environment, "layer_sizes": controller.sizes, "memory": controller.n_memory}
        facts |= {"steps": controller.steps, "seconds": seconds, "stop_reason": controller.stop_reason}
        print_json(facts | {"return": score and score._asdict(), "model": saved})
        return
    memory = f", of which {controller.n_memory} at each end are memory" if controller.n_memory else ""
    print_rows(
        [
            ("Network", "-".join(map(str, controller.sizes)) + memory),
            ("Training", f"{controller.steps:,} steps in {seconds:.1f} s"),
            ("Return", score or f"not measured: run gradless evaluate {saved} {environment}"),
            ("Saved", saved),
        ]
    )


def episode_options(
    episodes: Episodes = None,
    max_episode_steps: EpisodeSteps = None,
    seed: Annotated[int | None, flag("Seeds a controller's episodes; 0 by default.", "N")] = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
) -> dict[str, Any]:
    limits = {"max_episode_steps": max_episode_steps, "timeout": timeout}
    return given({"episodes": episodes, "seed": seed, "n_jobs": jobs} | limits)


def evaluate_in_environment(
    controller: Any, environment: str, settings: dict[str, Any], as_json: bool
) -> None:
    from gradless.control import evaluate_controller

    score = evaluate_controller(controller, parse_name(environment), **{"seed": 0} | settings)
    if as_json:
        print_json({"environment": environment, "return": score._asdict()})
    else:
        print_rows([("Return", score)])
