"""The file of a saved search.

It holds a search's settings and the values that it was told, and none of a method's own state, which telling
the values again rebuilds. So it needs no pickle for a user's class, a method may change its state freely,
and compiled code never takes an index from a file.
"""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from gradless.search.space import Vector

FORMAT_VERSION = 1
_KEY = "gradless-search"


@dataclasses.dataclass(frozen=True)
class SavedSearch:
    """A field that a later format adds needs a default, so that older files still open."""

    method: str | None  # None for a user's own
    options: dict[str, Any]
    start: Vector
    lower: Vector
    upper: Vector
    max_evals: int
    target: float | None
    seed: int
    earlier: int  # the evaluations made before `told` begins
    told: Vector
    # Where the search stood, to check the replay against and to go on from if it differs.
    waiting: NDArray[np.float64]
    handed_out: int
    best: Vector
    best_value: Vector  # one number, which JSON could not hold if it is infinite

    def write(self, path: str | os.PathLike[str]) -> None:
        from gradless.data.writing import atomic_write

        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        settings = {name: value for name, value in vars(self).items() if name not in arrays}
        text = json.dumps({"format_version": FORMAT_VERSION} | settings)
        metadata = {_KEY: text, "sha256": _digest(text, arrays)}
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(arrays, metadata))

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "SavedSearch":
        Path(path).open("rb").close()  # for the system's own message if it cannot be read
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                settings = json.loads(metadata[_KEY])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (no dict)
            version = int(settings.pop("format_version"))
        except (safetensors.SafetensorError, KeyError, ValueError):
            raise ValueError(f"{path} is not a saved search, or it is damaged.") from None
        if version > FORMAT_VERSION:
            raise ValueError(f"{path} was saved in format {version} by a newer gradless. Upgrade to open it.")
        if metadata.get("sha256") != _digest(metadata[_KEY], arrays):
            raise ValueError(f"{path} is damaged: its contents do not match their checksum.")
        return cls(**settings, **arrays)


def _digest(text: str, arrays: dict[str, NDArray[np.float64]]) -> str:
    parts = [text.encode(), *(arrays[name].astype("<f8").tobytes() for name in sorted(arrays))]
    return hashlib.sha256(b"".join(parts)).hexdigest()
