"""The review queue, as runs and monitoring use it: items go in, and people's ratings come out."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from time import time

from msgspec.json import decode
from sqlalchemy import Connection, select

from gatewright.core.review import Item, Review, ratings_of
from gatewright.store.database import Database, insert_new
from gatewright.store.rows import body, subject_key
from gatewright.store.tables import review_items, reviews

OPEN, DECIDED = "open", "decided"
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
                "subject": subject_key(item.subject),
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


def ratings(database: Database, suite: str) -> dict[str, dict[str, float]]:
    """By `answer_key`. An item that still awaits its second label has none."""
    query = (
        select(review_items.c.answer, reviews.c.body)
        .join_from(review_items, reviews)
        .where(review_items.c.suite == suite, review_items.c.state == DECIDED)
    )
    said = defaultdict(list)
    with database.read() as connection:
        for answer, review in connection.execute(query):
            said[answer].append(decode(review, type=Review))
    return {answer: ratings_of(each) for answer, each in said.items()}
