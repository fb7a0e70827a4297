"""The methods, and their registry."""

from gradless.methods.coordinate import Coordinate

METHODS = {method.name: method for method in (Coordinate,)}
