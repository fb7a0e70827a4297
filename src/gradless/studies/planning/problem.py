"""What a study compares methods on."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gradless.fingerprints import fingerprint
from gradless.studies.planning.entrants import Entrant

RunRecord = dict[str, Any]  # of JSON values
Cancelled = Callable[[Any], bool] | None


@dataclass(frozen=True)
class Design:
    """How often a problem is run. `protocol` names a part of a reproduction."""

    folds: Any = 1  # a number, or for a table also a splitter
    repeats: int = 1
    seed: int = 0
    protocol: str = ""

    def seed_for(self, *entropy: int) -> int:
        return int(np.random.SeedSequence([self.seed, *entropy]).generate_state(1)[0])


class Case(NamedTuple):
    """One run of a problem. Every method gets the same ones."""

    repeat: int
    fold: int
    seed: int


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyProblem(ABC):
    """Something that yields runs and scores them. The study gives it its name and its design."""

    kind: ClassVar[str]
    default_repeats: ClassVar[int]
    default_methods: ClassVar[tuple[str, ...]]

    name: str = ""
    design: Design = Design()

    @property
    def n_folds(self) -> int:
        """The runs in each repeat."""
        return 1

    @property
    @abstractmethod
    def recipe(self) -> list[Any]:
        """All of the problem that decides a result, the user's code included."""

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.recipe)

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Return what the report needs beside the name and the kind, as JSON values."""

    @abstractmethod
    def admit(self, entrant: Entrant) -> Entrant | None:
        """Return the entrant with the settings that apply here and a budget, or None if it cannot run."""

    @abstractmethod
    def perform(self, entrant: Entrant, case: Case, cancelled: Cancelled) -> RunRecord:
        """Run and score. On a thread, a run should stop once `cancelled` returns True."""

    def seed_for(self, *position: int) -> int:
        """Each problem has seeds of its own, or one lucky start would count once on every problem."""
        return self.design.seed_for(*position, zlib.crc32(self.name.encode()))

    def holds_the_gil(self, entrant: Entrant) -> bool:
        return True
