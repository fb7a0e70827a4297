"""Whatever the user gave as an environment: what it is like, and how any process gets one of its own."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gradless.control.episodes import Player
from gradless.control.gymnasium_players import InEnvironment, InVector
from gradless.control.policy import Policy
from gradless.control.simulator import InSimulator, Simulator
from gradless.control.spaces import Spaces
from gradless.search.limits import check_count

MOST_STEPS = 1_000_000  # of an episode, whose every reward is kept
DEFAULT_LIMIT = 10_000  # steps, where neither the environment nor the user states a limit


class ControlTask(NamedTuple):
    name: str
    spaces: Spaces
    limit: int | None  # of an episode's steps
    environment: Any  # this process's
    make: Callable[[], Any] | None  # None if the user made it. Workers then get copies, and it is left open.

    @property
    def horizon(self) -> int:
        return self.limit or DEFAULT_LIMIT

    @property
    def code(self) -> Any:
        """What holds the environment's rules, and none of its changing state."""
        if isinstance(self.environment, Simulator):
            return self.environment
        return [self.make, type(self.environment.unwrapped)]


@contextlib.contextmanager
def opened(given: Any, max_episode_steps: int | None) -> Iterator[ControlTask]:
    limit = None if max_episode_steps is None else check_count("max_episode_steps", max_episode_steps)
    environment, make = _made(given, limit)
    try:
        task = _task(environment, make, limit)
        if task.horizon > MOST_STEPS:
            raise ValueError(
                f"An episode may last {task.horizon:,} steps, and the limit is {MOST_STEPS:,}. "
                "Give a smaller max_episode_steps."
            )
        yield task
    finally:
        if make is not None:
            close(environment)


def close(environment: Any) -> None:
    if hasattr(environment, "close"):  # a simulator holds nothing
        environment.close()


def _task(environment: Any, make: Callable[[], Any] | None, limit: int | None) -> ControlTask:
    if isinstance(environment, Simulator):
        limit = limit or check_count("max_episode_steps", environment.max_episode_steps)
        return ControlTask("simulator", environment.spaces, limit, environment, make)
    gymnasium = _gymnasium()
    if isinstance(environment, gymnasium.Env):
        spaces = Spaces.of(environment.observation_space, environment.action_space)
    elif isinstance(environment, gymnasium.vector.VectorEnv):
        spaces = Spaces.of(environment.single_observation_space, environment.single_action_space)
    else:
        raise TypeError(
            "The environment must be a Gymnasium id, a Gymnasium environment, a Simulator, or a function "
            f"that makes one, not {environment!r}."
        )
    spec = environment.spec
    name = spec.id if spec else type(environment.unwrapped).__name__
    limits = [each for each in (limit, _own_limit(environment)) if each]
    return ControlTask(name, spaces, min(limits, default=None), environment, make)


def player_of(environment: Any, policy: Policy) -> Player:
    if isinstance(environment, Simulator):
        return InSimulator(environment, policy)
    is_vector = isinstance(environment, _gymnasium().vector.VectorEnv)
    return (InVector if is_vector else InEnvironment)(environment, policy)


def _own_limit(environment: Any) -> int | None:
    is_several = hasattr(environment.unwrapped, "get_attr")
    spec = environment.unwrapped.get_attr("spec")[0] if is_several else environment.spec
    return spec and spec.max_episode_steps


def _made(given: Any, limit: int | None) -> tuple[Any, Callable[[], Any] | None]:
    if isinstance(given, str):
        given = given.strip().removeprefix("gym:")  # as a study names it
        given = _function_named(given) or given
    if not isinstance(given, str):
        return (given(), given) if callable(given) else (given, None)
    gymnasium = _gymnasium()
    try:
        environment = gymnasium.make(given, max_episode_steps=limit, disable_env_checker=True)
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        raise ImportError(f"{given} needs a package that is missing. {error}") from error
    except gymnasium.error.Error as error:
        module, _, name = given.rpartition(":")
        nor = f" Nor has {module} a function named {name}." if module and name.isidentifier() else ""
        raise ValueError(f"Gymnasium cannot make {given!r}. {error}{nor}") from None
    return environment, functools.partial(gymnasium.make, environment.spec)  # a worker may not know the id


def _function_named(name: str) -> Any:
    """What "module:function" names. Gymnasium has a use of its own for "module:Id-v0"."""
    try:
        return pkgutil.resolve_name(name) if ":" in name else None
    except (ValueError, AttributeError):
        return None


def _gymnasium() -> Any:
    try:
        import gymnasium
    except ImportError:
        raise ImportError("Environments need Gymnasium: pip install 'gradless[control]'") from None
    return gymnasium
