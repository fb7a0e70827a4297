"""Features in random combinations: the budget holds, and a saved search goes on as the live one does."""

import pickle

import numpy as np
import pytest

from gradless import Optimizer, minimize

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def below_two(x):
    return 2 - x.sum()


def random_case(seed):
    rng = np.random.default_rng(seed)
    size, noise, hole = rng.integers(1, 6), rng.choice([0, 0, 0.3]), rng.choice([-9, -1])
    kind = rng.choice([None, None, "eq", "ineq"])
    settings = {
        "x0": rng.uniform(-3, 3, size),
        "bounds": [(-4, 4)] * size if rng.random() < 0.7 else None,
        "method": rng.choice([None, None, None, "pso", "nelder-mead", "annealing", "cma-es", "quasi-newton"]),
        "integrality": rng.random(size) < rng.choice([0, 0.5, 1]),
        "constraints": kind and {"type": kind, "fun": below_two},
        "max_evals": int(rng.choice([1, 4, 11, 40, 130])),
        "target": rng.choice([None, None, 1.0]),
        "seed": seed,
    }
    return (lambda x: np.nan if x[0] < hole else np.sum((x - 1) ** 2) + noise * rng.normal()), settings, rng


@pytest.mark.parametrize("seed", range(60))
def test_minimize_counts_each_call_and_keeps_to_its_budget(seed):
    (fun, settings, _), seen = random_case(seed), []
    result = minimize(lambda x: (seen.append(x), fun(x))[1], **settings)
    assert result.nfev == len(seen) == len(result.trials) <= settings["max_evals"]
    assert result.stop_reason != "running"
    assert not np.any(np.array([*seen, result.x])[:, settings["integrality"]] % 1)


@pytest.mark.parametrize("seed", range(60))
def test_ask_and_tell_in_any_order_survives_being_saved(seed):
    fun, settings, rng = random_case(seed)
    optimizer, out, told = Optimizer(workers=int(rng.choice([1, 3])), **settings), [], 0
    while not optimizer.done:
        out.extend(optimizer.ask(rng.integers(not out, 4)))
        point = out.pop(rng.integers(len(out)))
        optimizer.tell(fun(point), points=[point])
        told += 1
        if rng.random() < 0.05:
            before, optimizer = optimizer.result(), pickle.loads(pickle.dumps(optimizer))
            assert optimizer.result().trials.equals(before.trials)
    assert optimizer.result().nfev == told <= settings["max_evals"]
    assert not out


@pytest.mark.filterwarnings("ignore:.*one point at a time")
@pytest.mark.parametrize("seed", range(30))
def test_a_flaky_run_goes_on_from_its_checkpoint_through_stops_and_new_limits(seed, tmp_path):
    fun, settings, rng = random_case(seed)
    settings |= {"checkpoint": tmp_path / "run", "on_error": "skip"}
    seen, before = [], 0

    def flaky(x):
        if rng.random() < 0.2:
            raise OSError("no licence")
        return fun(x)

    def impatient(x):
        seen.append(x)
        return len(seen) % 4 == 0

    for _ in range(4):
        budget = before + int(rng.choice([1, 15, 80]))
        settings |= {
            "max_evals": budget,
            "max_iter": rng.choice([None, 3]),
            "target": rng.choice([None, 1.0]),
        }
        result = minimize(flaky, callback=rng.choice([None, impatient]), **settings)
        loaded = Optimizer.load(tmp_path / "run", constraints=settings["constraints"]).result()
        assert before <= result.nfev == loaded.nfev <= budget
        assert result.stop_reason != "running"
        before = result.nfev
