"""Every method as a minimiser of the user's own function."""

from gradless.minimizing.functions import minimize

__all__ = ["minimize"]
