"""The base of every method."""

import dataclasses
import math
import typing
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gradless import scipy_hook
from gradless.search.limits import Limits, check_count
from gradless.search.run import Run
from gradless.search.space import Space, Vector


class Offer(NamedTuple):
    point: Vector
    answer: Callable[[Any], None]  # takes the point's response, at any later time


def option(
    default: Any,
    meaning: str,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    above: float = -math.inf,
    below: float = math.inf,
) -> Any:
    """Declare a method's option. Annotate it as bool, int, float or a Literal; a number may be None too."""
    ends = {"at least": least, "at most": most, "above": above, "below": below}
    return dataclasses.field(default=default, metadata={"meaning": meaning, "ends": ends})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A method's settings. Its state is a NamedTuple of arrays and `scalars`, and its steps are compiled.

    The loop evaluates the start first, so `run.current` and `run.status.current_value` are known by the
    first `ask`. Throughout one search, a method asks either for batches or for single moves.

    `ask(state, run) -> int` writes a batch into `run.points` and returns its length, or calls `add_move` for
    each of a batch of moves and returns their number, or calls `propose` for each variable of a single move
    and returns 1. It returns 0 after setting `run.status.stop`, or to have `resume` called.

    `tell(state, run) -> bool` reads `run.values` and says whether the move is taken (False for a batch). It
    counts `run.status.iterations` and may set `run.status.stop`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    evals_per_variable: ClassVar[int] = 200  # the budget when the user gives none
    has_move_batches: ClassVar[bool] = False  # whether `ask` ever calls `add_move`
    models_constraints: ClassVar[bool] = False  # whether it reads `run.responses`, and needs no penalty
    averages_noise: ClassVar[bool] = False  # whether it calls `new_sample`, and has a `recommendation`
    is_large: ClassVar[bool] = False  # whether its steps are so long that a lighter optimiser should do
    ask: ClassVar[Callable[..., int]]
    tell: ClassVar[Callable[..., bool]]

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.metadata:
                value = _checked(f"{self.name}'s {field.name}", getattr(self, field.name), field)
                object.__setattr__(self, field.name, value)

    def __repr__(self) -> str:
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        changed = (f"{field.name}={value!r}" for field, value in values if value != field.default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def __call__(self, fun: Callable[..., Any], x0: Any, *args: Any, **keywords: Any) -> Any:
        """Minimise `fun`. This is how `scipy.optimize.minimize` runs a method that it is given."""
        return scipy_hook.minimize_for_scipy(self, fun, x0, *args, **keywords)

    def lower(self) -> str:
        """SciPy's `shgo` takes its local method for a name. This is its name for one that it calls."""
        return "_custom"

    def default_evals(self, size: int) -> int:
        """The budget of `minimize` on `size` variables, when the user gives none."""
        return 1000 * size

    def for_space(self, space: Space, limits: Limits) -> "Method":
        """The method that does the work, for one that takes different forms in different spaces."""
        return self

    def batch_size(self, space: Space) -> int:
        """The most points that one `ask` writes."""
        return 1

    def most_moves(self, space: Space) -> int:
        """The most moves in one batch."""
        return 2 * space.size if self.has_move_batches else 0

    @abstractmethod
    def start(self, space: Space, limits: Limits, rng: np.random.Generator) -> Any:
        """The first state."""

    def resume(self, state: Any, run: Run) -> Any:
        """Do in Python what `ask` could not, such as growing an array, and return the state."""
        raise NotImplementedError(f"{self.name} asked for no points.")

    def offer(self, state: Any) -> Offer | None:
        """A point that it would like evaluated beside its batch, by a worker that would otherwise be idle."""
        return None

    def recommendation(self, state: Any, run: Run) -> Vector:
        """Where it believes the minimum is. Under noise, the lowest value seen is mostly a lucky draw."""
        return run.best

    def findings(self, state: Any, run: Run) -> dict[str, Any]:
        """What the method adds to a result, such as a lower bound."""
        return {}


def _checked(name: str, value: Any, field: dataclasses.Field[Any]) -> Any:
    """Return an option's value as its declared type, so that compiled code sees one type."""
    is_literal = typing.get_origin(field.type) is typing.Literal
    kinds = typing.get_args(field.type) or (field.type,)
    if is_literal:
        if value not in kinds:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, kinds))}, not {value!r}.")
        return kinds[kinds.index(value)]
    if value is None and type(None) in kinds:
        return None
    if bool in kinds:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be true or false, not {value!r}.")
        return bool(value)
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    number, ends = float(value), field.metadata["ends"]
    if not (ends["at least"] <= number <= ends["at most"] and ends["above"] < number < ends["below"]):
        wanted = " and ".join(f"{words} {end:g}" for words, end in ends.items() if math.isfinite(end))
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    return check_count(name, value, least=0) if int in kinds else number
