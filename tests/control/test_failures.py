"""Whatever ends training early gets a clear message, and loses no finished work."""

import time

import environments
import gymnasium
import pytest
from environments import Drift

from gradless import train_controller
from gradless.control import EpisodeError, evaluate_controller, spreading

SETTINGS = {"max_steps": 6000, "max_episode_steps": 20, "seed": 0}


def outcome(controller):
    return controller.layers[0].weights.tolist(), controller.score, controller.history["return"].tolist()


@pytest.mark.parametrize(
    ("failure", "settings", "error", "message"),
    [
        ("raises", {}, EpisodeError, r"failed at step 20 of the episode with seed \d+. KeyError: 'gearbox'"),
        ("nan_reward", {}, EpisodeError, r"reward of nan at step 20 of the episode with seed \d+"),
        ("nan_observation", {}, EpisodeError, "observation whose number 0 is not finite"),
        ("interrupts", {}, KeyboardInterrupt, None),
        ("hangs", {"timeout": 2}, EpisodeError, "hangs: .* within the timeout of 2 s"),
    ],
)
def test_a_failure_keeps_the_controller_and_the_checkpoint(failure, settings, error, message, tmp_path):
    environment = Drift(fails_at=4000, failure=getattr(environments, failure))
    with pytest.raises(error, match=message) as caught:
        train_controller(environment, checkpoint=tmp_path / "run", **SETTINGS, **settings)
    so_far = caught.value.result
    assert (so_far.stop_reason, so_far.score) == ("interrupted", None)
    assert 3800 < so_far.steps < 4000
    assert evaluate_controller(so_far, Drift(), max_episode_steps=20, episodes=30, seed=0).mean > -10

    resumed = train_controller(mended := Drift(), checkpoint=tmp_path / "run", **SETTINGS)
    assert mended.steps == 6000 - so_far.steps + 30 * 20
    assert outcome(resumed) == outcome(train_controller(Drift(), **SETTINGS))


def test_an_observation_that_is_smaller_than_its_space_is_refused():
    environment = gymnasium.wrappers.TransformObservation(gymnasium.make("CartPole-v1"), max, None)
    with pytest.raises(EpisodeError, match=r"the reset .* must be numbers of shape \(4,\)"):
        train_controller(environment, **SETTINGS)


def test_an_environment_that_crashes_its_process_is_named():
    with pytest.raises(EpisodeError, match="crashed its process"):
        train_controller(Drift(fails_at=1, failure=environments.crashes), timeout=30, **SETTINGS)


def test_without_a_timeout_a_hang_is_pointed_out(monkeypatch):
    monkeypatch.setattr(spreading, "PATIENCE", 0.05)
    with pytest.warns(RuntimeWarning, match="may be hanging"), pytest.raises(KeyboardInterrupt):
        train_controller(Drift(fails_at=1, failure=lambda _: environments.interrupts(time.sleep(0.5))))


@pytest.mark.parametrize("method", ["cma-es", "genetic"])
def test_other_methods_resume_on_their_path(method, tmp_path):
    settings = SETTINGS | {"method": method, "max_steps": 16_000}
    train_controller(
        Drift(), checkpoint=tmp_path / "run", callback=lambda so_far: so_far.fraction > 0.4, **settings
    )
    resumed = train_controller(Drift(), checkpoint=tmp_path / "run", **settings | {"seed": None})
    assert outcome(resumed) == outcome(train_controller(Drift(), **settings))


def test_a_larger_budget_goes_on_from_a_finished_checkpoint(tmp_path):
    settings = SETTINGS | {"checkpoint": tmp_path / "run", "episodes": 0}
    first = train_controller(Drift(), **settings)
    longer = train_controller(environment := Drift(), **settings | {"max_steps": 7000})
    assert (longer.steps, environment.steps) == (7000, 1000)
    assert longer.history["return"][len(first.history) :].mean() > -10
    assert train_controller(environment, **settings).steps == 7000
    assert environment.steps == 1000


@pytest.mark.parametrize(("name", "value"), [("seed", 1), ("memory", 2), ("environment", "Pendulum-v1")])
def test_the_checkpoint_of_another_run_is_refused_and_left_alone(name, value, tmp_path):
    settings = SETTINGS | {"environment": Drift(), "checkpoint": tmp_path / "run", "max_steps": 500}
    train_controller(**settings)
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(ValueError, match=f"differs in its {name}"):
        train_controller(**settings | {name: value})
    assert (tmp_path / "run").read_bytes() == before


def test_a_name_may_be_as_a_study_has_it_and_a_missing_function_is_named():
    assert train_controller("gym:CartPole-v1", max_steps=50, episodes=0).steps == 50
    with pytest.raises(ValueError, match="Nor has math a function named world"):
        train_controller("math:world")


def test_a_finished_checkpoint_does_not_answer_for_an_environment_that_has_changed(tmp_path):
    settings = SETTINGS | {"checkpoint": tmp_path / "run", "max_steps": 500}
    for _ in range(2):
        train_controller(lambda: Drift(units=1), **settings)
    with pytest.raises(ValueError, match="code has changed"):
        train_controller(lambda: Drift(units=2), **settings)
    assert train_controller(lambda: Drift(units=2), **settings | {"max_steps": 600}).steps == 600
