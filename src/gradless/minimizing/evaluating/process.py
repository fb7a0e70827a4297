"""One worker process, and the pipe to it. A pool would end all of its workers when one dies or overruns."""

import contextlib
import functools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from typing import Any

import cloudpickle
import numpy as np
from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend.utils import kill_process_tree

from gradless.minimizing.evaluating.call import Outputs

_THREAD_COUNTS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"


class InAWorker(Exception):
    """The cause of an exception that came from a worker: its traceback there."""


class Process:
    """It is sent a pickled `Call`, and then requests. It replies to each, and exits on an empty message.

    It is a new interpreter that does not run the user's script, so that needs no `__main__` guard.
    """

    def __init__(self, threads: int) -> None:
        context = get_context("loky")
        self.connection, far_end = context.Pipe()
        env = {name: os.environ.get(name, str(threads)) for name in _THREAD_COUNTS}
        self._process = context.Process(target=_serve, args=(far_end, os.getpid()), env=env)
        self._process.start()
        far_end.close()

    @property
    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):  # it has died, which `receive` will show
            self.connection.send_bytes(message)

    def receive(self) -> Outputs | BaseException | None:
        """The next reply, or None if the process has died."""
        try:
            message = self.connection.recv_bytes()
        except (EOFError, OSError):
            return None
        fields, error, trace = pickle.loads(message)
        if error is None:
            return Outputs(*fields)
        error.__cause__ = InAWorker(f"\n{trace}")
        return error

    def end(self, patience: float = 0.0) -> None:
        """Unless it exits in so many seconds, kill it and whatever it has started, such as a simulator."""
        self.connection.close()
        self._process.join(patience)
        if self.is_alive:
            kill_process_tree(self._process)
        self._process.join()


def pickled_request(request: tuple[Any, int]) -> bytes:
    """cloudpickle can send functions and classes too, but takes several times as long."""
    return (pickle if isinstance(request[0], np.ndarray) else cloudpickle).dumps(request, protocol=5)


def _serve(connection: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the parent's, which then ends its workers
    end_with(parent)
    call = None
    with contextlib.suppress(EOFError, OSError):  # the parent has gone
        while message := connection.recv_bytes():
            try:
                if call is None:
                    call, outputs = pickle.loads(message), Outputs(None)
                else:
                    outputs = call(pickle.loads(message))
                reply = _pickled_outputs(outputs)
            except BaseException as error:
                reply = _pickled_error(error)
            for stream in sys.stdout, sys.stderr:  # a worker may be killed later, with its buffers
                if stream is not None:
                    stream.flush()
            connection.send_bytes(reply)


def _pickled_outputs(outputs: Outputs) -> bytes:
    if isinstance(outputs.value, float) and not outputs.constraints:
        return pickle.dumps(((float(outputs.value), outputs.constraints, outputs.error), None, ""))
    return cloudpickle.dumps((tuple(outputs), None, ""))


def _pickled_error(error: BaseException) -> bytes:
    trace = "".join(traceback.format_exception(error))
    try:
        reply: bytes = cloudpickle.dumps((None, error, trace))
        pickle.loads(reply)  # which fails for a class whose constructor takes other arguments than it keeps
    except Exception:
        return pickle.dumps((None, RuntimeError(Outputs.failure(error).error), trace))
    return reply


@functools.cache
def end_with(parent: int) -> None:
    """A worker whose parent was killed would otherwise go on, with its simulator, until its call returns."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        try:
            kill_process_tree(multiprocessing.current_process())
        finally:
            os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
