"""Everything that a search was told, in order. Telling it again rebuilds the search."""

import array
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from gradless.search import Limits
from gradless.search.space import Vector


class Kind(IntEnum):
    """The numbers are stored in saved searches: add to the end only."""

    ANSWER = 0  # the next response is for the ticket `value`
    OWN_POINT = 1  # the next response is for `own_points[value]`
    EXTRA = 2  # an extra point was drawn
    LIMITS = 3  # the limits became `limits[value]`
    SECONDS = 4  # `value` seconds went by
    HALT = 5  # the search was halted, for the reason `Stop(value)`


class Event(NamedTuple):
    after: int  # so many responses
    kind: int
    value: float = 0.0


@dataclass
class Log:
    """A response that no event explains answers the first point that was waiting."""

    count: int = 0
    responses: "array.array[float]" = field(default_factory=lambda: array.array("d"))  # flat
    events: list[Event] = field(default_factory=list)
    own_points: list[Vector] = field(default_factory=list)
    limits: list[Limits] = field(default_factory=list)

    def add(self, responses: Any, count: int) -> None:
        """`responses` is an array, or one of NumPy's numbers."""
        self.responses.frombytes(responses.tobytes())
        self.count += count

    def note(self, kind: Kind, value: float = 0.0) -> None:
        self.events.append(Event(self.count, int(kind), float(value)))
