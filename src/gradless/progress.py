"""The bar that `progress=True` shows."""

import contextlib
from collections.abc import Callable, Iterator

Show = Callable[[float, str], None]  # takes the fraction that is done, and a line of text


@contextlib.contextmanager
def progress_bar() -> Iterator[Show]:
    """On standard error."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as display:
        task = display.add_task("", total=1.0)
        yield lambda fraction, text: display.update(task, completed=fraction, description=text)
