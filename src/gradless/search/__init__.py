"""The `Method` base, the one loop that drives every method, and chains of searches."""

from gradless.search.chain import AnySearch, Chain, ChainedMethod, begin_search
from gradless.search.clock import CLOCK
from gradless.search.constraints import Constraints
from gradless.search.driver import Search
from gradless.search.limits import Limits, Stop
from gradless.search.method import Method, option
from gradless.search.objective import CompiledObjective, Objective
from gradless.search.observer import Observer
from gradless.search.run import Run, add_move, anchor, new_sample, propose, spent, stay_near
from gradless.search.space import Space
from gradless.search.stages import Budget, Stage, StageResult, Stages

__all__ = [
    "CLOCK",
    "AnySearch",
    "Budget",
    "Chain",
    "ChainedMethod",
    "CompiledObjective",
    "Constraints",
    "Limits",
    "Method",
    "Objective",
    "Observer",
    "Run",
    "Search",
    "Space",
    "Stage",
    "StageResult",
    "Stages",
    "Stop",
    "add_move",
    "anchor",
    "begin_search",
    "new_sample",
    "option",
    "propose",
    "spent",
    "stay_near",
]
