"""The study folder's SQLite file: every finished run under its key, and the last plan that was run.

It keeps SQLite's rollback journal, since a write-ahead log does not work in a network folder. A commit then
waits for the disk for longer than many runs take. So a record is first appended to a plain file, where it
survives a kill, and that file is emptied into the database once a second.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from gradless.studies.planning.problem import RunRecord

FILE_NAME = "study.sqlite"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"grls")

_SECONDS_BETWEEN_COMMITS = 1

# SQLite has no checksums, but its integrity check compares each row with its copy in an index.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, outcome TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS runs_copy ON runs (key, outcome);
CREATE INDEX IF NOT EXISTS notes_copy ON notes (name, value);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """Records of runs, and notes, each one JSON value."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self._pending = path.with_name(f"{path.name}-pending")
        self._commit_due = 0.0

    def records(self, keys: Iterable[str]) -> dict[str, RunRecord]:
        """Return the stored records among `keys`."""
        pending, found = self._read_pending(), {}
        for key in keys:
            if record := pending.get(key) or self._value("SELECT outcome FROM runs WHERE key = ?", key):
                found[key] = record
        return found

    def add(self, records: Mapping[str, RunRecord]) -> None:
        with self._pending.open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps(records)}")
        if time.monotonic() >= self._commit_due:
            self.commit()

    def commit(self) -> None:
        rows = [(key, json.dumps(record)) for key, record in self._read_pending().items()]
        with self._connection:
            self._connection.executemany("REPLACE INTO runs VALUES (?, ?)", rows)
        self._pending.unlink(missing_ok=True)
        self._commit_due = time.monotonic() + _SECONDS_BETWEEN_COMMITS

    def note(self, name: str) -> Any:
        return self._value("SELECT value FROM notes WHERE name = ?", name)

    def plan(self) -> dict[str, Any] | None:
        """Return the last plan. One of format 1 has only tables, with folds and one score."""
        plan = self.note("plan")
        for dataset in plan["datasets"] if plan else ():
            if "kind" not in dataset:
                plan["began_in_format_1"] = True
                folds = next(each["folds"] for each in plan["trials"] if each["dataset"] == dataset["name"])
                dataset |= {"kind": "table", "test_to_train": 1 / (folds - 1), "splitter": None, "judged": 1}
                dataset |= {"scores": ["accuracy" if dataset["classes"] else "r2"], "score_note": ""}
        return plan

    def set_notes(self, **notes: Any) -> None:
        rows = [(name, json.dumps(value)) for name, value in notes.items() if value != self.note(name)]
        with self._connection:
            self._connection.executemany("REPLACE INTO notes VALUES (?, ?)", rows)

    def _value(self, query: str, key: str) -> Any:
        row = self._connection.execute(query, (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def _read_pending(self) -> dict[str, RunRecord]:
        records: dict[str, RunRecord] = {}
        with suppress(FileNotFoundError):
            for line in self._pending.read_bytes().splitlines():
                with suppress(ValueError):  # A kill cut this line short, and its run will be done again.
                    records |= json.loads(line)
        return records


@contextmanager
def writable_store(folder: Path) -> Iterator[Store]:
    """Open or start the store in `folder`."""
    path = folder / FILE_NAME
    with _connected(path) as connection:
        if connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
            connection.executescript(_SCHEMA)
        _check(connection, path)
        connection.execute("PRAGMA journal_mode = DELETE")  # A format 1 file may be in the other mode.
        # An older release would misread the scores.
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        store = Store(connection, path)
        try:
            yield store
        finally:
            store.commit()


@contextmanager
def readable_store(folder: Path) -> Iterator[Store]:
    path = folder / FILE_NAME
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not a study folder: it has no {FILE_NAME}.")
    with _connected(path) as connection:
        _check(connection, path)
        yield Store(connection, path)


def began_in_format_1(folder: Path) -> bool:
    """False if there is no store to read. Preparing the folder then starts one, or says what is wrong."""
    with suppress(OSError, ValueError), readable_store(folder) as store:
        return "began_in_format_1" in (store.plan() or ())
    return False


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    """Open by name, since a `file:` address cannot name a server, and its read-only mode cannot roll back."""
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=30)) as connection:
            connection.text_factory = bytes  # so that damaged text fails as JSON
            yield connection
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot use {path}: {error}.") from error
    except (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(
            f"{path} is damaged or is not a gradless study ({error}). Restore it, or choose another folder."
        ) from error


def _check(connection: sqlite3.Connection, path: Path) -> None:
    def pragma(name: str) -> Any:
        return connection.execute(f"PRAGMA {name}").fetchone()[0]

    if pragma("application_id") != APPLICATION_ID:
        raise ValueError(f"{path} is not a gradless study. Choose another folder.")
    if (version := pragma("user_version")) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade gradless."
        )
    if path.stat().st_size % pragma("page_size") or pragma("integrity_check") != b"ok":
        raise sqlite3.DatabaseError("part of it is missing or altered")
