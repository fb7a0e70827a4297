"""A table with folds. A run chooses a hidden size and fits on the training rows, and is then scored."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from gradless.data.folds import Split, hold_out, take_rows
from gradless.data.meaning.targets import key_by_label
from gradless.estimators import GradlessClassifier, GradlessRegressor
from gradless.studies.planning.entrants import Entrant
from gradless.studies.planning.problem import Cancelled, Case, RunRecord, StudyProblem
from gradless.studies.planning.references import Linear, ReferenceClassifier, ReferenceRegressor
from gradless.studies.problems.datasets import Dataset
from gradless.studies.problems.scoring import Scoring
from gradless.studies.problems.selection import choose_hidden_size
from gradless.studies.problems.splits import Splits, splits_of
from gradless.studies.problems.timing import WARM_UP_EVALUATIONS, cpu_stopwatch, warm_up

DEFAULT_EVALUATIONS = 20_000

_CURVE_POINTS = 50


@dataclass(frozen=True, eq=False)
class TableProblem(StudyProblem):
    """`train_sizes` are the shares of the training rows at which a learning curve has its points."""

    kind = "table"
    default_repeats = 1
    default_methods = ("coordinate", "annealing", "genetic", "backprop", "linear")

    dataset: Dataset
    scoring: Any = None
    train_sizes: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        vars(self)["name"] = self.dataset.name
        try:
            self.scores  # noqa: B018  Refuses bad folds and scores before any work is done.
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None

    @cached_property
    def splits(self) -> Splits:
        return splits_of(self.dataset, self.design)

    @cached_property
    def scores(self) -> Scoring:
        return Scoring(self.scoring, self.dataset, self.splits.fewest_test_rows)

    @property
    def n_folds(self) -> int:
        return self.splits.count

    @property
    def recipe(self) -> list[Any]:
        scorers = [*self.scores.scorers.items()]
        return [self.dataset.fingerprint, self.splits.recipe, scorers, self.train_sizes]

    def describe(self) -> dict[str, Any]:
        scores: dict[str, Any] = {"scores": list(self.scores.scorers), "judged": self.scores.n_judged}
        scores |= {"score_note": self.scores.note, "positive": self.scores.positive}
        return self.dataset.describe() | self.splits.describe() | scores

    def admit(self, entrant: Entrant) -> Entrant:
        settings = {name: value for name, value in entrant.settings.items() if name != "max_steps"}
        if not (entrant.is_reference or settings.keys() & {"max_evals", "max_time"}):
            settings["max_evals"] = DEFAULT_EVALUATIONS
        entrant = replace(entrant, settings=settings)
        self._estimator(entrant, 0)  # Refuses an unknown setting.
        return entrant

    def seed_for(self, *position: int) -> int:
        """One table gives the same runs under any name."""
        return self.design.seed_for(*position)

    def holds_the_gil(self, entrant: Entrant) -> bool:
        if entrant.is_reference:
            return not isinstance(entrant.method, Linear)  # That one is over sooner than a process can start.
        return callable(entrant.settings.get("loss")) or entrant.is_interpreted

    def perform(self, entrant: Entrant, case: Case, cancelled: Cancelled) -> RunRecord:
        split = self.splits.split(case.repeat, case.fold)
        X, y = self._rows(split.train)
        if not entrant.is_reference:
            brief = {"max_evals": WARM_UP_EVALUATIONS, "max_iter": None, "max_time": None, "n_restarts": 1}
            warm_up(self.kind, entrant.method, lambda: self._estimator(entrant, 0, **brief).fit(X, y))
        model = self._estimator(entrant, case.seed, callback=cancelled)

        selection_seconds = 0.0
        if entrant.shapes:
            how = {"groups": self._groups(split.train), "seed": case.seed}
            scorer = None if self.scoring is None else self.scores.first
            with cpu_stopwatch() as seconds:
                selection = choose_hidden_size(model, X, y, entrant.shapes, scorer=scorer, **how)
                selection_seconds = seconds()
            model.set_params(hidden_layer_sizes=selection.best)
        with cpu_stopwatch() as seconds:
            model.fit(X, y)
            record: RunRecord = {"cpu_seconds": seconds(), "selection_seconds": selection_seconds}

        record |= self._scored(model, split)
        if self.train_sizes:
            record["learning"] = [self._learnt(model, split, share, case.seed) for share in self.train_sizes]
        if len(history := getattr(model, "history_", ())):
            record["curve"] = _thinned(history)
        if entrant.is_reference:
            return {**record, "hidden": list(model.hidden_sizes_)}
        return {
            **record,
            "hidden": [len(biases) for biases in model.intercepts_[:-1]],
            "loss": float(model.loss_),
            "evaluations": int(model.n_evals_),
            "stop_reason": model.stop_reason_,
        }

    def _estimator(self, entrant: Entrant, seed: int, **overrides: Any) -> Any:
        """Return a new, unfitted model."""
        dataset = self.dataset
        kind = GradlessRegressor if dataset.regression else GradlessClassifier
        settings = {**dataset.settings, **entrant.settings, **overrides, "random_state": seed}
        if unknown := sorted(set(settings) - set(inspect.signature(kind).parameters)):
            task = "regression" if dataset.regression else "classification"
            raise ValueError(f"There is no setting {unknown[0]!r} for {task}.")
        if isinstance(settings.get("class_weight"), Mapping):
            settings["class_weight"] = key_by_label(settings["class_weight"], dataset.y, dataset.name)
        if not entrant.is_reference:
            return kind(method=entrant.method, **settings)
        network = kind(**settings)
        model = ReferenceRegressor if dataset.regression else ReferenceClassifier
        return model(entrant.method, network, network.hidden_layer_sizes)

    def _scored(self, model: Any, split: Split) -> dict[str, float]:
        """The first score is `train_score` and `test_score`, and each other goes by its name."""
        scored: dict[str, float] = {}
        for part, rows in zip(("train", "test"), split, strict=True):
            (_, first), *others = self.scores.of(model, *self._rows(rows)).items()
            scored |= {f"{part}_{name}": score for name, score in [("score", first), *others]}
        return scored

    def _learnt(self, model: Any, split: Split, share: float, seed: int) -> dict[str, float]:
        """One point of the learning curve. The rows that it keeps have every class, and whole groups."""
        rows = split.train
        if share < 1:
            how = {"regression": self.dataset.regression, "groups": self._groups(rows), "seed": seed}
            rows = rows[hold_out(self.dataset.y[rows], 1 - share, **how).train]
            model = clone(model).fit(*self._rows(rows))
        return {"share": share, "rows": len(rows), **self._scored(model, Split(rows, split.test))}

    def _rows(self, rows: np.ndarray) -> tuple[Any, np.ndarray]:
        return take_rows(self.dataset.X, rows), self.dataset.y[rows]

    def _groups(self, rows: np.ndarray) -> Any:
        return None if self.dataset.groups is None else self.dataset.groups[rows]


def _thinned(history: Any) -> dict[str, list[float]]:
    """Keep the history's last entry before each of some counts, evenly spaced on a logarithmic axis."""
    counts = history["evaluations"]
    marks = np.geomspace(max(counts[0], 1), max(counts[-1], 1), _CURVE_POINTS).round()
    kept = history[np.unique(np.searchsorted(counts, marks, side="right") - 1)]
    kept = kept[np.isfinite(kept["loss"])]
    return {name: kept[name].tolist() for name in kept.dtype.names}
