"""One pruning: what it reaches, counted before anything is removed."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from msgspec import Struct, to_builtins
from msgspec.json import decode
from sqlalchemy import Column, ColumnElement, Connection, Table, and_, func, select, true

from gatewright.core.review import Item, Review, subject_key
from gatewright.experiment.workspace import Workspace, writing_to
from gatewright.retention import emptied
from gatewright.retention.runs import cases_to_prune, empty_cases, traces_of
from gatewright.store import Database
from gatewright.store.outbox import Outbox
from gatewright.store.records import DatabaseRecords
from gatewright.store.reviews import DROPPED, OPEN
from gatewright.store.rows import body
from gatewright.store.tables import cached_answers, outbox, production_records, review_items, reviews
from gatewright.tracing.ids import item_ids

_TRACE_ID = re.compile(r"\b[0-9a-f]{32}\b")
_BATCH = 500
_PRUNINGS = "prunings"


class Reach(Struct, kw_only=True):
    """How many of each lose their content."""

    runs: int
    cases: int
    production_records: int
    review_items: int
    cached_answers: int
    removed: bool


def count_prunings(database: Database) -> int:
    """What a process holds in memory of the store may be shown only while this stays the same."""
    return len(DatabaseRecords(database).names(_PRUNINGS))


@dataclass
class Pruning:
    """Of what is older than `before`, or is about `subject`; with both, of what is both."""

    workspace: Workspace
    before: datetime | None
    subject: str | None

    def __post_init__(self) -> None:
        self._database, records, items = self.workspace.database, production_records.c, review_items.c
        self._records = (records.content != "") & self._reached(records.at, records.subject)
        self._items = ~items.pruned & self._reached(items.queued_at, items.subject)
        # A cached answer does not say whom it is about.
        self._cached = self._reached(cached_answers.c.stored_at)

    def carry_out(self, *, remove: bool) -> Reach:
        """Safe to repeat: what an interrupted pruning left is found by the next."""
        found = cases_to_prune(self._database, self.before, self.subject)
        reach = Reach(
            runs=len(found),
            cases=sum(map(len, found.values())),
            production_records=self._count(production_records, self._records),
            review_items=self._count(review_items, self._items),
            cached_answers=self._count(cached_answers, self._cached),
            removed=remove,
        )
        if remove:
            self._discard_exports(found)
            for run_id, positions in found.items():
                self._remove_artifacts(run_id)
                empty_cases(self._database, run_id, positions)
            self._empty_items()
            with self._database.write() as connection:
                connection.execute(cached_answers.delete().where(self._cached))
                blank = {"content": "", "subject": None, "judge": None}
                connection.execute(production_records.update().where(self._records), blank)
            DatabaseRecords(self._database).claim(f"{_PRUNINGS}/{uuid4()}", to_builtins(reach))
            self._database.reclaim()
        return reach

    def _reached(self, time: Column[float], subject: Column[str] | None = None) -> ColumnElement[bool]:
        old = time < self.before.timestamp() if self.before else true()
        if subject is None or self.subject is None:
            return old
        return and_(old, subject == subject_key(self.subject))

    def _count(self, table: Table, condition: ColumnElement[bool]) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(condition)) or 0

    def _remove_artifacts(self, run_id: str) -> None:
        """`gatewright report` writes them again from what is left."""
        for folder in self.workspace.default_folders_of(run_id):
            with writing_to(folder):
                if folder.exists():  # two paths may name one folder
                    shutil.rmtree(folder)

    def _empty_items(self) -> None:
        """An open item has nothing left to review, and is dropped."""
        items = review_items.c
        batch = select(items.number, items.state, items.body).where(self._items).limit(_BATCH)
        while True:
            with self._database.write() as connection:
                if not (rows := connection.execute(batch.with_for_update()).all()):
                    return
                for row in rows:
                    _empty_item(
                        connection, row.number, None if row.state == OPEN else decode(row.body, type=Item)
                    )

    def _discard_exports(self, found: dict[str, list[int]]) -> None:
        """What still waits to be sent would hand on the content."""
        waiting = defaultdict(list)
        with self._database.read() as connection:
            held = select(outbox.c.number, outbox.c.body).where(outbox.c.body != "")
            for number, text in connection.execution_options(yield_per=_BATCH).execute(held):
                for trace in set(_TRACE_ID.findall(text)):
                    waiting[trace].append(number)
        numbers = (
            [number for trace in self._traces(found) for number in waiting.pop(trace or "", ())]
            if waiting
            else []
        )
        for start in range(0, len(numbers), _BATCH):
            Outbox(self._database).discard(numbers[start : start + _BATCH])

    def _traces(self, found: dict[str, list[int]]) -> Iterator[str | None]:
        for run_id, positions in found.items():
            yield from traces_of(self._database, run_id, positions)
        with self._database.read() as connection:
            for item in connection.scalars(select(review_items.c.body).where(self._items)):
                yield item_ids(decode(item, type=Item))[0]


def _empty_item(connection: Connection, number: int, kept: Item | None) -> None:
    own, theirs = review_items.c.number == number, reviews.c.item == number
    if kept is None:
        connection.execute(reviews.delete().where(theirs))
        # With its key set free, the same answer can be queued again.
        gone = {
            "state": DROPPED,
            "key": str(number),
            "answer": "",
            "body": "",
            "subject": None,
            "pruned": True,
        }
        connection.execute(review_items.update().where(own), gone)
        return
    blank = {"body": body(emptied.item(kept)), "subject": None, "pruned": True}
    connection.execute(review_items.update().where(own), blank)
    for reviewer, old in connection.execute(select(reviews.c.reviewer, reviews.c.body).where(theirs)).all():
        review = emptied.review(decode(old, type=Review))
        connection.execute(
            reviews.update().where(theirs, reviews.c.reviewer == reviewer), {"body": body(review)}
        )
