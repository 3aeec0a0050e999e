"""From what a reviewer submits to the decision that is kept."""

from time import time
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.redaction import Redactor
from gatewright.core.review import LARGE_EDIT, TOP_MARK, Action, Item, Review
from gatewright.core.text import well_formed
from gatewright.review.edits import edit_distance, plain, text_hash
from gatewright.suite.review import ReviewSettings

MAX_NOTE_CHARS = 500
# The distance takes time with the product of both lengths.
MAX_EDIT_CHARS = 100_000


class Submission(BaseModel):
    model_config = ConfigDict(extra="forbid")

    action: Action
    edited: str | None = Field(default=None, description="The corrected answer, with APPROVE_EDITED.")
    reason: str | None = Field(default=None, description="One of the suite's reason codes.")
    note: str | None = Field(default=None, description=f"At most {MAX_NOTE_CHARS} characters.")
    marks: dict[str, Annotated[int, Field(strict=True)]] = Field(
        default={}, description="0, 1 or 2 for every dimension of the rubric."
    )


def review_of(
    given: Submission, item: Item, reviewer: str, settings: ReviewSettings, redactor: Redactor
) -> Review:
    """Raises `InputError`, whose `where` is the field at fault."""
    edited = _edited(given, item, redactor)
    distance = 0.0 if edited is None else edit_distance(item.output, edited)
    note = plain(well_formed(given.note or "")).strip()
    if len(note) > MAX_NOTE_CHARS:
        raise InputError("note", f"the note has {len(note):,} characters", f"Cut it to {MAX_NOTE_CHARS}.")
    return Review(
        reviewer=reviewer,
        action=given.action,
        decided_at=time(),
        hash_before=text_hash(item.output),
        hash_after=text_hash(item.output if edited is None else edited),
        distance=distance,
        edited=edited,
        reason=_reason(given, distance, settings),
        note=redactor.text(note) or None,
        marks=given.marks,
        rubric_score=_rubric_score(given.marks, item, settings),
    )


def _edited(given: Submission, item: Item, redactor: Redactor) -> str | None:
    if given.edited is not None and len(given.edited) > MAX_EDIT_CHARS:
        raise InputError("edited", f"an edit may have {MAX_EDIT_CHARS:,} characters", "Shorten it.")
    text = None if given.edited is None else redactor.text(plain(well_formed(given.edited)))
    changed = text is not None and text != plain(item.output)
    if given.action is not Action.APPROVE_EDITED:
        if changed:
            fix = "Approve it as edited, or undo the edit."
            raise InputError("edited", f"the answer was edited, and {given.action} would lose that", fix)
        return None
    if not changed:
        raise InputError("edited", "the answer has not been edited", "Edit it, or approve it unchanged.")
    if not (text and text.strip()):
        raise InputError("edited", "the edited answer is empty", "Reject the answer instead.")
    return text


def _reason(given: Submission, distance: float, settings: ReviewSettings) -> str | None:
    if given.reason:
        if given.reason not in settings.reasons:
            fix = did_you_mean(given.reason, settings.reasons)
            raise InputError("reason", f"there is no reason code {well_formed(given.reason)[:60]!r}", fix)
        return given.reason
    choose = f"Choose one of: {', '.join(settings.reasons)}."
    if given.action is Action.REJECT and settings.require_reason:
        raise InputError("reason", "a rejection needs a reason code", choose)
    if distance >= LARGE_EDIT:
        raise InputError("reason", f"an edit of {distance:.0%} of the answer needs a reason code", choose)
    return None


def _rubric_score(marks: dict[str, int], item: Item, settings: ReviewSettings) -> float | None:
    """The rubric is optional, unless a gate waits for it: an item is decided only once."""
    questions = settings.questions
    for name, mark in marks.items():
        if name not in questions:
            problem = f"the rubric has no dimension {well_formed(name)[:60]!r}"
            raise InputError("marks", problem, did_you_mean(name, questions))
        if not 0 <= mark <= TOP_MARK:
            raise InputError("marks", f"{name} cannot be marked {mark}", "A mark is 0, 1 or 2.")
    if not (marks or needs_marks(item, settings)):
        return None
    if unmarked := [name for name in questions if name not in marks]:
        raise InputError("marks", f"there is no mark for {', '.join(unmarked)}", "Mark every dimension.")
    earned = sum(marks[name] * question.weight for name, question in questions.items())
    return earned / sum(TOP_MARK * question.weight for question in questions.values())


def needs_marks(item: Item, settings: ReviewSettings) -> bool:
    return item.source == "run" and not settings.gates.keys().isdisjoint(settings.rubric)
