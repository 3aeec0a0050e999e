"""What people are asked to review, and what they say of it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from statistics import fmean
from typing import Any, Literal

from msgspec import Struct

from gatewright.core.case import SUBJECT, Split
from gatewright.core.digest import digest
from gatewright.core.redaction import Redactor
from gatewright.core.trial import Trial

Source = Literal["run", "production", "draft"]
# From this edit distance on, the answer was not good enough as it stood.
LARGE_EDIT = 0.05
# The rating that a decision itself gives, beside those of the rubric's dimensions.
APPROVED = "approved"
TOP_MARK = 2
# The causes of production items that are in the queue only for what the judge said of them.
JUDGE_FAILED_IT, JUDGE_GAVE_NO_VERDICT = CHOSEN_BY_JUDGE = "the judge failed it", "the judge gave no verdict"


class Action(StrEnum):
    APPROVE_UNCHANGED = "APPROVE_UNCHANGED"
    APPROVE_EDITED = "APPROVE_EDITED"
    REJECT = "REJECT"


class Judgement(Struct, kw_only=True):
    """What a judge said of an answer. Without a `score` it gave no verdict. `judge` is its digest."""

    judge: str | None
    score: float | None
    passed: bool | None
    label: str | None = None
    reason: str | None = None


class Item(Struct, kw_only=True):
    """An answer to review, redacted. `id` is its case's, or the one that the app gave it.

    `cause` says why it was queued. `subject` is the `subject_key` of the person whom the content is about.
    """

    suite: str
    source: Source
    id: str
    cause: str
    input: Any
    output: Any
    context: tuple[Any, ...] = ()
    expected: Any = None
    metadata: dict[str, Any] = {}
    split: Split | None = None
    subject: str | None = None
    judgements: dict[str, Judgement] = {}
    run_id: str | None = None
    arm: str | None = None
    repeat: int = 0
    trace_id: str | None = None
    observation_id: str | None = None

    @property
    def answer(self) -> str:
        return answer_key(self.input, self.output, self.context)

    @property
    def key(self) -> str:
        """An answer that runs give again, in any arm or repeat, is reviewed once."""
        own = [self.answer, self.split == "test"] if self.source == "run" else self.id
        return digest([self.suite, self.source, own])


class Review(Struct, kw_only=True):
    """One person's decision. `marks` are 0, 1 or 2, by dimension; `decided_at` is in seconds since 1970."""

    reviewer: str
    action: Action
    decided_at: float
    hash_before: str
    hash_after: str
    distance: float = 0.0
    edited: str | None = None
    reason: str | None = None
    note: str | None = None
    marks: dict[str, int] = {}
    rubric_score: float | None = None

    @property
    def approves(self) -> bool:
        return self.action is not Action.REJECT and self.distance < LARGE_EDIT


def answer_key(input: Any, output: Any, context: Sequence[Any]) -> str:
    return digest([input, output, context])


def ratings_of(reviews: Sequence[Review]) -> dict[str, float]:
    """The mean of what the reviewers said, from 0 to 1. Only full marks from all of them make a 1."""
    dimensions = dict.fromkeys(name for review in reviews for name in review.marks)
    marks = {name: [each.marks[name] for each in reviews if name in each.marks] for name in dimensions}
    ratings = {name: fmean(given) / TOP_MARK for name, given in marks.items()}
    return ratings | {APPROVED: fmean(review.approves for review in reviews)}


def judgements_of(trial: Trial, judges: Mapping[str, str | None]) -> dict[str, Judgement]:
    """`judges` has the digest of each, by its name."""
    labels, notes = trial.labels or {}, trial.notes or {}
    return {
        name: Judgement(
            judge=judge,
            score=trial.scores[name],
            passed=trial.passed[name],
            label=labels.get(name),
            reason=notes.get(name),
        )
        for name, judge in judges.items()
        if name in trial.scores
    }


def redacted_id(id: str, redactor: Redactor) -> str:
    """Two ids that redaction would make alike stay apart."""
    return id if redactor.text(id) == id else digest(id)


def subject_of(metadata: Mapping[str, Any]) -> str | None:
    subject = metadata.get(SUBJECT)
    return None if subject is None else str(subject)


def subject_key(subject: str | None) -> str | None:
    """Finds a person's content without naming the person."""
    return None if subject is None else digest(["subject", subject])


def without_subject(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metadata.items() if name != SUBJECT}
