"""The one set of defaults, for every task. docs/controllers.md gives the reasons."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradless.control.policy import Policy
from gradless.control.spaces import Spaces
from gradless.control.tasks import ControlTask
from gradless.methods import EvolutionStrategy, resolve_method
from gradless.methods.registry import with_default
from gradless.model.parts import width_of
from gradless.search import Method, Space
from gradless.search.limits import check_count

MAX_STEPS = 200_000
EPISODES = 30  # that score a result
HIDDEN = 32
HIDDEN_GAIN = 2.5  # the first deviation of a hidden unit's sum: enough for it to bend
MEMORY_GAIN = 0.5  # and of a memory's: small enough for it to fade
EPISODES_FOR_A_WEIGHT = 10  # that the budget must hold, for a hidden layer to repay its weights
EPISODES_FOR_A_PAIR = 1500  # only a budget of thousands of generations is better spent on larger ones
MEMORY_STEP = 0.2  # of the usual step, since the actions cannot learn from a memory that keeps changing
BIAS_STEP = 0.3  # likewise: a larger bias soon holds one posture, or shuts a choice out for good
STEP = 0.45  # of sigma, at first
_STRATEGY = EvolutionStrategy(ranks=False, adam=False, momentum=0.0, schedule="linear", widening=1.5)


def policy_and_method(
    task: ControlTask,
    max_steps: float,
    hidden_layer_sizes: Any = None,
    memory: int = 0,
    activation: str = "tanh",
    method: Any = None,
    options: Mapping[str, Any] | None = None,
) -> tuple[Policy, Method]:
    """What `train_controller`'s parameters stand for, on this task and budget."""
    episodes = max_steps / task.horizon if max_steps < math.inf else 0.0  # that the budget is sure to hold
    policy = _policy_for(task.spaces, hidden_layer_sizes, memory, activation, episodes)
    return policy, _method_for(method, options, policy, episodes)


def _policy_for(spaces: Spaces, hidden: Any, memory: int, activation: str, episodes: float) -> Policy:
    """By default it has a hidden layer only if a budget of so many whole episodes repays one."""
    if hidden is None:
        n_weights = HIDDEN * (width_of(spaces.observations) + width_of(spaces.actions) + 1)
        hidden = (HIDDEN,) if episodes >= EPISODES_FOR_A_WEIGHT * n_weights else ()
    elif isinstance(hidden, numbers.Real | str):
        hidden = (hidden,) if hidden else ()
    return Policy(spaces, hidden, check_count("memory", memory, least=0), activation)


def _method_for(method: Any, options: Mapping[str, Any] | None, policy: Policy, episodes: float) -> Method:
    """By default, augmented random search with a falling step. Its other sizes follow `pairs` and `sigma`."""
    options, head = options or {}, policy.head
    pairs = int(np.clip(max(episodes / EPISODES_FOR_A_PAIR, policy.network.n_weights**0.5 / 3), 4, 64))
    sigma = float(np.clip(1.2 / head.n_targets, 0.1, 1.0))
    strategy = dataclasses.replace(_STRATEGY, pairs=pairs, sigma=sigma)
    if with_default(method, strategy) is not strategy:
        return resolve_method(method, **options)
    chosen: Any = resolve_method(strategy, **options)
    # Following only the better half finds a linear gait sooner, but in other policies it mostly follows luck.
    is_linear = head.quantities.n_outputs and len(policy.network.layers) == 1
    best_pairs = max(chosen.pairs // 2, 1) if is_linear else None
    following = {"best_pairs": best_pairs, "learning_rate": STEP * chosen.sigma}
    return resolve_method(chosen, **{**following, **options})


def space_of(policy: Policy, rng: np.random.Generator) -> Space:
    """It starts by doing nothing, with random hidden units and memory. A step moves each sum by about 1."""
    network, head = policy.network, policy.head
    scale = np.zeros(network.n_weights)
    for layer in network.neurons(scale):
        layer[:] = layer.shape[1] ** -0.5
    start = rng.normal(0, scale)
    *hidden, last = network.neurons(start)
    last[: head.n_outputs] = 0.0
    last[head.n_outputs :] *= MEMORY_GAIN
    if hidden:
        hidden[0] *= HIDDEN_GAIN
    steps = network.neurons(scale)[-1]
    steps[: head.n_outputs, -1] *= BIAS_STEP
    steps[head.n_outputs :] *= MEMORY_STEP
    return Space.around(start, scale=scale, has_many_minima=True)._replace(is_noisy=True)
