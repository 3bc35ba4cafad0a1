"""The SQLite file: a log of steps, each of which decides rows or changes classes.

Nothing is overwritten. A later entry outranks an earlier one, and undo only marks a step.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from labelmend.errors import InputError
from labelmend.run_folder import FORMAT_VERSION, check_format

_SCHEMA = (
    """CREATE TABLE steps (
        step INTEGER PRIMARY KEY, time TEXT NOT NULL, author TEXT NOT NULL,
        undone INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE entries (
        entry INTEGER PRIMARY KEY, step INTEGER NOT NULL, action TEXT NOT NULL, label TEXT,
        answers INTEGER, population INTEGER,
        id TEXT NOT NULL, given TEXT NOT NULL, digest TEXT, sequence TEXT,
        id_rank INTEGER, id_count INTEGER, digest_rank INTEGER, digest_count INTEGER
    )""",
    "CREATE TABLE class_changes (step INTEGER NOT NULL, name TEXT NOT NULL, target TEXT)",
    "CREATE TABLE revision AS SELECT 0 AS revision",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_TEXT = ["action", "label", "id", "given", "digest", "sequence", "time", "author"]
_NUMBERS = ["entry", "step", "undone", "answers", "population"]
_NUMBERS += ["id_rank", "id_count", "digest_rank", "digest_count"]


class Action(Enum):
    """What an entry says about its row."""

    LABEL = "label"
    REMOVE = "remove"
    WITHDRAW = "withdraw"
    """Take back the row's decision."""
    SKIP = "skip"
    """The person looked, and did not decide."""
    DEAL = "deal"
    """A spot check drew the row, which then had the entry's label."""


class ClassChange(NamedTuple):
    """A class merged into `target`, added if there is none, or separated if that is itself."""

    name: str
    target: str | None
    step: int = 0
    undone: bool = False


class Log:
    """The log, for the length of one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection

    def revision(self) -> int:
        """A number that grows with every change, whichever process made it."""
        return self._sql.execute("SELECT revision FROM revision").fetchone()[0]

    def entries(self, after: int = 0) -> pd.DataFrame:
        """The entries past number `after`, oldest first, with their steps' columns."""
        columns = _TEXT + _NUMBERS
        found = self._sql.execute(
            f"SELECT {', '.join(columns)} FROM entries JOIN steps USING (step) "
            "WHERE entry > ? ORDER BY entry",
            (after,),
        ).fetchall()
        table = pd.DataFrame(found, columns=columns, dtype=object)
        numbers = table[_NUMBERS].fillna(0).astype("int64")
        return pd.concat([table[_TEXT].astype("str"), numbers], axis=1)

    def class_changes(self) -> list[ClassChange]:
        query = "SELECT name, target, step, undone FROM class_changes JOIN steps USING (step)"
        found = self._sql.execute(f"{query} ORDER BY class_changes.rowid")
        return [ClassChange(*change) for change in found]

    def last_step(self, author: str) -> int | None:
        query = "SELECT max(step) FROM steps WHERE author = ? AND NOT undone"
        return self._sql.execute(query, (author,)).fetchone()[0]

    def append(self, author: str, entries: pd.DataFrame, changes: Sequence[ClassChange]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        step = self._change("INSERT INTO steps (time, author) VALUES (?, ?)", now, author).lastrowid
        self._sql.executemany(
            "INSERT INTO class_changes VALUES (?, ?, ?)",
            [(step, change.name, change.target) for change in changes],
        )
        names = ["step", *entries.columns]
        self._sql.executemany(
            f"INSERT INTO entries ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            [(step, *values) for values in entries.to_numpy(object, na_value=None).tolist()],
        )

    def undo(self, step: int) -> None:
        self._change("UPDATE steps SET undone = 1 WHERE step = ?", step)

    def _change(self, statement: str, *values: Any) -> sqlite3.Cursor:
        self._sql.execute("UPDATE revision SET revision = revision + 1")
        return self._sql.execute(statement, values)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[Log]:
    """Open the log. What the block writes is on disk, whole, once it has ended without an error.

    A connection lasts one transaction and uses the rollback journal, so that the log is a single
    file that no process holds open: it can be copied, moved, and kept on a network drive.
    """
    # A killed first transaction leaves a file without tables; reading never creates any.
    try:
        with closing(_begin(path if write or path.exists() else None, write)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            check_format(version, path)
            if version == 0 and not write:
                with closing(_begin(None, write)) as empty:
                    yield Log(_create(empty))
                return
            yield Log(connection if version else _create(connection))
            connection.commit()
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot {'save to' if write else 'read'} {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} is damaged ({error}). Restore it, or delete it to start without decisions."
        ) from error


def _begin(path: Path | None, write: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(path or ":memory:", timeout=30, isolation_level=None)
    try:
        connection.execute("PRAGMA synchronous = EXTRA")
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _create(connection: sqlite3.Connection) -> sqlite3.Connection:
    for statement in _SCHEMA:
        connection.execute(statement)
    return connection
