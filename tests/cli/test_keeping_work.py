"""Signals, redirections and other runs lose no model, and overwrite nothing of the user's."""

import contextlib
import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gradless import load
from gradless.cli import training

HEED_HANGUPS = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"  # the tests may run under nohup
COMMAND = [sys.executable, "-c", f"{HEED_HANGUPS}; from gradless.cli import main; main()"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_best_model_and_training_can_go_on(run, stop):
    line = "train wine --max-time 600 --tol 0 --method annealing --verbose -o first --json"
    with subprocess.Popen(
        [*COMMAND, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        reports = (line for line in process.stderr if "evaluations" in line)
        next(reports), next(reports)
        process.send_signal(stop)
        report = json.loads(process.communicate()[0])
    assert (process.returncode, report["stop_reason"]) == (128 + stop, "interrupted")
    assert load("first").loss_ == report["loss"]
    resumed = run("train wine --resume first --method coordinate --max-evals 300 -o second --json").json()
    assert resumed["loss"] <= report["loss"]
    assert resumed["held_out"] is None


def test_a_second_signal_breaks_off_and_still_saves(run, monkeypatch):
    @contextlib.contextmanager
    def impatient(_):
        def show(progress):
            if progress.evaluations > 1000:
                signal.raise_signal(signal.SIGINT)
                signal.raise_signal(signal.SIGINT)

        yield show

    monkeypatch.setattr(training, "fit_progress", impatient)
    result = run("train wine --max-time 600 --tol 0 --method annealing -o m --json")
    assert (result.code, json.loads(result.out)["loss"]) == (130, load("m").loss_)


def test_a_run_that_finishes_meanwhile_keeps_its_file(run, monkeypatch):
    @contextlib.contextmanager
    def overtaken(_):
        Path("iris.safetensors").write_bytes(b"another run's model")
        yield lambda progress: None

    monkeypatch.setattr(training, "fit_progress", overtaken)
    assert run("train iris --holdout 0 --json").json()["model"] == "iris-2.safetensors"
    assert Path("iris.safetensors").read_bytes() == b"another run's model"


def shell(line):
    return subprocess.run(f"{shlex.join(COMMAND)} {line}", shell=True, capture_output=True, text=True)


def test_output_that_the_shell_redirects_is_appended_and_holds_nothing_else(run, shop):
    Path("log").write_text("earlier\n")
    assert shell("predict shop.model shop.csv -o /dev/stdout >> log").returncode == 0
    assert Path("log").read_text() == "earlier\n" + run("predict shop.model shop.csv").out
    run("export shop.model -o m.h")
    assert "Flash" in shell("export shop.model --to c --name m -o /dev/stdout > piped.h").stderr
    assert Path("piped.h").read_text() == Path("m.h").read_text()
    assert "Saved" in shell("train iris --holdout 0 -o - > piped.model").stderr
    assert len(load("piped.model").classes_) == 3


@pytest.mark.parametrize(
    "line",
    [
        "predict shop.model shop.csv >> shop.csv",
        "predict shop.model - -o shop.csv < shop.csv",
        "export shop.model --to c -o /dev/stdout >> shop.model",
        "train iris -o shop.csv >> shop.csv",
    ],
)
def test_a_redirection_cannot_make_an_input_an_output(shop, line):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "Cannot write" in shell(line).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_whose_disk_is_full_is_saved_elsewhere(run):
    result = run("train iris -o /dev/full")
    assert (result.code, len(load("iris.safetensors").classes_)) == (2, 3)
    assert "saved as iris.safetensors" in result.err
    assert "No space left" in result.err


def test_notes_that_cannot_be_written_lose_no_model(run):
    shell("train iris --holdout 0 -o m 2> /dev/full")
    assert len(load("m").classes_) == 3
