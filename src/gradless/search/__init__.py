"""The `Method` base and the one loop that drives every method."""

from gradless.search.driver import CLOCK, Search
from gradless.search.limits import Limits, Stop
from gradless.search.method import Method, option
from gradless.search.objective import CompiledObjective
from gradless.search.run import Run, propose, spent, stay_near
from gradless.search.space import Space

__all__ = [
    "CLOCK",
    "CompiledObjective",
    "Limits",
    "Method",
    "Run",
    "Search",
    "Space",
    "Stop",
    "option",
    "propose",
    "spent",
    "stay_near",
]
