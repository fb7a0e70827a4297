"""What passes from one stage of a fit to the next."""

import itertools

import numpy as np
import pytest
from fits import FRIEDMAN, IRIS, classifier, regressor

from gradless.estimators.plans.averaging import balanced
from gradless.network import NetworkObjective
from gradless.search import CLOCK, Chain


@pytest.fixture
def stages(monkeypatch):
    """Each stage that a fit runs, with its result."""
    seen = []

    def recorded(plan):
        result = None
        while True:
            try:
                stage = plan.send(result)
            except StopIteration as end:
                return end.value
            result = yield stage
            seen.append((stage, result))

    monkeypatch.setattr(
        "gradless.estimators.restarts.Chain", lambda plan, budget: Chain(recorded(plan), budget)
    )
    return seen


def test_relu_units_are_balanced_between_stages_and_predict_the_same(stages):
    model = regressor(8, effort="quick").fit(*FRIEDMAN)
    network, inputs = model.network_, model.encoder_.transform(FRIEDMAN[0])
    before, after = stages[0][1].point, stages[1][0].space.start
    np.testing.assert_allclose(network.forward(after, inputs), network.forward(before, inputs), atol=1e-4)
    (incoming, outgoing), _ = network.unpack(after)
    np.testing.assert_allclose(np.linalg.norm(incoming, axis=0), np.linalg.norm(outgoing, axis=1), atol=0.02)


def test_the_largest_weights_are_pinned_first_and_stay_pinned(stages):
    model = regressor(8, effort="plain", weight_levels=15).fit(*FRIEDMAN)
    pinned = [stage.space.lower == stage.space.upper for stage, _ in stages[1:-1]]
    assert len(pinned) == 4
    assert all((now > before).any() and (now >= before).all() for before, now in itertools.pairwise(pinned))
    first = balanced(model.network_, stages[0][1].point)
    sizes, is_pinned = (model.network_.unpack(vector)[0][0] for vector in (abs(first), pinned[0]))
    assert sizes[is_pinned == 1].min() >= sizes[is_pinned == 0].max()


def test_every_evaluation_is_counted_but_the_recomputed_final_loss(stages, monkeypatch):
    counts, evaluate = [], NetworkObjective.__call__

    def counted(objective, points):
        counts.append(len(np.atleast_2d(points)))
        return evaluate(objective, points)

    monkeypatch.setattr(NetworkObjective, "__call__", counted)
    model = classifier(effort="quick").fit(*IRIS)
    assert len(counts) > 1
    assert model.n_evals_ == sum(result.search.evaluations for _, result in stages) + sum(counts) - 1


def test_a_short_time_is_not_all_spent_on_looking_at_the_clock():
    readings = itertools.count()
    token = CLOCK.set(lambda: 1e-5 * next(readings))
    try:
        assert classifier(effort="plain", max_time=0.002, max_evals=5000).fit(*IRIS).n_evals_ == 5000
    finally:
        CLOCK.reset(token)
