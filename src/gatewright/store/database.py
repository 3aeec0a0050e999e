"""A connection to a store, whose failures come out as errors that a user can act on."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.extras import require_extra
from gatewright.files.text import shown
from gatewright.store.schema import bring_up_to_date, revision_of
from gatewright.store.tables import REVISION

_BUSY_SECONDS = 30
_NETWORK_SECONDS = 10
_SCHEMA_LOCK = 0x6761_7465


def store_url(location: str | Path) -> URL:
    """From a SQLite file's path, or a `sqlite:///` or `postgresql://` URL."""
    if "://" not in str(location):
        return URL.create("sqlite", database=str(Path(location).absolute()))
    try:
        url = make_url(str(location))
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        require_extra("psycopg", "postgres", "--db")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        fix = "Give a SQLite file's path, or postgresql://user:password@host/database."
        raise InputError("--db", "this is not a database that can keep evidence", fix)
    return store_url(str(url.database))


def insert_new(connection: Connection, table: Table) -> Insert:
    """An insert that passes over rows whose unique keys are taken."""
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: Insert = dialect.insert(table).on_conflict_do_nothing()
    return statement


class Database:
    def __init__(self, url: URL) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self.where = (
            shown(Path(str(url.database)))
            if self._sqlite
            else f"postgresql://{url.host or ''}/{url.database}"
        )
        self._engine = _sqlite_engine(url) if self._sqlite else _postgres_engine(url)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained("read"), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction."""
        with self._explained("written"), self._engine.begin() as connection:
            if self._sqlite:
                # Waits for other writers now. A lock taken halfway through would fail at once instead.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def reclaim(self) -> None:
        """Removed content lingers in free pages and in the log until they are rewritten."""
        with self.read() as connection:
            if self._sqlite:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            else:
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self) -> None:
        with self.read() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")  # one view of a schema that another run may be creating
            if revision_of(connection, self.where) == REVISION:
                return
        if self._sqlite:
            self._switch_to_wal()
        with self.write() as connection:
            if not self._sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")
            bring_up_to_date(connection, self.where)

    def _switch_to_wal(self) -> None:
        """SQLite does not wait for the lock that this needs, as it does for others."""
        deadline = time.monotonic() + _BUSY_SECONDS
        with self.read() as connection:
            while True:
                try:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                    return
                except OperationalError as error:
                    if "locked" not in str(error.orig) or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # The driver's own message: SQLAlchemy's would quote the rows.
            cause = str(error.orig).strip().partition("\n")[0]
            fix = (
                "Check that the disk has room and the database is reachable. `--resume last` continues a run."
            )
            if "not a database" in cause:
                fix = "Name a Gatewright store, or a file that does not exist yet."
            raise EvidenceError(self.where, f"the store cannot be {action}: {cause}", fix) from None


def _sqlite_engine(url: URL) -> Engine:
    # Few statements are cached: each size of a group commit is another, and holds on to its last rows.
    connect_args = {"timeout": _BUSY_SECONDS, "isolation_level": None, "cached_statements": 8}
    engine = create_engine(url, connect_args=connect_args)
    # Many rows to a statement. Row by row, each would hand the interpreter to another thread and back.
    engine.dialect.use_insertmanyvalues_wo_returning = True

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # In WAL mode a commit then survives a killed process without waiting for the disk.
        connection.execute("PRAGMA synchronous=NORMAL")

    return engine


def _postgres_engine(url: URL) -> Engine:
    patience = {"connect_timeout": _NETWORK_SECONDS, "tcp_user_timeout": _NETWORK_SECONDS * 3000}
    connect_args = {name: value for name, value in patience.items() if name not in url.query}
    return create_engine(url, pool_pre_ping=True, connect_args=connect_args)
