"""Marks an answer on each of a case's checks: the cheap ones first, then those that ask a model."""

import asyncio
from collections.abc import Awaitable

from gatewright.checks import Criterion, ModelCheck, Score, Unscored
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.failure import EXTERNAL
from gatewright.core.trial import BASELINE, Attempt
from gatewright.runner.caller import Caller, Terms
from gatewright.runner.grading import Marks
from gatewright.runner.job import Job
from gatewright.targets import Request, Target

_SPARED = Unscored("not judged: a failed gate has decided the run")


class Grader:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._callers: dict[Target, Caller] = {}

    def cost_unseen(self, job: Job) -> bool:
        return any(self._caller(check).cost_unseen for check in _judges(job))

    def estimate(self, job: Job) -> float:
        """Without the answer, whose share is covered once it is there."""
        blank = Answer("", context=[""])
        return sum(
            self._caller(check).estimate(Request(check.request(blank, job.case), job.case.id))
            for check in _judges(job)
        )

    async def marks(self, job: Job, answer: Answer, known: Marks, attempts: list[Attempt]) -> Marks:
        """Adds to the `known` marks, and the judges' calls to `attempts`."""
        marks, judged = known, []
        for name, criterion in job.criteria.items():
            if name in marks:
                continue
            if isinstance(criterion.check, ModelCheck):
                judged.append((name, criterion, criterion.check))
            else:
                marks[name] = await mark(criterion, answer, job.case, self._terms.timeout)
        # The baseline is always judged: its failures decide nothing, and its scores are the yardstick.
        decided = bool(judged) and job.arm != BASELINE and _fails_a_gate(job, marks)
        for name, criterion, check in judged:
            spared = decided and not check.always
            marks[name] = _SPARED if spared else await self._judge(criterion, check, answer, job, attempts)
        return marks

    async def _judge(
        self, criterion: Criterion, check: ModelCheck, answer: Answer, job: Job, attempts: list[Attempt]
    ) -> Score | Unscored:
        try:
            if isinstance(focused := criterion.focus(answer), Score):
                return focused
            return criterion.settle(await self._consult(check, focused, job, attempts))
        except Exception as error:
            return _crashed(error)

    async def _consult(
        self, check: ModelCheck, answer: Answer, job: Job, attempts: list[Attempt]
    ) -> Score | Unscored:
        """A reply that is no verdict is asked for once more. An outage has had its retries already."""
        for again in (False, True):
            if isinstance(messages := check.request(answer, job.case, again=again), Unscored):
                return messages
            call = await self._caller(check).call(Request(messages, job.case.id, job.repeat), job.hold)
            attempts += call.attempts
            if isinstance(call.result, Answer):
                if isinstance(verdict := check.score(call.result, job.case), Score):
                    return verdict
                call.attempts[-1].error = verdict.note
            else:
                verdict = Unscored(
                    f"the judge gave no verdict ({call.result.category}): {call.result.message}"
                )
                if call.result.category in EXTERNAL:
                    break
        return verdict

    def _caller(self, check: ModelCheck) -> Caller:
        if check.model not in self._callers:
            self._callers[check.model] = Caller(check.model, self._terms)
        return self._callers[check.model]


async def mark(criterion: Criterion, answer: Answer, case: Case, timeout: float) -> Score | Unscored:
    try:
        if isinstance(focused := criterion.focus(answer), Score):
            return focused
        result = criterion.check.score(focused, case)
        if not isinstance(result, Score) and isinstance(result, Awaitable):
            async with asyncio.timeout(timeout):
                result = await result
        return criterion.settle(result)
    except Exception as error:  # a broken check is missing evidence, not the end of the run
        return _crashed(error)


def _crashed(error: Exception) -> Unscored:
    if isinstance(error, TimeoutError):
        return Unscored("the check ran out of time")
    return Unscored(f"the check crashed: {type(error).__name__}: {error}")


def _judges(job: Job) -> list[ModelCheck]:
    scored = job.kept.scores if job.kept else {}
    checks = (criterion.check for name, criterion in job.criteria.items() if scored.get(name) is None)
    return [check for check in checks if isinstance(check, ModelCheck)]


def _fails_a_gate(job: Job, marks: Marks) -> bool:
    return any(
        job.criteria[name].gate == 1 and isinstance(each, Score) and not job.criteria[name].passes(each.value)
        for name, each in marks.items()
    )
