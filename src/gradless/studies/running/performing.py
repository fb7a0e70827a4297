"""Perform one run, here or in another process, and return its record whether it succeeds or fails."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cloudpickle
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning
from threadpoolctl import ThreadpoolController

from gradless.data.inputs.encoding import DataWarning
from gradless.fingerprints import user_modules
from gradless.studies.planning.fingerprints import machine
from gradless.studies.planning.plan import PlannedRun
from gradless.studies.planning.problem import Cancelled, Case, RunRecord

PackedRun = tuple[bytes, bytes, tuple[int, ...]]  # its problem, entrant and case

_thread_pools = cache(ThreadpoolController)


def perform(run: PlannedRun, cancelled: Cancelled = None) -> RunRecord:
    """Return the run's figures, or its error. The fit stops once `cancelled` returns True."""
    being_handled = sys.exception()
    try:
        return {**run.problem.perform(run.entrant, run.case, cancelled), "machine": machine()}
    except (Exception, SystemExit) as error:
        if isinstance(error.__context__, KeyboardInterrupt) and error.__context__ is not being_handled:
            raise error.__context__ from None  # A library had turned Ctrl-C into this error.
        return failure(f"{type(error).__name__}: {error}")


def failure(message: str) -> RunRecord:
    return {"error": message, "machine": machine()}


@contextmanager
def fit_conditions() -> Iterator[None]:
    """Hold BLAS to one thread, so that results and CPU times are the same wherever a run is performed."""
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", DataWarning)
        warnings.simplefilter("ignore", UndefinedMetricWarning)  # A small fold may lack a class.
        warnings.filterwarnings("ignore", "y_pred contains classes not in y_true|A single label was found")
        # scikit-learn's MLP answers Ctrl-C with this warning, and returns half trained.
        warnings.filterwarnings("error", "Training interrupted by user")
        yield


def pack(runs: list[PlannedRun]) -> dict[PlannedRun, PackedRun]:
    """Pickle each problem and each entrant once, for all of its runs."""
    pickled: dict[int, bytes] = {}
    for run in runs:
        for part, name in ((run.problem, run.problem.name), (run.entrant, run.entrant.label)):
            if id(part) not in pickled:
                pickled[id(part)] = _with_its_code(part, name)
    return {run: (pickled[id(run.problem)], pickled[id(run.entrant)], tuple(run.case)) for run in runs}


def perform_packed(problem: bytes, entrant: bytes, case: tuple[int, ...]) -> RunRecord:
    try:
        run = PlannedRun("", cloudpickle.loads(problem), cloudpickle.loads(entrant), Case(*case))
    except Exception as error:
        return failure(f"A worker could not load the method or the problem: {error}")
    with fit_conditions():
        return perform(run)


def _with_its_code(part: Any, name: str) -> bytes:
    """Pickle the user's code too: a worker may lack its file, or have imported an older version."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in user_modules(part.recipe) if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(part)
    except Exception as error:
        raise ValueError(f"{name} cannot be sent to a worker ({error}). Use one job.") from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
