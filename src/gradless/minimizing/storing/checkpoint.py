"""A checkpoint: a saved search, and beside it a journal of the results since.

Writing the whole file after each evaluation would take quadratic time. The journal is folded into the file
whenever `minimize` begins or ends, so it outlives only a run that was killed.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gradless.fingerprints import in_use
from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.evaluating.call import Call, Outputs, one_number
from gradless.minimizing.evaluating.evaluators import Evaluator
from gradless.minimizing.settings import Settings
from gradless.minimizing.storing.changes import constraints_differ, objective_differs
from gradless.minimizing.storing.journal import Journal, journal_path, with_journal
from gradless.minimizing.storing.replay import resumed
from gradless.minimizing.storing.saved import SavedSearch
from gradless.minimizing.storing.saving import described, saved_form, variables_of
from gradless.search.space import Vector

_USERS_NAMES = {
    **dict.fromkeys(["lower", "upper"], "bounds"),
    **dict.fromkeys(["names", "kinds", "choices"], "variables"),
    "has_constraints": "constraints",
    "passes_seed": "pass_seed",
}


class Problem(NamedTuple):
    """What one call of `minimize` asks, and the means to check its functions against a checkpoint."""

    call: Call
    settings: Settings
    has_seed: bool
    evaluator: Evaluator
    constraint_outputs: Callable[[Vector], Outputs]


@contextlib.contextmanager
def checkpointed(
    path: str | os.PathLike[str], problem: Problem
) -> Iterator[tuple[Dispatcher, Callable[[], None]]]:
    """The search, new or resumed, and a function to call after each result."""
    call, settings = problem.call, problem.settings
    functions = [(call.fun, call.args), settings.constraints and settings.constraints.ranges]
    with in_use(functions) as (objective, constraints):
        fingerprints = {"objective": objective, "constraints": constraints}
        if Path(path).exists():
            dispatcher = _resumed(path, problem, fingerprints)
        else:
            dispatcher = Dispatcher.begin(settings)
        saved = saved_form(dispatcher, fingerprints)
        saved.write(path)
        try:
            with contextlib.closing(Journal(journal_path(path), dispatcher, saved)) as journal:
                yield dispatcher, journal.write
        except BaseException:
            # Ctrl-C may catch the search half way through a result. Then the journal is the true record.
            _fold(read_checkpoint(path), path)
            raise
        _fold(saved_form(dispatcher, fingerprints), path)


def read_checkpoint(path: str | os.PathLike[str]) -> SavedSearch:
    return with_journal(SavedSearch.read(path), journal_path(path))


def another_problem(path: Any, cause: str) -> ValueError:
    return ValueError(
        f"{path} is the checkpoint of another problem: {cause}. Give another path, or delete it."
    )


def _fold(saved: SavedSearch, path: str | os.PathLike[str]) -> None:
    saved.write(path)
    journal_path(path).unlink(missing_ok=True)


def _resumed(path: str | os.PathLike[str], problem: Problem, fingerprints: dict[str, str]) -> Dispatcher:
    saved, settings = read_checkpoint(path), problem.settings
    for name, value in (described(settings) | ({"seed": settings.seed} if problem.has_seed else {})).items():
        there = getattr(saved, name)
        if not (np.array_equal(value, there) if isinstance(value, np.ndarray) else value == there):
            raise another_problem(path, f"it differs in its {_USERS_NAMES.get(name, name)}")
    variables, constraints = variables_of(saved, settings.variables), settings.constraints
    dispatcher = resumed(saved, variables, settings.method, constraints, settings.limits)
    dispatcher.out.clear()  # their results were lost, so they are handed out again

    def value_at(numbers: Vector, sample: int) -> float:
        return one_number(problem.evaluator.evaluate(variables.point(numbers), sample).value)

    def outputs_at(numbers: Vector) -> list[Any] | None:
        return problem.constraint_outputs(numbers).constraints

    edited = {name for name in fingerprints if saved.fingerprints.get(name) != fingerprints[name]}
    if "constraints" in edited and constraints and constraints_differ(saved, constraints, outputs_at):
        raise another_problem(path, "a constraint now gives another value")
    if "objective" in edited and objective_differs(saved, dispatcher.procedure.is_noisy, value_at):
        raise another_problem(path, "its best point now gives another value")
    return dispatcher
