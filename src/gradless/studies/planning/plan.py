"""An experiment is one entrant on one problem, and a run is one of its cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gradless.fingerprints import digest, fingerprint
from gradless.methods import options_of
from gradless.studies.planning.entrants import Entrant
from gradless.studies.planning.fingerprints import machine, our_source
from gradless.studies.planning.problem import Case, StudyProblem

_SEARCH_SETTINGS = {"max_evals", "max_iter", "max_time", "random_state", "init_range", "n_restarts", "tol"}


@dataclass(frozen=True, eq=False)
class PlannedRun:
    key: str
    problem: StudyProblem
    entrant: Entrant
    case: Case


@dataclass(frozen=True, eq=False)
class Experiment:
    problem: StudyProblem
    entrant: Entrant

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """By repeat and then fold. A run's key changes with all that decides its result."""
        problem, entrant, design = self.problem, self.entrant, self.problem.design
        # What a budget in seconds buys depends on the hardware.
        platform = machine() if entrant.settings.get("max_time") else machine()["versions"]
        key = digest(our_source(), platform, problem.fingerprint, fingerprint(entrant.recipe), design.seed)
        own_seed = entrant.settings.get("random_state") or 0
        cases = (
            Case(repeat, fold, problem.seed_for(repeat, fold + 1, own_seed))
            for repeat in range(design.repeats)
            for fold in range(problem.n_folds)
        )
        return [PlannedRun(digest(key, case), problem, entrant, case) for case in cases]

    def describe(self) -> dict[str, Any]:
        """Return what the report needs, as JSON values."""
        entrant = self.entrant
        settings = {name: shown(value) for name, value in entrant.settings.items()}
        if entrant.shapes:
            settings["hidden_layer_sizes"] = f"chosen from {', '.join(map(str, entrant.shapes))}"
        objective = {name: value for name, value in entrant.settings.items() if name not in _SEARCH_SETTINGS}
        is_one_search = entrant.settings.get("effort") == "plain" and not entrant.shapes
        return {
            "dataset": self.problem.name,
            "method": entrant.label,
            "options": _options(entrant.method),
            "settings": settings,
            "reference": entrant.is_reference,
            # Training losses can be compared only between experiments that have this in common.
            "objective": fingerprint(objective) if is_one_search else None,
            **vars(self.problem.design),
            "folds": self.problem.n_folds,
            "keys": [run.key for run in self.runs],
        }


def cross(problems: Sequence[StudyProblem], entrants: Sequence[Entrant]) -> list[Experiment]:
    """Put each entrant on each problem that admits it. Refuse what would silently have no effect."""
    experiments = []
    unused = {entrant.label: set(entrant.settings) - {"effort"} for entrant in entrants}
    for problem in problems:
        if not (admitted := list(filter(None, map(problem.admit, entrants)))):
            raise ValueError(f"{entrants[0].label} is a model of a table, and cannot run on {problem.name}.")
        for entrant in admitted:
            experiments.append(Experiment(problem, entrant))
            unused[entrant.label] -= entrant.settings.keys()
    for entrant in entrants:
        if not (own := [each.entrant for each in experiments if each.entrant.label == entrant.label]):
            raise ValueError(f"{entrant.label} is a model of a table, and the study has none.")
        if entrant.shapes and not any(each.shapes for each in own):
            raise ValueError("A hidden size can be chosen only on a table.")
        if names := sorted(unused[entrant.label]):
            hint = " A simulator takes max_steps." if names[0] == "max_evals" else ""
            raise ValueError(f"There is no setting {names[0]!r} for a {problems[0].kind}.{hint}")
    return experiments


def list_runs(experiments: list[Experiment]) -> list[PlannedRun]:
    """List every distinct run. Methods take turns, so a machine that slows down slows them all alike."""
    runs = {run.key: run for experiment in experiments for run in experiment.runs}
    return sorted(runs.values(), key=lambda run: (run.case.repeat, run.case.fold))


def shown(value: Any) -> str:
    return getattr(value, "__qualname__", None) or " ".join(str(value).split())[:200]


def _options(method: Any) -> str:
    options = ", ".join(f"{name}={shown(value)}" for name, value in options_of(method).items())
    return f"{method.name}({options})" + (f", version {method.version}" if hasattr(method, "version") else "")
