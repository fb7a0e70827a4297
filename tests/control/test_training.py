"""Training learns, within its budget, and gives one result for one seed."""

import itertools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from controllers import CASES, random_controller
from environments import Drift, blind_cartpole
from gymnasium.spaces import Dict, Discrete, Text, flatten
from matplotlib.figure import Figure

from gradless import train_controller
from gradless.control import evaluate_controller, plot_learning_curve
from gradless.control.gymnasium_players import InEnvironment
from gradless.methods import METHODS, EvolutionStrategy

SHORT = {"max_episode_steps": 20, "seed": 0}


def weights_of(controller):
    return [
        np.append(*layer[:2]).tolist() for layer in controller.layers
    ], controller.encoder.scaler.scale.tolist()


def test_cartpole_is_balanced_in_the_users_own_loop():
    controller, environment = (
        train_controller("CartPole-v1", max_steps=30_000, seed=0),
        gymnasium.make("CartPole-v1"),
    )
    assert controller.score.mean > 475
    observation, _ = environment.reset(seed=7)
    for _ in range(500):
        observation, _, has_fallen, _, _ = environment.step(controller.act(observation))
        assert not has_fallen


def test_memory_balances_cartpole_without_its_velocities():
    without, recurrent = (
        train_controller(blind_cartpole, max_steps=steps, memory=memory, episodes=10, seed=0)
        for memory, steps in ((0, 30_000), (4, 100_000))
    )
    assert without.score.mean < 100
    assert recurrent.score.mean > 475


@pytest.mark.parametrize(("units", "origin"), [(1, 0), (1e-4, 0), (1e3, 1e7)])
def test_the_units_of_observations_do_not_matter(units, origin):
    assert train_controller(Drift(units, origin), max_steps=8000, **SHORT).score.mean > -6


@pytest.mark.parametrize("method", [*METHODS, EvolutionStrategy(pairs=3)], ids=str)
def test_every_method_does_better_than_nothing(method):
    controller = train_controller(Drift(), method=method, hidden_layer_sizes=(), max_steps=16_000, **SHORT)
    assert controller.score.mean > -20  # the start earns about -45


@pytest.mark.parametrize("max_steps", [1, 50, 1001])
def test_the_budget_of_steps_is_exact_and_the_score_is_from_fresh_seeds(max_steps):
    environment = Drift()
    controller = train_controller(environment, max_steps=max_steps, episodes=7, **SHORT)
    assert (controller.steps, controller.stop_reason) == (max_steps, "max_steps")
    assert environment.steps == max_steps + 7 * 20
    assert len(set(environment.seeds[-7:]) - set(environment.seeds[:-7])) == 7


def test_a_budget_of_seconds_covers_the_score_too():
    class Slow(Drift):
        def reset(self, **keywords):
            time.sleep(0.01)
            return super().reset(**keywords)

    controller = train_controller(Slow(), max_time=0.5, episodes=1000, **SHORT)
    assert controller.stop_reason == "max_time"
    assert 5 <= controller.score.episodes < 20


def test_a_callback_sees_the_progress_and_may_stop(capsys):
    seen = []

    def watch(progress):
        seen.append(progress)
        return progress.fraction > 0.5

    controller = train_controller(Drift(), max_steps=2000, callback=watch, progress=True, **SHORT)
    assert controller.stop_reason == "callback"
    assert 1000 < controller.steps == seen[-1].steps < 1200
    assert controller.history["return"].tolist() == [progress.mean_return for progress in seen]
    assert f"{controller.steps:,} steps" in capsys.readouterr().err
    curve = plot_learning_curve(controller, ax=Figure().subplots())
    assert curve.lines[0].get_xdata().tolist() == [progress.steps for progress in seen]


def test_a_seed_gives_one_result_however_the_episodes_are_spread():
    distributed = pytest.importorskip("distributed")

    def result(environment="CartPole-v1", seed=3, **how):
        controller = train_controller(environment, max_steps=3000, memory=1, episodes=5, seed=seed, **how)
        return weights_of(controller), controller.score

    alone = result()
    assert result(seed=4) != alone
    assert result(n_jobs=2) == alone
    assert result(gymnasium.make_vec("CartPole-v1", 3, "sync")) == alone
    with ThreadPoolExecutor(3) as threads:
        assert result(gymnasium.make("CartPole-v1"), n_jobs=threads) == alone
    with distributed.Client(processes=False, threads_per_worker=2, dashboard_address=None) as client:
        assert result(n_jobs=client) == alone


