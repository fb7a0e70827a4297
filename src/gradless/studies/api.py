"""`compare` and `reproduce`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from gradless.fingerprints import in_use
from gradless.search.limits import Limits, check_count
from gradless.studies.analysis.results import Results
from gradless.studies.papers import ghosh, kocer
from gradless.studies.papers.reproduction import PAPERS
from gradless.studies.planning.entrants import as_shapes, make_entrants
from gradless.studies.planning.plan import Experiment, cross, list_runs
from gradless.studies.planning.problem import Design, StudyProblem
from gradless.studies.problems.datasets import Dataset, read_dataset
from gradless.studies.problems.reading import Source, read_sources
from gradless.studies.problems.tables import TableProblem
from gradless.studies.reporting.folder import prepare_folder
from gradless.studies.running.runner import OnProgress, perform_missing, reusable_records
from gradless.studies.running.store import began_in_format_1
from gradless.studies.study import Study

DEFAULT_FOLDS = 10

Folder = str | os.PathLike[str] | None


def compare(
    datasets: Any,
    methods: Any = None,
    *,
    out: Folder = None,
    max_evals: int | None = None,
    max_time: float | None = None,
    max_steps: int | None = None,
    folds: Any = None,
    repeats: int | None = None,
    seed: int = 0,
    scoring: Any = None,
    train_sizes: Sequence[float] = (),
    hidden_choices: Sequence[int | Sequence[int]] = (),
    target: Any = None,
    group: Any = None,
    time: str | None = None,
    task: str | None = None,
    jobs: int = 1,
    dask: str | None = None,
    progress: OnProgress | None = None,
    **settings: Any,
) -> Study:
    """Run every method on every table, function or simulator, with the same folds, seeds and budget.

    Parameters
    ----------
    datasets
        A table: a bundled name, a path, a data frame or a pair `(X, y)`. A `Function`, or a suite such as
        `"bbob:10"`. An `Environment`, or one such as `"gym:Hopper-v5"`. Or a list or a dict of those.
    methods
        A name (`"backprop"`, `"linear"`, `"scipy:Powell"` and `"module:Class"` too), a settings object, your
        own class or function, or a dict of estimator parameters such as `{"method": "random", "loss": "f1"}`;
        a list of those; or a dict of them by label.
    out
        The study's folder. Runs are stored there as they finish and are reused, and the report goes there.
    max_evals, max_time
        The budget of one run, in evaluations or in CPU seconds. The default is 20,000 evaluations on a table,
        and 1,000 for each variable of a function.
    max_steps
        The budget of one run on a simulator, in its steps.
    folds
        A number of stratified folds (10 by default), a scikit-learn splitter, or pairs of row positions.
    repeats
        By default 1 on a table, 15 on a function and 5 on a simulator.
    scoring
        A scikit-learn name or scorer, or a list or dict of them. The verdict is on the first.
    train_sizes
        Shares of the training rows, such as `[0.1, 0.3, 1]`, at which to fit again for learning curves.
    hidden_choices
        Hidden sizes, such as `[4, 8, (16, 8)]`, to choose from inside each run's training rows.
    target, task
        The column to predict (by default the last), and `"classification"` or `"regression"` to overrule.
    group
        A column, or a value for each row. Rows that share a value stay in one fold. The column is no input.
    time
        The column that orders the rows in time, or `"none"`. By default one is looked for. Without groups or
        a splitter, each fold of such a table is tested on rows that are later than its training rows.
    jobs, dask
        The number of cores to use (-1 for all), or the address of a Dask scheduler.
    progress
        Called with the number of runs that have ended, and the number of all runs.
    **settings
        Estimator parameters for every method, such as `hidden_layer_sizes=(16,)` or `activation="tanh"`.

    An exception that ends the study, Ctrl-C included, carries the runs so far as the study `error.result`.

    >>> study = compare("iris", ["coordinate", "random"], max_evals=2_000)
    >>> len(study.runs)
    20
    """
    if max_evals is not None and max_time is not None:
        raise ValueError("Give the budget in evaluations or in seconds, not both.")
    shapes = as_shapes(hidden_choices)
    if shapes and "hidden_layer_sizes" in settings:
        raise ValueError("Give one hidden size or several to choose from, not both.")
    if "random_state" in settings or "method" in settings:
        raise ValueError("A comparison takes `seed` and `methods`, not `random_state` or `method`.")
    limits = Limits(max_evals, max_time=max_time)
    budgets = {"max_evals": limits.max_evals, "max_time": max_time and float(max_time)}
    budgets["max_steps"] = None if max_steps is None else check_count("max_steps", max_steps)
    columns = {name: settings.pop(name, None) for name in ("drop", "categorical", "keep")}
    sources = read_sources(datasets, target=target, group=group, time=time, task=task, **columns)
    tables = [source for source in sources if isinstance(source, Dataset)]
    has_groups = any(table.groups is not None for table in tables)
    has_splitter = not isinstance(folds, Integral | None)
    if time not in (None, "none") and (has_groups or has_splitter):
        raise ValueError("A time, a group and a splitter each say which rows are tested. Give one of them.")
    is_old = out is not None and began_in_format_1(Path(out))  # Its commands keep the meaning that they had.
    if is_old and tables:
        settings.setdefault("scaling", "standard")
    if time == "none" or (is_old and time is None):
        sources = [replace(each, time_order=None) if isinstance(each, Dataset) else each for each in sources]
    if not (is_old or has_splitter):
        sources = [each.with_copies_grouped() if isinstance(each, Dataset) else each for each in sources]
    notes = {"began_in_format_1": True} if is_old else {}
    problems = _problems(sources, folds, repeats, check_count("seed", seed, 0), scoring, train_sizes)
    settings |= {name: budget for name, budget in budgets.items() if budget}
    entrants = make_entrants(default_methods(sources) if methods is None else methods, settings, shapes)
    return _study(cross(problems, entrants), out, jobs=jobs, dask=dask, progress=progress, **notes)


def default_methods(sources: list[Source]) -> list[str]:
    kinds = (TableProblem if isinstance(source, Dataset) else source for source in sources)
    return list(dict.fromkeys(method for kind in kinds for method in kind.default_methods))


def _problems(
    sources: list[Source], folds: Any, repeats: int | None, seed: int, scoring: Any, train_sizes: Any
) -> list[StudyProblem]:
    shares = np.unique(train_sizes)
    if not all(isinstance(share, Real) and 0 < float(share) <= 1 for share in shares):
        raise ValueError(
            f"train_sizes are shares of the training rows, above 0 and up to 1, not {train_sizes}."
        )
    if not any(isinstance(source, Dataset) for source in sources):
        for name, value in {"folds": folds, "scoring": scoring, "train_sizes": shares.size or None}.items():
            if value is not None:
                raise ValueError(f"{name} applies to tables, and the study has none.")
    repeats = None if repeats is None else check_count("repeats", repeats)
    if isinstance(folds, Iterator):
        folds = list(folds)
    folds = DEFAULT_FOLDS if folds is None else folds
    for_tables = Design(folds, repeats or TableProblem.default_repeats, seed)
    return [
        TableProblem(source, scoring, tuple(map(float, shares)), design=for_tables)
        if isinstance(source, Dataset)
        else replace(source, design=Design(1, repeats or source.default_repeats, seed))
        for source in sources
    ]


def reproduce(
    paper: str | None = None,
    *,
    out: Folder = None,
    diabetes: Any = None,
    seed: int = 0,
    jobs: int = -1,
    dask: str | None = None,
    progress: OnProgress | None = None,
) -> Study:
    """Repeat the experiments of `"ghosh"`, of `"kocer"`, or by default of both.

    `diabetes` is your own copy of the Pima table, for Ghosh's fourth row. The rest is as for `compare`.
    """
    if paper is not None and paper not in PAPERS:
        raise ValueError(f"There is no paper {paper!r}. Choose ghosh or kocer, or neither for both.")
    papers = [paper] if paper else list(PAPERS)
    if diabetes is not None:
        if "ghosh" not in papers:
            raise ValueError("Only Ghosh's paper uses the diabetes table.")
        diabetes = read_dataset("diabetes", diabetes, {"task": "classification"})
        if (shape := (diabetes.X.shape[1], len(set(diabetes.y)))) != (8, 2):
            raise ValueError(
                "The diabetes table has 8 features and 2 classes, but this has {} and {}.".format(*shape)
            )
        diabetes = replace(diabetes, name="diabetes", time_order=None)
    seed = check_count("seed", seed, 0)
    experiments = ghosh.experiments(seed, diabetes) if "ghosh" in papers else []
    experiments += kocer.experiments(seed) if "kocer" in papers else []
    return _study(experiments, out, jobs=jobs, dask=dask, progress=progress, papers=papers)


def _study(
    experiments: list[Experiment],
    out: Folder,
    *,
    jobs: int,
    dask: str | None,
    progress: OnProgress | None,
    **notes: Any,
) -> Study:
    if not isinstance(jobs, Integral) or jobs == 0:
        raise ValueError(f"jobs must be a number of workers, or -1 for one on every core, not {jobs!r}.")
    jobs = joblib.effective_n_jobs(int(jobs))
    runs = list_runs(experiments)
    problems = {experiment.problem.name: experiment.problem for experiment in experiments}.values()
    plan = {
        "datasets": [{"name": each.name, "kind": each.kind, **each.describe()} for each in problems],
        "trials": [experiment.describe() for experiment in experiments],
        **notes,
    }
    folder, records = None if out is None else Path(out), {}
    if folder:
        paths = [each.dataset.path for each in problems if isinstance(each, TableProblem)]
        prepare_folder(folder, inputs=list(filter(None, paths)))
        records = reusable_records(runs, folder)
    study = Study(Results(plan, records), n_reused=len(records))
    entrants = {id(experiment.entrant): experiment.entrant for experiment in experiments}.values()
    try:
        with in_use([part.recipe for part in [*entrants, *problems]]):
            perform_missing(runs, records, plan, folder, jobs=jobs, dask=dask, progress=progress)
        if folder:
            study.write(folder)
    except BaseException as error:
        vars(error)["result"] = study
        raise
    return study
