"""`train_controller` and `evaluate_controller`."""

import contextlib
import dataclasses
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gradless.control import defaults
from gradless.control.budget import TrainingBudget
from gradless.control.checkpoint import Checkpoint
from gradless.control.converting import policy_of
from gradless.control.scoring import score
from gradless.control.spreading import playing
from gradless.control.tasks import opened
from gradless.control.training import Training, TrainingProgress
from gradless.fingerprints import in_use
from gradless.minimizing.settings import drawn_seed
from gradless.model import Controller, Score
from gradless.progress import Show, progress_bar
from gradless.search.limits import check_count, check_seconds

_SCORING_SHARE = 0.1  # of max_time


def train_controller(
    environment: Any,
    *,
    max_steps: int | None = None,
    max_time: float | None = None,
    hidden_layer_sizes: int | Sequence[int] | None = None,
    memory: int = 0,
    activation: str = "tanh",
    method: Any = None,
    options: Mapping[str, Any] | None = None,
    episodes: int = defaults.EPISODES,
    max_episode_steps: int | None = None,
    seed: Any = None,
    n_jobs: Any = None,
    timeout: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callback: Callable[[TrainingProgress], Any] | None = None,
    progress: bool = False,
) -> Controller:
    """Search for a network that earns a high return in an environment.

    >>> controller = train_controller("CartPole-v1", max_steps=20_000, seed=0)
    >>> controller.score.mean > 475
    True

    Parameters
    ----------
    environment
        A Gymnasium id, environment or vector environment; a `Simulator`; or a function that makes one.
    max_steps, max_time : optional
        The budget, in the environment's steps or in seconds. With neither, 200,000 steps.
    hidden_layer_sizes : int or sequence of int, optional
        `()` is a linear policy. By default it is linear, or 32 units if `max_steps` is enough for them.
    memory : int
        How many numbers the policy passes from one step to the next, which makes it recurrent.
    activation : str
        Of the hidden units.
    method, options : optional
        As in `minimize`. The default is "evolution-strategy", with settings that suit episodes.
    episodes : int
        The fresh episodes that score the result, on top of `max_steps`. 0 leaves it unscored.
    max_episode_steps : int, optional
        By default the environment's own limit, or else 10,000.
    seed : int or numpy.random.Generator, optional
        With a budget in steps, one seed gives one result however the episodes are spread.
    n_jobs : int or executor, optional
        Play episodes on this many processes (-1 for all cores), on an executor, or on a Dask client.
    timeout : float, optional
        Seconds after which an episode is taken to hang, and is ended. Episodes then run in another process.
    checkpoint : path, optional
        Keep the training in this file, and resume from the file if it exists.
    callback : callable, optional
        Gets `fraction`, `steps`, `seconds` and `mean_return` after each batch. Return True to stop.
    progress : bool
        Show a bar on standard error.

    Returns
    -------
    Controller
        With `reset`, `act`, `score`, `steps`, `stop_reason` and `history`. Any exception that leaves this
        function, Ctrl-C included, carries the controller so far as `error.result`: None if there is none.
    """
    training = None
    try:
        episodes = check_count("episodes", episodes, least=0)
        budget = _budget(max_steps, max_time, episodes)
        file = None if checkpoint is None else Checkpoint(checkpoint)
        saved = file.saved if file else {}
        seed = saved["seed"] if saved and seed is None else drawn_seed(seed)
        hidden = saved.get("hidden_layer_sizes") if hidden_layer_sizes is None else hidden_layer_sizes
        with contextlib.ExitStack() as stack:
            task = stack.enter_context(opened(environment, max_episode_steps))
            policy, chosen = defaults.policy_and_method(
                task, budget.steps, hidden, memory, activation, method, options
            )
            player = stack.enter_context(playing(task, policy, n_jobs, timeout))
            begun = Training(policy, task.horizon, chosen, budget, seed)
            if file:
                (code,) = stack.enter_context(in_use([task.code]))
                file.attach(begun, task.name, code)
                stack.callback(file.write)
            training = begun  # only now can it be a result
            show = stack.enter_context(progress_bar()) if progress else None
            training.run(player, _observer(file, show, callback))
            controller = training.controller()
            if not episodes:
                return controller
            deadline = max_time and time.perf_counter() + max_time - training.state.seconds
            return dataclasses.replace(
                controller, score=score(player, task, controller, episodes, seed, deadline)
            )
    except BaseException as error:
        vars(error)["result"] = training.controller() if training and training.state.n_batches else None
        raise


def evaluate_controller(
    controller: Controller,
    environment: Any,
    *,
    episodes: int = 100,
    max_episode_steps: int | None = None,
    seed: Any = None,
    n_jobs: Any = None,
    timeout: float | None = None,
) -> Score:
    """The mean return of fresh episodes, with a 95% interval. The parameters are `train_controller`'s."""
    if not isinstance(controller, Controller):
        raise TypeError(f"Only a controller can be evaluated in an environment, not {controller!r}.")
    episodes, policy = check_count("episodes", episodes), policy_of(controller)
    with opened(environment, max_episode_steps) as task:
        policy.spaces.check_fit(task.spaces, task.name)
        with playing(task, policy, n_jobs, timeout) as player:
            return score(player, task, controller, episodes, drawn_seed(seed))


def _budget(max_steps: int | None, max_time: float | None, episodes: int) -> TrainingBudget:
    check_seconds("max_time", max_time)
    if max_steps is None and max_time is None:
        max_steps = defaults.MAX_STEPS
    training_share = 1 - _SCORING_SHARE if episodes else 1.0
    return TrainingBudget(
        math.inf if max_steps is None else check_count("max_steps", max_steps),
        math.inf if max_time is None else max_time * training_share,
    )


def _observer(
    file: Checkpoint | None, show: Show | None, callback: Any
) -> Callable[[TrainingProgress], bool]:
    def observe(progress: TrainingProgress) -> bool:
        if file:
            file.keep()
        if show:
            show(progress.fraction, str(progress))
        return callback is not None and callback(progress) in (True, np.True_)

    return observe
