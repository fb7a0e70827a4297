"""`gradless control`, and the other commands on what it saves."""

import os
import signal
from pathlib import Path

import pytest
from environments import Drift

from gradless import load

DRIFT = "--max-steps 6000 --max-episode-steps 20 --hidden 0"


def test_a_controller_is_trained_evaluated_and_exported(run):
    report = run("control CartPole-v1 --max-steps 2e4 --hidden 4 --memory 1 --plot c.svg --json").json()
    assert (report["layer_sizes"], report["steps"], report["model"]) == (
        [5, 4, 3],
        20_000,
        "CartPole-v1.safetensors",
    )
    assert tuple(report["return"].values()) == load(report["model"]).score
    assert "<svg" in Path("c.svg").read_text()
    again = run("evaluate CartPole-v1.safetensors CartPole-v1 --episodes 12 --json").json()["return"]
    assert again["episodes"] == 12
    assert again["mean"] == pytest.approx(report["return"]["mean"], rel=0.3)
    assert "pole_act(" in run("export CartPole-v1.safetensors -o pole.h --test-vectors check.h").out
    assert "does not fit Acrobot-v1" in run("evaluate CartPole-v1.safetensors Acrobot-v1").err


def test_a_failing_environment_gets_one_message_and_the_controller_is_saved(run):
    code, out, err = run(f"control environments:failing_late {DRIFT} -o m")
    assert code == 2
    assert "Error: The environment gave a reward of nan" in err
    assert "not measured" in out
    assert load("m").steps > 1800


def test_a_signal_saves_the_controller_and_the_checkpoint_goes_on(run, monkeypatch):
    stopped = Drift(fails_at=3000, failure=lambda _: os.kill(os.getpid(), signal.SIGTERM))
    monkeypatch.setattr("environments.mine", lambda: stopped, raising=False)
    assert run(line := f"control environments:mine {DRIFT} -o m --checkpoint c").code == 128 + signal.SIGTERM
    assert 2800 < load("m").steps < 3000
    stopped.fails_at = 10**9
    assert "95% interval" in run(line).out
    assert stopped.steps < 6200 + 30 * 20


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("control Nowhere-v0", "cannot make 'Nowhere-v0'"),
        ("control nowhere:make", "No module named 'nowhere'"),
        ("control CartPole-v1 -o m --checkpoint m", "also uses that file"),
        ("control CartPole-v1 --plot curve.txt", "--plot takes"),
        ("control CartPole-v1 --hidden 4/8", "one shape"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, line, message):
    code, _, err = run(line)
    assert (code, list(Path().iterdir())) == (2, [])
    assert message in err


def test_every_count_may_be_written_with_an_exponent(run):
    assert run("compare iris --methods random --folds 2e0 --max-evals 1e2 --json").json()["runs"] == 2
    assert run("control CartPole-v1 --max-steps 1e2 --episodes 1e1 --json").json()["return"]["episodes"] == 10
    for count in "1.5", "inf", "many":
        assert f"'{count}' is not a whole number" in run(f"train iris --max-evals {count}").err
