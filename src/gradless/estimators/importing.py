"""Networks that were trained elsewhere, as fitted estimators."""

import dataclasses
import sys
from typing import Any, NamedTuple

import numpy as np
from sklearn import preprocessing
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_array, check_is_fitted

from gradless.data.inputs.encoding import Encoder, Number
from gradless.data.inputs.scaling import INPUT_LIMIT, Scaler
from gradless.estimators import checks, defaults
from gradless.estimators.classifier import GradlessClassifier
from gradless.estimators.regressor import GradlessRegressor
from gradless.estimators.torch_layers import sequential_layers
from gradless.model import Classes, Dense, Head, Labels, Model, Quantities
from gradless.model.layers import forward
from gradless.search.driver import HISTORY

_TASKS = (None, "classification", "multilabel", "regression")
_DEVIATIONS = 6  # from the mean: the range of a column of which only a scaler tells
_LEAST_SPREAD = 1e-4  # of the outputs' mean. A network whose units are saturated varies only by rounding.


class _Network(NamedTuple):
    layers: list[Dense]
    activation: str
    head: Head


def from_model(
    trained: Any, X: Any = None, *, scaler: Any = None, task: str | None = None, classes: Any = None
) -> GradlessClassifier | GradlessRegressor:
    """A fitted estimator that predicts as `trained` does, and whose `fit` goes on from its weights.

    `trained` is a scikit-learn MLP, alone or after scalers in a Pipeline, or a PyTorch Sequential. `scaler`
    is one that was applied to its inputs apart. Rows `X` give the columns' names and ranges. `task` and
    `classes` say what a Sequential's outputs mean. See docs/chips.md.
    """
    checks.check_choice("task", task, _TASKS)
    steps, trained, target_steps = _unwrapped(trained)
    steps = [*_steps(scaler), *steps]
    torch = sys.modules.get("torch")
    if isinstance(trained, MLPClassifier | MLPRegressor):
        if task is not None or classes is not None:
            raise ValueError("task and classes are for a PyTorch network. An MLP knows its own.")
        network = _of_mlp(trained, target_steps)
    elif torch and isinstance(trained, torch.nn.Module):
        network = _of_sequential(trained, task, classes)
    else:
        raise ValueError(
            f"from_model takes a scikit-learn MLP or a PyTorch Sequential, not {type(trained).__name__}."
        )
    if not all(np.isfinite(array).all() for layer in network.layers for array in layer[:2]):
        raise ValueError("The network's weights are not all finite.")
    names = getattr([*steps, trained][0], "feature_names_in_", getattr(X, "columns", None))
    encoder = _encoder(steps, len(network.layers[0].weights), names)
    if X is not None:
        X = X if hasattr(X, "iloc") else check_array(X, ensure_all_finite=False)
        encoder = encoder.with_ranges_of(X)
    model = Model(encoder, tuple(network.layers), network.activation, network.head)
    return _estimator(_with_outputs_near_one(model, X))


def _unwrapped(trained: Any) -> tuple[list[Any], Any, list[Any]]:
    """The steps before the network, the network, and the steps that its targets went through."""
    trained = getattr(trained, "best_estimator_", trained)
    if isinstance(trained, Pipeline):
        steps, network, target_steps = _unwrapped(trained.steps[-1][1])
        earlier = [each for _, step in trained.steps[:-1] for each in _steps(step)]
        return [*earlier, *steps], network, target_steps
    if isinstance(trained, TransformedTargetRegressor):
        check_is_fitted(trained)
        steps, network, target_steps = _unwrapped(trained.regressor_)
        return steps, network, [*_steps(trained.transformer_), *target_steps]
    return [], trained, []


