"""The journal beside a checkpoint, which gains a record with each result.

A record holds what each array of the saved search has gained, as raw float64, and then any notes as JSON. Its
checksum goes on from the one before, and the first from where the saved search ends. So a record that was cut
short, or the journal of another run, is not believed.
"""

import dataclasses
import io
import itertools
import json
import os
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gradless.minimizing.asking.dispatcher import Dispatcher
from gradless.minimizing.storing.saved import SavedSearch

_ARRAYS = "told", "events", "points", "responses", "samples"  # a record's parts, before its notes
_HEAD = struct.Struct("<I6Q")  # the checksum, and the length of each part
_SYNC_INTERVAL = 1.0  # seconds: the most that a power cut loses


def journal_path(path: str | os.PathLike[str]) -> Path:
    return Path(f"{os.fspath(path)}.journal")


class Journal:
    """Follows a search on from its `saved` form."""

    def __init__(self, path: Path, dispatcher: Dispatcher, saved: SavedSearch) -> None:
        self._procedure, self._log = dispatcher.procedure, dispatcher.log
        self._written = len(saved.told), len(saved.events), len(saved.points)
        self._errors = len(saved.errors)
        self._lacks_equalities = saved.has_constraints and saved.is_equality is None
        self._checksum = _first_checksum(saved)
        self._file, self._synced = path.open("wb"), time.monotonic()

    def write(self) -> None:
        """Add whatever the search has been told since the last time."""
        log, trials = self._log, self._procedure.trials
        told, events, kept = self._written
        self._written = len(log.responses), len(log.events), trials.kept
        rows = slice(kept, self._written[2])
        parts = [
            log.responses[told:].tobytes(),
            b"".join([struct.pack("3d", *event) for event in log.events[events:]]),
            trials.points[rows].tobytes(),
            trials.responses[rows].tobytes(),
            trials.samples[rows].tobytes(),
            self._notes(),
        ]
        body = b"".join(parts)
        self._checksum = zlib.crc32(body, self._checksum)
        self._file.write(_HEAD.pack(self._checksum, *map(len, parts)) + body)
        self._file.flush()
        if time.monotonic() > self._synced + _SYNC_INTERVAL:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def close(self) -> None:
        self._file.close()

    def _notes(self) -> bytes:
        """What is new and is no number, which is seldom anything."""
        notes: dict[str, Any] = {}
        errors = self._procedure.trials.errors
        if len(errors) > self._errors:
            latest = itertools.islice(reversed(errors.items()), len(errors) - self._errors)
            notes["errors"], self._errors = dict(sorted(latest)), len(errors)
        if self._lacks_equalities and (constraints := self._procedure.settings.search_constraints):
            notes["is_equality"], self._lacks_equalities = constraints.is_equality.tolist(), False
        return json.dumps(notes).encode() if notes else b""


def with_journal(saved: SavedSearch, path: Path) -> SavedSearch:
    """A saved search, with whatever a journal adds to it."""
    records = list(_records(path.read_bytes(), _first_checksum(saved))) if path.exists() else []
    if not records:
        return saved
    chunks = {name: [getattr(saved, name).tobytes()] for name in _ARRAYS}
    errors, is_equality = dict(saved.errors), saved.is_equality
    for *arrays, text in records:
        for name, data in zip(_ARRAYS, arrays, strict=True):
            chunks[name].append(data)
        notes = json.loads(text or "{}")
        errors |= notes.get("errors", {})
        is_equality = notes.get("is_equality", is_equality)
    flat = {name: np.frombuffer(b"".join(chunks[name])) for name in _ARRAYS}
    return dataclasses.replace(
        saved,
        told=flat["told"],
        events=flat["events"].reshape(-1, 3),
        points=flat["points"].reshape(-1, len(saved.start)),
        responses=flat["responses"].reshape(-1, 1 + len(is_equality or ())),
        samples=flat["samples"],
        errors=errors,
        is_equality=is_equality,
        next_point=saved.next_point[:0],
        out=[],
        out_points=saved.out_points[:0],
    )


def _records(content: bytes, checksum: int) -> Iterator[list[bytes]]:
    """The parts of each record, up to the first that is not whole."""
    file = io.BytesIO(content)
    while len(head := file.read(_HEAD.size)) == _HEAD.size:
        expected, *lengths = _HEAD.unpack(head)
        if sum(lengths) > len(content):
            return
        parts = [file.read(length) for length in lengths]
        if (checksum := zlib.crc32(b"".join(parts), checksum)) != expected:
            return
        yield parts


def _first_checksum(saved: SavedSearch) -> int:
    return zlib.crc32(f"{saved.seed} {len(saved.told)} {len(saved.events)}".encode())
