"""Controllers with random weights, on spaces of every kind."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from gradless.control.converting import controller_of
from gradless.control.policy import Policy
from gradless.control.spaces import Spaces

MIXED_OBSERVATIONS = Dict(
    {
        'arm "*/': Box(-3, 3, (2, 2), np.float64),
        "mode": Discrete(3, start=-1),
        "panel": Tuple([MultiBinary(2), MultiDiscrete([2, 3], start=[1, 0])]),
    }
)
MIXED_ACTIONS = Dict(
    {
        "gear": Discrete(3, start=1),
        "push": Box(np.float32([-1, 0, 2]), np.float32([1, np.inf, 2.5])),
        "switches": Tuple([MultiBinary(2), Box(-1, 2, (1,), np.int32), Box(0, 9, ())]),
    }
)
# The observation space, the action space, the hidden layers, the memory and the activation.
CASES = {
    "linear": (Box(-2, 2, (3,)), Box(-2, 2, (2,)), (), 0, "tanh"),
    "one choice": (Box(-2, 2, (4,)), Discrete(3), (5,), 0, "relu"),
    "recurrent": (Discrete(4), Box(-1, 3, (1,)), (), 2, "tanh"),
    "mixed": (MIXED_OBSERVATIONS, MIXED_ACTIONS, (40, 6), 3, "tanh"),
}


def random_controller(case, **record):
    observation_space, action_space, *shape = CASES[case]
    policy, rng = Policy(Spaces.of(observation_space, action_space), *shape), np.random.default_rng(1)
    offset, scale = rng.normal(0, 0.3, policy.n_observed), rng.uniform(0.5, 1.5, policy.n_observed)
    return controller_of(policy, policy.network.initial_weights(1), offset, scale, **record)


def random_observations(case, count=60):
    space = CASES[case][0]
    space.seed(0)
    return [space.sample() for _ in range(count)]
