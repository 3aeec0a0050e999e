"""An app's answers that wait for a person's approval."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field

from gatewright.core.review import Action
from gatewright.review.desk import Entry, NoSuchItemError
from gatewright.web.access import Ingester
from gatewright.web.api.wire import reply, returns
from gatewright.web.site import AtDesk, NotFoundError

router = APIRouter(tags=["drafts"])
_Id = Annotated[str, Field(min_length=1, max_length=200)]


class Draft(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: _Id = Field(description="Your own name for it.")
    input: Any
    output: str | dict[str, Any] | list[Any]
    context: list[Any] = []
    metadata: dict[str, Any] = {}
    subject: _Id | None = Field(default=None, description="The person whom the content is about.")
    trace_id: _Id | None = Field(default=None, description="The trace that gets the decision's scores.")
    observation_id: _Id | None = None


class DraftStatus(Struct, kw_only=True):
    """`output` is what may go out, redacted. It is null unless the draft is approved."""

    number: int
    id: str
    state: Literal["open", "approved", "rejected"]
    action: Action | None = None
    reason: str | None = None
    output: Any = None


@router.post("/drafts", responses=returns(DraftStatus))
def post_draft(_: Ingester, desk: AtDesk, draft: Draft) -> Response:
    """The same draft again gives its status. Another one under the same id is a conflict."""
    return reply(_status(desk.post_draft(**dict(draft))))


@router.get("/drafts/{number}", responses=returns(DraftStatus))
def get_draft(_: Ingester, desk: AtDesk, number: int) -> Response:
    try:
        entry = desk.entry(number)
    except NoSuchItemError:
        entry = None
    if entry is None or entry.item.source != "draft":
        raise NotFoundError("", f"there is no draft {number}")
    return reply(_status(entry))


def _status(entry: Entry) -> DraftStatus:
    if not entry.decided:
        return DraftStatus(number=entry.number, id=entry.item.id, state="open")
    (review,) = entry.reviews
    return DraftStatus(
        number=entry.number,
        id=entry.item.id,
        state="rejected" if review.action is Action.REJECT else "approved",
        action=review.action,
        reason=review.reason,
        output=entry.final_output,
    )
