"""Generations of the evolution strategy, against the papers' formulas."""

import numpy as np
import pytest
from scipy.stats import rankdata
from searches import by_hand, rugged, searched, sphere

from gradless.methods import EvolutionStrategy
from gradless.search import Space, Stop

START = np.array([1.0, -2.0, 0.5])


class Adam:
    """Algorithm 1 of Kingma and Ba, less its epsilon."""

    def __init__(self):
        self.first, self.second, self.steps = 0, 0, 0

    def step(self, gradient):
        self.steps += 1
        self.first, self.second = 0.9 * self.first + 0.1 * gradient, 0.999 * self.second + 0.001 * gradient**2
        return self.first / (1 - 0.9**self.steps) / np.sqrt(self.second / (1 - 0.999**self.steps))


@pytest.mark.parametrize("function", [rugged, lambda points: np.round(20 * points[:, 0])], ids=["", "ties"])
def test_openais_strategy_takes_adams_step_on_centred_ranks_with_weight_decay(function):
    search, mean, adam = by_hand(EvolutionStrategy.salimans(), Space.around(START)), START, Adam()
    for _ in range(5):
        points = search.ask().copy()
        noise, values = (points - mean) / 0.02, function(points)
        assert noise[:128] == pytest.approx(-noise[128:], abs=1e-3)
        assert noise.std() == pytest.approx(1, abs=0.15)
        ranks = (rankdata(values) - 1) / 255 - 0.5
        mean = mean - 0.01 * adam.step(ranks @ noise / 256 + 0.005 * mean)
        search.tell(values)
        assert search.recommendation == pytest.approx(mean, abs=2e-6)
        mean = search.recommendation


def test_one_sided_directions_each_count_by_their_own_value():
    plain = {"ranks": False, "adam": False, "momentum": 0.0, "schedule": "constant"}
    method = EvolutionStrategy(directions="one-sided", sigma=0.1, learning_rate=0.02, **plain)
    search = by_hand(method, Space.around(START, scale=np.ones(3)))
    points = search.ask().copy()
    directions, values = (points - START) / 0.1, rugged(points)
    assert not np.allclose(directions[:8], -directions[8:])
    search.tell(values)
    step = 0.02 * (values - values.mean()) / values.std() @ directions / 8
    assert search.recommendation == pytest.approx(START - step, abs=1e-12)


def test_augmented_random_search_steps_along_the_best_directions_over_their_deviation():
    scale = np.array([1.0, 10.0, 0.1])
    search, mean = by_hand(EvolutionStrategy.mania(), Space.around(START, scale=scale)), START
    for _ in range(5):
        points = search.ask().copy()
        directions, rewards = (points[:8] - mean) / 0.03, -rugged(points).reshape(2, 8)
        best = np.argsort(-rewards.max(axis=0))[:4]
        mean = mean + 0.02 / (4 * rewards[:, best].std()) * (rewards[0] - rewards[1])[best] @ directions[best]
        search.tell(-rewards.ravel())
        assert search.recommendation == pytest.approx(mean, abs=1e-12)


@pytest.mark.parametrize("directions", ["axes", "one-sided-axes"])
def test_along_the_axes_it_steps_on_the_differences_with_a_falling_rate(directions):
    method = EvolutionStrategy(
        directions=directions, sigma=0.1, learning_rate=0.2, momentum=0.9, schedule="linear"
    )
    search, mean, adam = by_hand(method, Space.around(START), max_iter=10), START, Adam()
    for generation in range(1, 5):
        step = 0.1 if directions == "axes" or generation % 2 else -0.1
        ahead = mean + step * np.eye(3)
        behind = mean - step * np.eye(3) if directions == "axes" else mean[None]
        assert search.ask() == pytest.approx(np.vstack([ahead, behind]), abs=1e-5)
        search.tell(rugged(search.ask()))
        slopes = (rugged(ahead) - rugged(behind)) / step
        mean = mean - 0.2 * (1 - generation / 10) * adam.step(slopes / np.abs(slopes).mean())
        assert search.recommendation == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize("directions", ["normal", "axes"])
def test_a_generation_shares_a_sample_and_the_next_has_another(directions):
    search, samples = by_hand(EvolutionStrategy(directions=directions), Space.around(START)), []
    for _ in range(3):
        values = sphere(search.ask())
        samples.append(search.sample)
        search.tell(values[:1])
        assert search.sample == samples[-1]
        search.tell(values[1:])
    assert len(set(samples)) == 3


def under_noise(function, noise, size, **options):
    rng, space = np.random.default_rng(0), Space.around(np.zeros(size), scale=0.5)._replace(is_noisy=True)

    def noisy(points):
        return function(points) + noise * rng.standard_normal(len(points))

    search, _ = searched(EvolutionStrategy(**options), space, noisy, max_evals=10_000)
    return function(search.recommendation[None])[0]


def test_its_recommendation_is_far_closer_than_the_noise():
    assert under_noise(sphere, 1.0, 50) < 0.15


def test_under_slight_noise_its_perturbations_narrow_to_a_lopsided_minimum():
    def lopsided(points):
        return (np.where(points > 1, 9, 1) * (points - 1) ** 2).sum(axis=1)

    assert under_noise(lopsided, 1e-4, 10) < 0.01 < 0.1 < under_noise(lopsided, 1e-4, 10, schedule="linear")


def test_only_an_exact_objective_that_is_flat_ends_a_run():
    method = EvolutionStrategy(restarts=0)
    for is_noisy, stop in (False, Stop.CONVERGED), (True, Stop.MAX_EVALS):
        space = Space.around(START)._replace(is_noisy=is_noisy)
        assert searched(method, space, lambda points: points[:, 0] * 0, max_evals=500)[0].stop == stop


def test_ties_widen_the_perturbations_until_values_differ():
    method = EvolutionStrategy(pairs=1, schedule="constant", learning_rate=1e-9, widening=2)
    noisy, ratios = Space.around(START)._replace(is_noisy=True), []
    widened, plain = by_hand(method, noisy), by_hand(method, noisy._replace(is_noisy=False))
    for values in [[0, 0]] * 5 + [[0, 1]] * 5:
        ratios.append(np.ptp(widened.tell(values)[:, 0]) / np.ptp(plain.tell(values)[:, 0]))
    assert ratios == pytest.approx([2, 4, 8, 10, 10, 5, 2.5, 1.25, 1, 1])


def test_a_mean_that_was_pressed_against_a_bound_comes_back_when_the_slope_turns():
    method = EvolutionStrategy(sigma=0.1, learning_rate=0.3, schedule="constant")
    search = by_hand(method, Space.around([0.0], upper=1))
    for slope in [-1] * 100 + [1] * 30:
        search.tell(slope * search.ask()[:, 0])
    assert search.recommendation[0] < 0
