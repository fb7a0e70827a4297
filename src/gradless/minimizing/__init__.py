"""Every method as a minimiser of the user's own function."""

from gradless.minimizing.functions import minimize, minimize_on_simplex

__all__ = ["minimize", "minimize_on_simplex"]
