"""Each kind of record without its content."""

import dataclasses
from collections.abc import Iterable

from msgspec.structs import replace

from gatewright.core.answer import Effect, ToolCall
from gatewright.core.browser import BrowserRecord, Write
from gatewright.core.case import Case
from gatewright.core.result import Problem, Result
from gatewright.core.review import Item, Review
from gatewright.core.trial import Attempt, Trial
from gatewright.policy.side_effects import effect_detail

PRUNED = "pruned"
_NOTE = "Some or all of this run's inputs and answers have been pruned. Its figures are whole."


def case(old: Case) -> Case:
    return Case(old.id, split=old.split, critical=old.critical)


def trial(old: Trial) -> Trial:
    """As `redacted`, so that no later run checks the empty answer in place of the real one."""
    return replace(
        old,
        output=None,
        notes=None,
        context=(),
        reasoning=None,
        turns=(),
        redacted=True,
        error=old.error and PRUNED,
        tool_calls=tuple(ToolCall(call.name) for call in old.tool_calls),
        attempts=tuple(map(_attempt, old.attempts)),
        judge_attempts=tuple(map(_attempt, old.judge_attempts)),
        effects=tuple(map(_effect, old.effects)),
        browser=old.browser and _browser(old.browser),
    )


def result(old: Result, trials: Iterable[Trial]) -> Result:
    """Its example messages may quote any answer, and its reasons the side effects of these trials."""
    details = {effect_detail(effect.detail) for each in trials for effect in each.effects}

    def unquoted(reason: str) -> str:
        for detail in details:
            reason = reason.replace(detail, effect_detail(PRUNED))
        return reason

    return replace(
        old,
        reasons=list(map(unquoted, old.reasons)),
        failures=list(map(_problem, old.failures)),
        missing_evidence=list(map(_problem, old.missing_evidence)),
        notes=list(dict.fromkeys([*old.notes, _NOTE])),
    )


def item(old: Item) -> Item:
    judgements = {name: replace(each, reason=None) for name, each in old.judgements.items()}
    return replace(
        old,
        input=None,
        output=None,
        context=(),
        expected=None,
        metadata={},
        subject=None,
        judgements=judgements,
    )


def review(old: Review) -> Review:
    return replace(old, edited=None, note=None)


def _attempt(old: Attempt) -> Attempt:
    return replace(old, error=old.error and PRUNED)


def _browser(old: BrowserRecord) -> BrowserRecord:
    """Its captures go with the run's folder."""
    held, sent = (tuple(Write(each.method, PRUNED) for each in writes) for writes in (old.held, old.sent))
    return BrowserRecord(old.evidence, old.reached_submit, held, sent, old.verified)


def _effect(old: Effect) -> Effect:
    return dataclasses.replace(old, detail="")


def _problem(old: Problem) -> Problem:
    return replace(old, message=PRUNED)
