"""Ask and tell, and saved searches."""

import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

from gradless import Choice, Integer, Optimizer, Real, minimize
from gradless.methods import METHODS
from gradless.minimizing.storing import saved
from gradless.minimizing.storing.saved import SavedSearch

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BOX = [(-5, 5), (2, 2), (-5, 5), (-5, 5)]
RELEASED_ENDS = {"nelder-mead": (58, 3.2991527), "genetic": (6, 21.466714)}  # iterations and values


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


@pytest.mark.parametrize("evaluations", [1, 30, 200])
def test_a_search_whose_method_has_changed_keeps_its_best_its_points_and_its_budget(evaluations, tmp_path):
    path = tmp_path / "search"
    old = run(Optimizer(bounds=BOX, method="random", max_evals=200, seed=0, noisy=False), evaluations)
    out = old.ask()
    old.save(path)
    changed = dataclasses.replace(SavedSearch.read(path), method="pso", options={"since_removed": 1})
    dataclasses.replace(changed, start=changed.start + np.array([1, 0, 0, 0])).write(path)
    with pytest.warns(RuntimeWarning, match="starts afresh from the best point"):
        Optimizer.load(path).save(path)
    new = Optimizer.load(path)
    assert (new.ask()[: len(out)].tolist(), new.result().nfev) == (out.tolist(), evaluations)
    assert new.result().x.tolist() == old.result().x.tolist()
    assert new.result().trials.equals(old.result().trials)
    new.tell([-9.0] * len(out))
    run(new, 5).save(path)
    result = run(Optimizer.load(path)).result()
    assert result.nfev == result.history["evaluations"][-1] == 200
    assert (result.x.tolist(), result.fun) == (
        (out[0].tolist(), -9) if len(out) else outcome(old.result())[:2]
    )


def test_a_search_saved_in_format_1_still_opens():
    with pytest.warns(RuntimeWarning, match="starts afresh"):  # its method changed before the release
        optimizer = Optimizer.load(Path(__file__).with_name("search-format-1.safetensors"))
    before = optimizer.result()
    assert (before.nfev, before.x[1], before.fun) == (25, 2, pytest.approx(ripple(before.x)))
    after = run(optimizer).result()
    assert after.nfev == 400
    assert after.fun < before.fun


@pytest.mark.parametrize("method", ["pso", "differential-evolution", "nelder-mead"])
def test_results_in_any_order_and_across_saves_give_the_same_path(method, tmp_path):
    settings = {"bounds": BOX, "method": method, "max_evals": 150, "seed": 4}
    optimizer, rng, out = Optimizer(**settings), np.random.default_rng(0), []
    while not optimizer.done:
        out.extend(optimizer.ask(3))
        point = out.pop(rng.integers(len(out)))
        if rng.random() < 0.1:
            optimizer.save(tmp_path / "search")
            optimizer = Optimizer.load(tmp_path / "search")
        optimizer.tell(ripple(point), points=point)
    assert outcome(optimizer.result()) == outcome(minimize(ripple, **settings))


def test_the_default_gives_as_many_new_points_as_are_asked_for(tmp_path):
    optimizer, seen = Optimizer(bounds=BOX, max_evals=90, seed=0, noisy=False), []
    while not optimizer.done:
        points = np.vstack([optimizer.ask(3), optimizer.ask(2)])
        assert len(points) == 5 or len(seen) > 70
        optimizer.save(tmp_path / "search")
        optimizer = Optimizer.load(tmp_path / "search")
        optimizer.tell([ripple(x) for x in points[::-1]], points=points[::-1])
        seen.extend(points)
    result = optimizer.result()
    assert result.nfev == len(seen) == 90
    assert result.fun == min(map(ripple, seen))


def test_a_point_of_the_users_own_counts_and_the_search_goes_on_from_it(tmp_path):
    def needle(x):
        return min(1e4 * np.sum((x - 3.21) ** 2), 50 + x @ x)

    optimizer = Optimizer(bounds=[(-5, 5)] * 3, method="nelder-mead", max_evals=400, seed=0)
    hints = np.array([[3.2, 3.2, 3.2], [-4.0, 0, 0]])
    optimizer.tell([needle(x) for x in hints], points=hints)
    optimizer.save(tmp_path / "search")
    optimizer = Optimizer.load(tmp_path / "search")
    assert optimizer.result().x.tolist() == hints[0].tolist()
    while not optimizer.done:
        optimizer.tell([needle(x) for x in optimizer.ask()])
    assert (optimizer.result().nfev, optimizer.result().fun) == (400, pytest.approx(0, abs=1e-3))
    with pytest.raises(ValueError, match=r"variable 0 is 7\.0, which is outside its bounds"):
        optimizer.tell([1.0], points=[[7, 0, 0]])


def test_a_point_that_was_typed_back_with_fewer_digits_is_the_one_that_is_out():
    optimizer = Optimizer(bounds=BOX, method="pso", max_evals=60, seed=0)
    while not optimizer.done:
        points = optimizer.ask()
        optimizer.tell([ripple(x) for x in points], points=points.astype(np.float32))
    assert outcome(optimizer.result()) == outcome(
        minimize(ripple, bounds=BOX, method="pso", max_evals=60, seed=0)
    )


@pytest.mark.parametrize("method", [None, "pso", "nelder-mead"])
def test_a_finished_search_goes_on_with_a_larger_budget(method, tmp_path):
    first = run(Optimizer([4, 2, 4, 4], method, bounds=BOX, max_evals=20, seed=0))
    first.save(tmp_path / "search")
    run(Optimizer.load(tmp_path / "search", max_evals=300), 50).save(tmp_path / "search")
    result = run(Optimizer.load(tmp_path / "search")).result()
    assert result.nfev == len(result.trials) == 300
    assert result.trials[:20].equals(first.result().trials)
    assert result.fun < first.result().fun


