"""Every method as a minimiser of the user's own function."""

from gradless.minimizing.functions import minimize, minimize_on_simplex
from gradless.minimizing.optimizer import Optimizer
from gradless.minimizing.plots import plot_convergence, plot_saw_tooth

__all__ = ["Optimizer", "minimize", "minimize_on_simplex", "plot_convergence", "plot_saw_tooth"]
