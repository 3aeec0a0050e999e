"""The durable queue of exports. Rows go in with their evidence; any number of processes take them out.

A row is pending, then claimed by one sender, then sent or rejected. If nobody knows whether it arrived,
because no reply came or its sender died, it is doubtful until a sender has found out.
"""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from time import time
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from gatewright.store.database import Database
from gatewright.store.rows import Row
from gatewright.store.tables import outbox, runs

Kind = Literal["spans", "scores"]
PENDING, CLAIMED, DOUBTFUL = "pending", "claimed", "doubtful"
SENT, REJECTED, DISCARDED = "sent", "rejected", "discarded"
_OPEN = (PENDING, CLAIMED, DOUBTFUL)
_LEFT = (*_OPEN, REJECTED)
_ALL = (*_LEFT, SENT, DISCARDED)
# Longer than any request may take. After it, the sender is taken for dead.
CLAIM_SECONDS = 40
# Langfuse takes under 1,000,000 bytes of scores at once.
_BATCH_ROWS, BATCH_BYTES = 500, 900_000
_rows = outbox.c


def outbox_row(destination: str, run: int | None, kind: Kind, count: int, body: bytes) -> Row:
    """`body` holds `count` spans or scores, redacted. Insert it in the transaction of their evidence."""
    return {
        "destination": destination,
        "run": run,
        "kind": kind,
        "count": count,
        "lost": 0,
        "size": len(body),
        "state": PENDING,
        "queued_at": time(),
        "error": None,
        "body": body.decode(),
    }


def lost_row(destination: str, run: int | None, error: str) -> Row:
    """Stands for evidence that could not be put in a form to send."""
    return outbox_row(destination, run, "spans", 1, b"") | {"state": REJECTED, "lost": 1, "error": error}


class Item(NamedTuple):
    number: int
    amount: int
    tried_at: float
    body: str


@dataclass(frozen=True)
class Batch:
    """Rows of one run and kind that a sender has claimed."""

    claim: str
    kind: Kind
    items: Sequence[Item]

    def of(self, items: Iterable[Item]) -> "Batch":
        return replace(self, items=list(items))