def test_named_variables_and_constraints_are_given_again_where_a_file_cannot_hold_them(tmp_path):
    named = {"n": Integer(0, 9), "f": Choice([np.sin, np.cos]), "rate": Real(1e-3, 1, log=True)}
    limit = {"type": "ineq", "fun": lambda p: 3 - p["n"]}

    def cost(p):
        return p["f"](p["n"]) + abs(np.log10(p["rate"]) + 2)

    settings = {"variables": named, "constraints": limit, "method": "pso", "max_evals": 300, "seed": 0}
    optimizer = Optimizer(**settings)
    while not optimizer.done:
        points = optimizer.ask()[::-1]
        if optimizer.result().nfev % 5 == 0:
            optimizer.save(tmp_path / "search")
            optimizer = Optimizer.load(tmp_path / "search", variables=named, constraints=limit)
        optimizer.tell([cost(p) for p in points], points=points)
    assert optimizer.result().x == minimize(cost, **settings).x
    assert optimizer.result().x == {"n": 3, "f": np.cos, "rate": pytest.approx(0.01, rel=0.2)}
    with pytest.raises(ValueError, match="Give them again, as variables="):
        Optimizer.load(tmp_path / "search", constraints=limit)
    with pytest.raises(ValueError, match="Give them again, as constraints="):
        Optimizer.load(tmp_path / "search", variables=named)


@pytest.mark.parametrize("method", ["nelder-mead", "genetic"])
def test_a_search_of_format_1_goes_on_along_its_path_and_gains_its_trials(method):
    optimizer = Optimizer.load(Path(__file__).with_name(f"search-format-1-{method}.safetensors"))
    trials = optimizer.result().trials.to_numpy()
    assert trials[:, -1].tolist() == pytest.approx([ripple(x) for x in trials[:, :-1]])
    optimizer.tell([ripple(optimizer.ask()[0])])
    after = run(optimizer).result()
    assert (len(trials), after.nfev) == (45, 120)
    assert (after.nit, after.fun) == pytest.approx(RELEASED_ENDS[method])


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
        patch.setattr(saved, "_FILE", saved._FILE._replace(version=99))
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


def test_a_point_on_a_bound_may_come_back_rounded_past_it():
    optimizer = Optimizer([0.3], bounds=[(0.1, 0.3)], seed=0)
    optimizer.tell([1.0], points=optimizer.ask(1).astype(np.float32))
    assert optimizer.result().x.tolist() == [0.3]
    with pytest.raises(ValueError, match="outside its bounds"):
        optimizer.tell([1.0], points=[[0.30001]])


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_saved_search_refuses_other_constraints_of_the_same_shape(noise, tmp_path):
    rng = np.random.default_rng(0)
    limit = {"type": "ineq", "fun": lambda x: min(1 - x[0], 0)}
    optimizer = Optimizer(bounds=BOX, method="pso", constraints=limit, max_evals=200, seed=0)
    while not optimizer.done:
        optimizer.tell([ripple(x) + noise * rng.normal() for x in optimizer.ask()])
    optimizer.save(tmp_path / "search")
    assert Optimizer.load(tmp_path / "search", constraints=limit | {"fun": lambda x: -max(x[0] - 1, 0)}).done
    for other in lambda x: min(2 - x[0], 0), lambda x: x[2]:
        with pytest.raises(ValueError, match="not the constraints"):
            Optimizer.load(tmp_path / "search", constraints=limit | {"fun": other})


def test_a_noisy_constraint_is_not_taken_for_another(tmp_path):
    rng = np.random.default_rng(0)
    limit = {"type": "ineq", "fun": lambda x: x[0] + rng.normal()}
    run(Optimizer(bounds=BOX, method="pso", constraints=limit, seed=0), 50).save(tmp_path / "search")
    rng.normal()
    assert Optimizer.load(tmp_path / "search", constraints=limit).result().nfev == 50


def test_a_search_that_met_its_target_goes_on_to_a_lower_one(tmp_path):
    first = run(Optimizer([4, 2, 3, 4], bounds=BOX, target=40.0, seed=0))
    first.save(tmp_path / "search")
    assert Optimizer.load(tmp_path / "search", max_evals=9999).done
    result = run(Optimizer.load(tmp_path / "search", target=1.9)).result()
    assert result.fun <= 1.9 < first.result().fun


@pytest.mark.parametrize("more", [2, 5, 20, 45, 80])
@pytest.mark.parametrize("constraints", [None, {"type": "ineq", "fun": lambda x: x[0]}])
def test_a_budget_that_is_lowered_within_a_batch_holds(more, constraints, tmp_path):
    optimizer = Optimizer(bounds=BOX, method="pso", constraints=constraints, noisy=False, seed=0)
    for _ in range(10):
        optimizer.tell(ripple(optimizer.ask(1)[0]))
    optimizer.save(tmp_path / "search")
    result = run(Optimizer.load(tmp_path / "search", max_evals=10 + more, constraints=constraints)).result()
    assert (result.nfev, result.fun) == (10 + more, ripple(result.x))


def test_many_points_can_be_asked_for_after_a_start_that_failed():
    limit = {"type": "ineq", "fun": lambda x: x[0]}
    optimizer = Optimizer(bounds=[(-4, 4)], integrality=1, constraints=limit, noisy=False, seed=0)
    optimizer.tell([np.nan] * len(optimizer.ask()))
    while not optimizer.done:
        optimizer.tell([(x[0] - 2) ** 2 for x in optimizer.ask(4)])
    assert optimizer.result().x.tolist() == [2]
