"""mealpy's metaheuristics."""

import contextlib
import copy
import dataclasses
import inspect
import math
from typing import Any, Self

import numpy as np

from gradless.methods.foreign.loop import Evaluate, LibraryLoop, OwnLoop, box_of, seed_from
from gradless.methods.parts.interpreted import SearchBudget
from gradless.search import Space
from gradless.search.space import Vector

_REHEARSED_EPOCHS = 4
_MOST_EPOCHS = 100_000  # that mealpy accepts

_rehearsals: dict[Any, tuple[int, float]] = {}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Mealpy(LibraryLoop):
    """Options are the optimiser's parameters. Its schedules follow `epoch`, which we fit to the budget."""

    prefix = package = "mealpy"
    summary = "One of mealpy's optimisers."

    optimiser: Any  # a class, or an object to copy

    @classmethod
    def named(cls, name: str) -> OwnLoop:
        """Take "GWO.OriginalGWO", or the class's name alone."""
        family, _, kind = name.strip().rpartition(".")
        mealpy = cls.library()
        known = vars(getattr(mealpy, family, cls)) if family else mealpy.get_all_optimizers(verbose=False)
        if not (isinstance(found := known.get(kind), type) and issubclass(found, mealpy.Optimizer)):
            raise ValueError(f"mealpy has no optimiser {name!r}. Name one as in mealpy:GWO.OriginalGWO.")
        return cls.of(found)

    @classmethod
    def of(cls, given: Any) -> OwnLoop:
        kind = given if isinstance(given, type) else type(given)
        if not issubclass(kind, cls.library().Optimizer):
            raise ValueError(f"{kind.__name__} is not one of mealpy's optimisers.")
        defaults = inspect.signature(kind).parameters
        own = {} if given is kind else given.get_parameters()
        changed = {k: value for k, value in own.items() if k in defaults and value != defaults[k].default}
        algorithm = f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"
        return cls(algorithm=algorithm, optimiser=given, options=changed)

    def check_options(self, options: dict[str, Any]) -> None:
        """mealpy takes any name for an attribute to set, so a misspelt one would do nothing."""
        kind = self.optimiser if isinstance(self.optimiser, type) else type(self.optimiser)
        self.refuse_unknown(options, {*inspect.signature(kind).parameters, *vars(self._made({}))})
        self._made(options)

    def run(
        self, evaluate: Evaluate, space: Space, rng: np.random.Generator, budget: SearchBudget, **options: Any
    ) -> None:
        optimiser = self._made(options)
        if "epoch" not in options and budget.left:
            at_first, each_epoch = self._rehearse(options, space.size)
            epochs = math.ceil((budget.left - at_first) / max(each_epoch, 1))
            optimiser.epoch = min(max(epochs, _REHEARSED_EPOCHS), _MOST_EPOCHS)
            with contextlib.suppress(ValueError):  # Some check another parameter against the epochs.
                optimiser = self._made(options | {"epoch": optimiser.epoch})
        optimiser.solve(self._problem(evaluate, *box_of(space)), seed=seed_from(rng))

    def _made(self, options: dict[str, Any]) -> Any:
        if isinstance(self.optimiser, type):
            return self.optimiser(**options)
        optimiser = copy.deepcopy(self.optimiser)
        vars(optimiser).update(options)
        return optimiser

    def _rehearse(self, options: dict[str, Any], size: int) -> tuple[int, float]:
        """Count its evaluations on a sphere, before the first epoch and in each: one a member, or more."""
        optimiser = self._made(options)
        settings = [pair for pair in vars(optimiser).items() if isinstance(pair[1], int | float | str)]
        if (key := (type(optimiser), size, *settings)) not in _rehearsals:
            counts = [0]  # before the first epoch, and then in each
            evolve, state = optimiser.evolve, np.random.get_state()  # noqa: NPY002

            def counting(epoch: int) -> None:
                counts.append(0)
                evolve(epoch)

            def sphere(rows: Any) -> Any:
                counts[-1] += len(rows)
                return np.square(rows).sum(axis=1)

            optimiser.evolve = counting
            np.random.seed(0)  # noqa: NPY002
            problem = self._problem(sphere, -np.ones(size), np.ones(size))
            optimiser.solve(problem, termination={"max_epoch": _REHEARSED_EPOCHS}, seed=0)
            np.random.set_state(state)  # noqa: NPY002
            _rehearsals[key] = counts[0], sum(counts[1:]) / len(counts[1:])
        return _rehearsals[key]

    def _problem(self, evaluate: Evaluate, low: Vector, high: Vector) -> Any:
        mealpy = self.library()
        variables = mealpy.FloatVar(lb=low, ub=high)
        problem = mealpy.Problem(variables, "min", obj_func=evaluate, log_to=None)
        problem.get_target = _Queue(evaluate).add
        # Its own two give the same numbers by way of Python lists, in more time than a network's loss takes.
        problem.correct_solution = lambda point: np.minimum(np.maximum(point, low), high)
        problem.generate_solution = lambda encoded=True: _drawn(variables.generator, low, high, encoded)
        return problem


class _Queue:
    """Holds points back until one's value is read. The path is the same, and a generation is one batch."""

    def __init__(self, evaluate: Evaluate) -> None:
        self._evaluate = evaluate
        self._waiting: list[tuple[_Target, Vector]] = []

    def add(self, point: Vector) -> "_Target":
        self._waiting.append((target := _Target(self), np.array(point, np.float64).ravel()))
        return target

    def evaluate(self) -> None:
        (targets, points), self._waiting = zip(*self._waiting, strict=True), []
        for target, value in zip(targets, self._evaluate(points), strict=True):
            target.fitness = value


class _Target:
    """Stands for mealpy's `Target` of one objective."""

    fitness: float

    def __init__(self, queue: _Queue) -> None:
        self._queue = queue

    def __getattr__(self, name: str) -> Any:
        """Reached for `fitness` only until it is set. A property would slow each of its many readings."""
        if name != "fitness":
            raise AttributeError(name)
        self._queue.evaluate()
        return self.fitness

    @property
    def objectives(self) -> Vector:
        return np.array([self.fitness])

    def copy(self) -> Self:
        return self

    def __deepcopy__(self, _: Any) -> Self:
        return self


def _drawn(rng: np.random.Generator, low: Vector, high: Vector, encoded: bool) -> Any:
    point = low + (high - low) * rng.random(len(low))
    return point if encoded else [point]
