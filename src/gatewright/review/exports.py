"""Decisions as a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from io import StringIO
from typing import Any

from gatewright.core.review import Review
from gatewright.core.text import as_text
from gatewright.reports.escaping import spreadsheet_cell
from gatewright.review.desk import Entry

_OF_ITEM = ("source", "id", "run_id", "arm", "split", "input", "output")
_OF_REVIEW = (
    *("reviewer", "action", "reason", "note", "edited"),
    *("distance", "hash_before", "hash_after", "rubric_score"),
)


def csv_lines(entries: Iterable[Entry], dimensions: Iterable[str]) -> Iterator[str]:
    """A row for each decision. Excel takes a file without the byte order mark for a local encoding."""
    names = list(dimensions)
    yield "\ufeff" + _line(
        ["item", *_OF_ITEM, "decided_at", *_OF_REVIEW, *(f"mark.{each}" for each in names)]
    )
    for entry in entries:
        for review in entry.reviews:
            item = (getattr(entry.item, name) for name in _OF_ITEM)
            said = (getattr(review, name) for name in _OF_REVIEW)
            yield _line([entry.number, *item, _when(review), *said, *map(review.marks.get, names)])


def _when(review: Review) -> str:
    return datetime.fromtimestamp(review.decided_at, UTC).isoformat(timespec="seconds")


def _line(cells: Iterable[Any]) -> str:
    line = StringIO()
    csv.writer(line).writerow("" if cell is None else spreadsheet_cell(as_text(cell)) for cell in cells)
    return line.getvalue()
