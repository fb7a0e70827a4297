"""A Numba simulator's episodes are those of the same environment in Gymnasium."""

import functools
import math
import platform
import random
import re
from dataclasses import replace

import numba
import numpy as np
import pytest
from environments import PENDULUM

from gradless import Network, train_controller
from gradless.compiling import decorators
from gradless.control import EpisodeError, Simulator, evaluate_controller, on_lanes
from gradless.control.trigonometry import with_our_trigonometry


def test_it_scores_a_recurrent_controller_as_gymnasium_does():
    controller = train_controller(PENDULUM, max_steps=5000, hidden_layer_sizes=(5, 3), memory=2, seed=0)
    settings = {"episodes": 40, "max_episode_steps": 25, "seed": 0}
    compiled, plain = (
        evaluate_controller(controller, each, **settings) for each in (PENDULUM, "Pendulum-v1")
    )
    assert compiled == pytest.approx(plain, rel=1e-4)


def test_the_pendulum_swings_up():
    scores = [
        train_controller(PENDULUM, max_steps=2_000_000, episodes=200, seed=seed).score for seed in range(3)
    ]
    assert np.median([score.mean for score in scores]) > -200


def walk(state, action):
    state[0] += action[0] - 1 + np.random.uniform(-0.1, 0.1)  # noqa: NPY002
    if abs(state[0]) > 1000:
        raise ValueError("off the map")
    return -1.0, abs(state[0]) < 0.6


def test_choices_early_ends_and_noise_are_repeatable_and_an_error_is_named():
    walker = Simulator(lambda rng: [rng.choice([-5, 5])], walk, observed=1, actions=3, max_episode_steps=30)
    first, second = (train_controller(walker, max_steps=5000, hidden_layer_sizes=0, seed=0) for _ in range(2))
    assert first.score.mean > -5.5
    assert first.history["return"].tolist() == second.history["return"].tolist()
    with pytest.raises(EpisodeError, match="off the map"):
        evaluate_controller(first, replace(walker, reset=lambda _: [2000]))
    with pytest.raises(EpisodeError, match="reset must return at least 1 numbers"):
        evaluate_controller(first, replace(walker, reset=lambda _: []))


def turn(state, action):
    """It needs its state whole, and reads it at a place that varies."""
    state[0] = math.sin(state[0] + action[0]) + state[1 + int(abs(action[0]) * (len(state) - 2))]
    return np.cos(state).sum() + state @ state, state[0] > 1.5


@pytest.mark.parametrize("length", [3, 50])
def test_a_short_or_a_long_state_is_stepped_as_in_python(length):
    def reset(rng):
        return rng.uniform(-1, 1, length)

    simulator = Simulator(reset, turn, observed=2, actions=[(-1, 1)], max_episode_steps=6)
    controller = train_controller(simulator, max_steps=300, hidden_layer_sizes=0, episodes=0, seed=0)
    firsts = []
    recorded = replace(simulator, reset=lambda rng: firsts.append(reset(rng)) or firsts[-1])
    score, total = evaluate_controller(controller, recorded, episodes=70, seed=0), 0.0
    for state in firsts:
        for _ in range(6):
            reward, has_ended = turn(state, controller.act(state[:2]))
            total += reward
            if has_ended:
                break
    assert score.mean == pytest.approx(total / 70, rel=1e-5)


def mean_return(step, **settings):
    simulator = Simulator(lambda _: (1, 2), step, observed=2, actions=[(-1, 1)], max_episode_steps=1)
    return train_controller(simulator, max_steps=10, seed=0, **settings).score.mean


PRIZE = 1.0


def test_a_step_sees_the_globals_of_each_training(monkeypatch):
    def step(state, action):
        return PRIZE, False

    assert mean_return(step) == 1
    monkeypatch.setitem(globals(), "PRIZE", 2.0)
    assert mean_return(step) == 2


def test_a_step_may_draw_from_pythons_generator_write_a_sine_in_place_and_declare_types():
    @numba.njit(locals={"whole": numba.int32})
    def step(state, action):
        np.sin(state, state)
        whole = 10 * state[0]
        return whole + random.random() / 1000, False

    assert 8 < mean_return(step) == mean_return(step) < 8.001


def not_compiled(number):
    return number


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, _: (state[2], False), "IndexError"),
        (lambda _, action: (action[1], False), "IndexError"),
        (lambda state, _: (not_compiled(state[0]), False), "(?s)not_compiled.*test_simulator.py"),
        (lambda state, _: state[0], "must return a reward and whether the episode has ended, not float64"),
        (functools.partial(turn), "step must be a plain function"),
    ],
)
def test_a_mistake_in_a_step_is_named(step, message):
    with pytest.raises((EpisodeError, TypeError), match=message):
        mean_return(step)


@pytest.mark.skipif(platform.machine() != "x86_64" or on_lanes.LANES < 16, reason="needs AVX's masked stores")
def test_a_step_of_arithmetic_becomes_vector_code(monkeypatch):
    def step(state, action):
        position, speed = state
        state[0] = math.sin(position) + action[0]
        return math.sqrt(abs(speed + position)), position > 5

    kernels = []
    monkeypatch.setattr(decorators, "with_cache", lambda compiled, _: kernels.append(compiled) or compiled)
    mean_return(step)
    assert re.search(r"llvm\.sqrt\.v[48]f64", kernels[0].inspect_llvm(kernels[0].signatures[0]))


def test_a_step_gets_sines_and_cosines_that_are_right_to_the_last_digit():
    def both(angle):
        return math.sin(angle), np.cos(angle)

    ours, rng = numba.njit(with_our_trigonometry(both)), np.random.default_rng(0)
    angles = [*rng.normal(size=5000) * 10 ** rng.uniform(-9, 6, 5000), *np.arange(-9, 9) * np.pi / 4]
    assert np.abs(np.array([ours(angle) for angle in angles]) - list(map(both, angles))).max() <= 2.3e-16
    assert any(ours(angle) != both(angle) for angle in angles), "the library's own were called"
    assert ours(0.0) == (0, 1)
    assert np.abs(ours(1e300)).max() <= 1
    assert np.isnan([ours(np.inf), ours(np.nan)]).all()


def test_compiled_code_can_call_a_network():
    network = Network((3, 40, 5, 2), "logistic")
    forward, weights, row = network.compiled(), network.initial_weights(0), np.array([0.3, -1, 2])
    from_numba = numba.njit(lambda weights, row: forward(weights, row))
    assert from_numba(weights, row) == pytest.approx(network.forward(weights, row), abs=1e-5)
    with pytest.raises(ValueError, match="do not fit"):
        from_numba(weights[1:], row)
