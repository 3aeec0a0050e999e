"""The review queue, as runs and monitoring use it: items go in, and people's ratings come out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from time import time

from msgspec.json import decode
from sqlalchemy import Connection, select

from gatewright.core.review import Item, Review, ratings_of
from gatewright.store.database import Database, insert_new
from gatewright.store.rows import body
from gatewright.store.tables import review_items, reviews

# An item that is pruned while open is dropped. Its row stays, so that no other item gets its number.
OPEN, DECIDED, DROPPED = "open", "decided", "dropped"
_BATCH = 200


def enqueue(connection: Connection, items: Iterable[Item]) -> int:
    """Returns how many were new. One that is in the queue already stays as it is."""
    pending, added = iter(items), 0
    while batch := list(islice(pending, _BATCH)):
        rows = [
            {
                "key": item.key,
                "suite": item.suite,
                "source": item.source,
                "answer": item.answer,
                "subject": item.subject,
                "state": OPEN,
                "queued_at": time(),
                "pruned": False,
                "body": body(item),
            }
            for item in batch
        ]
        added += len(
            connection.execute(
                insert_new(connection, review_items).returning(review_items.c.number), rows
            ).all()
        )
    return added


def add_judgements(connection: Connection, judged: Item) -> None:
    """To its copy in the queue, if it got there before the judge saw it."""
    own = (review_items.c.key == judged.key) & ~review_items.c.pruned
    if stored := connection.scalar(select(review_items.c.body).where(own).with_for_update()):
        # As a mapping, which keeps the fields that monitoring adds to an item.
        changed = decode(stored) | {"judgements": judged.judgements}
        connection.execute(review_items.update().where(own), {"body": body(changed)})


def decisions(database: Database, suite: str) -> Iterator[tuple[str, list[Review]]]:
    """Of each decided item, after its `answer_key`. No item's content is read."""
    query = (
        select(review_items.c.number, review_items.c.answer, reviews.c.body)
        .join_from(review_items, reviews)
        .where(review_items.c.suite == suite, review_items.c.state == DECIDED)
        .order_by(review_items.c.number)
    )
    with database.read() as connection:
        rows = connection.execution_options(yield_per=_BATCH).execute(query)
        for (_, answer), group in groupby(rows, itemgetter(0, 1)):
            yield answer, [decode(row.body, type=Review) for row in group]


def ratings(database: Database, suite: str) -> dict[str, dict[str, float]]:
    """By `answer_key`. An item that still awaits its second label has none."""
    said: dict[str, list[Review]] = defaultdict(list)
    for answer, each in decisions(database, suite):
        said[answer] += each
    return {answer: ratings_of(each) for answer, each in said.items()}
