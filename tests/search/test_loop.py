import itertools

import numpy as np
import pytest
from searches import box, by_hand, searched, sphere

from gradless import minimize
from gradless.compiling import inline
from gradless.methods import Annealing, RandomSearch
from gradless.search import CLOCK, Limits, Method, Observer, Search, Stop

BATCHES = RandomSearch(population_size=10)


def falling():
    """An objective whose every value is a new best."""
    count = itertools.count()
    return lambda points: [-next(count) for _ in points]


def test_the_start_is_evaluated_first_and_the_budget_cuts_a_batch():
    search, seen = searched(BATCHES, box(3), max_evals=25)
    assert seen.points[0].tolist() == [3, 3, 3]
    assert (len(seen.points), search.iterations, search.stop) == (25, 2, Stop.MAX_EVALS)


def test_a_target_is_checked_at_the_end_of_a_batch():
    search, _ = searched(BATCHES, box(3), falling(), max_evals=100, target=-13)
    assert (search.stop, search.evaluations) == (Stop.TARGET, 21)


def test_a_target_that_the_last_evaluation_reaches_is_the_reason():
    assert searched(BATCHES, box(3), falling(), max_evals=14, target=-13)[0].stop == Stop.TARGET


def test_a_search_stalls_when_its_gains_are_below_the_tolerance():
    def creeping():
        values = falling()
        return lambda points: 1 + 1e-6 * np.array(values(points))

    limits = {"max_evals": 200, "stall_evals": 30}
    stalled, _ = searched(BATCHES, box(3), creeping(), tol=1e-3, **limits)
    assert (stalled.stop, stalled.evaluations) == (Stop.STALLED, 31)
    assert searched(BATCHES, box(3), creeping(), tol=1e-7, **limits)[0].stop == Stop.MAX_EVALS


def test_a_time_limit_ends_the_search_and_drives_the_schedule():
    now = [0.0]

    def slow(points):
        now[0] += len(points)
        return sphere(points)

    token = CLOCK.set(lambda: now[0])
    try:
        search, _ = searched(Annealing(), box(3), slow, max_time=2000)
    finally:
        CLOCK.reset(token)
    assert (search.stop, search.evaluations) == (Stop.MAX_TIME, 2000)
    assert search.best_value < 1e-6, "annealing never cooled"


def test_an_observer_can_halt_and_the_first_reason_stands():
    class Impatient(Observer):
        def observe(self, search):
            if search.evaluations > 50:
                search.halt(Stop.CALLBACK)

    search = Search(BATCHES, box(3), Limits(max_evals=10**9), 0, sphere)
    search.finish([Impatient()])
    search.halt(Stop.INTERRUPTED)
    assert search.stop == Stop.CALLBACK
    assert len(search.ask()) == 0


def test_with_no_finite_value_the_best_point_is_the_start():
    search, _ = searched(BATCHES, box(2), lambda points: np.full(len(points), np.nan), max_evals=30)
    assert (search.best.tolist(), search.best_value) == ([3, 3], np.inf)


def test_a_batch_can_be_answered_in_parts():
    search = by_hand(BATCHES, box(2))
    batch = search.ask().copy()
    assert np.array_equal(search.tell([5, 4, 6]), batch[3:])
    assert np.array_equal(search.best, batch[1])
    assert search.iterations == 0


def test_the_best_point_is_kept_while_the_search_walks_uphill():
    rng = np.random.default_rng(0)
    hot = Annealing(initial_temperature=0.3, cooling=1)
    for size, budget in itertools.product((3, 8, 40), (20, 90, 600)):
        search, seen = searched(hot, box(size), lambda points: rng.random(len(points)), max_evals=budget)
        assert np.array_equal(search.best, seen.points[seen.values.argmin()])


def test_the_history_is_bounded_and_true():
    search, seen = searched(RandomSearch(population_size=1000), box(1), falling(), max_evals=300_000)
    history = search.history
    assert len(history) < 500
    assert (history["evaluations"][0], history["evaluations"][-1]) == (1, 300_000)
    assert np.array_equal(history["loss"], seen.values[history["evaluations"] - 1])
    assert np.all(np.diff(history["evaluations"]) > 0)
    assert np.all(np.diff(history["seconds"]) >= 0)


def test_a_search_goes_on_after_an_exception_as_if_there_had_been_none():
    calls = itertools.count()

    def interrupted(points):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return sphere(points)

    search = Search(BATCHES, box(3), Limits(max_evals=200), 0, interrupted)
    with pytest.raises(KeyboardInterrupt):
        search.finish()
    search.finish()
    assert np.array_equal(search.best, searched(BATCHES, box(3), max_evals=200)[0].best)


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("max_evals", 0),
        ("max_evals", 2.5),
        ("max_evals", True),
        ("max_evals", "10"),
        ("max_iter", -1),
        ("max_time", 0),
        ("max_time", np.nan),
        ("target", np.inf),
        ("stall_evals", 0),
        ("tol", -1),
    ],
)
def test_a_bad_limit_is_named(limit, value):
    with pytest.raises(ValueError, match=limit):
        Limits(**{limit: value})


def test_every_reason_to_stop_has_its_own_message():
    assert len({stop.message for stop in Stop}) == len(Stop)


class Overreaching(Method):
    """Asks for as many points as its state says, with the default room for one."""

    name = summary = "overreaching"
    ask = inline(lambda state, run: state[0][0])
    tell = inline(lambda state, run: False)


@pytest.mark.parametrize(
    ("field", "kind", "cause"),
    [
        (np.array([10**6]), IndexError, "batch_size"),
        (np.array([-1]), IndexError, "batch_size"),
        (1.5, TypeError, "scalars.*not a float"),
    ],
)
def test_a_mistake_in_a_method_is_named(field, kind, cause):
    class Mistaken(Overreaching):
        def start(self, space, limits, rng):
            return (field,)

    with pytest.raises(kind, match=cause):
        minimize(np.sum, [0.0, 0.0], method=Mistaken())
