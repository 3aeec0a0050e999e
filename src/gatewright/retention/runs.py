"""Finds and empties the cases and trials of stored runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec.json import Decoder, decode
from sqlalchemy import Connection, bindparam, select

from gatewright.core.case import SUBJECT, Case
from gatewright.core.result import Result
from gatewright.core.review import subject_of
from gatewright.core.trial import Trial
from gatewright.retention import emptied
from gatewright.store import Database
from gatewright.store.rows import body, result_columns
from gatewright.store.tables import cases, runs, trials
from gatewright.tracing import trial_ids

_BATCH = 500
_decode_case, _decode_trial = Decoder(Case).decode, Decoder(Trial).decode
_TRIAL_KEY = ("run", "position", "arm", "repeat", "revision")


def cases_to_prune(database: Database, before: datetime | None, subject: str | None) -> dict[str, list[int]]:
    """Their positions, by the id of their run."""
    query = select(runs.c.id, cases.c.position, cases.c.body).join_from(runs, cases)
    if before:
        query = query.where(runs.c.started_at < before.isoformat())
    if subject is not None:
        query = query.where(cases.c.body.contains(f'"{SUBJECT}":'))
    found = defaultdict(list)
    with database.read() as connection:
        for run_id, position, stored in connection.execution_options(yield_per=_BATCH).execute(query):
            case = _decode_case(stored)
            if case.input is not None and subject in (None, subject_of(case.metadata)):
                found[run_id].append(position)
    return found


def traces_of(database: Database, run_id: str, positions: Sequence[int]) -> Iterator[str]:
    for batch in _batches(positions):
        with database.read() as connection:
            stored = [_decode_trial(row.body) for row in _trial_rows(connection, run_id, batch)]
        yield from (trial_ids(run_id, each.case_id, each.arm, each.repeat).trace_id for each in stored)


def empty_cases(database: Database, run_id: str, positions: Sequence[int]) -> None:
    """In short transactions, so that a run in progress is not held up."""
    for batch in _batches(positions):
        with database.write() as connection:
            run, result = connection.execute(
                select(runs.c.number, runs.c.result).where(runs.c.id == run_id)
            ).one()
            _empty_cases(connection, run, batch)
            before = _empty_trials(connection, _trial_rows(connection, run_id, batch))
            columns = result_columns(emptied.result(decode(result, type=Result), before))
            connection.execute(runs.update().where(runs.c.number == run), columns)


def _batches(positions: Sequence[int]) -> Iterator[Sequence[int]]:
    return (positions[start : start + _BATCH] for start in range(0, len(positions), _BATCH))


def _trial_rows(connection: Connection, run_id: str, positions: Sequence[int]) -> Sequence[Any]:
    query = select(trials).join(runs).where(runs.c.id == run_id, trials.c.position.in_(positions))
    return connection.execute(query).all()


def _empty_cases(connection: Connection, run: int, positions: Sequence[int]) -> None:
    own = select(cases.c.position, cases.c.body).where(cases.c.run == run, cases.c.position.in_(positions))
    connection.execute(
        cases.update().where(cases.c.run == run, cases.c.position == bindparam("at")),
        [
            {"at": at, "body": body(emptied.case(_decode_case(old)))}
            for at, old in connection.execute(own).all()
        ],
    )


def _empty_trials(connection: Connection, rows: Sequence[Any]) -> list[Trial]:
    """Returns them as they were."""
    before = [_decode_trial(row.body) for row in rows]
    if before:
        connection.execute(
            trials.update().where(*(trials.c[name] == bindparam(f"of_{name}") for name in _TRIAL_KEY)),
            [
                {f"of_{name}": getattr(row, name) for name in _TRIAL_KEY}
                | {"body": body(emptied.trial(trial))}
                for row, trial in zip(rows, before, strict=True)
            ],
        )
    return before
