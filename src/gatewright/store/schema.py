"""Brings a database to today's tables. Alembic is slow to import, so only an old store pays for it."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from gatewright.core.errors import InputError
from gatewright.store.tables import REVISION, metadata

if TYPE_CHECKING:
    from alembic.config import Config

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def revision_of(connection: Connection, where: str) -> str | None:
    """None for an empty database. Raises for one that this version must not touch."""
    tables = set(inspect(connection).get_table_names())
    revision = connection.scalar(select(_version)) if _version.name in tables else None
    if revision is None and tables.isdisjoint(metadata.tables):
        return None
    if revision == REVISION or revision in _known_revisions():
        return str(revision)
    problem = f"this store has format {revision}, and this version of Gatewright knows up to {REVISION}"
    raise InputError(
        where, problem, "Upgrade Gatewright or, if another program owns it, use an empty database."
    )


def bring_up_to_date(connection: Connection, where: str) -> None:
    """Call this with the database locked: several runs may start at once."""
    revision = revision_of(connection, where)
    if revision is None:
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection, checkfirst=True)
        connection.execute(_version.insert(), {"version_num": REVISION})
    elif revision != REVISION:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command

    command.upgrade(_alembic(connection), "head")


def _known_revisions() -> set[str]:
    from alembic.script import ScriptDirectory

    return {script.revision for script in ScriptDirectory.from_config(_alembic(None)).walk_revisions()}


def _alembic(connection: Connection | None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config
