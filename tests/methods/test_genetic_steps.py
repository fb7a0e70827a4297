"""The genetic algorithm's operators, against values worked from Ghosh's formulas."""

import dataclasses
import itertools

import numpy as np
import pytest
from searches import by_hand

from gradless.methods import Genetic
from gradless.search import Space


def generation(method, members, values, seed=0):
    """A search whose population is `members`, and which has bred their children."""
    method = dataclasses.replace(method, population_size=len(members))
    search = by_hand(method, Space.around(np.zeros(len(members[0]))), seed=seed)
    search.ask()[:] = members
    search.tell(values)
    return search


def ghosh(**changes):
    return dataclasses.replace(Genetic.ghosh(), **changes)


def children(method, members, values, seeds):
    return np.array([generation(method, members, values, seed).ask().copy() for seed in range(seeds)])


def test_the_papers_rates_are_thresholds_on_a_normal_draw():
    assert Genetic.ghosh().crossover_probability == pytest.approx(0.78814, abs=1e-5)
    assert Genetic.ghosh().mutation_probability == pytest.approx(0.53983, abs=1e-5)


def test_two_point_crossover_blends_the_parents_two_to_one():
    method = ghosh(crossover_probability=1, mutation_probability=0)
    pairs = children(method, [[3] * 6, [6] * 6], [1, 1], seeds=300)
    found = {tuple(map(tuple, np.round(sorted(pair.tolist()), 12))) for pair in pairs}
    # (2w + w') / 3 = 4 up to the first point and from the second on, and (w + 2w') / 3 = 5 between them.
    crossed = {
        tuple(5 if first < gene < second else 4 for gene in range(1, 7))
        for first, second in itertools.combinations(range(2, 6), 2)
    }
    selfed = {((3,) * 6,) * 2, ((6,) * 6,) * 2}
    assert found == {(child, tuple(9 - gene for gene in child)) for child in crossed} | selfed


def test_the_printed_mutation_adds_one_number_to_every_gene():
    members = np.tile(np.arange(5.0), (1000, 1))
    shifts = generation(ghosh(crossover_probability=0), members, np.ones(1000)).ask() - members
    assert np.ptp(shifts, axis=1).max() < 1e-12
    shifts = shifts[shifts[:, 0] != 0, 0]
    assert len(shifts) == pytest.approx(540, abs=50)
    assert (shifts.min(), shifts.max()) == pytest.approx((0.1, 0.2), abs=0.002)


@pytest.mark.parametrize(
    ("selection", "values", "chances"),
    [
        ("roulette", [3, 1, 5, 2], np.array([0.5, 1, 0, 0.75]) / 2.25),
        ("roulette", [3, 1, np.nan, 2], np.array([0, 1, 0, 0.5]) / 1.5),
        ("roulette", [7, 7, 7, 7], np.full(4, 0.25)),
        ("tournament", [3, 1, 5, 2], np.array([3, 7, 1, 5]) / 16),
    ],
)
def test_the_chance_of_being_a_parent(selection, values, chances):
    method = ghosh(selection=selection, crossover_probability=0, mutation_probability=0)
    parents = children(method, [[0], [1], [2], [3]], values, seeds=500).astype(int).ravel()
    assert np.bincount(parents, minlength=4) / len(parents) == pytest.approx(chances, abs=0.03)


@pytest.mark.parametrize(
    ("elites", "survivors"), [(0, [5, 6, 7]), (1, [5, 1, 6]), (None, [5, 1, 2])], ids=str
)
def test_the_best_of_the_children_and_the_elites_survive(elites, survivors):
    search = generation(Genetic(elites=elites), [[3], [1], [2]], [30, 10, 20])
    search.ask()[:] = [[7], [5], [6]]
    search.tell([70, 5, 60])
    assert search.state.members[search.state.rows, 0].tolist() == survivors


def test_uniform_crossover_takes_each_gene_from_either_parent():
    broods = children(Genetic(mutation_probability=0), [[0] * 150, [1] * 150], [1, 1], seeds=300)
    mixed = np.array([child for brood in broods for child in brood if np.ptp(child)])
    assert set(mixed.ravel()) == {0, 1}
    assert np.abs(mixed.mean(axis=0) - 0.5).max() < 0.15


@pytest.mark.parametrize(("genes", "changed"), [(1, 1), (None, 30)], ids=str)
def test_signed_mutation_steps_both_ways_within_the_scale(genes, changed):
    steps = generation(Genetic(mutated_genes=genes), np.zeros((500, 30)), np.ones(500)).ask()
    assert set(np.count_nonzero(steps, axis=1)) == {changed}
    assert (steps.min(), steps.max()) == pytest.approx((-1, 1), abs=0.02)
