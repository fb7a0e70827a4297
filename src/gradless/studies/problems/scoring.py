"""The scores of a model on a table: scikit-learn's by name, or the user's own scorers. Higher is better."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from gradless.studies.problems.datasets import Dataset

Scorer = Callable[[Any, Any, Any], float]  # of a model, rows and their targets

IMBALANCE = 0.5  # A table is imbalanced if its rarest class has less than this of an even share.

_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard")
_WITH_MORE_CLASSES = {name: f"{name}_macro" for name in _OF_ONE_CLASS} | {"roc_auc": "roc_auc_ovr"}
_OF_PROBABILITIES = {"neg_log_loss": metrics.log_loss, "neg_brier_score": metrics.brier_score_loss}
_ALIASES = {"macro_f1": "f1_macro", "auc": "roc_auc"}


class Scoring:
    """`scorers` holds scikit-learn's names or functions, by column. The first `n_judged` get a verdict."""

    def __init__(self, given: Any, dataset: Dataset, fewest_test_rows: int) -> None:
        self.classes = None if dataset.regression else np.unique(dataset.y)
        usual = "r2" if dataset.regression else "accuracy"
        if given is None:
            is_imbalanced = not dataset.regression and fewest_test_rows > 1 and _is_imbalanced(dataset.y)
            self.scorers = _named([usual, "balanced_accuracy"] if is_imbalanced else usual)
        else:
            self.scorers = {name: each for name, each in _named(given).items() if _suits(each, dataset)}
        self.n_judged = len(self.scorers) if given is None else 1
        if not self.scorers:
            task = "regression" if dataset.regression else "classification"
            raise ValueError(f"None of the scores, {', '.join(_named(given))}, is one for {task}.")
        if fewest_test_rows < 2:
            self._check_single_rows()
        if fewest_test_rows > 1 or usual == "accuracy":
            self.scorers.setdefault(usual, usual)

    def _check_single_rows(self) -> None:
        for each in self.scorers.values():
            if isinstance(each, str) and each != "accuracy" and not each.startswith("neg_"):
                raise ValueError(
                    f"{each} needs two rows in every fold. Use fewer folds, or a mean over rows such as "
                    f"{'neg_mean_squared_error' if self.classes is None else 'accuracy'}."
                )

    def first(self, model: Any, X: Any, y: Any) -> float:
        return next(iter(self.of(model, X, y).values()))

    def of(self, model: Any, X: Any, y: Any) -> dict[str, float]:
        """A user's scorer gets the model and the labels themselves."""
        seen = (model, X, y) if self.classes is None else _Numbered(model, self.classes, X).arguments(y)
        n_classes = 0 if self.classes is None else len(self.classes)
        return {
            name: float(_scorer(each, n_classes)(*seen) if isinstance(each, str) else each(model, X, y))
            for name, each in self.scorers.items()
        }

    @property
    def positive(self) -> dict[str, str]:
        """The class that each score is about, where that is one of two."""
        if self.classes is None or len(self.classes) != 2:
            return {}
        of_one = (*_OF_ONE_CLASS, "average_precision")
        return {name: str(self.classes[1]) for name, each in self.scorers.items() if each in of_one}

    @property
    def note(self) -> str:
        """Say which class a score of one class is about."""
        names = [each for each in self.scorers.values() if each in _OF_ONE_CLASS]
        if not names or self.classes is None:
            return ""
        which = f"of the class {self.classes[1]}" if len(self.classes) == 2 else "the mean over the classes"
        return f"{', '.join(names)}: {which}."


class _Numbered(ClassifierMixin, BaseEstimator):
    """A classifier's answers on `X`, with the table's classes numbered, as scikit-learn's scorers need.

    The second of two classes is thus the positive one, as it is for our loss "f1".
    """

    def __init__(self, model: Any, labels: np.ndarray, X: Any) -> None:
        self.model, self.labels, self.X, self.classes_ = model, labels, X, np.arange(len(labels))

    def arguments(self, y: Any) -> tuple[Any, Any, Any]:
        return self, self.X, np.searchsorted(self.labels, y)

    def predict(self, X: Any) -> np.ndarray:
        return self._predictions

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = np.zeros((len(X), len(self.labels)))  # A class may be absent from the training rows.
        probabilities[:, np.searchsorted(self.labels, self.model.classes_)] = self.model.predict_proba(X)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    @cached_property
    def _predictions(self) -> np.ndarray:
        return np.searchsorted(self.labels, self.model.predict(self.X))


@cache
def _scorer(name: str, n_classes: int) -> Scorer:
    if name == "accuracy":  # scikit-learn's checks take as long as a small fit
        return lambda model, X, y: np.mean(model.predict(X) == y)
    if name == "neg_log_loss" or (name in _OF_PROBABILITIES and n_classes > 2):  # A fold may lack a class.
        how = {"response_method": "predict_proba", "greater_is_better": False}
        return metrics.make_scorer(_OF_PROBABILITIES[name], labels=list(range(n_classes)), **how)
    return metrics.get_scorer(_WITH_MORE_CLASSES.get(name, name) if n_classes > 2 else name)


def _named(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = [(str(name), _checked(each)) for name, each in given.items()]
    else:
        several = map(_checked, given if isinstance(given, list | tuple) else [given])
        pairs = [(each if isinstance(each, str) else _name_of(each), each) for each in several]
    if len(named := dict(pairs)) < len(pairs) or "score" in named or not pairs:
        raise ValueError('Give scores with different names, other than "score". A dict names them.')
    return named


def _checked(scorer: Any) -> Any:
    if isinstance(scorer, str):
        name = scorer.strip().lower().replace("-", "_")
        if (name := _ALIASES.get(name, name)) not in (known := metrics.get_scorer_names()):
            raise ValueError(f"There is no score {scorer!r}. scikit-learn's are: {', '.join(known)}.")
        return name
    try:
        inspect.signature(scorer).bind(None, None, None)
    except TypeError:
        raise ValueError(
            f"A score is a name, or a function of a model, X and y, and {scorer!r} is neither. "
            "sklearn.metrics.make_scorer makes one from a metric."
        ) from None
    return scorer


def _name_of(scorer: Any) -> str:
    name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "").removesuffix("_score")
    if not name.isidentifier() or name == "score":
        return "custom"
    return f"neg_{name}" if getattr(scorer, "_sign", 1) < 0 else name


def _suits(scorer: Any, dataset: Dataset) -> bool:
    if not isinstance(scorer, str):
        return True
    is_for_quantities = scorer in ("r2", "explained_variance") or "_error" in scorer or "_deviance" in scorer
    return is_for_quantities == dataset.regression


def _is_imbalanced(y: np.ndarray) -> bool:
    counts = pd.Series(y).value_counts()
    return bool(counts.min() < IMBALANCE * counts.mean())
