"""Turns an optimiser that calls its objective into one that is asked and told.

The optimiser runs in a greenlet, which each call of the objective suspends. That is on the search's own
thread, so its CPU time is counted, and a switch is cheap. It is simply left when the search ends.
"""

import dataclasses
import importlib
import itertools
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import metadata
from types import ModuleType
from typing import Any, ClassVar, Self

import greenlet
import numpy as np
from numpy.random import mtrand
from numpy.typing import ArrayLike

from gradless.methods.parts.interpreted import Interpreted, SearchBudget, Strategy
from gradless.methods.parts.population import Matrix
from gradless.search import Space
from gradless.search.limits import check_count
from gradless.search.space import Vector

Evaluate = Callable[[ArrayLike], Any]  # gives a point's value, or an array of them for rows of points

_WIDEST_BOUNDS = 1000  # in scales. Wider ones only guard against overflow, and are no guide to a search.
_OPEN_BOX = 4  # times the spread

_global_generator = threading.RLock()


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class OwnLoop(Interpreted):
    """An optimiser that is started again, from a random point, whenever it returns with budget left."""

    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # its own, and our `restarts`

    @abstractmethod
    def run(
        self, evaluate: Evaluate, space: Space, rng: np.random.Generator, budget: SearchBudget, **options: Any
    ) -> None:
        """Minimise once, from `space.start`."""

    def check_options(self, options: dict[str, Any]) -> None:
        """Refuse what the optimiser would refuse later, or would ignore."""

    def with_options(self, options: Mapping[str, Any]) -> Self:
        own = {**self.options, **options}
        if (restarts := own.pop("restarts", None)) is not None:
            check_count(f"{self.name}'s restarts", restarts, least=0)
        self.check_options(own)
        return dataclasses.replace(self, options={**self.options, **options})

    def new_strategy(self) -> Strategy:
        return _Suspended(self)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.options.items())})"


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class LibraryLoop(OwnLoop):
    """One of a library's optimisers. The library is imported only when it is asked for."""

    prefix: ClassVar[str]
    package: ClassVar[str]

    algorithm: str
    version: str = dataclasses.field(init=False)  # so that a study does not reuse another version's runs

    def __post_init__(self) -> None:
        vars(self).update(name=f"{self.prefix}:{self.algorithm}", version=_version(self.package))

    @classmethod
    @abstractmethod
    def named(cls, name: str) -> OwnLoop: ...

    @classmethod
    @abstractmethod
    def of(cls, given: Any) -> OwnLoop:
        """The method for one of the library's own objects."""

    @classmethod
    def library(cls) -> ModuleType:
        try:
            return importlib.import_module(cls.package)
        except ImportError as error:
            raise ValueError(f"{cls.prefix}'s methods need the package {cls.package}: {error}.") from None

    @classmethod
    def choose(cls, name: str, known: Iterable[str]) -> str:
        """Find a name, whatever its case and its dashes."""
        by_key = {_key(each): each for each in known}
        if _key(name) not in by_key:
            raise ValueError(f"{cls.prefix} has no method {name!r}. It has {', '.join(by_key.values())}.")
        return by_key[_key(name)]

    def refuse_unknown(self, options: Mapping[str, Any], known: set[str], hint: str = "") -> None:
        if unknown := options.keys() - known:
            raise ValueError(f"{self.name} has no option {min(unknown)!r}.{hint}")


def is_bounded(space: Space) -> np.ndarray:
    return space.upper - space.lower <= _WIDEST_BOUNDS * space.scale


def box_of(space: Space) -> tuple[Vector, Vector]:
    """For an optimiser that needs finite bounds: the space's own, or else a box about the spread."""
    centre, reach = (space.spread_low + space.spread_high) / 2, space.spread_high - space.spread_low
    reach = np.where(is_bounded(space), np.inf, _OPEN_BOX * np.maximum(reach / 2, space.scale))
    low, high = np.minimum(centre - reach, space.start), np.maximum(centre + reach, space.start)
    low, high = np.maximum(low, space.lower), np.minimum(high, space.upper)
    return low, np.where(high > low, high, low + space.scale)  # Libraries refuse a fixed variable.


def bounds_of(space: Space) -> tuple[Vector, Vector]:
    """For one that needs none: infinite where the space's are no guide. Points are clipped all the same."""
    low, high = box_of(space)
    return np.where(low == space.lower, low, -np.inf), np.where(high >= space.upper, high, np.inf)


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31))


class _Suspended:
    """The strategy whose `ask` runs the optimiser as far as its next call of the objective."""

    def __init__(self, method: OwnLoop) -> None:
        self._method = method
        self._loop: greenlet.greenlet | None = None

    def start(self, space: Space, rng: np.random.Generator, budget: SearchBudget) -> None:
        self._message: Any = self._method, space, rng, budget
        self._bits = np.random.MT19937(seed_from(rng))

    def ask(self) -> ArrayLike:
        if self._loop is None:
            self._loop = greenlet.greenlet(_run_until_left)
        # Some optimisers draw from NumPy's global generator. They get a seeded one, and the user's is spared.
        with _global_generator:
            users = mtrand.get_bit_generator()
            mtrand.set_bit_generator(self._bits)
            try:
                return self._loop.switch(self._message)
            finally:
                mtrand.set_bit_generator(users)

    def tell(self, points: Matrix, values: Vector) -> None:
        self._message = values


def _run_until_left(message: tuple[OwnLoop, Space, np.random.Generator, SearchBudget]) -> ArrayLike:
    """It holds no reference to the strategy, so dropping that unwinds the optimiser, by GreenletExit."""
    method, space, rng, budget = message
    options, caller = dict(method.options), greenlet.getcurrent().parent
    restarts, is_left = options.pop("restarts", None), False
    assert caller is not None

    def evaluate(points: ArrayLike) -> Any:
        nonlocal is_left
        if is_left:
            raise greenlet.GreenletExit
        points = np.asarray(points, np.float64)
        if not points.size:
            return np.empty(0)
        # An optimiser that has met an infinite value may ask for NaN.
        try:
            values = caller.switch(np.where(np.isnan(points), space.start, points))
        except greenlet.GreenletExit:
            is_left = True
            raise
        return float(values[0]) if points.ndim < 2 else values

    for count in itertools.count():
        before = budget.iterations
        try:
            with np.errstate(all="ignore"):
                method.run(evaluate, space, rng, budget, **options)
        except Exception:
            if not is_left:  # else it is GreenletExit, as compiled code passes it on
                raise
        if is_left or count == restarts or budget.iterations == before:
            break
        space = space._replace(start=rng.uniform(space.spread_low, space.spread_high))
    return []


def _key(name: str) -> str:
    return name.strip().lower().replace("_", "").replace("-", "")


@cache
def _version(package: str) -> str:
    return metadata.version(package)
