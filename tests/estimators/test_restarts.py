"""`n_restarts` keeps the best of several independent fits."""

from types import SimpleNamespace

import numpy as np
import pytest
from fits import FRIEDMAN, regressor, weights_of

from gradless.estimators.restarts import _rank


@pytest.mark.parametrize("settings", [{"effort": "plain"}, {"alpha": 1}, {"method": "pso"}])
def test_more_restarts_of_the_same_length_never_lose_and_often_win(settings):
    def loss(seed, count):
        model = regressor(4, n_restarts=count, max_evals=1500 * count, random_state=seed, **settings)
        return model.fit(*FRIEDMAN).loss_

    gains = -np.diff([[loss(seed, count) for count in (1, 2, 4)] for seed in range(6)])
    assert gains.min() >= 0
    assert (gains.sum(axis=1) > 0).sum() >= 3


def test_with_early_stopping_the_restart_that_validates_best_wins():
    def held_out_loss(seed, count):
        settings = {"early_stopping": True, "validation_fraction": 0.05, "random_state": seed}
        model = regressor(4, n_restarts=count, max_evals=1500 * count, **settings)
        return min(model.fit(*FRIEDMAN).validation_losses_)

    gains = [held_out_loss(seed, 1) - held_out_loss(seed, 4) for seed in range(10)]
    assert min(gains) >= 0 < max(gains)


def test_with_no_budget_each_restart_gets_a_whole_one():
    one, three = (regressor(n_restarts=count, effort="quick").fit(*FRIEDMAN) for count in (1, 3))
    assert three.n_evals_ == pytest.approx(3 * one.n_evals_, rel=0.01)


def test_restarts_are_compared_under_one_penalty():
    def restart(unpenalised, size, alpha):
        return SimpleNamespace(
            loss=unpenalised + alpha * size, penalty=alpha * size, alpha=alpha, curves=None
        )

    overfitted, cautious = restart(0.1, 1.0, alpha=0.01), restart(0.3, 0.1, alpha=1)
    assert [_rank(each, 0.5) for each in (overfitted, cautious)] == pytest.approx([0.6, 0.35])


def test_threads_do_not_change_which_restart_wins():
    alone, shared = (regressor(n_restarts=3, n_jobs=jobs).fit(*FRIEDMAN) for jobs in (1, 2))
    assert weights_of(alone) == weights_of(shared)
