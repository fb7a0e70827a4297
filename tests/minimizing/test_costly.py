"""Objectives that are slow or unreliable: errors, timeouts, dead workers and checkpoints."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from gradless import Optimizer, minimize

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SEARCH = {"bounds": [(-5, 5)] * 2, "method": "pso", "max_evals": 60, "seed": 0}


def bowl(x):
    return np.sum((x - 1) ** 2, axis=-1)


def same(a, b):
    return (a.x.tolist(), a.fun, a.nfev) == (b.x.tolist(), b.fun, b.nfev)


def holed():
    return minimize(lambda x: np.nan if x[0] < -3 else bowl(x), **SEARCH)


@pytest.mark.parametrize("workers", [1, map, ThreadPoolExecutor(3)])
def test_a_skipped_error_is_a_failed_trial(workers):
    def fragile(x):
        if x[0] < -3:
            raise OSError("mesh failed")
        return bowl(x)

    result = minimize(fragile, on_error="skip", workers=workers, **SEARCH)
    assert same(result, holed())
    assert (result.trials["error"] == "OSError: mesh failed").equals(result.trials["x0"] < -3)
    assert "evaluations failed, the first with OSError: mesh failed" in result.message
    with pytest.raises(OSError, match="mesh failed") as caught:
        minimize(fragile, workers=workers, **SEARCH)
    assert caught.value.result.fun == caught.value.result.trials["fun"].min()


def test_a_call_that_hangs_is_ended():
    def hanging(x):
        time.sleep(600 * (x[0] < -4.5))
        return np.sum((x - 1) ** 2)

    result = minimize(hanging, [-5, 0], timeout=1.5, **SEARCH | {"max_evals": 8})
    assert result.trials["error"].str.contains("TimeoutError", na=False).equals(result.trials["x0"] < -4.5)
    assert (result.nfev, result.success) == (8, True)


def test_a_dead_worker_is_replaced_and_its_point_is_tried_again(tmp_path):
    def mortal(x):
        if x[0] < -3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return np.sum((x - 1) ** 2)

    assert same(minimize(mortal, workers=2, **SEARCH), minimize(bowl, **SEARCH))
    assert (tmp_path / "died").exists()


def test_a_point_that_kills_two_workers_is_an_error_that_keeps_the_work():
    with pytest.raises(RuntimeError, match="died twice") as caught:
        minimize(lambda x: os._exit(1) if x[0] < -3 else 1.0, workers=2, **SEARCH)
    assert caught.value.result.fun == 1


def test_a_dask_client_serves_as_workers():
    from distributed import Client

    with Client(processes=False, n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        assert same(minimize(bowl, workers=client, **SEARCH), minimize(bowl, **SEARCH))


def test_the_default_keeps_several_workers_supplied_and_its_budget_exact():
    running, most = [], []

    def slow(x):
        running.append(x)
        most.append(len(running))
        time.sleep(0.002)
        running.pop()
        return bowl(x)

    result = minimize(slow, np.zeros(4), workers=ThreadPoolExecutor(3), max_evals=200, seed=0)
    assert (result.nfev, len(most), max(most)) == (200, 200, 3)
    assert result.fun < 1e-6


KILLED = """
import os, signal, sys
from gradless import minimize

def logged(x):
    with open("calls", "a") as calls:
        print(x.tolist(), file=calls)
    if len(open("calls").readlines()) == 37:
        os.kill(os.getpid(), signal.SIGKILL)
    return ((x - 1) ** 2).sum()

