"""Makes one trial: call the target, and grade what it gave."""

import dataclasses
from collections.abc import Mapping

from msgspec.structs import replace

from gatewright.checks import Score, Unscored
from gatewright.core.answer import Answer
from gatewright.core.failure import EXTERNAL, OUTAGE, Category, Failure
from gatewright.core.trial import Trial, TrialStatus, answer_of
from gatewright.runner.caller import Call, Caller
from gatewright.runner.conversation import calls_for, converse
from gatewright.runner.grader import Grader
from gatewright.runner.grading import Marks, enter_marks
from gatewright.runner.job import Job
from gatewright.runner.terms import Terms
from gatewright.targets import Request, Target

_STATUS: dict[Category, TrialStatus] = {
    Category.APP_TIMEOUT: "timeout",
    Category.PROVIDER_TIMEOUT: "timeout",
    Category.NO_ANSWER: "no_answer",
}
_REDACTED = Unscored("the answer was kept redacted, so it cannot be checked again")


class TrialMaker:
    def __init__(
        self, arms: Mapping[str, Target], terms: Terms, *, measure_reliability: bool = False
    ) -> None:
        self._grader = Grader(terms)
        self._external = EXTERNAL - (OUTAGE - {Category.CHALLENGED}) if measure_reliability else EXTERNAL
        own_terms = dataclasses.replace(terms, stop_on_outage=False) if measure_reliability else terms
        self._callers = {arm: Caller(target, own_terms) for arm, target in arms.items()}

    def cost_unseen(self, job: Job) -> bool:
        return (job.kept is None and self._callers[job.arm].cost_unseen) or self._grader.cost_unseen(job)

    def estimate(self, job: Job) -> float:
        return (0.0 if job.kept else self.estimate_of_answer(job)) + self._grader.estimate(job)

    def estimate_of_answer(self, job: Job) -> float:
        caller = self._callers[job.arm]
        return sum(caller.estimate(Request(input, job.case.id)) for input in calls_for(job.case.input))

    async def make(self, job: Job) -> Trial:
        if job.kept:
            trial, known = replace(job.kept, scores={}, passed={}), _marks_of(job.kept)
            answer = answer_of(trial) if trial.status == "success" else None
        else:
            trial, result = await self._call(job)
            known, answer = {}, result if isinstance(result, Answer) else None
        if answer is None:
            marks = _marks_of_failure(trial, job)
        elif trial.redacted:
            marks = dict.fromkeys(job.criteria, _REDACTED) | known
        else:
            attempts = list(trial.judge_attempts)
            marks = await self._grader.marks(job, answer, known, attempts)
            trial.judge_attempts = tuple(attempts)
        enter_marks(trial, job.criteria, marks)
        if not job.kept and (target := self._callers[job.arm].target).evidence:
            await target.conclude(job.request, trial)
        return trial

    async def ask(self, job: Job) -> Trial:
        """A trial whose answer is still to be graded, by `make` with the trial as `kept`."""
        trial, result = await self._call(job)
        if isinstance(result, Answer):
            trial.scores, trial.passed = dict.fromkeys(job.criteria), dict.fromkeys(job.criteria)
        else:
            enter_marks(trial, job.criteria, _marks_of_failure(trial, job))
        return trial

    async def _call(self, job: Job) -> tuple[Trial, Answer | Failure]:
        """A blocked side effect fails the call, whatever the app made of it."""
        caller, request = self._callers[job.arm], job.request
        call = await converse(caller, request, job.hold)
        effects = caller.target.take_effects(request)
        if blocked := dict.fromkeys(effect.name for effect in effects if effect.blocked):
            partial = call.result if isinstance(call.result, Answer) else call.result.partial
            call.result = Failure(Category.SIDE_EFFECT, f"blocked: {', '.join(blocked)}", partial)
        trial = self._ungraded(job, call)
        trial.effects = tuple(effects)
        return trial, call.result

    def _ungraded(self, job: Job, call: Call) -> Trial:
        trial = Trial(
            case_id=job.case.id,
            arm=job.arm,
            repeat=job.repeat,
            scores={},
            passed={},
            quality=None,
            accepted=None,
            cost_usd=call.cost_usd,
            latency_ms=call.latency_ms,
            attempts=tuple(call.attempts),
        )
        if isinstance(call.result, Answer):
            _enter_answer(trial, call.result)
            return trial
        failure = call.result
        trial.status = _STATUS.get(failure.category, "error")
        trial.error, trial.error_category = failure.message, failure.category
        trial.external = failure.category in self._external
        if failure.partial:
            _enter_answer(trial, failure.partial)
        return trial


def _marks_of_failure(trial: Trial, job: Job) -> Marks:
    return dict.fromkeys(job.criteria, Unscored("") if trial.external else Score(0))


def _marks_of(trial: Trial) -> Marks:
    notes, labels = trial.notes or {}, trial.labels or {}
    scores = trial.scores.items()
    return {
        name: Score(score, notes.get(name, ""), labels.get(name))
        for name, score in scores
        if score is not None
    }


def _enter_answer(trial: Trial, answer: Answer) -> None:
    trial.turns, trial.browser = tuple(answer.turns), answer.browser
    trial.output, trial.reasoning, trial.context = answer.output, answer.reasoning, tuple(answer.context)
    trial.tool_calls, trial.tools = tuple(answer.tools), tuple(call.name for call in answer.tools)
    trial.usage, trial.served_model, trial.model_calls = answer.usage, answer.model, tuple(answer.model_calls)
    trial.first_byte_ms, trial.first_token_ms = answer.first_byte_ms, answer.first_token_ms
