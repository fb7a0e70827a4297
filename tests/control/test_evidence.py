"""What is learned from episodes beside the weights: the normaliser, the horizon and the score."""

import numpy as np
import pytest
from scipy import stats

from gradless.control import survival
from gradless.control.episodes import Episodes
from gradless.control.horizon import Horizon
from gradless.control.normaliser import Normaliser
from gradless.control.scoring import summary

rng = np.random.default_rng(0)


def played(rewards, is_cut=False):
    count, length = rewards.shape
    return Episodes(rewards, np.full(count, length), np.full(count, is_cut), np.zeros((count, 2, 1)))


def after_whole_episodes(rewards_of, generations=4):
    horizon = Horizon.of(400)
    for _ in range(generations):
        episodes = played(rewards_of(rng.normal(size=(8, 1)), rng.normal(size=(8, 1)), np.arange(400)))
        horizon = horizon.updated(episodes, episodes.returns)
    return horizon


def test_episodes_are_cut_short_only_where_their_starts_tell_how_they_end():
    assert after_whole_episodes(lambda speed, _, time: speed + 0 * time).cut < 100
    assert after_whole_episodes(lambda early, late, time: early + 400 * late * (time == 399)).cut == 400
    assert after_whole_episodes(lambda speed, _, time: 0 * speed * time).cut == 400


def test_the_evidence_is_spearmans_correlation_even_with_ties():
    starts, ends = rng.integers(4, size=(2, 30, 1))
    episodes = played(1.0 * starts + 400 * ends * (np.arange(400) == 399))
    product, square, true_square = Horizon.of(400).updated(episodes, episodes.returns).evidence.T
    expected = stats.spearmanr(starts, starts + ends).statistic
    assert product / np.sqrt(square * true_square) == pytest.approx([expected] * 4)


def test_whole_episodes_return_to_check_the_cut_and_after_ties():
    horizon = after_whole_episodes(lambda speed, _, time: speed + 0 * time)
    assert (horizon.choose(2 * horizon.whole_steps), horizon.choose(9 * horizon.whole_steps)) == (
        horizon.cut,
        400,
    )
    ties = played(np.ones((8, horizon.cut)), is_cut=True)
    assert horizon.made_a_tie(ties, horizon.returns(ties))
    assert not horizon.made_a_tie(played(np.ones((8, 400))), np.full(8, 400.0))
    assert horizon.uncut().choose(9 * horizon.whole_steps) == 400


def test_a_cut_episode_goes_on_at_its_recent_rate_whatever_its_rhythm():
    time = np.arange(200)
    rewards = np.array([10.0 * (time < 20), 1 + np.sin(time / 3), np.ones(200)])
    episodes = played(rewards)._replace(is_cut=np.array([True, True, False]))
    assert Horizon.of(1000).returns(episodes) == pytest.approx([200, 1000, 200], rel=0.01)


def test_a_reward_for_staying_alive_is_discounted_early_and_never_past_what_was_earned():
    for_nothing = survival.reward_for_nothing(played(np.array([[2.0, 2, 2, -100]])))
    running = played(np.full((2, 10), 3.0))._replace(is_cut=np.array([False, True]))
    assert survival.discount(running, 50, for_nothing, spent=0.1) == pytest.approx([18, 90])
    assert survival.discount(running, 50, for_nothing, spent=0.9) == pytest.approx([0, 0])
    assert survival.discount(played(np.full((1, 10), 0.5)), 50, for_nothing, spent=0.1) == pytest.approx(
        [4.5]
    )
    assert survival.reward_for_nothing(played(-np.ones((1, 5)))) == 0


def test_only_a_number_that_lies_far_from_zero_is_centred():
    normaliser = Normaliser(np.array([0.1, 100, 7, 0.01]), np.array([1.0, 4, 0, 0.0099]))
    offset, scale = normaliser.offset_and_scale(np.array([False, False, False, True]))
    assert offset == pytest.approx([0, 100, 7, 0], abs=1e-3)
    assert scale == pytest.approx([1.01**-0.5, 0.5, 1, 1])


def test_the_normaliser_weights_each_batch_by_its_number():
    batches = [1e6 + rng.normal(k, 1 + k, (size, 2)) for k, size in enumerate([30, 5, 12])]
    normaliser = Normaliser(np.zeros(2), np.ones(2))
    for rows in batches:
        distances = rows - (offset := rows[0] + 1)
        moments = np.array([[distances.sum(axis=0), np.square(distances).sum(axis=0)]])
        normaliser = normaliser.updated(played(np.zeros((1, len(rows))))._replace(moments=moments), offset)
    rows, weights = np.vstack(batches), np.repeat([1, 2, 3], [30, 5, 12])
    assert normaliser.mean == pytest.approx(np.average(rows, axis=0, weights=weights), abs=1e-8)
    assert normaliser.variance == pytest.approx(np.cov(rows.T, aweights=weights, ddof=0).diagonal())


def test_the_interval_of_symmetric_returns_is_students():
    returns = np.array([1.0, 2, 4, 6, 7])
    assert summary(returns)[1:3] == pytest.approx(stats.t.interval(0.95, 4, 4, stats.sem(returns)))


@pytest.mark.parametrize(
    "returns",
    [stats.norm(), stats.expon(), stats.rv_discrete(values=([200, 500], [0.15, 0.85]))],
    ids=["normal", "skewed", "failing at times"],
)
def test_the_interval_covers_the_mean(returns):
    scores = [summary(sample) for sample in returns.rvs(size=(1000, 30), random_state=0).astype(float)]
    mean = returns.mean()
    assert 0.92 < np.mean([score.low <= mean <= score.high for score in scores]) < 0.995


def test_a_run_of_perfect_episodes_allows_for_a_rare_failure():
    assert summary(np.full(30, 500.0)) == (500, 475, 500, 30)


def test_a_task_that_was_never_solved_allows_for_a_rare_success():
    assert summary(np.zeros(30)) == pytest.approx((0, -0.1, 0.1, 30))
    assert summary(np.full(30, -200.0)) == (-200, -210, -190, 30)
    scores = [summary(sample) for sample in rng.binomial(1, 0.03, (500, 30)).astype(float)]
    assert np.mean([score.low <= 0.03 <= score.high for score in scores]) > 0.92