minimize(logged, checkpoint="run", **{search})
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_after_a_kill_only_the_call_in_flight_is_repeated(tmp_path):
    command = [sys.executable, "-c", KILLED.format(search=SEARCH)]
    assert subprocess.run(command, cwd=tmp_path).returncode == -signal.SIGKILL
    with (tmp_path / "run.journal").open("ab") as journal:
        journal.write((tmp_path / "run.journal").read_bytes()[:70])
    assert Optimizer.load(tmp_path / "run").result().nfev == 36
    subprocess.run(command, cwd=tmp_path, check=True)
    assert len((tmp_path / "calls").read_text().splitlines()) == 61
    assert same(Optimizer.load(tmp_path / "run").result(), minimize(bowl, **SEARCH))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calls", "run"]


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"method": None},
        {"integrality": [1, 0]},
        {"constraints": {"type": "ineq", "fun": lambda x: -x[0]}},
    ],
)
def test_an_interrupted_run_resumes_as_an_unbroken_one_and_can_be_extended(more, tmp_path):
    calls, settings = [], SEARCH | more | {"checkpoint": tmp_path / "run"}

    def interrupted(x):
        calls.append(x)
        if len(calls) in (1, 9, 40):
            raise KeyboardInterrupt
        return bowl(x)

    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            minimize(interrupted, **settings)
    assert same(minimize(interrupted, **settings), minimize(bowl, **SEARCH | more))
    assert (minimize(interrupted, **settings).nfev, len(calls)) == (60, 63)
    assert (minimize(interrupted, **settings | {"max_evals": 90}).nfev, len(calls)) == (90, 93)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bounds": [(-5, 6)] * 2}, "bounds"),
        ({"bounds": [(-5, 5)] * 3}, "bounds"),
        ({"method": "genetic"}, "method"),
        ({"seed": 1}, "seed"),
        ({"integrality": 1}, "variables"),
        ({"fun": lambda x: bowl(x + 1)}, "another value"),
    ],
)
def test_the_checkpoint_of_another_problem_is_refused_and_left_alone(change, cause, tmp_path):
    settings = SEARCH | {"fun": bowl, "checkpoint": tmp_path / "run"}
    minimize(**settings)
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(ValueError, match=f"checkpoint of another problem: .*{cause}"):
        minimize(**settings | change)
    assert (tmp_path / "run").read_bytes() == before


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="not a saved search"):
        minimize(bowl, checkpoint=tmp_path / "notes", **SEARCH)
    assert (tmp_path / "notes").read_text() == "mine"


def about(settings):
    return lambda x: bowl(x - settings["centre"])


def wrapped(function):
    return lambda x: 2 * function(x)


def above(floor):
    return {"type": "ineq", "fun": lambda x, floor: x[0] - floor, "args": (floor,)}


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("fun", lambda x: bowl(x - (1, 1)), lambda x: bowl(x - (1, 2))),
        ("fun", lambda x: sum((each - 1) ** 2 for each in x), lambda x: sum((each + 1) ** 2 for each in x)),
        ("fun", about({"centre": 1}), about({"centre": 2})),
        ("fun", wrapped(bowl), wrapped(np.sum)),
        ("constraints", LinearConstraint([[1, 1]], 3), LinearConstraint([[1, 1]], 4)),
        ("constraints", LinearConstraint([[1, 1]], 3), LinearConstraint([[1, 2]], 3)),
        ("constraints", {"type": "ineq", "fun": lambda x: x[0]}, {"type": "ineq", "fun": lambda x: x[0] - 2}),
        ("constraints", above(2), above(3)),
    ],
)
def test_a_checkpoint_notices_a_small_edit_of_the_problem(name, first, second, tmp_path):
    settings = SEARCH | {"fun": bowl, "checkpoint": tmp_path / "run"}
    minimize(**settings | {name: first})
    with pytest.raises(ValueError, match="another value"):
        minimize(**settings | {name: second})


CENTRE = 1


def test_a_checkpoint_notices_an_edited_global(tmp_path, monkeypatch):
    settings = SEARCH | {"fun": lambda x: bowl(x - CENTRE), "checkpoint": tmp_path / "run"}
    minimize(**settings)
    monkeypatch.setitem(globals(), "CENTRE", 2)
    with pytest.raises(ValueError, match="another value"):
        minimize(**settings)


def test_a_seeded_noisy_checkpoint_notices_an_edit_and_lets_a_harmless_one_pass(tmp_path):
    settings = SEARCH | {"pass_seed": True, "checkpoint": tmp_path / "run"}
    first = minimize(lambda x, seed: bowl(x) + seed % 7, **settings)
    assert same(minimize(lambda x, seed: seed % 7 + bowl(x), **settings), first)
    with pytest.raises(ValueError, match="another value"):
        minimize(lambda x, seed: bowl(x + 1) + seed % 7, **settings)


def test_noise_that_has_not_been_noticed_yet_is_not_taken_for_an_edit(tmp_path):
    rng, settings = np.random.default_rng(0), SEARCH | {"checkpoint": tmp_path / "run"}
    assert not minimize(lambda x: bowl(x) + rng.normal(), **settings | {"max_evals": 5}).noisy
    assert minimize(lambda x: rng.normal() + bowl(x), **settings).noisy


@pytest.mark.parametrize("method", [None, "pso", "nelder-mead"])
@pytest.mark.parametrize("constraints", [None, LinearConstraint([[1, 1]], ub=2.5)])
@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-6}, {"target": 1.5}])
def test_a_run_that_ended_on_any_limit_goes_on_under_new_ones(limit, constraints, method, tmp_path):
    settings = SEARCH | {"method": method, "constraints": constraints, "max_evals": 400}
    settings |= {"fun": bowl, "checkpoint": tmp_path / "run"}
    first = minimize(**settings | limit)
    assert [first.stop_reason] == list(limit)
    assert same(minimize(**settings | limit), first)
    roomier = minimize(**settings | limit | {"max_evals": 500})
    assert (roomier.nfev, roomier.stop_reason) == (first.nfev, first.stop_reason)
    more = minimize(**settings)
    assert more.trials[: first.nfev].equals(first.trials)
    assert (more.nfev, more.stop_reason, more.fun) == (400, "max_evals", pytest.approx(0, abs=0.05))
    assert same(minimize(**settings), more)
    if method == "nelder-mead" and not constraints:  # whose path owes nothing to its budget
        assert same(more, minimize(**settings | {"checkpoint": None}))


