"""The review queue. An item leaves here only as `Entry.blind` shows it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from msgspec import Struct
from msgspec.structs import asdict
from pydantic import BaseModel, ConfigDict, Field

from gatewright.core.review import Source
from gatewright.review.decisions import MAX_EDIT_CHARS, Submission
from gatewright.review.desk import Entry
from gatewright.review.exports import csv_lines
from gatewright.review.from_runs import DEFAULT_CASES, MAX_CASES, Which, queue_run
from gatewright.review.summary import Summary, summarise
from gatewright.review.to_cases import Added, add_cases
from gatewright.store import Runs
from gatewright.suite.review import ReviewSettings
from gatewright.web.access import Reader, Reviewer
from gatewright.web.api.wire import MAX_NUMBER, Size, reply, returns
from gatewright.web.site import AtDesk, OnSite

router = APIRouter(tags=["review"])


class Sample(BaseModel):
    model_config = ConfigDict(extra="forbid")

    only: Which = "all"
    cases: int = Field(default=DEFAULT_CASES, ge=1, le=MAX_CASES, strict=True)


class NewCase(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expected: str | None = Field(default=None, max_length=MAX_EDIT_CHARS, description="Default: the edit.")


class Queued(Struct):
    """How many answers were not in the queue yet."""

    added: int


class ItemPage(Struct):
    """`next` is the `before` of the following page, if there is one."""

    items: list[Entry]
    next: int | None


class QueueSummary(Summary, kw_only=True):
    open: int
    decided: int


@router.post("/runs/{run_id}/review", responses=returns(Queued))
def queue_answers(
    _: Reviewer, site: OnSite, desk: AtDesk, run_id: str, sample: Sample | None = None
) -> Response:
    """Queues a stable sample of the run's cases, with every arm's answers."""
    site.run(run_id)
    run, sample = Runs(site.database).of_suite(run_id, desk.name), sample or Sample()
    return reply(Queued(queue_run(run, sample.only, sample.cases)))


@router.get("/review/settings")
def get_settings(_: Reader, desk: AtDesk) -> ReviewSettings:
    """The reason codes and the rubric that a decision may use."""
    return desk.settings


@router.get("/review/items", responses=returns(ItemPage))
def list_items(
    person: Reader,
    desk: AtDesk,
    state: Literal["open", "decided"] = "open",
    source: Source | None = None,
    before: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
    size: Size = 50,
) -> Response:
    """Newest first."""
    found = desk.page(decided=state == "decided", source=source, before=before, size=size + 1)
    items = [entry.blind(person.name) for entry in found[:size]]
    return reply(ItemPage(items, items[-1].number if len(found) > size else None))


@router.get("/review/items/{number}", responses=returns(Entry))
def get_item(person: Reader, desk: AtDesk, number: int) -> Response:
    """While it is open, it shows neither its arm, nor a judge's verdict, nor a colleague's."""
    return reply(desk.entry(number).blind(person.name))


@router.post("/review/items/{number}/decision", responses=returns(Entry))
def decide(person: Reviewer, desk: AtDesk, number: int, given: Submission) -> Response:
    """In the name of the token. Whoever comes too late gets 409."""
    return reply(desk.decide(number, person.name, given).blind(person.name))


@router.post("/review/items/{number}/case", responses=returns(Added))
def add_case(_: Reviewer, desk: AtDesk, number: int, case: NewCase | None = None) -> Response:
    """Appends it to the suite's dataset, or says in `left_out` why not."""
    return reply(add_cases(desk, [desk.entry(number)], case.expected if case else None))


@router.get("/review/summary", responses=returns(QueueSummary))
def get_summary(_: Reader, desk: AtDesk) -> Response:
    """What the decisions add up to, and how well reviewers agree."""
    counts, summary = desk.counts(), summarise(desk)
    return reply(QueueSummary(open=counts["open"], decided=counts["decided"], **asdict(summary)))


@router.get(
    "/review/export.csv",
    response_class=Response,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
def export_decisions(_: Reader, desk: AtDesk) -> Response:
    """A row for each decision on a decided item."""
    saved = {"Content-Disposition": 'attachment; filename="decisions.csv"'}
    return StreamingResponse(csv_lines(desk.decided(), desk.settings.rubric), 200, saved, "text/csv")
