"""Train a controller against a simulator: no table, no gradient. Needs Gymnasium.

python examples/cartpole.py [SEED ...]
"""

import sys

import gymnasium
import numpy as np

from gradless import Network, minimize

network = Network((4, 8, 1), activation="tanh")
world = gymnasium.make("CartPole-v1")
TYPICAL = np.array([1.0, 1.0, 0.1, 1.0])  # position, speed, angle and spin, to bring them to one scale


def steps_balanced(weights, episode, reach=0.05):
    state, _ = world.reset(seed=episode, options={"low": -reach, "high": reach})
    for step in range(500):
        push_right = network.forward(weights, state / TYPICAL)[0] > 0
        state, _, has_fallen, _, _ = world.step(int(push_right))
        if has_fallen:
            return step + 1
    return 500


def steps_lost(weights):
    """Training starts are harder than the usual ones, so a controller that passes has a margin."""
    for episode in range(10):
        if (steps := steps_balanced(weights, episode, reach=0.15)) < 500:
            return 5000 - 500 * episode - steps
    return 0


for seed in map(int, sys.argv[1:] or [0]):
    start = network.initial_weights(seed)
    result = minimize(steps_lost, start, method="cma-es", target=0, max_evals=3000, seed=seed)
    score = np.mean([steps_balanced(result.x, episode) for episode in range(1000, 1100)])
    print(f"seed {seed}: {result.nfev} evaluations, then {score:.1f} steps on average in 100 fresh episodes")
    assert score >= 475
