"""Decisions as a spreadsheet, and as labels that `calibrate` reads."""

import csv
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from io import StringIO
from typing import Any

from gatewright.checks.judge.check import Judge
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.review import APPROVED, Review, ratings_of
from gatewright.core.text import as_text
from gatewright.reports.escaping import spreadsheet_cell
from gatewright.review.desk import Desk, Entry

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


def judges_of(desk: Desk) -> dict[str, Judge]:
    with desk.checklist() as checklist:
        return {name: each.check for name, each in checklist.shared.items() if isinstance(each.check, Judge)}


def labels_for(desk: Desk, check: str | None) -> list[dict[str, Any]]:
    judges = judges_of(desk)
    if check is None and len(judges) > 1:
        raise InputError("--check", "the suite has several judges", f"Choose one of: {', '.join(judges)}.")
    if check is not None and check not in judges:
        raise InputError("--check", f"there is no judge {check!r}", did_you_mean(check, judges))
    name = check or next(iter(judges), "")
    return list(labels(desk.decided(), name, negated=name in judges and judges[name].negated))


def labels(entries: Iterable[Entry], judge: str, *, negated: bool = False) -> Iterator[dict[str, Any]]:
    """People's verdict on each answer beside the judge's, if it gave one.

    Left out are the `test` split, which nothing may be tuned on, and answers on which reviewers disagree.
    """

    def label(good: bool) -> str:
        return "pass" if good != negated else "fail"

    seen = set()
    for entry in entries:
        item = entry.item
        verdicts = {_is_good(review, judge) for review in entry.reviews}
        if item.split == "test" or len(verdicts) != 1 or item.output is None or item.answer in seen:
            continue
        seen.add(item.answer)
        row = {"id": item.id, "input": item.input, "output": item.output, "human": label(verdicts.pop())}
        extras = {
            "context": item.context or None,
            "expected": item.expected,
            "metadata": item.metadata or None,
        }
        if said := item.judgements.get(judge):
            extras |= {"judge": "" if said.passed is None else label(said.passed), "reason": said.reason}
        yield row | {name: value for name, value in extras.items() if value is not None}


def _is_good(review: Review, judge: str) -> bool:
    ratings = ratings_of([review])
    return ratings.get(judge, ratings[APPROVED]) == 1
