"""Training controllers against environments and simulators. Workers import this, so it loads nothing."""

from typing import TYPE_CHECKING

from gradless.lazy import lazy_names

if TYPE_CHECKING:
    from gradless.control.episodes import EpisodeError
    from gradless.control.functions import evaluate_controller, train_controller
    from gradless.control.plots import plot_learning_curve
    from gradless.control.simulator import Simulator
    from gradless.model import Controller, Score

__all__ = [
    "Controller",
    "EpisodeError",
    "Score",
    "Simulator",
    "evaluate_controller",
    "plot_learning_curve",
    "train_controller",
]

__getattr__ = lazy_names(
    __name__,
    Controller="functions",
    EpisodeError="episodes",
    Score="functions",
    Simulator="simulator",
    evaluate_controller="functions",
    plot_learning_curve="plots",
    train_controller="functions",
)
