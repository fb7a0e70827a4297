"""Ask and tell, and saved searches."""

import dataclasses
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest

from gradless import Optimizer, minimize
from gradless.methods import METHODS
from gradless.minimizing import saved
from gradless.minimizing.saved import SavedSearch

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BOX = [(-5, 5), (2, 2), (-5, 5), (-5, 5)]


def ripple(x):
    return np.sum(x * x - np.cos(5 * x))


class Drift:
    def start(self, space, rng):
        self.centre, self.rng = space.start, rng

    def ask(self):
        return self.rng.normal(self.centre, 0.3, (7, len(self.centre)))

    def tell(self, points, values):
        self.centre = points[values.argmin()]


def run(optimizer, evaluations=10**9):
    """Tell at most so many values, even if that ends within a batch."""
    while not optimizer.done and evaluations:
        points = optimizer.ask()[:evaluations]
        optimizer.tell([ripple(x) for x in points])
        evaluations -= len(points)
    return optimizer


def outcome(result):
    return result.x.tolist(), result.fun, result.nfev, result.nit, result.history["loss"].tolist()


@pytest.mark.parametrize("method", [*METHODS, Drift()])
def test_a_search_that_is_saved_and_resumed_ends_as_an_unbroken_one(method, tmp_path):
    settings = {"bounds": BOX, "method": method, "max_evals": 500, "seed": 4}
    optimizer = Optimizer(**settings)
    for evaluations in 0, 1, 36, 200, 500:
        run(optimizer, evaluations).save(tmp_path / "search")
        optimizer = Optimizer.load(tmp_path / "search", None if isinstance(method, str) else method)
    assert optimizer.done
    assert outcome(optimizer.result()) == outcome(minimize(ripple, **settings))


def test_an_unseeded_search_resumes_with_its_options_and_its_points_still_out(tmp_path):
    optimizer = run(Optimizer(bounds=BOX, method="pso", options={"population_size": 9}, max_evals=99), 30)
    values = [ripple(x) for x in optimizer.ask()]
    optimizer.save(tmp_path / "search")
    copies = [Optimizer.load(tmp_path / "search"), pickle.loads(pickle.dumps(optimizer)), optimizer]
    for copy in copies:
        copy.tell(values)
    first, *others = (outcome(run(copy).result()) for copy in copies)
    assert others == [first, first]


@pytest.mark.parametrize("evaluations", [0, 30, 200])
def test_a_search_whose_method_has_changed_keeps_its_best_its_points_and_its_budget(evaluations, tmp_path):
    path = tmp_path / "search"
    old = run(Optimizer(bounds=BOX, method="random", max_evals=200, seed=0), evaluations)
    out = old.ask()
    old.save(path)
    changed = dataclasses.replace(SavedSearch.read(path), method="pso", options={"since_removed": 1})
    dataclasses.replace(changed, start=changed.start + np.array([1, 0, 0, 0])).write(path)
    for _ in range(2):  # it can be saved again at once
        with pytest.warns(RuntimeWarning, match="starts afresh from the best point"):
            new = Optimizer.load(path)
        assert (new.ask().tolist(), new.result().nfev) == (out.tolist(), evaluations)
        assert new.result().x.tolist() == old.result().x.tolist()
        new.save(path)
        if evaluations in (0, 200):
            break
    new.tell([-9.0] * len(out))
    run(new, 5).save(path)
    result = run(Optimizer.load(path)).result()
    assert result.nfev == result.history["evaluations"][-1] == 200
    assert (result.x.tolist(), result.fun) == (
        (out[0].tolist(), -9) if len(out) else outcome(old.result())[:2]
    )


def test_a_search_saved_in_format_1_still_opens():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*starts afresh")  # the method is free to improve
        optimizer = Optimizer.load(Path(__file__).with_name("search-format-1.safetensors"))
    before = optimizer.result()
    assert (before.nfev, before.x[1], before.fun) == (25, 2, pytest.approx(ripple(before.x)))
    optimizer.tell([ripple(x) for x in optimizer.ask()])
    after = run(optimizer).result()
    assert after.nfev == 400
    assert after.fun < before.fun


def test_a_search_saved_before_its_method_had_restarts_keeps_its_path():
    optimizer = Optimizer.load(Path(__file__).with_name("search-format-1-without-restarts.safetensors"))
    assert optimizer.result().nfev == 1800
    settings = {"bounds": BOX, "method": "differential-evolution", "max_evals": 9000, "seed": 1}
    unbroken = minimize(ripple, options={"population_size": 5, "restarts": 0}, **settings)
    assert outcome(run(optimizer).result()) == outcome(unbroken)


def test_files_that_cannot_be_resumed_get_a_message(tmp_path, monkeypatch):
    path = tmp_path / "search"
    with pytest.raises(FileNotFoundError):
        Optimizer.load(path)
    run(Optimizer(bounds=BOX, method=Drift()), 9).save(path)
    with pytest.raises(ValueError, match="Give it again"):
        Optimizer.load(path)
    whole = path.read_bytes()
    for damaged in b"", b"x,y\n1,2\n", whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            Optimizer.load(path, Drift())
    with monkeypatch.context() as patch:
        patch.setattr(saved, "FORMAT_VERSION", 99)
        Optimizer([0]).save(path)
    with pytest.raises(ValueError, match="format 99 by a newer gradless"):
        Optimizer.load(path)


def test_values_must_match_points_that_were_handed_out():
    optimizer = Optimizer([0.0, 0.0], max_evals=2)
    optimizer.ask()[:] = 9
    assert optimizer.ask().tolist() == [[0, 0]]
    with pytest.raises(ValueError, match="2 values were told, but 1"):
        optimizer.tell([1, 2])
    with pytest.raises(TypeError, match="real and numeric"):
        optimizer.tell([None])
    optimizer.tell(1)
    with pytest.raises(ValueError, match="Call ask"):
        optimizer.tell(1)
    assert (optimizer.result().success, optimizer.result().stop_reason) == (False, "running")
    assert run(optimizer).ask().shape == (0, 2)
    with pytest.raises(ValueError, match="The search is done"):
        optimizer.tell(1)
