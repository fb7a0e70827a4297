"""Perform the runs of a plan that the store does not have yet."""

from collections.abc import Callable
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib

from gradless.studies.folder import prepare_folder
from gradless.studies.plan import Trial, list_runs
from gradless.studies.results import Results
from gradless.studies.store import writable_store
from gradless.studies.workers import on_cluster, on_this_machine

Progress = Callable[[int, int], object]


def run_trials(
    trials: list[Trial],
    folder: Path | None,
    *,
    jobs: int = 1,
    dask: str | None = None,
    progress: Progress | None = None,
    notes: dict[str, Any] | None = None,
) -> tuple[Results, int]:
    """Return the results, and how many runs were reused. A run that failed before is tried again."""
    if not isinstance(jobs, Integral) or jobs == 0:
        raise ValueError(f"jobs must be a number of workers, or -1 for one on every core, not {jobs!r}.")
    runs = list_runs(trials)
    datasets = list(dict.fromkeys(trial.dataset for trial in trials))
    plan = {
        "datasets": [dataset.describe() for dataset in datasets],
        "trials": [trial.describe() for trial in trials],
        **(notes or {}),
    }
    if folder is not None:
        prepare_folder(folder, inputs=[dataset.path for dataset in datasets if dataset.path])

    with writable_store(folder) as store:
        earlier_plan = store.note("plan")
        store.set_note("plan", plan)
        stored = store.outcomes(run.key for run in runs)
        outcomes = {key: outcome for key, outcome in stored.items() if "error" not in outcome}
        n_reused = len(outcomes)
        if pending := [run for run in runs if run.key not in outcomes]:
            if progress:
                progress(n_reused, len(runs))
            n_workers = joblib.effective_n_jobs(int(jobs))
            with closing(
                on_cluster(pending, dask) if dask else on_this_machine(pending, n_workers)
            ) as finished:
                for run, outcome in finished:
                    store.add(run.key, outcome)
                    outcomes[run.key] = outcome
                    if progress:
                        progress(len(outcomes), len(runs))
        if all("error" in outcome for outcome in outcomes.values()):
            store.set_note("plan", earlier_plan)  # A mistyped setting must not hide a finished study.
            raise ValueError(f"Every run failed. The first said: {outcomes[runs[0].key]['error']}")
    return Results(plan, outcomes), n_reused
