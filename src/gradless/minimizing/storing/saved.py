"""The file of a saved search.

It holds a search's settings, its trials and all that it was told, and none of a method's own state, which
telling it again rebuilds. So it needs no pickle for a user's class, a method may change its state freely, and
compiled code never takes an index from a file.
"""

import dataclasses
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradless.minimizing.storing.format_1 import migrated
from gradless.minimizing.storing.signed import SignedFile
from gradless.search import Constraints
from gradless.search.space import Vector

Matrix = NDArray[np.float64]

FORMAT_VERSION = 2
_FILE = SignedFile("gradless-search", "a saved search", FORMAT_VERSION)


@dataclasses.dataclass(frozen=True)
class SavedSearch:
    method: str | None  # None for a user's own
    options: dict[str, Any]
    limits: list[dict[str, Any]]  # as they were at first, and after each change
    seed: int
    noisy: bool | None
    passes_seed: bool
    workers: int
    fingerprints: dict[str, str]  # of the "objective" and the "constraints", where they are known
    # The variables.
    start: Vector
    lower: Vector
    upper: Vector
    hints: Matrix
    kinds: list[str]  # "real", "whole", "log" or "whole log"
    names: list[str] | None
    choices: dict[str, list[Any]]  # by position. A value that JSON cannot hold is {"repr": ...}.
    has_constraints: bool
    is_equality: list[bool] | None
    # What it was told, after `earlier` evaluations whose best is the one point of `earlier_best`, if any.
    earlier: int
    earlier_best: Matrix  # its numbers and then its response
    told: Vector  # the responses, flat
    events: Matrix
    own_points: Matrix
    # The trials, up to their cap. The first `unkept` evaluations have none.
    unkept: int
    points: Matrix
    responses: Matrix
    samples: Vector
    errors: dict[str, str]
    # Where the search stood, to check the replay against and to go on from if it differs.
    best: Matrix  # as `earlier_best`
    next_point: Matrix  # one row, or none if it is unknown or the search has ended
    out: list[int]
    out_points: Matrix

    @property
    def search_constraints(self) -> Constraints | None:
        """None if there are no constraints, or they had not yet been called."""
        return Constraints(np.array(self.is_equality, np.bool_)) if self.is_equality else None

    def write(self, path: str | os.PathLike[str]) -> None:
        _FILE.write(path, vars(self))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "SavedSearch":
        version, fields = _FILE.read(path)
        return cls(**(migrated(**fields) if version == 1 else fields))