@dataclass(frozen=True)
class Tally:
    """The spans and scores of one run for one destination. `since` is when the first was queued."""

    destination: str
    run: int | None
    run_id: str | None
    sent: int
    pending: int
    rejected: int
    since: float
    error: str | None


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, groups: Iterable[list[Row]]) -> None:
        """All or none."""
        with self._database.write() as connection:
            for rows in filter(None, groups):
                connection.execute(outbox.insert(), rows)

    def newest(self) -> int:
        """The number of the last row."""
        with self._database.read() as connection:
            return connection.scalar(select(func.max(_rows.number))) or 0

    def claim(self, destination: str, run: int | None, up_to: int, size: int = BATCH_BYTES) -> Batch | None:
        """The oldest pending rows, of those up to a number: `size` bytes of them, or one."""
        pending = (_rows.state == PENDING) & (_rows.number <= up_to)
        return self._claim(pending & _of(destination, run), size, tried_at=time())

    def claim_doubtful(self, destination: str, run: int | None) -> Batch | None:
        """Rows that may or may not have arrived, and are due for a look."""
        stale = _rows.state.in_((CLAIMED, DOUBTFUL)) & (_rows.due <= time())
        return self._claim(stale & _of(destination, run), BATCH_BYTES)

    def mark_sent(self, batch: Batch) -> None:
        self._settle(batch, state=SENT, body="", error=None)

    def mark_rejected(self, batch: Batch, lost: int, error: str) -> None:
        """Receivers say how many they refused and not which, so `lost` is right only in total."""
        shares = {}
        for item in batch.items:
            shares[item.number] = min(item.amount, lost)
            lost -= shares[item.number]
        self._settle(batch, state=REJECTED, lost=case(shares, value=_rows.number), error=error)

    def mark_doubtful(self, batch: Batch, error: str) -> None:
        self._settle(batch, state=DOUBTFUL, tried_at=time(), due=time(), error=error)

    def keep_doubtful(self, batch: Batch, seconds: float, error: str | None = None) -> None:
        self._settle(batch, state=DOUBTFUL, due=time() + seconds, error=error or _rows.error)

    def release(self, batch: Batch, error: str | None = None) -> None:
        """For rows that did not arrive, or that can safely arrive twice."""
        self._settle(batch, state=PENDING, error=error or _rows.error)

    def discard(self, numbers: Collection[int] | None = None) -> None:
        """Give up on these rows or, by default, on all that is left and that no sender holds just now."""
        held = (_rows.state == CLAIMED) & (_rows.due > time())
        wanted = ~held if numbers is None else _rows.number.in_(numbers)
        lost = case((_rows.state == REJECTED, _rows.lost), else_=_rows["count"])
        with self._database.write() as connection:
            left = outbox.update().where(_rows.state.in_(_LEFT), wanted)
            connection.execute(left.values(state=DISCARDED, lost=lost, body="", claim=None))

    def readdress(self, old: str, new: str) -> None:
        with self._database.write() as connection:
            waiting = outbox.update().where(_rows.state.in_(_OPEN), _rows.destination == old)
            connection.execute(waiting.values(destination=new))

    def is_empty(self, destination: str, run: int | None) -> bool:
        with self._database.read() as connection:
            waiting = select(_rows.number).where(_rows.state.in_(_OPEN), _of(destination, run))
            return connection.scalar(waiting.limit(1)) is None

    def tallies(self, of_runs: Collection[int]) -> list[Tally]:
        return self._tallies(_rows.state.in_(_ALL), _rows.run.in_(of_runs))

    def backlog(self) -> list[Tally]:
        """What is pending or rejected, for every destination."""
        return self._tallies(_rows.state.in_(_LEFT))

    def _tallies(self, *conditions: ColumnElement[bool]) -> list[Tally]:
        waiting, count = _rows.state.in_(_OPEN), _rows["count"]
        groups = (_rows.destination, _rows.run, runs.c.id)
        query = select(
            *groups,
            func.sum(case((waiting, 0), else_=count - _rows.lost)),
            func.sum(case((waiting, count), else_=0)),
            func.sum(_rows.lost),
            func.min(_rows.queued_at),
            func.max(_rows.error),
        )
        query = query.select_from(outbox.outerjoin(runs)).where(*conditions).group_by(*groups)
        with self._database.read() as connection:
            return [Tally(*row) for row in connection.execute(query.order_by(func.min(_rows.number)))]

    def _claim(self, wanted: ColumnElement[bool], size: int, **also: Any) -> Batch | None:
        first = select(_rows.kind).where(wanted).order_by(_rows.number).limit(1)
        # A read first, so that an idle sender never makes the trials' writer wait.
        with self._database.read() as connection:
            if (kind := connection.scalar(first)) is None:
                return None
        claim = os.urandom(16).hex()
        with self._database.write() as connection:
            numbers = _lock_batch(connection, wanted & (_rows.kind == kind), size)
            taken = connection.execute(
                outbox.update()
                .where(_rows.number.in_(numbers))
                .values(state=CLAIMED, claim=claim, due=time() + CLAIM_SECONDS, **also)
                .returning(_rows.number, _rows["count"], _rows.tried_at, _rows.body)
            )
            items = sorted(Item(*row) for row in taken)
        return Batch(claim, kind, items) if items else None

    def _settle(self, batch: Batch, **values: Any) -> None:
        """Does nothing to rows that have since passed to another sender."""
        if batch.items:
            own = _rows.number.in_([item.number for item in batch.items]) & (_rows.claim == batch.claim)
            with self._database.write() as connection:
                connection.execute(outbox.update().where(own).values(claim=None, **values))


def _of(destination: str, run: int | None) -> ColumnElement[bool]:
    return (_rows.destination == destination) & (_rows.run == run)


def _lock_batch(connection: Connection, wanted: ColumnElement[bool], room: int) -> list[int]:
    """As many rows as fit in a request, and at least one. On SQLite the transaction is the lock."""
    query = select(_rows.number, _rows.size).where(wanted).order_by(_rows.number).limit(_BATCH_ROWS)
    found = connection.execute(query.with_for_update(skip_locked=True)).all()
    totals = accumulate(size for _, size in found)
    fitting = sum(total <= room for total in totals)
    return [number for number, _ in found[: fitting or 1]]
