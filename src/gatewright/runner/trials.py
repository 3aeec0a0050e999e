"""Makes one trial: call the target, and grade what it gave."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from gatewright.checks import Score, Unscored
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.failure import EXTERNAL, OUTAGE, Category, Failure
from gatewright.core.trial import Trial, TrialStatus, answer_of
from gatewright.runner.budget import Hold
from gatewright.runner.caller import Call, Caller, Terms
from gatewright.runner.grading import Criteria, Marks, enter_marks, mark
from gatewright.targets import Request, Target

_STATUS: dict[Category, TrialStatus] = {
    Category.APP_TIMEOUT: "timeout",
    Category.PROVIDER_TIMEOUT: "timeout",
    Category.NO_ANSWER: "no_answer",
}


@dataclass(slots=True)
class Job:
    """A trial to make. With `kept`, its answer is there already and only its missing scores are wanted."""

    position: int
    case: Case
    criteria: Criteria
    arm: str
    repeat: int
    kept: Trial | None = None
    hold: Hold = field(default_factory=Hold)

    @property
    def request(self) -> Request:
        return Request(self.case.input, self.case.id, self.repeat)


class TrialMaker:
    def __init__(
        self, arms: Mapping[str, Target], terms: Terms, *, measure_reliability: bool = False
    ) -> None:
        self._terms = terms
        self._external = EXTERNAL - OUTAGE if measure_reliability else EXTERNAL
        own_terms = terms.ignoring_outages() if measure_reliability else terms
        self._callers = {arm: Caller(target, own_terms) for arm, target in arms.items()}

    def cost_unseen(self, job: Job) -> bool:
        return job.kept is None and self._callers[job.arm].cost_unseen

    def estimate(self, job: Job) -> float:
        return 0.0 if job.kept else self._callers[job.arm].estimate(job.request)

    async def make(self, job: Job) -> Trial:
        if job.kept:
            return await self._complete(job, job.kept)
        caller, request = self._callers[job.arm], job.request
        call = await caller.call(request, job.hold)
        effects = caller.target.take_effects(request)
        if blocked := [effect.name for effect in effects if effect.blocked]:
            partial = call.result if isinstance(call.result, Answer) else call.result.partial
            call.result = Failure(
                Category.SIDE_EFFECT, f"blocked: {', '.join(dict.fromkeys(blocked))}", partial
            )
        trial = self._ungraded(job, call)
        trial.effects = tuple(effects)
        if isinstance(call.result, Answer):
            marks = await self._marks(job, call.result, {})
        else:
            marks = dict.fromkeys(job.criteria, Unscored("") if trial.external else Score(0))
        enter_marks(trial, job.criteria, marks)
        return trial

    async def _complete(self, job: Job, kept: Trial) -> Trial:
        notes = kept.notes or {}
        known: Marks = {
            name: Score(score, notes.get(name, ""))
            for name, score in kept.scores.items()
            if score is not None
        }
        trial = replace(kept, scores={}, passed={})
        enter_marks(
            trial, job.criteria, await self._marks(job, answer_of(kept), known, redacted=kept.redacted)
        )
        return trial

    async def _marks(self, job: Job, answer: Answer, known: Marks, *, redacted: bool = False) -> Marks:
        marks = known
        for name, criterion in job.criteria.items():
            if name in marks:
                continue
            if redacted:
                marks[name] = Unscored("the answer was kept redacted, so it cannot be checked again")
            else:
                marks[name] = await mark(criterion, answer, job.case, self._terms.timeout)
        return marks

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
            latency_ms=call.attempts[-1].latency_ms if call.attempts else None,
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


def _enter_answer(trial: Trial, answer: Answer) -> None:
    trial.output, trial.reasoning, trial.context = answer.output, answer.reasoning, tuple(answer.context)
    trial.tool_calls, trial.tools = tuple(answer.tools), tuple(call.name for call in answer.tools)
    trial.usage, trial.served_model, trial.model_calls = answer.usage, answer.model, tuple(answer.model_calls)
    trial.first_byte_ms, trial.first_token_ms = answer.first_byte_ms, answer.first_token_ms
