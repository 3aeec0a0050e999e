"""Runs that travel between stores, by way of their artifacts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from sqlalchemy import select

from gatewright.core.case import Case
from gatewright.core.record import RunRecord
from gatewright.core.result import Result
from gatewright.core.trial import Trial
from gatewright.store.database import Database, insert_new
from gatewright.store.rows import body, case_row, result_columns, trial_row
from gatewright.store.runs import StoredRun
from gatewright.store.tables import cases, runs, trials

_BATCH = 200
# A case with its question, and its trials.
Asked = tuple[str, Case, list[Trial]]


def portable(run: StoredRun) -> RunRecord:
    """With all that another store needs to take it in."""

    def questions() -> Iterator[str]:
        query = select(cases.c.question).where(cases.c.run == run.number).order_by(cases.c.position)
        with run.database.read() as connection:
            yield from connection.execution_options(yield_per=_BATCH).scalars(query)

    return replace(run.record, questions=questions)


def take_in(database: Database, result: Result, manifest: dict[str, Any], asked: Iterable[Asked]) -> bool:
    """All of it or, if `asked` raises, nothing. False if the store has a run of this id already."""
    row = {"id": result.run_id, "fingerprint": manifest["fingerprint"], "manifest": body(manifest)}
    pending = enumerate(asked)
    with database.write() as connection:
        insert = insert_new(connection, runs).returning(runs.c.number)
        if (number := connection.scalar(insert, row | result_columns(result))) is None:
            return False
        while batch := list(islice(pending, _BATCH)):
            connection.execute(cases.insert(), [case_row(number, at, *each[:2]) for at, each in batch])
            rows = [trial_row(number, at, trial) for at, each in batch for trial in each[2]]
            connection.execute(trials.insert(), rows)
    return True
