"""Ask and tell, for an objective that lives elsewhere."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import OptimizeResult

from gradless.fingerprints import fingerprint_or_random
from gradless.methods import resolve_method
from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.evaluating.call import real_numbers
from gradless.minimizing.problem.constraints import UserConstraints, read_constraints
from gradless.minimizing.problem.reading import TYPED_BACK, read_points, read_variables
from gradless.minimizing.running.result import result_of
from gradless.minimizing.settings import Settings
from gradless.minimizing.storing.changes import constraints_differ
from gradless.minimizing.storing.checkpoint import read_checkpoint
from gradless.minimizing.storing.replay import resumed
from gradless.minimizing.storing.saved import SavedSearch
from gradless.minimizing.storing.saving import described_variables, method_of, saved_form, variables_of
from gradless.search import Limits
from gradless.search.limits import check_count
from gradless.search.objective import Points
from gradless.search.space import Vector


class Optimizer:
    """A search that hands out points and is told their values. It takes the same path as `minimize`.

    >>> optimizer = Optimizer(bounds=[(-5, 5)], seed=0)
    >>> while not optimizer.done:
    ...     optimizer.tell([(x[0] - 2) ** 2 for x in optimizer.ask()])
    >>> optimizer.result().x.round(3)
    array([2.])

    The parameters are those of `minimize`. `workers` is the number of points that you can evaluate at once.
    """

    def __init__(
        self,
        x0: Any = None,
        method: Any = None,
        *,
        bounds: Any = None,
        variables: Mapping[str, Any] | None = None,
        integrality: ArrayLike | None = None,
        constraints: Any = None,
        options: Mapping[str, Any] | None = None,
        max_evals: int | None = None,
        target: float | None = None,
        seed: Any = None,
        noisy: bool | None = None,
        workers: int = 1,
    ) -> None:
        settings = Settings.checked(
            read_variables(x0, bounds, integrality, variables),
            method=method,
            options=options,
            limits=Limits(max_evals, target=target),
            seed=seed,
            noisy=noisy,
            constraints=constraints,
            workers=check_count("workers", workers),
        )
        self._follow(Dispatcher.begin(settings))

    def ask(self, count: int | None = None) -> Any:
        """Points that await values: rows or, for named variables, a list of dictionaries.

        With a `count`, up to so many that are not out yet. Without, all that wait, those that are out first.
        """
        dispatcher = self._dispatcher
        if count is None:
            dispatcher.hand_out(None)
            tickets = dispatcher.out
        else:
            tickets = dispatcher.hand_out(check_count("count", count, least=0))
        return self._variables.points(dispatcher.points(tickets))

    def tell(self, values: ArrayLike, points: Any = None) -> None:
        """Give values: of the first points that are out or, with `points`, of any. NaN marks a failure."""
        found, dispatcher = real_numbers(values, "The values"), self._dispatcher
        if points is not None:
            self._tell_at(read_points(self._variables, points), found)
            return
        if len(found) > len(dispatcher.out):
            advice = "The search is done." if self.done else "Call ask for more, and tell only their values."
            raise ValueError(
                f"{len(found)} values were told, but {len(dispatcher.out)} are awaited. {advice}"
            )
        tickets = dispatcher.out[: len(found)]
        if self._constraints is not None:
            found = self._responses(dispatcher.points(tickets), found)
        dispatcher.answer(tickets, found)

    @property
    def done(self) -> bool:
        """Whether the search has ended, with no point still out."""
        return not (self._dispatcher.unanswered or self._dispatcher.out)

    def result(self) -> OptimizeResult:
        """The result so far, as `minimize` gives it."""
        return result_of(self._dispatcher.procedure)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the search to a safetensors file, even while some points are still out."""
        fingerprints = (
            {"constraints": fingerprint_or_random(self._constraints.ranges)} if self._constraints else {}
        )
        saved_form(self._dispatcher, fingerprints).write(path)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        method: Any = None,
        *,
        max_evals: int | None = None,
        target: float | None = None,
        variables: Mapping[str, Any] | None = None,
        constraints: Any = None,
    ) -> Self:
        """Resume a saved search or a checkpoint. A finished one goes on with a new `max_evals` or `target`.

        A file holds no code. So give again a method of your own, constraints, and choices that are objects.
        """
        saved = read_checkpoint(path)
        if (saved.method is None) == (method is None):
            raise ValueError(
                f"{path} was searched by a method of your own. Give it again, as method=."
                if method is None
                else f"{path} was searched by {saved.method}, and holds its options. Leave out method=."
            )
        given = None if variables is None else read_variables(None, None, named=variables)
        if given is not None and any(
            value != vars(saved)[key] for key, value in described_variables(given).items()
        ):
            raise ValueError(f"These are not the variables that {path} was searched over.")
        read = variables_of(saved, given)
        checked = read_constraints(constraints, read)
        _check_constraints(path, saved, checked)
        limits = Limits(**saved.limits[-1])
        if (
            max_evals is not None
        ):  # in place of a checkpoint's other budgets, which ask and tell does not have
            limits = Limits(check_count("max_evals", max_evals), target=limits.target)
        if target is not None:
            limits = dataclasses.replace(limits, target=target)
        method = method_of(saved) if method is None else resolve_method(method)
        optimizer = cls.__new__(cls)
        optimizer._follow(resumed(saved, read, method, checked, limits))
        return optimizer

    def __getstate__(self) -> tuple[Any, ...]:
        method = self._dispatcher.procedure.settings.method
        return saved_form(self._dispatcher, {}), self._variables, method, self._constraints

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._follow(resumed(*state))

    def _follow(self, dispatcher: Dispatcher) -> None:
        settings = dispatcher.procedure.settings
        self._dispatcher, self._variables, self._constraints = (
            dispatcher,
            settings.variables,
            settings.constraints,
        )

    def _tell_at(self, rows: Points, values: Vector) -> None:
        if len(rows) != len(values):
            raise ValueError(f"{len(values)} values were told for {len(rows)} points.")
        dispatcher = self._dispatcher
        for numbers, response in zip(rows, self._responses(rows, values), strict=True):
            if (ticket := self._ticket_of(numbers)) is None:
                dispatcher.add(numbers, response)
            else:
                dispatcher.answer([ticket], np.array([response]))

    def _ticket_of(self, numbers: Vector) -> int | None:
        """The nearest point that is out, if it is this one."""
        if not (out := self._dispatcher.out):
            return None
        awaited = self._dispatcher.points(out)
        gaps = (np.abs(awaited - numbers) / np.maximum(np.abs(awaited), 1e-300)).max(axis=1)
        gaps[(awaited != numbers)[:, self._variables.is_whole].any(axis=1)] = np.inf
        return out[int(gaps.argmin())] if gaps.min() <= TYPED_BACK else None

    def _responses(self, rows: Points, values: Vector) -> NDArray[np.float64]:
        if (constraints := self._constraints) is None:
            return values
        pairs = zip(rows, values, strict=True)
        return np.array([constraints.response(x, value, constraints.outputs_at(x)) for x, value in pairs])


def _check_constraints(path: Any, saved: SavedSearch, constraints: UserConstraints | None) -> None:
    if saved.has_constraints and constraints is None:
        raise ValueError(f"{path} was searched with constraints. Give them again, as constraints=.")
    if constraints is None:
        return
    if not saved.has_constraints:
        raise ValueError(f"{path} was searched without constraints. Leave out constraints=.")
    is_edited = saved.fingerprints.get("constraints") != fingerprint_or_random(constraints.ranges)
    if is_edited and constraints_differ(saved, constraints, constraints.outputs_at):
        raise ValueError(f"These are not the constraints that {path} was searched with: their values differ.")
