"""Telling the user why the first run waits."""

import contextlib
from collections.abc import Callable, Iterator

from numba.core import event


class _FirstCompile(event.Listener):
    def __init__(self, notify: Callable[[], object]) -> None:
        self.pending = [notify]

    def on_start(self, _: event.Event) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextlib.contextmanager
def compile_notice(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` once if code inside the block has to be compiled, and not just loaded."""
    with event.install_listener("numba:run_pass", _FirstCompile(notify)):
        yield
