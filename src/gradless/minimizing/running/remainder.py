"""What is left of the budgets. Under noise, a share of each is kept to choose and judge the answer."""

from typing import NamedTuple

from gradless.minimizing.running.record import Record
from gradless.search import AnySearch, Limits
from gradless.search.limits import UNLIMITED

_RESERVE = 0.1
_INSTANT = 1e-9  # seconds, for a search that has none left: limits must be positive


class Remainder(NamedTuple):
    limits: Limits
    record: Record
    is_noisy: bool
    most_reserved: int

    @property
    def evaluations(self) -> int:
        """For searching."""
        total = self.limits.max_evals
        return UNLIMITED if total is None else total - self._reserved(total) - self.record.evaluations

    @property
    def seconds(self) -> float | None:
        """For searching."""
        if (total := self.limits.max_time) is None:
            return None
        return max(total * (1 - _RESERVE if self.is_noisy else 1) - self.record.seconds, 0.0)

    def for_the_answer(self) -> int:
        """The reserved evaluations, as far as the budgets still allow them."""
        limits, record = self.limits, self.record
        count = self._reserved(limits.max_evals or record.evaluations)
        if limits.max_time is not None and record.seconds > 0:
            in_time = int((limits.max_time / record.seconds - 1) * record.evaluations)
            count = min(count, max(in_time, 1))
        return min(count, (limits.max_evals or UNLIMITED) - record.evaluations)

    def as_limits(self, search: AnySearch | None = None) -> Limits:
        """The limits of a new search, or of one that is under way. Each leaves it something."""
        evaluations, iterations, seconds = 0, 0, 0.0
        if search is not None:
            evaluations, iterations, seconds = search.evaluations, search.iterations, search.seconds
        whole = self.limits
        return Limits(
            max_evals=whole.max_evals and evaluations + max(self.evaluations, 1),
            max_iter=whole.max_iter and iterations + max(whole.max_iter - self.record.iterations, 1),
            max_time=whole.max_time and seconds + (self.seconds or _INSTANT),
            target=None if self.is_noisy else whole.target,  # one lucky value would meet it
        )

    def _reserved(self, total: int) -> int:
        if not self.is_noisy:
            return 0
        return min(max(round(_RESERVE * total), min(3, total // 2)), self.most_reserved)
