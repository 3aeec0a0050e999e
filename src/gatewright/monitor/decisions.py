"""What people decided of production answers and drafts: a rate, and more work for the judge."""

from msgspec.json import decode
from sqlalchemy import Connection, exists, select

from gatewright.core.review import Review
from gatewright.monitor.content import DECISION, SAMPLE, Content
from gatewright.monitor.figures import Figures, Version
from gatewright.monitor.tallies import Additions
from gatewright.monitor.watch import Watch
from gatewright.store.database import insert_new
from gatewright.store.reviews import DECIDED
from gatewright.store.rows import body
from gatewright.store.tables import production_records, review_items, reviews, tallied_items

_BATCH = 200
_items, _records = review_items.c, production_records.c


def tally_decisions(watch: Watch) -> None:
    fresh = select(_items.number, _items.key, _items.body).where(
        _items.suite == watch.name,
        _items.state == DECIDED,
        _items.source != "run",
        ~exists().where(tallied_items.c.key == _items.key),
    )
    while True:
        with watch.locked() as (connection, _):
            if not (rows := connection.execute(fresh.limit(_BATCH)).all()):
                return
            additions = Additions(watch.name)
            for number, _key, item in rows:
                theirs = connection.scalars(select(reviews.c.body).where(reviews.c.item == number))
                said = [decode(review, type=Review) for review in theirs]
                _tally(watch, connection, decode(item, type=Content), said, additions)
            additions.write(connection)
            connection.execute(tallied_items.insert(), [{"key": row.key} for row in rows])


def _tally(
    watch: Watch, connection: Connection, item: Content, said: list[Review], additions: Additions
) -> None:
    approved, at = all(each.approves for each in said), max(each.decided_at for each in said)
    its_row = _records.key == item.record
    version = connection.scalar(select(_records.version).where(its_row)) or body(Version())
    # An answer that was queued for failing says nothing of how often ordinary ones are approved.
    if item.source == "draft" or item.cause == SAMPLE:
        figures = Figures()
        figures.note("approval", approved)
        additions.add(at, version, figures)
    if approved or not watch.judges or item.output is None:
        return
    if item.source == "draft":
        row = {
            "key": item.key,
            "suite": watch.name,
            "subject": item.subject,
            "at": at,
            "version": version,
            "judge": DECISION,
            "figures": "{}",
            "content": body(item),
        }
        connection.execute(insert_new(connection, production_records), row)
    elif (kept := connection.scalar(select(_records.content).where(its_row))) and not decode(
        kept, type=Content
    ).judgements:
        connection.execute(
            production_records.update().where(its_row, _records.judge.is_(None)), {"judge": DECISION}
        )
