"""`gradless compare`."""

import itertools
import re
from typing import Annotated, Any

import typer

from gradless.cli.console import note
from gradless.cli.options import Json, estimator_options, expand, flag, problem_options
from gradless.cli.studies import Dask, Jobs, Out, Seed, print_study, study_progress
from gradless.cli.values import parse_hidden, parse_literal, parse_name, parse_settings


@expand(problem=problem_options, settings=estimator_options)
def compare(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...",
            help="Tables' files or bundled names; suites such as bbob:10; tasks such as gym:Hopper-v5.",
            show_default=False,
        ),
    ],
    problem: dict[str, Any],
    settings: dict[str, Any],
    out: Out = None,
    methods: Annotated[
        list[str] | None,
        flag(
            "Methods, the references backprop and linear, another library's such as scipy:Powell, "
            "module:Class for your own, or all. On tables the default is "
            "coordinate,annealing,genetic,backprop,linear.",
            "A,B",
        ),
    ] = None,
    options: Annotated[
        list[str] | None,
        flag("A method's option. Each of several values makes a variant.", "METHOD.KEY=A,B", "--set"),
    ] = None,
    hidden: Annotated[
        list[str] | None,
        flag("Layer sizes such as 16,8, or networks to choose among, such as 4/8/16.", "SIZES"),
    ] = None,
    score: Annotated[
        list[str] | None, flag("scikit-learn's scores, such as f1,roc_auc. The first is judged.", "A,B")
    ] = None,
    folds: Annotated[int | None, flag("Folds of the cross-validation; 10 by default.", "N")] = None,
    repeats: Annotated[
        int | None, flag("Repeats on new folds or seeds: 1 on tables, 15 on functions, 5 on simulators.", "N")
    ] = None,
    time: Annotated[
        str | None,
        flag(
            "Test each fold on rows that are later by this column, or none for random folds. "
            "By default, a column of dates or years that the rows follow.",
            "COLUMN",
            "--time",
        ),
    ] = None,
    train_sizes: Annotated[
        str | None, flag("Shares of the training rows for learning curves, such as 0.1,0.3,1.", "A,B")
    ] = None,
    max_steps: Annotated[int | None, flag("The budget of a run on a simulator, in its steps.", "N")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    dask: Dask = None,
    as_json: Json = False,
) -> None:
    """Compare methods on the same folds and the same budget.

    The budget of a run is --max-evals (by default 20,000 on a table, and 1,000 for each variable of a
    function), or --max-time in CPU seconds. Run the same command again to resume it, or with more methods or
    repeats to add only those.
    """
    from gradless.studies import api
    from gradless.studies.problems.datasets import Dataset
    from gradless.studies.problems.reading import read_sources

    shapes = parse_hidden(hidden)
    if shapes:
        settings |= {"hidden_choices": shapes} if len(shapes) > 1 else {"hidden_layer_sizes": shapes[0]}
    named = [parse_name(name) if ":" in name else name for name in data]
    sources = read_sources(named, time=time, **problem)
    tables = [source for source in sources if isinstance(source, Dataset)]
    names = api.default_methods(sources) if methods is None else _method_names(methods, bool(tables))
    variants = _variants(names, options or [])
    for table in tables:
        task = "regression" if table.regression else f"classification, {len(set(table.y)):,} classes"
        note(f"{table.name}: {len(table.y):,} rows, target {table.target!r} ({task}).", *table.notes)
    settings |= {"scoring": _words(score) or None, "max_steps": max_steps, "folds": folds, "repeats": repeats}
    settings |= {"train_sizes": [parse_literal(share) for share in _words([train_sizes or ""])]}
    with study_progress(out) as progress:
        settings |= {"seed": seed, "time": time, "jobs": jobs, "dask": dask}
        study = api.compare(sources, variants, out=out, progress=progress, **settings)
    print_study(study, out, as_json, tables=(*(table.name for table in study.document.main_tables), "time"))


def _words(lists: list[str] | None) -> list[str]:
    return [word for text in lists or () for word in re.split(r"[,\s]+", text) if word]


def _method_names(lists: list[str], has_tables: bool) -> list[str]:
    from gradless.methods import METHODS
    from gradless.studies.planning.references import REFERENCES

    everything = [*METHODS, *(REFERENCES if has_tables else ())]
    return [each for name in _words(lists) for each in (everything if name == "all" else [name])]


def _variants(names: list[str], options: list[str]) -> dict[str, Any]:
    """Label each method, once for every combination of the values that --set gives its options."""
    owners = {alias: name for name in names for alias in (name, name.rpartition(":")[2])}
    choices: dict[str, dict[str, list[str]]] = {name: {} for name in names}
    for key, text in (pair for option in options for pair in parse_settings([option]).items()):
        owner, _, option = key.rpartition(".")
        if not owner and len(choices) > 1:
            raise ValueError(f"Say which method's option it is, as in --set {names[0]}.{option}={text}.")
        if owner and owner not in owners:
            raise ValueError(f"--set names {owner}, which is not among the methods: {', '.join(names)}.")
        # A comma inside brackets belongs to one value.
        values = [value.strip() for value in re.split(r",(?![^(\[]*[)\]])", text) if value.strip()]
        choices[owners.get(owner, names[0])].setdefault(option, []).extend(values)

    variants = {}
    for name, values_of in choices.items():
        for combination in itertools.product(*values_of.values()):
            chosen = dict(zip(values_of, combination, strict=True))
            changes = ", ".join(f"{option}={value}" for option, value in chosen.items())
            parsed = {f"method__{option}": parse_literal(value) for option, value in chosen.items()}
            variants[f"{name}({changes})" if changes else name] = {"method": parse_name(name), **parsed}
    return variants