def _steps(step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [each for _, inner in step.steps for each in _steps(inner)]
    return [] if step is None or step == "passthrough" else [step]


def _of_mlp(mlp: Any, target_steps: list[Any]) -> _Network:
    check_is_fitted(mlp)
    layers = [
        Dense(np.array(w, float), np.array(b, float))
        for w, b in zip(mlp.coefs_, mlp.intercepts_, strict=True)
    ]
    count = mlp.n_outputs_
    head: Head = Labels(count)
    if not is_classifier(mlp):
        targets = _scaler(target_steps, count)
        head = _quantities(1 / targets.scale, targets.offset, mlp.out_activation_)
    elif len(mlp.classes_) < 2:
        raise ValueError("This MLP has seen only one class.")
    elif count == 1 or mlp.out_activation_ == "softmax":
        head = Classes(mlp.classes_, mlp.out_activation_)
    return _Network(layers, mlp.activation, head)


def _of_sequential(module: Any, task: str | None, classes: Any) -> _Network:
    layers, activation, ending = sequential_layers(module)
    count = len(layers[-1].biases)
    if task is None and ending == "logistic" and count > 1:
        task = "multilabel"
    elif task is None:
        task = "classification" if ending or count > 1 or classes is not None else "regression"
    endings: dict[str, list[str | None]] = {"regression": [None], "multilabel": [None, "logistic"]}
    if ending not in endings.get(task, [None, "softmax" if count > 1 else "logistic"]):
        raise ValueError(f"A network that ends in a {ending} of {count} cannot be taken for {task}.")
    if task != "classification":
        if classes is not None:
            raise ValueError(f"classes are for classification, not for {task}.")
        quantities = _quantities(np.ones(count), np.zeros(count), "identity")
        return _Network(layers, activation, quantities if task == "regression" else Labels(count))
    labels = np.arange(max(count, 2)) if classes is None else np.asarray(classes)
    if labels.shape != (max(count, 2),) or len(set(labels.tolist())) < len(labels):
        raise ValueError(f"classes must be {max(count, 2)} different labels, in the order of the outputs.")
    order = np.argsort(labels)  # scikit-learn's scores take the probabilities to be in this order
    layers[-1] = Dense(_logits(layers[-1].weights, order), _logits(layers[-1].biases, order))
    return _Network(layers, activation, Classes(labels[order], "softmax" if count > 2 else "logistic"))


def _logits(sums: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Put the classes' weights or biases in that order. Two classes have one logit here: the second's."""
    if sums.shape[-1] == 1:
        sums = np.concatenate([np.zeros_like(sums), sums], axis=-1)
    return np.diff(sums[..., order]) if len(order) == 2 else np.take(sums, order, axis=-1)


def _quantities(scale: np.ndarray, offset: np.ndarray, activation: str) -> Quantities:
    return Quantities(scale, offset, np.full_like(scale, -np.inf), np.full_like(scale, np.inf), activation)


def _encoder(steps: list[Any], count: int, names: Any) -> Encoder:
    if names is not None and len(names) != count:
        raise ValueError(f"The network takes {count} inputs, and there are {len(names)} columns.")
    is_named = names is not None and all(isinstance(name, str) for name in names)
    numbers = tuple(map(Number, range(count)))
    return Encoder(count, tuple(names) if is_named else None, numbers, (), _scaler(steps, count))


def _scaler(steps: list[Any], count: int) -> Scaler:
    """One scaler that does what all the steps do. A range that none of them tells of is empty."""
    offset, scale, fill, known = np.zeros(count), np.ones(count), None, np.zeros((2, count))
    limits = np.repeat([[-INPUT_LIMIT], [INPUT_LIMIT]], count, axis=1)
    for step in steps:
        if type(step) not in (*_RANGES, SimpleImputer):
            names = ", ".join(kind.__name__ for kind in (*_RANGES, SimpleImputer))
            raise ValueError(f"from_model cannot take in a {type(step).__name__}. It knows {names}.")
        check_is_fitted(step)
        if step.n_features_in_ != count or getattr(step, "add_indicator", False):
            raise ValueError(f"The {type(step).__name__} must take and give the network's {count} columns.")
        if isinstance(step, SimpleImputer):
            if step.missing_values == step.missing_values:  # true of anything but NaN
                raise ValueError("from_model can take in a SimpleImputer only if its missing_values is NaN.")
            fill = offset + step.statistics_.astype(float) / scale if fill is None else fill
            continue
        shift, factor, ends = _RANGES[type(step)](step)
        known = known if np.ptp(known, axis=0).any() else offset + np.array(ends) / scale
        offset, scale = offset + shift / scale, scale * factor
        limits = np.where(np.abs(limits) < INPUT_LIMIT, (limits - shift) * factor, limits)
        if getattr(step, "clip", False):
            limits = np.clip(limits, *getattr(step, "feature_range", (-1, 1)))
    fill = known.mean(axis=0) if fill is None else fill
    return Scaler(offset, scale, fill, known[0], known[1], np.zeros(0, np.intp), limits[0], limits[1])


def _standard(step: Any) -> tuple[Any, Any, Any]:
    spread = step.scale_ if step.with_std else np.zeros(step.n_features_in_)
    mean = np.zeros(step.n_features_in_) if step.mean_ is None else step.mean_
    ends = mean - _DEVIATIONS * spread, mean + _DEVIATIONS * spread
    return mean if step.with_mean else 0.0, 1 / spread if step.with_std else 1.0, ends


def _robust(step: Any) -> tuple[Any, Any, Any]:
    """Quartiles say too little about the tails to give a range."""
    centre = step.center_ if step.with_centering else np.zeros(step.n_features_in_)
    return centre, 1 / step.scale_ if step.with_scaling else 1.0, (centre, centre)


# For each kind of scaler: what it subtracts, what it then multiplies by, and the range of what it saw.
_RANGES = {
    preprocessing.StandardScaler: _standard,
    preprocessing.RobustScaler: _robust,
    preprocessing.MinMaxScaler: lambda s: (-s.min_ / s.scale_, s.scale_, (s.data_min_, s.data_max_)),
    preprocessing.MaxAbsScaler: lambda s: (0.0, 1 / s.scale_, (-s.max_abs_, s.max_abs_)),
}


def _with_outputs_near_one(model: Model, X: Any) -> Model:
    """Searches and exports take a regressor's raw outputs to be about 1 in size. It predicts the same."""
    head, scaler = model.head, model.encoder.scaler
    if not isinstance(head, Quantities) or head.activation != "identity":
        return model
    if X is None:
        spreads = (scaler.high - scaler.low) / (2 * _DEVIATIONS)
        X = np.random.default_rng(0).normal(scaler.fill, spreads, (200, len(spreads)))
    raw = forward(model.layers, model.activation, model.encoder.transform(X))
    centre, spread = raw.mean(axis=0), np.where(np.ptp(raw, axis=0) > 0, raw.std(axis=0), 1.0)
    spread = np.maximum(spread, _LEAST_SPREAD * np.abs(centre))
    *hidden, last = model.layers
    return dataclasses.replace(
        model,
        layers=(*hidden, Dense(last.weights / spread, (last.biases - centre) / spread)),
        head=dataclasses.replace(head, scale=head.scale * spread, offset=head.offset + head.scale * centre),
    )


def _estimator(model: Model) -> GradlessClassifier | GradlessRegressor:
    kind = GradlessRegressor if model.head.task == "regression" else GradlessClassifier
    estimator = kind(tuple(model.sizes[1:-1]), model.activation, warm_start=True)
    if model.head.activation == "exp":
        estimator.set_params(loss="poisson")
    estimator.model_, estimator._gives_probabilities = model, kind is GradlessClassifier
    # As after a fit that searched nothing, so that it can be saved.
    estimator.alpha_ = defaults.alpha(str(estimator.loss), model.activation, sys.maxsize, model.sizes[0])
    estimator.loss_, estimator.history_, estimator.loss_curve_ = np.nan, np.empty(0, HISTORY), []
    estimator.n_evals_, estimator.n_iter_, estimator.stop_reason_ = 0, 0, "imported"
    estimator.validation_losses_ = estimator.validation_scores_ = None
    return estimator
