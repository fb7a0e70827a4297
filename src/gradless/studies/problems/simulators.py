"""Simulators. A run trains a controller, and its loss is minus the return of fresh episodes."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from importlib import metadata
from typing import Any

import numpy as np

from gradless.control import Simulator, defaults, train_controller
from gradless.control.tasks import ControlTask, opened
from gradless.methods import EvolutionStrategy
from gradless.search.limits import check_count
from gradless.studies.planning.entrants import Entrant
from gradless.studies.planning.problem import Cancelled, Case, RunRecord, StudyProblem
from gradless.studies.problems.timing import cpu_stopwatch

_OF_THE_POLICY = ("hidden_layer_sizes", "activation")
_SETTINGS = ("max_steps", "max_time", *_OF_THE_POLICY)
_ENGINES = ("gymnasium", "mujoco", "box2d")
_CURVE_POINTS = 100


@dataclass(frozen=True, eq=False)
class Environment(StudyProblem):
    """A task of control, for `compare`. The parameters are those of `train_controller`."""

    kind = "simulator"
    default_repeats = 5
    default_methods = ("evolution-strategy", "cma-es", "random")

    environment: Any
    _: KW_ONLY
    memory: int = 0
    episodes: int = defaults.EPISODES
    max_episode_steps: int | None = None

    def __post_init__(self) -> None:
        check_count("episodes", self.episodes)
        vars(self)["name"] = self.name or self._task.name

    @cached_property
    def _task(self) -> ControlTask:
        """Its `environment` is in a form that any process can run."""
        try:
            with opened(self.environment, self.max_episode_steps) as task:
                return task._replace(environment=task.make or task.environment)
        except ImportError as error:
            raise ValueError(str(error)) from error

    @property
    def recipe(self) -> list[Any]:
        engines = [] if isinstance(self.environment, Simulator) else list(map(_version, _ENGINES))
        return [self._task.environment, engines, self.memory, self.episodes, self.max_episode_steps]

    def describe(self) -> dict[str, Any]:
        name, horizon = self._task.name, self._task.horizon
        return {"about": f"{name}, in episodes of up to {horizon:,} steps, scored on {self.episodes}"}

    def admit(self, entrant: Entrant) -> Entrant | None:
        if entrant.is_reference:
            return None
        settings = entrant.settings_among(*_SETTINGS, "random_state")
        if "max_steps" in settings or "max_time" not in settings:
            settings.pop("max_time", None)
            settings.setdefault("max_steps", defaults.MAX_STEPS)
        return replace(entrant, method=self._method(entrant, settings), settings=settings, shapes=())

    def _method(self, entrant: Entrant, settings: dict[str, Any]) -> Any:
        """As in `train_controller`, a name stands for settings that suit episodes, which options change."""
        options = entrant.options_beside_name
        if options is None or not isinstance(entrant.method, EvolutionStrategy):
            return entrant.method
        steps, policy = settings.get("max_steps", math.inf), entrant.settings_among(*_OF_THE_POLICY)
        return defaults.policy_and_method(self._task, steps, memory=self.memory, options=options, **policy)[1]

    def perform(self, entrant: Entrant, case: Case, cancelled: Cancelled) -> RunRecord:
        own = {name: getattr(self, name) for name in ("memory", "episodes", "max_episode_steps")}
        settings = own | entrant.settings_among(*_SETTINGS) | {"method": entrant.method}
        with cpu_stopwatch() as seconds:
            controller = train_controller(self._task.environment, seed=case.seed, **settings)
            cpu_seconds = seconds()
        assert controller.score is not None
        parts = np.array_split(controller.history, min(len(controller.history), _CURVE_POINTS) or 1)
        parts = [part for part in parts if len(part)]
        return {
            "loss": -controller.score.mean,
            "steps": controller.steps,
            "stop_reason": controller.stop_reason,
            "cpu_seconds": cpu_seconds,
            "curve": {
                "steps": [int(part["steps"][-1]) for part in parts],
                "loss": [-float(part["return"].mean()) for part in parts],
            },
        }


def _version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)
