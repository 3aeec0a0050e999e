"""The review queue, and the page on which an item is decided."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from gatewright.core.errors import InputError
from gatewright.core.review import LARGE_EDIT, Action, Item, Source
from gatewright.review.decisions import MAX_NOTE_CHARS, Submission, needs_marks
from gatewright.review.desk import AlreadyDecidedError, Desk, NoSuchItemError
from gatewright.review.edits import plain
from gatewright.review.to_cases import add_cases
from gatewright.web.access import Person, Reader, Reviewer
from gatewright.web.pages.forms import Fields, InPath, InQuery, MayBeBlank
from gatewright.web.pages.keys import reason_keys
from gatewright.web.pages.rendering import PAGE_SIZE, render
from gatewright.web.site import AtDesk

_MARK = "mark."

router = APIRouter()


@router.get("/review")
def queue_page(
    request: Request,
    desk: AtDesk,
    person: Reader,
    source: MayBeBlank[Source] = None,
    before: InQuery = 0,
    queued: InQuery = -1,
    last: InQuery = 0,
) -> Response:
    entries = desk.page(decided=False, source=source, before=before, size=PAGE_SIZE + 1)
    return render(
        request,
        "queue.html",
        person,
        entries=[entry.blind(person.name) for entry in entries[:PAGE_SIZE]],
        more=len(entries) > PAGE_SIZE,
        before=before,
        source=source,
        queued=queued,
        counts=desk.counts(),
        first=desk.next_for(person.name) if person.may("review") else None,
        last=desk.entry(last).blind(person.name) if last else None,
    )


@router.get("/review/next")
def next_item(desk: AtDesk, person: Reviewer, after: InQuery = 0) -> Response:
    number = desk.next_for(person.name, after or None)
    return RedirectResponse(f"/review/{number}" if number else "/review", 303)


@router.get("/review/{number}")
def item_page(request: Request, desk: AtDesk, person: Reader, number: InPath, last: InQuery = 0) -> Response:
    """`last` is the item that the reviewer has just decided."""
    return _item_page(
        request, desk, person, number, last=desk.entry(last).blind(person.name) if last else None
    )


@router.post("/review/{number}")
def decide(request: Request, desk: AtDesk, person: Reviewer, number: InPath, fields: Fields) -> Response:
    try:
        desk.decide(number, person.name, _submission(fields, desk.entry(number).item))
    except NoSuchItemError:
        raise
    except InputError as error:
        return _item_page(request, desk, person, number, 422, typed=fields, refusal=error)
    except AlreadyDecidedError as error:
        return _item_page(request, desk, person, number, 409, typed=fields, refusal=error)
    # Onward from here, so that an item which was skipped does not come back at once.
    following = desk.next_for(person.name, number)
    return RedirectResponse(f"/review{f'/{following}' if following else ''}?last={number}", 303)


@router.post("/review/{number}/case")
def make_case(request: Request, desk: AtDesk, person: Reviewer, number: InPath, fields: Fields) -> Response:
    entry = desk.entry(number)
    try:
        added = add_cases(desk, [entry], plain(fields.get("expected", "")).strip())
    except InputError as error:
        return _item_page(request, desk, person, number, 422, typed=fields, refusal=error)
    return _item_page(
        request, desk, person, number, 200 if added.case_ids else 422, typed=fields, added=added
    )


def _item_page(
    request: Request, desk: Desk, person: Person, number: int, status: int = 200, **more: Any
) -> Response:
    entry = desk.entry(number).blind(person.name)
    values: dict[str, Any] = {"typed": {}, "refusal": None, "added": None, "last": None} | more
    return render(
        request,
        "item.html",
        person,
        status,
        **values,
        entry=entry,
        item=entry.item,
        may_decide=person.may("review") and not (entry.decided or entry.reviews),
        edited=_edit_in(values["typed"], entry.item) is not None,
        editable=_editable(entry.item),
        settings=desk.settings,
        reason_keys=reason_keys(desk.settings.reasons),
        needs_marks=needs_marks(entry.item, desk.settings),
        waiting=desk.counts()["open"],
        max_note=MAX_NOTE_CHARS,
        large_edit=LARGE_EDIT,
    )


def _editable(item: Item) -> str:
    """The answer as a text area gives it back: HTML carries neither a NUL nor a lone carriage return."""
    return "" if item.output is None else plain(item.output).replace("\r", "\n").replace("\0", "\ufffd")


def _edit_in(fields: dict[str, str], item: Item) -> str | None:
    edited = fields.get("edited")
    return None if edited is None or plain(edited) == _editable(item) else edited


def _submission(fields: dict[str, str], item: Item) -> Submission:
    try:
        action = Action(fields.get("action", ""))
        marks = {
            name.removeprefix(_MARK): int(mark) for name, mark in fields.items() if name.startswith(_MARK)
        }
    except ValueError:
        raise InputError("", "this is not a decision", "Approve, edit or reject the answer.") from None
    return Submission(
        action=action,
        edited=_edit_in(fields, item),
        reason=fields.get("reason"),
        note=fields.get("note"),
        marks=marks,
    )
