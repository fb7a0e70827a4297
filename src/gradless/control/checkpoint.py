"""A checkpoint: training's state, and all that its search was told, from which that is rebuilt."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from gradless.control.horizon import Horizon
from gradless.control.normaliser import Normaliser
from gradless.control.training import Entry, Origin, State, Training
from gradless.minimizing.storing.checkpoint import another_problem
from gradless.minimizing.storing.signed import SignedFile

_FILE = SignedFile("gradless-training", "a checkpoint of a controller", version=1)
_LEAST_INTERVAL = 1.0  # seconds
_MOST_SHARE = 0.02  # of the time goes on writing


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path, self._due = path, 0.0
        self.saved: dict[str, Any] = _FILE.read(path)[1] if Path(path).exists() else {}

    def attach(self, training: Training, name: str, code: str) -> None:
        """Let `training` go on from the file, if there is one. `code` is the environment's fingerprint."""
        self._training, policy, saved = training, training.policy, self.saved
        self._identity = {
            "environment": f"{name} {policy.spaces} {training.state.horizon.limit}",
            "hidden_layer_sizes": list(policy.network.layer_sizes[1:-1]),
            "memory": policy.memory,
            "activation": policy.network.activation,
            "seed": training.seed,
        }
        self._plan, self._code = f"{training.method!r} {training.budget}", code
        if saved:
            for key, value in self._identity.items():
                if saved[key] != value:
                    raise another_problem(self._path, f"it differs in its {key}")
            parts = {"normaliser": _restored(Normaliser, saved), "horizon": _restored(Horizon, saved)}
            values = np.split(saved["told"], np.cumsum(saved["log"][:, 0], dtype=int))
            log = [
                Entry(told, int(row[1]), *row[2:].tolist())
                for told, row in zip(values, saved["log"], strict=False)
            ]
            origin = _restored(Origin, saved) if saved["plan"] == self._plan else None
            training.resume(_restored(State, saved, **parts), log, origin)
            # An environment that failed may have been mended, so a change need not lose the work.
            if saved["code"] != code and training.spent >= 1:
                raise another_problem(self._path, "the environment's code has changed since it finished")
        self.write()

    def keep(self) -> None:
        if time.monotonic() >= self._due:
            self.write()

    def write(self) -> None:
        began, state = time.monotonic(), self._training.state
        log = self._training.log[: state.n_batches]
        fields = self._identity | {
            "plan": self._plan,
            "code": self._code,
            "told": np.concatenate([[], *(entry.values for entry in log)]),
            "log": np.reshape([(len(entry.values), *entry[1:]) for entry in log], (-1, len(Entry._fields))),
        }
        for part in state, state.normaliser, state.horizon, self._training.origin:
            own = zip(part._fields, part, strict=True)
            fields |= {
                f"{type(part).__name__}.{name}": value for name, value in own if not isinstance(value, tuple)
            }
        _FILE.write(self._path, fields)
        self._due = began + max(_LEAST_INTERVAL, (time.monotonic() - began) / _MOST_SHARE)


def _restored(kind: Any, saved: dict[str, Any], **parts: Any) -> Any:
    return kind(
        *(parts[name] if name in parts else saved[f"{kind.__name__}.{name}"] for name in kind._fields)
    )
