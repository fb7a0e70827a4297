"""Stages on one budget."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from searches import Recorder, box, rugged, searched, sphere

from gradless.methods import PSO, RandomSearch
from gradless.search import Budget, Chain, ChainedMethod, Limits, Observer, Stage, Stop, begin_search
from gradless.search.objective import BatchFunction


@dataclass(frozen=True, kw_only=True, repr=False)
class Turns(ChainedMethod):
    name = summary = "turns"

    def stages(self, space, budget):
        best = yield Stage(RandomSearch(population_size=5), space, limits=Limits(max_evals=21))
        for method in itertools.cycle([PSO(), RandomSearch(population_size=5)]):
            result = yield Stage(method, space._replace(start=best.point), share=0.5, known_start=best.value)
            best = min(best, result, key=lambda each: each.value)


def chain_of(stages, **limits):
    return Chain(stages, Budget(Limits(**limits), np.random.SeedSequence(0)))


@pytest.mark.parametrize("budget", [1, 2, 21, 22, 300])
def test_an_endless_chain_spends_its_budget_exactly_and_keeps_the_best_of_all_stages(budget):
    chain, seen = searched(Turns(), box(3), rugged, max_evals=budget)
    assert (chain.evaluations, len(seen.values), chain.stop) == (budget, budget, Stop.MAX_EVALS)
    assert chain.best_value == seen.values.min()
    assert np.array_equal(chain.best, seen.points[seen.values.argmin()])
    history = chain.history
    assert np.array_equal(history["loss"], np.minimum.accumulate(seen.values)[history["evaluations"] - 1])
    assert np.all(np.diff(history["evaluations"]) > 0)


def test_a_known_start_is_not_evaluated_again():
    _, seen = searched(Turns(), box(3), rugged, max_evals=40)
    assert seen.values[21:].tolist().count(seen.values[:21].min()) == 1  # the swarm's own first member


def test_ask_and_tell_and_pauses_take_the_same_path():
    _, whole = searched(Turns(), box(3), rugged, max_evals=300)
    chain, seen = begin_search(Turns(), box(3), Limits(max_evals=300), 0), Recorder(rugged)
    for pause in range(0, 400, 13):
        chain.pause_after(pause)
        while len(points := chain.ask()):
            chain.tell(seen(points[:3]))
    assert np.array_equal(seen.points, whole.points)


@pytest.mark.parametrize("method", [Turns(), PSO()])
def test_a_search_that_spent_its_budget_goes_on_with_a_larger_one(method):
    search, seen = searched(method, box(3), rugged, max_evals=50)
    search.set_max_evals(120)
    search.finish()
    assert (search.evaluations, len(seen.values), search.stop) == (120, 120, Stop.MAX_EVALS)


def test_a_target_ends_the_whole_chain():
    chain, _ = searched(Turns(), box(3), max_evals=10_000, target=1.0)
    assert chain.stop == Stop.TARGET
    assert chain.evaluations < 1000


def test_each_stage_gets_its_share_of_what_is_left_and_a_seed_of_its_own():
    seen = [Recorder(sphere) for _ in range(3)]

    def stages():
        for share, objective in zip([0.25, 0.5, 1.0], seen, strict=True):
            result = yield Stage(RandomSearch(), box(2), BatchFunction(objective), share)
        return result

    result = chain_of(stages(), max_evals=80).run()
    assert [len(each.values) for each in seen] == [20, 30, 30]
    assert len({each.points[1, 0] for each in seen}) == 3
    assert (result.value, result.history["evaluations"][-1]) == (seen[2].values.min(), 80)


def test_after_a_halt_only_a_required_stage_evaluates_its_start():
    class Halting(Observer):
        def next_check(self, chain):
            return 7

        def observe(self, chain):
            if chain.evaluations >= 7:
                chain.halt(Stop.CALLBACK)

    def stages():
        counts = []
        for is_required in False, False, True:
            objective = BatchFunction(sphere)
            result = yield Stage(RandomSearch(), box(2), objective, 0.5, is_required=is_required)
            counts.append(result.search and result.search.evaluations)
        return counts

    chain = chain_of(stages(), max_evals=1000)
    assert (chain.run([Halting()]), chain.stop) == ([7, None, 1], Stop.CALLBACK)


@pytest.mark.parametrize("method", [Turns(), PSO()])
@pytest.mark.parametrize("first", [{"max_iter": 2}, {"target": 1e9}, {"max_evals": 50}])
def test_a_search_goes_on_under_new_limits_unless_it_has_met_them(method, first):
    search, seen = searched(method, box(3), rugged, **{"max_evals": 1000} | first)
    search.set_limits(Limits(max_evals=1000, max_iter=1, target=1e10))
    assert search.stop == Stop.TARGET
    search.set_limits(Limits(max_evals=400))
    search.finish()
    assert (search.evaluations, len(seen.values), search.stop) == (400, 400, Stop.MAX_EVALS)
