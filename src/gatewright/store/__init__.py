"""Where evidence is kept: SQLite by default, PostgreSQL by URL. Rows are added and never rewritten."""

from gatewright.store.database import Database
from gatewright.store.runs import Runs, StoredRun
from gatewright.store.writer import Writer

__all__ = ["Database", "Runs", "StoredRun", "Writer"]