def test_a_vector_environment_that_takes_one_seed_will_do():
    assert train_controller(gymnasium.make_vec("CartPole-v1", 8), max_steps=10_000, seed=0).score.mean > 100


class Echo(gymnasium.Env):
    """Shows random observations, and keeps them with the actions that they got."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space, self.shown, self.actions = (
            observation_space,
            action_space,
            [],
            [],
        )

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.shown, self.actions = [self.observation_space.sample()], []
        return self.shown[0], {}

    def step(self, action):
        assert action in self.action_space
        self.actions.append(action)
        self.shown.append(self.observation_space.sample())
        return self.shown[-1], np.float32([1]), False, False, {}


@pytest.mark.parametrize("case", CASES)
def test_compiled_episodes_take_the_actions_of_act(case):
    controller, environment = random_controller(case), Echo(*CASES[case][:2])
    assert evaluate_controller(controller, environment, episodes=2, **SHORT).mean == 20
    for observation, action in zip(environment.shown, environment.actions, strict=False):
        expected = flatten(environment.action_space, controller.act(observation))
        np.testing.assert_allclose(flatten(environment.action_space, action), expected, atol=1e-4)


def test_a_choice_is_learned_from_a_dictionary():
    class Quiz(Echo):
        def step(self, action):
            return self.shown[0], action["say"] == self.shown[0]["cue"] + 1, True, False, {}

    quiz = Quiz(Dict(cue=Discrete(3)), Dict(say=Discrete(3, start=1)))
    controller = train_controller(quiz, max_steps=1500, max_episode_steps=1, hidden_layer_sizes=(), seed=0)
    assert [controller.act({"cue": cue}) for cue in range(3)] == [{"say": 1}, {"say": 2}, {"say": 3}]


@pytest.mark.parametrize(
    ("environment", "settings", "error", "message"),
    [
        ("CartPol-v1", {}, ValueError, "cannot make 'CartPol-v1'.*Did you mean: `CartPole`"),
        ("CartPole-v9", {}, ValueError, "v9"),
        (3, {}, TypeError, "must be a Gymnasium id"),
        (Echo(Dict(words=Text(5)), Discrete(2)), {}, ValueError, "observation space holds Text"),
        (Drift(), {"max_steps": 0}, ValueError, "max_steps must be at least 1"),
        (Drift(), {"max_episode_steps": 10**9}, ValueError, "the limit is 1,000,000"),
        (Drift(), {"timeout": -1}, ValueError, "timeout must be a positive"),
        (Drift(), {"n_jobs": 0}, ValueError, "n_jobs must be at least 1"),
        (Drift(), {"options": {"pair": 3}}, ValueError, "Did you mean 'pairs'"),
    ],
)
def test_bad_input_is_named(environment, settings, error, message):
    with pytest.raises(error, match=message) as caught:
        train_controller(environment, **settings)
    assert caught.value.result is None


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ImportError, match=r"gradless\[control\]"):
        train_controller("CartPole-v1")


def test_a_controller_is_not_evaluated_where_it_does_not_fit():
    with pytest.raises(ValueError, match=r"does not fit CartPole-v1.*shape \(3,\).*shape \(4,\)"):
        evaluate_controller(random_controller("linear"), "CartPole-v1")


def test_an_episode_with_no_end_is_cut_with_a_warning():
    with pytest.warns(RuntimeWarning, match="cut at 10,000 steps"):
        train_controller(Drift(), max_steps=100, episodes=1)


def test_a_worker_imports_only_what_an_episode_needs():
    code = "import sys, gradless.control.spreading; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy.optimize", "gradless.methods"} & set(loaded.split())


def test_policies_that_all_outlive_a_cut_play_again_in_full(monkeypatch):
    played, play = [], InEnvironment.play

    def recorded(self, batch):
        played.append((batch, play(self, batch)))
        return played[-1][1]

    monkeypatch.setattr(InEnvironment, "play", recorded)
    train_controller("CartPole-v1", max_steps=30_000, episodes=0, seed=0)
    after_ties = [
        (batch, following)
        for (batch, episodes), (following, _) in itertools.pairwise(played[1:])
        if batch.horizon < 500 and len(batch.seeds) == len(following.seeds) == 8 and episodes.is_cut.all()
    ]
    assert after_ties
    for batch, following in after_ties:
        assert following.horizon == 500
        assert (following.weights == batch.weights).all()
