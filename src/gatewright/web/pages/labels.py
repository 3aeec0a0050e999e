"""What people's decisions add up to: among themselves, and beside each judge."""

from shlex import quote
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from gatewright.calibration.measuring import Calibration, LabelPair, measure
from gatewright.core.review import Source
from gatewright.files.lock import Lock
from gatewright.review.desk import Desk
from gatewright.review.labels import judges_of, labels
from gatewright.review.summary import Summary, summarise
from gatewright.web.access import Reader
from gatewright.web.background import Background
from gatewright.web.pages.forms import InQuery, MayBeBlank
from gatewright.web.pages.rendering import PAGE_SIZE, render, working_page
from gatewright.web.site import AtDesk

router = APIRouter()


class Measured(NamedTuple):
    """`unjudged` counts the labelled answers that this judge, as it is today, never saw."""

    name: str
    model: str
    digest: str
    found: Calibration
    unjudged: int

    @property
    def argument(self) -> str:
        return quote(self.name)


_summaries: Background[Summary] = Background()
_calibrations: Background[list[Measured]] = Background()


@router.get("/decisions")
def decisions_page(
    request: Request, desk: AtDesk, person: Reader, source: MayBeBlank[Source] = None, before: InQuery = 0
) -> Response:
    entries = desk.page(decided=True, source=source, before=before, size=PAGE_SIZE + 1)
    summary, current = _summaries.get(desk, lambda: summarise(desk), desk.counts()["decided"])
    if summary is None:
        return working_page(request, person, "Decisions", "The decisions are being summed up.")
    return render(
        request,
        "decisions.html",
        person,
        summary=summary,
        current=current,
        entries=entries[:PAGE_SIZE],
        more=len(entries) > PAGE_SIZE,
        before=before,
        source=source,
    )


@router.get("/calibration")
def calibration_page(request: Request, desk: AtDesk, person: Reader) -> Response:
    judges, current = _calibrations.get(desk, lambda: _measure(desk), desk.counts()["decided"])
    if judges is None:
        return working_page(
            request, person, "Calibration", "The judges are being held against people's labels."
        )
    lock = Lock.beside(desk.suite.section.folder)
    recorded = [(judge, lock.get("judges", judge.digest)) for judge in judges]
    return render(request, "calibration.html", person, judges=recorded, current=current)


def _measure(desk: Desk) -> list[Measured]:
    """It keeps no answer, which may be pruned meanwhile: `where` is the number of a pair's item."""
    measured = []
    for name, judge in judges_of(desk).items():
        pairs, unjudged = [], 0
        for each in labels(desk, name, judge):
            if not each.said:
                unjudged += 1
            elif not each.chosen_by_judge:
                pairs.append(
                    LabelPair(id=each.item.id, human=each.human, judge=each.judge, where=str(each.number))
                )
        name, model = map(desk.redactor.text, (name, judge.model.label))
        measured.append(Measured(name, model, judge.digest, measure(pairs), unjudged))
    return measured
