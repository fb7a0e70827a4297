"""What `scaling="auto"` makes of numbers, dates and categories."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gradless.data.inputs.encoding import DataWarning, Encoder
from gradless.data.inputs.shaping import DAY, WEEK, YEAR, Detail


def encode(X, target=None, detail=Detail.RAMPS):
    encoder = Encoder.fit(X, target, scaling="auto", detail=detail)
    return encoder, encoder.transform(X)


@pytest.mark.parametrize("detail", Detail)
@pytest.mark.parametrize("strays", [[9999], [-999] * 20, [9999, 1e300, -1e9]])
def test_strays_leave_the_other_values_their_spread(detail, strays):
    values = np.append(np.random.default_rng(0).normal(size=600), strays)
    _, inputs = encode(values[:, None], detail=detail)
    assert inputs[:600, 0].std() > 0.7
    assert np.abs(inputs).max() < 6


def test_a_far_value_in_many_rows_is_no_stray():
    values = np.append(np.zeros(200), np.linspace(100, 110, 300))
    _, inputs = encode(values[:, None], detail=Detail.LINEAR)
    assert np.corrcoef(values, inputs[:, 0])[0, 1] > 0.9999


def test_a_number_is_followed_a_quarter_of_its_range_past_the_training_rows():
    encoder, _ = encode(np.linspace(0, 8, 50)[:, None], detail=Detail.CLIPS)
    at_8, at_9, at_10, far, at_minus_2, far_below = encoder.transform(np.c_[[8, 9, 10, 1e30, -2, -1e30]])[
        :, 0
    ]
    assert at_9 == pytest.approx((at_8 + at_10) / 2)
    assert at_9 < at_10
    assert (far, far_below) == pytest.approx((at_10, at_minus_2))


def test_heavy_tails_get_a_logarithm_unless_the_target_follows_them():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(0, 1.5, (500, 2)), rng.normal(size=500)]
    target = X[:, 0] / X[:, 0].std() + np.log(X[:, 1]) / 1.5
    encoder, inputs = encode(X, target, Detail.LOGS)
    assert encoder.logs.number.tolist() == [1]
    assert np.abs(inputs[:, 1]).max() < 6 < np.abs(inputs[:, 0]).max()
    encoder, inputs = encode(X, target)
    assert np.corrcoef(X[:, 1], inputs[:, encoder.is_linear][:, 3])[0, 1] > 0.9999


def test_ramps_rise_one_after_another_between_quantiles():
    encoder, inputs = encode(np.arange(101.0)[:, None])
    ramps = inputs[:, ~encoder.is_linear]
    rises = np.diff(ramps, axis=0) > 1e-4
    assert (rises.sum(axis=1) == 1).all()
    assert set(rises.sum(axis=0)) == {12, 13}
    np.testing.assert_allclose(ramps.mean(axis=0), 0, atol=1e-6)


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [("D", 1000, {YEAR, WEEK}), ("h", 1000, {WEEK, DAY}), ("MS", 60, {YEAR}), ("D", 10, set())],
)
def test_a_date_gets_waves_for_the_cycles_that_it_goes_round(step, count, cycles):
    encoder, _ = encode(pd.DataFrame({"day": pd.date_range("2020-01-01", periods=count, freq=step)}))
    assert set(encoder.waves.period) & {YEAR, WEEK, DAY} == cycles


def test_in_the_future_the_trend_holds_and_the_weekdays_go_on():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=100)})
    encoder, inputs = encode(days)
    later, waves = encoder.transform(days + pd.Timedelta(weeks=5000)), len(encoder.waves.number)
    np.testing.assert_allclose(later[:, -waves:], inputs[:, -waves:], atol=1e-5)
    np.testing.assert_allclose(later[:, :-waves], inputs[[-1] * 100, :-waves], atol=1e-5)
    assert np.linalg.matrix_rank(inputs[:7, -waves:], tol=1e-3) == 6


def routes(count, rows_each):
    codes = np.repeat(np.arange(count), rows_each)
    return codes, pd.DataFrame({"route": [f"r{code}" for code in codes]})


def test_every_level_is_kept_with_a_mark_or_an_effect():
    codes, X = routes(500, [40] * 3 + [4] * 497)
    rng = np.random.default_rng(0)
    truth = rng.normal(size=500)[codes]
    encoder, inputs = encode(X, truth + rng.normal(0, 0.3, len(X)))
    assert inputs.shape[1] == 4
    assert inputs[:120].sum(axis=0).tolist() == [40, 40, 40, 0]
    assert np.corrcoef(inputs[120:, 3], truth[120:])[0, 1] > 0.98
    with pytest.warns(DataWarning, match="not seen"):
        assert not encoder.transform(pd.DataFrame({"route": ["new"]})).any()


def test_a_training_rows_inputs_do_not_hold_its_own_target():
    _, X = routes(500, 4)
    labels = np.random.default_rng(0).integers(2, size=len(X))
    encoder, inputs = encode(X, labels)
    assert np.corrcoef(inputs[:, 0], labels)[0, 1] > 0.4
    assert abs(np.corrcoef(encoder.with_effects(X, labels, None)[1][:, 0], labels)[0, 1]) < 0.08


def test_effects_leave_out_what_the_other_columns_explain():
    codes, X = routes(500, 4)
    rng = np.random.default_rng(0)
    truth, X["x"] = rng.normal(size=500)[codes], rng.normal(size=len(X))
    _, inputs = encode(X, truth + 5 * X["x"].to_numpy())
    assert np.corrcoef(inputs[:, -1], truth)[0, 1] > 0.98


@settings(max_examples=150, deadline=None, derandomize=True)
@given(arrays(float, st.tuples(st.integers(1, 40), st.just(2)), elements=st.floats(allow_infinity=False)))
def test_any_numbers_give_finite_inputs_of_a_modest_size(X):
    encoder, inputs = encode(X, np.arange(len(X)) % 2)
    assert np.abs(inputs).max() < 100
    assert np.abs(encoder.transform(np.array([[1e308, -1e308], [np.nan, 0]]))).max() < 100