@pytest.mark.parametrize("method", [None, "pso"])
def test_each_limit_may_be_raised_or_lowered(method, tmp_path):
    settings = SEARCH | {"fun": bowl, "method": method, "max_evals": None, "checkpoint": tmp_path / "run"}
    assert [minimize(**settings, max_iter=count).nit for count in (2, 5, 3)] == [2, 5, 5]
    for target in 1e-3, 1e-6, 1.0:
        result = minimize(**settings, target=target)
        assert (result.stop_reason, result.fun <= target) == ("target", True)
    seconds = result.history["seconds"][-1] + 0.02
    longer = minimize(**settings, max_time=seconds)
    assert (longer.stop_reason, longer.nfev > result.nfev) == ("max_time", True)
    assert longer.history["seconds"][-1] >= seconds


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("method", [None, "pso"])
def test_a_run_that_a_callback_stopped_goes_on(noise, method, tmp_path):
    rng, settings = np.random.default_rng(0), SEARCH | {"method": method, "max_evals": 400}
    settings |= {"fun": lambda x: bowl(x) + noise * rng.normal(), "checkpoint": tmp_path / "run"}
    first = minimize(**settings, callback=lambda intermediate_result: intermediate_result.nfev > 60)
    assert first.stop_reason == "callback"
    assert not Optimizer.load(tmp_path / "run").done
    more = minimize(**settings)
    assert more.trials[: first.nfev].equals(first.trials)
    assert (more.nfev, more.stop_reason, more.noisy) == (400, "max_evals", noise > 0)
    assert same(minimize(**settings), more)


def test_a_constraint_that_hangs_at_the_start_is_ended():
    hanging = {"type": "ineq", "fun": lambda x: time.sleep(600)}
    with pytest.raises(ValueError, match=r"constraint failed at the first point \(TimeoutError"):
        minimize(lambda x: 1.0, constraints=hanging, timeout=0.2, **SEARCH)


def test_a_workers_exception_comes_with_its_traceback_and_its_output_is_kept(capfd):
    class Picky(Exception):
        def __init__(self, code, text):
            super().__init__(f"{code}: {text}")

    def failing(x, kind):
        print("meshing")
        raise kind(7, "no mesh")

    with pytest.raises(OSError, match="no mesh") as caught:
        minimize(failing, args=OSError, timeout=60, **SEARCH)
    assert "in failing" in str(caught.value.__cause__)
    assert capfd.readouterr().out == "meshing\n"
    with pytest.raises(RuntimeError, match="Picky: 7: no mesh"):
        minimize(failing, args=Picky, timeout=60, **SEARCH)


def test_a_function_that_cannot_be_sent_to_a_worker_gets_a_message():
    with pytest.raises(TypeError, match="cannot be sent to a worker"):
        minimize(lambda x, lock: 1.0, args=threading.Lock(), workers=2, **SEARCH)


def test_a_short_run_of_the_default_is_not_told_to_use_the_default():
    settings = {"x0": [0.0], "noisy": True, "constraints": LinearConstraint([[1]], 0), "max_evals": 6}
    with ThreadPoolExecutor(2) as pool:
        assert minimize(bowl, workers=pool, seed=0, **settings).nfev == 6


def test_a_workers_cleanups_run(tmp_path):
    points = []

    def write_log():
        time.sleep(0.2)
        (tmp_path / f"{os.getpid()}.log").write_text("".join(points))

    def logging(x):
        if not points:
            atexit.register(write_log)
        points.append(f"{x}\n")
        return np.sum(x**2)

    result = minimize(logging, workers=2, **SEARCH)
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.iterdir()) == result.nfev


ORPHANING = """
import os, signal, subprocess
from gradless import minimize

def simulate(x):
    simulator = subprocess.Popen(["sleep", "60"])
    os.kill(os.getppid(), signal.SIGKILL)
    return simulator.wait()

minimize(simulate, [0.0], timeout=100)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_a_killed_run_leaves_no_worker_and_no_simulator():
    # Either of them would hold the output open.
    run = subprocess.run([sys.executable, "-c", ORPHANING], capture_output=True, timeout=50)
    assert run.returncode == -signal.SIGKILL
