"""Group commits on a thread of their own, so that neither the disk nor the network delays a trial."""

import asyncio
from collections.abc import Callable
from threading import Event, Lock, Thread

from sqlalchemy import Table

from gatewright.core.errors import EvidenceError
from gatewright.store.database import Database
from gatewright.store.rows import Row

_COMMIT_SECONDS = 0.08
# Trials wait when this much is uncommitted, so that memory stays flat behind a slow store.
_MAX_PENDING_ROWS, _MAX_PENDING_CHARS = 2000, 8 * 2**20


class Writer:
    """After a commit fails nothing more is written; `on_error` is called once, from the writer's thread."""

    def __init__(self, database: Database, on_error: Callable[[EvidenceError], None]) -> None:
        self._database, self._on_error = database, on_error
        self.error: EvidenceError | None = None
        self._pending: dict[Table, list[Row]] = {}
        self._rows = self._chars = 0
        self._lock, self._wake = Lock(), Event()
        self._closing = False
        self._thread = Thread(target=self._commit_until_closed, name="gatewright-store", daemon=True)
        self._thread.start()

    def add(self, *rows: tuple[Table, Row]) -> None:
        """Rows that are added together are committed together."""
        with self._lock:
            for table, row in rows:
                self._pending.setdefault(table, []).append(row)
                self._rows += 1
                self._chars += len(row["body"])

    @property
    def full(self) -> bool:
        return (
            self._rows >= _MAX_PENDING_ROWS or self._chars >= _MAX_PENDING_CHARS
        ) and self._thread.is_alive()

    async def room(self) -> None:
        self._wake.set()
        while self.full:
            await asyncio.sleep(0.005)

    def close(self) -> None:
        """Commit what is left."""
        self._closing = True
        self._wake.set()
        self._thread.join()

    def _commit_until_closed(self) -> None:
        try:
            while not self._closing:
                self._wake.wait(_COMMIT_SECONDS)
                self._wake.clear()
                self._commit()
            self._commit()
        except EvidenceError as error:
            self._fail(error)
        except Exception as error:  # whatever it was, evidence is being lost, and the run must hear of it
            self._fail(
                EvidenceError(self._database.where, f"the store cannot be written: {type(error).__name__}")
            )

    def _fail(self, error: EvidenceError) -> None:
        self.error = error
        self._on_error(error)

    def _commit(self) -> None:
        with self._lock:
            pending, self._pending = self._pending, {}
            rows, chars = self._rows, self._chars
        if pending:
            with self._database.write() as connection:
                for table, batch in pending.items():
                    connection.execute(table.insert(), batch)
            with self._lock:
                self._rows -= rows
                self._chars -= chars
