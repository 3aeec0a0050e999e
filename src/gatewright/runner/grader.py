"""Marks an answer on each of a case's checks: the cheap ones first, then those that ask a model."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace

from gatewright.checks import Criterion, ModelCheck, Score, Unscored
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.errors import LimitError, described
from gatewright.core.failure import EXTERNAL, Category, Failure
from gatewright.core.result import Status
from gatewright.core.trial import BASELINE, Attempt, answer_of
from gatewright.runner.budget import Hold
from gatewright.runner.caller import Call, Caller
from gatewright.runner.conversation import calls_for
from gatewright.runner.grading import Marks
from gatewright.runner.job import Job
from gatewright.runner.terms import Terms
from gatewright.targets import Request, Target

_LONG_ANSWER_CHARS = 20_000
_SPARED = Unscored("not judged: a failed gate has decided the run")
_NO_TURNS = Unscored("the answer was saved without its earlier turns")
_BLANK = Answer("", context=[""])
_ASKS = 2


class Grader:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._callers: dict[tuple[Target, bool], Caller] = {}
        # Of each model, the estimate of the largest request so far.
        self._largest: dict[Target, float] = {}

    def cost_unseen(self, job: Job) -> bool:
        return any(self._caller(criterion, check).cost_unseen for criterion, check in _judges(job))

    def estimate(self, job: Job) -> float:
        """With room for the re-ask. An answer that is still to come is taken to be the longest so far."""
        total = 0.0
        for criterion, check in _judges(job):
            answer = answer_of(job.kept) if job.kept else _BLANK
            if not isinstance(messages := check.request(answer, job.case, again=True), Unscored):
                estimate = self._caller(criterion, check).estimate(Request(messages, job.case.id))
                total += _ASKS * max(estimate, 0.0 if job.kept else self._largest.get(check.model, 0.0))
        return total

    async def marks(self, job: Job, answer: Answer, known: Marks, attempts: list[Attempt]) -> Marks:
        """Adds to the `known` marks, and the judges' calls to `attempts`."""
        marks, judged = known, []
        for name, criterion in job.criteria.items():
            if name in marks:
                continue
            if criterion.turn and not answer.turns and criterion.turn < len(calls_for(job.case.input)):
                marks[name] = _NO_TURNS
            elif isinstance(criterion.check, ModelCheck):
                judged.append((name, criterion, criterion.check))
            else:
                marks[name] = await mark(criterion, answer, job.case, self._terms.timeout)
        # A judge that is a gate goes first, since it may spare the others.
        for name, criterion, check in sorted(judged, key=lambda each: each[1].gate != 1):
            # The baseline is always judged: its failures decide nothing, and its scores are the yardstick.
            spared = job.arm != BASELINE and not check.always and _fails_a_gate(job, marks)
            marks[name] = _SPARED if spared else await self._judge(criterion, check, answer, job, attempts)
        return marks

    async def _judge(
        self, criterion: Criterion, check: ModelCheck, answer: Answer, job: Job, attempts: list[Attempt]
    ) -> Score | Unscored:
        try:
            if isinstance(focused := criterion.focus(answer), Score):
                return focused
            caller = self._caller(criterion, check)
            return criterion.settle(await self._consult(caller, check, focused, job, attempts))
        except Exception as error:
            return _crashed(error)

    async def _consult(
        self, caller: Caller, check: ModelCheck, answer: Answer, job: Job, attempts: list[Attempt]
    ) -> Score | Unscored:
        """A reply that is no verdict is asked for once more. An outage has had its retries already."""
        for ask in range(_ASKS):
            if isinstance(messages := check.request(answer, job.case, again=ask > 0), Unscored):
                return messages
            call = await self._call(caller, Request(messages, job.case.id, job.repeat), job.hold)
            attempts += call.attempts
            if isinstance(call.result, Answer):
                # With what it graded, so that a quotation is not taken for its verdict.
                reply = replace(call.result, context=[answer.output, *answer.context])
                if isinstance(verdict := check.score(reply, job.case), Score):
                    return verdict
                call.attempts[-1].error = verdict.note
            else:
                verdict = Unscored(
                    f"the judge gave no verdict ({call.result.category}): {call.result.message}"
                )
                if call.result.category in EXTERNAL:
                    break
        return verdict

    async def _call(self, caller: Caller, request: Request, hold: Hold) -> Call:
        """The app may have used the money that was set aside for its judge, so each call is covered anew."""
        budget = self._terms.budget
        if budget.limited:
            estimate = caller.estimate(request)
            self._largest[caller.target] = max(estimate, self._largest.get(caller.target, 0.0))
            if not budget.cover(hold, estimate):
                self._terms.brake.pull(Status.BUDGET_EXHAUSTED, budget.exhausted_reason)
                return Call(Failure(Category.OVER_BUDGET, budget.exhausted_reason), [], None, None)
        return await caller.call(request, hold)

    def _caller(self, criterion: Criterion, check: ModelCheck) -> Caller:
        """A judge that decides nothing does not stop a run by being down."""
        if (key := (check.model, criterion.only_annotates)) not in self._callers:
            terms = replace(self._terms, stop_on_outage=False) if criterion.only_annotates else self._terms
            self._callers[key] = Caller(check.model, terms)
        return self._callers[key]


async def mark(criterion: Criterion, answer: Answer, case: Case, timeout: float) -> Score | Unscored:
    try:
        if isinstance(focused := criterion.focus(answer), Score):
            return focused
        # A long answer takes long to check, and calls in flight must not be kept past their deadlines.
        if isinstance(focused.output, str) and len(focused.output) > _LONG_ANSWER_CHARS:
            result = await asyncio.to_thread(criterion.check.score, focused, case)
        else:
            result = criterion.check.score(focused, case)
        if not isinstance(result, Score) and isinstance(result, Awaitable):
            async with asyncio.timeout(timeout):
                result = await result
        return criterion.settle(result)
    except Exception as error:  # a broken check is missing evidence, not the end of the run
        return _crashed(error)


def _crashed(error: Exception) -> Unscored:
    if isinstance(error, LimitError):
        return Unscored(str(error))
    if isinstance(error, TimeoutError):
        return Unscored("the check ran out of time")
    return Unscored(f"the check crashed: {described(error)}")


def _judges(job: Job) -> list[tuple[Criterion, ModelCheck]]:
    scored = job.kept.scores if job.kept else {}
    wanted = (criterion for name, criterion in job.criteria.items() if scored.get(name) is None)
    return [(each, each.check) for each in wanted if isinstance(each.check, ModelCheck)]


def _fails_a_gate(job: Job, marks: Marks) -> bool:
    return any(
        job.criteria[name].decisive and isinstance(each, Score) and not job.criteria[name].passes(each.value)
        for name, each in marks.items()
    )
