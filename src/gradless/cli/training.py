"""The work of `gradless train`: fit, save and score."""

import signal
import warnings
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Self

import typer
from sklearn.base import clone

from gradless.cli.console import fit_progress, note, on_stop_signals, print_json, reporting_beside
from gradless.cli.held_out import HeldOut, choose_held_out
from gradless.cli.saving import save_model
from gradless.cli.scores import read_labelled, score
from gradless.cli.training_report import facts_of, print_report
from gradless.compiling import compile_notice
from gradless.data.copies import groups_of_copies
from gradless.data.folds import take_rows
from gradless.data.inputs.encoding import DataWarning
from gradless.data.meaning.targets import key_by_label
from gradless.data.problem import Problem, read_problem
from gradless.data.wording import count
from gradless.estimators import GradlessClassifier, GradlessRegressor
from gradless.formats.model_file import load
from gradless.methods import resolve_method
from gradless.model import Model

if TYPE_CHECKING:
    from gradless.cli.chip_training import ChipTraining

_COMPILING = "Compiling for this machine. That happens once, and takes a few seconds."


class _Phase(Enum):
    """What a signal would interrupt."""

    SEARCHING = auto()  # for the model that will be saved
    SAVING = auto()
    OTHER = auto()


class Training:
    def __init__(self, problem: Problem, model: Any) -> None:
        self.problem, self.model = problem, model
        self.shapes: list[tuple[int, ...]] = []
        self.chip: ChipTraining | None = None
        self.phase = _Phase.OTHER
        self.signal = 0
        note(*problem.notes)

    @classmethod
    def new(cls, data: str, reading: dict[str, Any]) -> Self:
        problem = read_problem(data, **reading)
        warnings.simplefilter("ignore", DataWarning)  # the problem's notes have said it all
        kind = GradlessRegressor if problem.task == "regression" else GradlessClassifier
        training = cls(problem, kind(categorical=problem.categorical or None))
        if "task" not in reading and problem.y.ndim == 1 and problem.y.dtype.kind in "if":
            other = "regression" if problem.task == "classification" else "classification"
            distinct = count(problem.y.nunique(), "distinct number")
            note(f"The target has {distinct}, so this is {problem.task}. --task {other} overrules.")
        if "task" not in reading and problem.y.ndim == 2 and (problem.y.nunique() == 2).all():
            note("Several targets mean regression. If these are labels, say --task multilabel.")
        return training

    @classmethod
    def resumed(cls, path: str, data: str, reading: dict[str, Any]) -> Self:
        if fixed := {"task", "drop", "categorical", "keep", "group", "time"} & set(reading):
            raise ValueError(
                f"--{min(fixed)} cannot be used with --resume: the saved model has settled its columns."
            )
        model = load(path)
        if isinstance(model, Model):
            raise ValueError(f"{path} holds no settings to go on with: it was not saved from an estimator.")
        model.set_params(warm_start=True)
        training = cls(read_labelled(model.model_, data, **reading), model)
        note(
            "A resumed model may have seen any of these rows, so none is held out. Use evaluate on new rows."
        )
        return training

    def configure(
        self, settings: dict[str, Any], method_options: dict[str, Any], shapes: list[tuple[int, ...]]
    ) -> None:
        if foreign := set(settings) - set(self.model.get_params(deep=False)):
            raise ValueError(f"--{min(foreign).replace('_', '-')} does not apply to {self.problem.task}.")
        if len(shapes) > 1 and self.model.warm_start:
            raise ValueError("--hidden cannot be chosen with --resume: the saved model has its shape.")
        if shapes:
            settings["hidden_layer_sizes"] = shapes[0]
        if isinstance(settings.get("class_weight"), dict):
            if self.problem.task == "multilabel":
                raise ValueError(
                    "--class-weight names the classes of one target, and these are several labels."
                )
            settings["class_weight"] = key_by_label(
                settings["class_weight"], self.problem.y, self.problem.name
            )
        settings["method"] = resolve_method(settings.get("method", self.model.method), **method_options)
        self.model.set_params(**settings)
        self.shapes = shapes

    def limit_flash(self, max_bytes: int, chip: str | None, keep: list[str]) -> None:
        from gradless.cli.chip_training import ChipTraining

        self.chip = ChipTraining(self.problem, max_bytes, chip, keep)

    def run(self, output: str | None, holdout: float, as_json: bool) -> None:
        """The model on all rows comes before the one for scoring, so that a stop always leaves it saved."""
        problem, model = self.problem, self.model
        report: dict[str, Any] = {"held_out": None, "hidden_scores": None, "size": None}
        saved = None
        as_shipped: Callable[[Model], Any] = self.chip.as_shipped if self.chip else lambda model: model
        try:
            with on_stop_signals(self._stop), compile_notice(lambda: note(_COMPILING)):
                held_out = choose_held_out(problem, holdout, model.random_state)
                if self.chip:
                    report["size"] = self.chip.fit(
                        model, self.shapes, held_out, self._fit_all_rows, self._is_stopped
                    )
                else:
                    if len(self.shapes) > 1:
                        report["hidden_scores"] = self._choose_shape(held_out)
                    self._fit_all_rows()
                saved = self._save(output)
                report["training"] = score(as_shipped(model.model_), problem.X, problem.y, problem.y)
                self.phase = _Phase.OTHER
                if held_out and not self.signal:
                    report["held_out"] = held_out.scores(clone(model), as_shipped)
        except KeyboardInterrupt:
            if not saved:
                note("Stopped before there was a model to save.")
                raise typer.Exit(128 + (self.signal or signal.SIGINT)) from None
        with reporting_beside(output):
            (print_json if as_json else print_report)(facts_of(problem, model) | report | {"model": saved})
        if self.signal:
            note("Stopped early. The best model so far is saved, and --resume goes on from it.")
            raise typer.Exit(128 + self.signal)

    def _stop(self, number: int, _: Any) -> None:
        """The first signal lets a search end in good order, and a second breaks it off. Saving goes on."""
        is_repeat, self.signal = self.signal, number
        if self.phase == _Phase.OTHER or (self.phase == _Phase.SEARCHING and is_repeat):
            raise KeyboardInterrupt

    def _is_stopped(self) -> bool:
        return bool(self.signal)

    def _fit_all_rows(self) -> None:
        model, rows = self.model, count(len(self.problem.y), "row")
        earlier = vars(model).get("coefs_")
        with fit_progress(f"Training on {rows}") as show:

            def watch(progress: Any) -> bool:
                self.phase = _Phase.SEARCHING
                show(progress)
                return self._is_stopped()

            try:
                model.set_params(callback=watch).fit(self.problem.X, self.problem.y, self.problem.weights)
            except KeyboardInterrupt:
                if self.phase != _Phase.SEARCHING or vars(model).get("coefs_") is earlier:
                    raise  # there is no new model
                self.signal = self.signal or signal.SIGINT
            self.phase = _Phase.SAVING
        if self.signal:
            model.stop_reason_ = "interrupted"

    def _save(self, output: str | None) -> str:
        model = self.model.set_params(warm_start=False)
        model.source_ = self.problem.source
        return save_model(model, output, self.problem.name)

    def _choose_shape(self, held_out: HeldOut | None) -> dict[str, float]:
        from gradless.studies.problems.selection import choose_hidden_size

        note(
            f"Choosing among {len(self.shapes)} hidden sizes by cross-validation inside the training rows..."
        )
        X, y, groups, weights = (
            part if held_out is None or part is None else take_rows(part, held_out.split.train)
            for part in (self.problem.X, self.problem.y, self.problem.groups, self.problem.weights)
        )
        groups = groups_of_copies(X, y) if groups is None else groups
        best, scores = choose_hidden_size(
            self.model, X, y, self.shapes, groups=groups, weights=weights, seed=self.model.random_state
        )
        self.model.set_params(hidden_layer_sizes=best)
        return {",".join(map(str, shape)) or "0": value for shape, value in scores.items()}
