import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from gradless import GradlessClassifier, GradlessRegressor, load_dataset
from gradless.methods import Genetic

X, y = load_dataset("iris")


@parametrize_with_checks(
    [GradlessClassifier(), GradlessRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "A comparison flipped by rounding diverts a search."
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_reaches_a_named_methods_options_through_a_pipeline():
    pipeline = make_pipeline(PCA(3), GradlessClassifier(method="genetic", max_evals=3000, random_state=0))
    search = GridSearchCV(pipeline, {"gradlessclassifier__method__population_size": [10, 20]}, cv=3).fit(X, y)
    assert search.best_estimator_[-1].method in (Genetic(population_size=10), Genetic(population_size=20))
    assert search.best_score_ > 0.85
    assert pipeline[-1].method == "genetic"


def test_options_apply_to_the_method_set_in_the_same_call():
    model = GradlessClassifier().set_params(method__population_size=12, method="genetic")
    assert clone(model).get_params()["method__population_size"] == 12
    with pytest.raises(ValueError, match="no option 'size'"):
        model.set_params(method__size=3)


def test_learning_curves_calibration_and_pickle():
    model = GradlessClassifier(random_state=0)
    _, _, test = learning_curve(model, X, y, train_sizes=[0.5, 1.0], cv=3, shuffle=True, random_state=0)
    assert test.mean() > 0.9
    assert CalibratedClassifierCV(model, cv=3).fit(X, y).score(X, y) > 0.9
    probabilities = model.fit(X, y).predict_proba(X)
    assert pickle.loads(pickle.dumps(model)).predict_proba(X).tolist() == probabilities.tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
@pytest.mark.parametrize("target", [y, y == "virginica", X.iloc[:, 0]], ids=["three", "two", "number"])
def test_weights_copied_into_an_mlp_predict_the_same(activation, target):
    is_number = target.dtype == float
    ours, theirs = (GradlessRegressor, MLPRegressor) if is_number else (GradlessClassifier, MLPClassifier)
    model = ours((5, 4), activation, max_evals=2000, random_state=0).fit(X, target)
    inputs = model.encoder_.transform(X).astype(float)
    mlp = theirs(hidden_layer_sizes=(5, 4), activation=activation, max_iter=1).fit(inputs, target)
    mlp.coefs_, mlp.intercepts_ = model.coefs_, model.intercepts_
    if is_number:
        expected = mlp.predict(inputs) * model.target_scale_ + model.target_offset_
        np.testing.assert_allclose(model.predict(X), expected, atol=1e-5)
    else:
        np.testing.assert_allclose(model.predict_proba(X), mlp.predict_proba(inputs), atol=1e-5)
