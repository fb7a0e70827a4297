"""A batch of episodes, played in this process or shared among `minimize`'s kinds of worker."""

import contextlib
import copy
import math
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gradless.control.episodes import Batch, EpisodeError, Episodes, Player
from gradless.control.policy import Policy
from gradless.control.tasks import ControlTask, close, player_of
from gradless.minimizing.evaluating.call import Call
from gradless.minimizing.evaluating.workers import OnExecutor, OnProcesses, WorkerDied
from gradless.search.limits import check_count, check_seconds

PATIENCE = 60.0  # seconds, beyond ten times the longest batch, after which a batch seems to hang
_PIECE_SECONDS = 0.02  # a worker gets at least so much work at a time, beside which a message costs little
_of_this_thread = threading.local()  # in a worker


@contextlib.contextmanager
def playing(task: ControlTask, policy: Policy, n_jobs: Any, timeout: float | None) -> Iterator[Player]:
    """A player whose episodes are checked, and which says when the environment seems to hang."""
    check_seconds("timeout", timeout)
    player = player_of(task.environment, policy)
    with contextlib.ExitStack() as stack:
        if n_jobs not in (None, 1) or timeout is not None:
            remote = _Remote(uuid.uuid4().hex, task.make or task.environment, policy)
            player = stack.enter_context(
                contextlib.closing(_OnWorkers(remote, player.width, n_jobs, timeout))
            )
        yield stack.enter_context(contextlib.closing(_Watched(player)))


@dataclass(frozen=True)
class _Remote:
    """What a worker calls. It keeps its environment from one call to the next."""

    key: str
    source: Any  # an environment, or a function that makes one
    policy: Policy

    def __call__(self, batch: Batch) -> tuple[Episodes, float]:
        own = vars(_of_this_thread)
        if own.get("key") != self.key:
            close(own.pop("environment", None))
            environment = self.source() if callable(self.source) else copy.deepcopy(self.source)
            own.update(environment=environment, player=player_of(environment, self.policy), key=self.key)
        began = time.perf_counter()
        return own["player"].play(batch), time.perf_counter() - began


class _OnWorkers(Player):
    def __init__(self, remote: _Remote, width: int, n_jobs: Any, timeout: float | None) -> None:
        self._together, self._timeout, self._seconds_each = width, timeout, math.inf
        self._workers: OnExecutor | OnProcesses
        if hasattr(n_jobs, "submit"):
            self._workers = OnExecutor(Call(remote), n_jobs, timeout)
        else:
            count = -1 if n_jobs == -1 else check_count("n_jobs", 1 if n_jobs is None else n_jobs)
            self._workers = OnProcesses(Call(remote), count, timeout)
        self.width = width * self._workers.size

    def play(self, batch: Batch) -> Episodes:
        worthwhile = 1 if self._timeout else _PIECE_SECONDS / self._seconds_each
        size = max(min(worthwhile, len(batch.seeds) / self._workers.size), 1)
        pieces = batch.pieces(self._together * math.ceil(size / self._together))
        done: dict[int, tuple[Episodes, float]] = {}
        try:
            for position, outputs in self._workers.map(pieces):
                if outputs.error:
                    raise EpisodeError(
                        f"The environment hangs: the episode with seed {pieces[position].seeds[0]} did not "
                        f"end within the timeout of {self._timeout:g} s."
                    )
                done[position] = outputs.value
        except WorkerDied as error:
            raise EpisodeError("The environment crashed its process, twice in the same episodes.") from error
        self._seconds_each = sum(seconds for _, seconds in done.values()) / len(batch.seeds) + 1e-9
        return Episodes.joined([done[position][0] for position in range(len(pieces))])

    def close(self) -> None:
        self._workers.close()


class _Watched(Player):
    """Nothing can end a call that hangs in this process, so a thread says what can be done.

    The thread keeps the time by its own ticks, which stand still while the process is suspended.
    """

    def __init__(self, player: Player) -> None:
        self._player, self.width, self._closed = player, player.width, threading.Event()
        self._waited, self._longest = -math.inf, 0.0
        threading.Thread(target=self._watch, daemon=True).start()

    def play(self, batch: Batch) -> Episodes:
        self._waited = 0.0
        episodes = self._player.play(batch)
        self._longest, self._waited = max(self._longest, self._waited), -math.inf
        episodes.check(batch)
        return episodes

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not self._closed.wait(tick := PATIENCE / 10):
            self._waited += tick
            if self._waited > PATIENCE + 10 * self._longest:
                warnings.warn(
                    f"The environment may be hanging: episodes have not ended after {self._waited:.0f} s. "
                    "Ctrl-C keeps the work so far, and with a timeout such an episode is ended.",
                    RuntimeWarning,
                    stacklevel=1,
                )
                return
