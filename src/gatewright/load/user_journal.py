"""A run's test users on disk, so that the next run can remove those that a killed one left.

A journal is a SQLite file that its run keeps locked. The system frees the lock when the process dies.
A user's credentials are in it only enciphered, and the key lies outside the project.
"""

import hashlib
import json
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir
from typing import Self

from gatewright.load.user_secrets import credentials_in
from gatewright.load.user_steps import User

_KEY_BYTES = 32
_TABLES = """
    CREATE TABLE place (marks TEXT);
    CREATE TABLE users (name TEXT PRIMARY KEY, public TEXT, sealed BLOB);
"""


@dataclass
class Entry:
    name: str
    user: User
    # False until `setup` has returned: the user may or may not exist.
    confirmed: bool = False


class Journal:
    def __init__(self, path: Path, *, wait_seconds: float) -> None:
        self.path, self.run = path, path.stem
        self._key_file = Path(gettempdir(), f"gatewright-users-{self.run}.key")
        self._key = b""
        self._db = sqlite3.connect(path, timeout=wait_seconds, isolation_level=None)
        try:
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.Error:
            self._db.close()
            raise

    @classmethod
    def begin(cls, folder: Path, marks: dict[str, str]) -> Self:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        journal = cls(folder / f"{secrets.token_hex(4)}.db", wait_seconds=10)
        journal._key = secrets.token_bytes(_KEY_BYTES)
        with os.fdopen(os.open(journal._key_file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(journal._key)
        journal._db.executescript(_TABLES)
        journal._db.execute("INSERT INTO place VALUES (?)", [json.dumps(marks)])
        return journal

    @classmethod
    def abandoned(cls, path: Path) -> Self | None:
        """None if its run is alive, or has only just begun."""
        try:
            journal = cls(path, wait_seconds=0)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return None
            raise
        with suppress(sqlite3.OperationalError, StopIteration):
            journal.marks()
            with suppress(OSError):
                journal._key = journal._key_file.read_bytes()
            return journal
        journal._db.close()
        return None

    def marks(self) -> dict[str, str]:
        return dict(json.loads(next(self._db.execute("SELECT marks FROM place"))[0]))

    def entries(self) -> Iterator[Entry]:
        """Without the key, as on another machine, a user has no credentials."""
        for name, public, sealed in self._db.execute("SELECT * FROM users ORDER BY rowid").fetchall():
            text = self._cipher(sealed, name) if sealed and len(self._key) == _KEY_BYTES else public
            yield Entry(name, json.loads(text), confirmed=sealed is not None)

    def write(self, entry: Entry) -> None:
        user = entry.user
        public = {field: value for field, value in user.items() if not any(credentials_in(value, field))}
        sealed = self._cipher(_json(user).encode(), entry.name) if entry.confirmed else None
        self._db.execute("REPLACE INTO users VALUES (?, ?, ?)", [entry.name, _json(public), sealed])

    def strike(self, entry: Entry) -> None:
        self._db.execute("DELETE FROM users WHERE name = ?", [entry.name])

    def close(self) -> None:
        """An empty journal goes, with its key."""
        with closing(self._db):
            empty = self._db.execute("SELECT 1 FROM users LIMIT 1").fetchone() is None
        for file in (self._key_file, self.path) if empty else ():
            with suppress(OSError):
                file.unlink()

    def _cipher(self, data: bytes, name: str) -> bytes:
        """Its own inverse. Each name is sealed once, so no key stream is used twice."""
        stream = hashlib.shake_256(self._key + name.encode()).digest(len(data))
        return bytes(byte ^ mask for byte, mask in zip(data, stream, strict=True))


def _json(user: User) -> str:
    return json.dumps(user, default=str, skipkeys=True)
