"""Predicting scales plain numbers inside the kernel, and must agree with the encoder on any table."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import accuracy_score

from gradless import GradlessClassifier, GradlessRegressor

TABLE = np.random.default_rng(0).integers(-50, 50, (4500, 37)) * np.arange(37) + 1000.0
FRAME = pd.DataFrame(TABLE).add_prefix("x")


def unaligned(table):
    return np.frombuffer(b"0" + table.tobytes(), table.dtype, offset=1).reshape(table.shape)


def with_cell(value):
    table = TABLE.copy()
    table[4000, 5] = value
    return table


FORMS = {
    "by rows": TABLE,
    "by columns": np.asfortranarray(TABLE),
    "float32": TABLE.astype(np.float32),
    "integers": TABLE.astype(np.int32),
    "big-endian": TABLE.astype(">f8"),
    "unaligned": unaligned(TABLE),
    "strided": np.repeat(TABLE, 2, axis=1)[::-3, ::2],
    "one row repeated": np.broadcast_to(TABLE[0], TABLE.shape),
    "objects": TABLE[:50].astype(object),
    "a gap": with_cell(np.nan),
    "a huge cell": with_cell(1e300),
    "a frame, reordered": FRAME[FRAME.columns[::-1]],
    "a long frame of mixed types": pd.concat([FRAME] * 7).astype({"x3": int, "x4": "Float32"}),
}


SETTINGS = {
    "all columns": {"max_evals": 300},
    "one dropped": {"max_evals": 300, "drop": ["x2"]},
    "with ramps": {"callback": lambda _: True},
}


@pytest.fixture(scope="module", params=SETTINGS.values(), ids=SETTINGS)
def model(request):
    model = GradlessRegressor((9, 5), random_state=0, **request.param).fit(FRAME, TABLE[:, 1:3])
    assert (len(model.encoder_.ramps.number) > 0) == ("callback" in request.param)
    model.coefs_, model.intercepts_ = model.network_.unpack(model.network_.initial_weights(0))
    return model


@pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_the_bits_that_its_encoding_does(model, X):
    network = model.network_
    raw = network.forward(network.pack(model.coefs_, model.intercepts_), model.encoder_.transform(X))
    expected = raw * model.target_scale_ + model.target_offset_
    np.testing.assert_array_equal(model.predict(X), expected.clip(model.target_low_, model.target_high_))


@pytest.mark.parametrize("column", [0, 5], ids=["constant", "varying"])
def test_infinity_is_refused_by_its_column(model, column):
    table = TABLE.copy()
    table[4000, column] = np.inf
    with pytest.raises(ValueError, match=f"infinity, in column 'x{column}'"):
        model.predict(table)


def test_two_class_probabilities_keep_their_digits_at_both_ends():
    model = GradlessClassifier((), scaling=None, max_evals=1).fit([[0], [1]], [0, 1])
    model.coefs_, model.intercepts_ = [np.ones((1, 1))], [np.zeros(1)]
    logits = np.array([[-1e9], [-600], [-30], [0], [2], [600], [1e9]])
    np.testing.assert_allclose(model.predict_proba(logits), expit(logits * [-1, 1]), rtol=1e-12, atol=1e-300)


def test_a_long_frame_is_predicted_in_blocks_as_a_short_one_is():
    X = FRAME.assign(word=np.where(TABLE[:, 1] > 1000, "high", "low"))
    model = GradlessRegressor(max_evals=300, random_state=0).fit(X, TABLE[:, 1])
    long, expected = pd.concat([X] * 7), np.tile(model.predict(X), 7)
    np.testing.assert_array_equal(model.predict(long), expected)
    np.testing.assert_allclose(model.model_.predict(long), expected, rtol=1e-6)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
@pytest.mark.parametrize("last", ["low", "never seen"])
def test_the_score_on_text_labels_is_scikit_learns(form, last):
    labels, weights = np.where(TABLE[:, 1] + TABLE[:, 2] > 2000, "high", "low"), TABLE[:, 1]
    model = GradlessClassifier(max_evals=100, random_state=0).fit(TABLE, labels)
    truth = [*labels[:-1].tolist(), last]
    assert model.score(TABLE, form(truth), weights) == accuracy_score(
        truth, model.predict(TABLE), sample_weight=weights
    )
