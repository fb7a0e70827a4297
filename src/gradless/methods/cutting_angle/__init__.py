"""The cutting angle method: one subproblem solver, used on the unit simplex, on a box and on blocks."""

from gradless.methods.cutting_angle.settings import CuttingAngle
from gradless.methods.cutting_angle.unit_simplex import OnUnitSimplex

__all__ = ["CuttingAngle", "OnUnitSimplex"]
