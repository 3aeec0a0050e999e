"""A suite's review queue: who sees what next, and the one transaction that takes a decision."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from msgspec.json import decode
from sqlalchemy import ColumnElement, Connection, Select, exists, func, select

from gatewright.checks import Checklist
from gatewright.core.digest import seeded_draw
from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.review import (
    Action,
    Item,
    Review,
    Source,
    redacted_id,
    subject_key,
    subject_of,
    without_subject,
)
from gatewright.experiment.running.hosting import host_for
from gatewright.experiment.workspace import Workspace
from gatewright.review.decisions import Submission, review_of
from gatewright.review.scores import scores_of
from gatewright.store import Database
from gatewright.store.reviews import DECIDED, DROPPED, OPEN, enqueue
from gatewright.store.rows import body
from gatewright.store.tables import outbox, review_items, reviews
from gatewright.suite.settings import Suite
from gatewright.tracing import Exporter

# Each reviewer starts at one of the oldest few, so that two seldom start on the same.
_FRONT_OF_QUEUE = 4
_BATCH = 200
_items = review_items.c


class NoSuchItemError(InputError):
    pass


class AlreadyDecidedError(GatewrightError):
    pass


@dataclass(frozen=True)
class Entry:
    number: int
    item: Item
    decided: bool
    queued_at: float
    reviews: list[Review]

    @property
    def final_output(self) -> Any:
        """What may go out: None until it is approved."""
        if not self.decided or any(review.action is Action.REJECT for review in self.reviews):
            return None
        return next((each.edited for each in self.reviews if each.edited is not None), self.item.output)

    def blind(self, viewer: str) -> "Entry":
        """While it is open, nothing that could sway a reviewer: the arm, a judge, or a colleague."""
        if self.decided:
            return self
        item = msgspec.structs.replace(self.item, arm=None, run_id=None, judgements={}, cause="")
        return replace(self, item=item, reviews=[each for each in self.reviews if each.reviewer == viewer])


class Desk:
    def __init__(self, database: Database, suite: Suite) -> None:
        self.database, self.suite, self._exporter = database, suite, Exporter(suite)
        self.settings, self.redactor = suite.settings.review, suite.environment.redactor()
        self.name = self.redactor.text(suite.name)
        self._own = (_items.suite == self.name) & (_items.state != DROPPED)

    def post_draft(self, id: str, subject: str | None = None, **content: Any) -> Entry:
        """The same draft again changes nothing. Other content under its id could take its approval."""
        metadata = content.get("metadata", {})
        item = Item(
            suite=self.name,
            source="draft",
            id=redacted_id(id, self.redactor),
            cause="draft",
            subject=subject_key(subject or subject_of(metadata)),
            **self.redactor.data(content | {"metadata": without_subject(metadata)}),
        )
        with self.database.write() as connection:
            enqueue(connection, [item])
            (entry,) = _entries(connection, self._select(_items.key == item.key))
        if entry.item.answer != item.answer:
            raise AlreadyDecidedError("id", "another draft has this id", "Give each draft an id of its own.")
        return entry

    def entry(self, number: int) -> Entry:
        with self.database.read() as connection:
            return self._one(connection, number)

    def next_for(self, reviewer: str, after: int | None = None) -> int | None:
        """With `after`, the item that follows that one, for a reviewer who skips it."""
        seen = exists().where(reviews.c.item == _items.number, reviews.c.reviewer == reviewer)
        waiting = select(_items.number).where(self._own, _items.state == OPEN, ~seen).order_by(_items.number)
        with self.database.read() as connection:
            if after is not None and (
                following := connection.scalar(waiting.where(_items.number > after).limit(1))
            ):
                return int(following)
            front: list[int] = list(connection.scalars(waiting.limit(_FRONT_OF_QUEUE)))
        if after is not None:
            return next(iter(front), None)
        return min(front, key=lambda number: seeded_draw(number, reviewer), default=None)

    def page(
        self, *, decided: bool, source: Source | None = None, before: int | None = None, size: int = 50
    ) -> list[Entry]:
        """Newest first. `before` is the last number of the page before."""
        conditions = [_items.state == (DECIDED if decided else OPEN)]
        conditions += [_items.source == source] if source else []
        conditions += [_items.number < before] if before else []
        with self.database.read() as connection:
            return _entries(connection, self._select(*conditions).order_by(_items.number.desc()).limit(size))

    def decided(self) -> Iterator[Entry]:
        before = None
        while page := self.page(decided=True, before=before, size=_BATCH):
            yield from page
            before = page[-1].number

    def counts(self) -> dict[str, int]:
        query = select(_items.state, func.count()).where(self._own).group_by(_items.state)
        with self.database.read() as connection:
            return {OPEN: 0, DECIDED: 0} | {state: count for state, count in connection.execute(query)}  # noqa: C416

    def decide(self, number: int, reviewer: str, given: Submission) -> Entry:
        """The item, the decision and its scores are written together, or none of them."""
        # Whoever comes too late hears that, and no advice on a decision that would not be kept anyway.
        item = _still_open(self.entry(number), reviewer).item
        review = review_of(given, item, reviewer, self.settings, self.redactor)
        with self.database.write() as connection:
            entry = _still_open(self._one(connection, number, lock=True), reviewer)
            row = {
                "item": number,
                "reviewer": reviewer,
                "decided_at": review.decided_at,
                "body": body(review),
            }
            connection.execute(reviews.insert(), row)
            decided = len(entry.reviews) + 1 >= self.labels_needed(entry.item)
            if decided:
                connection.execute(review_items.update().where(_items.number == number), {"state": DECIDED})
            if scores := self._exporter.score_rows(scores_of(entry.item, review)):
                connection.execute(outbox.insert(), scores)
        return replace(entry, decided=decided, reviews=[*entry.reviews, review])

    def labels_needed(self, item: Item) -> int:
        """An app waits for its draft, and needs one answer."""
        draw = int(item.key[:8], 16) / 16**8
        return 2 if item.source != "draft" and draw < self.settings.double else 1

    @contextmanager
    def checklist(self) -> Iterator[Checklist]:
        with Workspace(self.suite.section.folder) as workspace, ExitStack() as cleanup:
            yield Checklist(self.suite.section["checks"], host_for(self.suite, workspace, cleanup))

    def _select(self, *conditions: ColumnElement[bool]) -> Select[Any]:
        return select(_items.number, _items.body, _items.state, _items.queued_at).where(
            self._own, *conditions
        )

    def _one(self, connection: Connection, number: int, *, lock: bool = False) -> Entry:
        query = self._select(_items.number == number)
        if 0 < number < 2**31 and (found := _entries(connection, query.with_for_update() if lock else query)):
            return found[0]
        raise NoSuchItemError("", f"there is no item {number} in the queue of {self.name}")


def _still_open(entry: Entry, reviewer: str) -> Entry:
    if entry.decided or any(each.reviewer == reviewer for each in entry.reviews):
        who = " and ".join(each.reviewer for each in entry.blind(reviewer).reviews)
        fix = "That decision stands, and this one was not kept."
        raise AlreadyDecidedError("", f"{who} decided this item first", fix)
    return entry


def _entries(connection: Connection, query: Select[Any]) -> list[Entry]:
    rows = connection.execute(query).all()
    theirs = select(reviews.c.item, reviews.c.body).where(reviews.c.item.in_([row.number for row in rows]))
    said = defaultdict(list)
    for number, review in connection.execute(theirs.order_by(reviews.c.decided_at)):
        said[number].append(decode(review, type=Review))
    return [
        Entry(row.number, decode(row.body, type=Item), row.state == DECIDED, row.queued_at, said[row.number])
        for row in rows
    ]
