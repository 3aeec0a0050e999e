"""Asks a judge about labelled answers, as a run would: with its retries, budget, concurrency and cache."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack

from msgspec.structs import replace

from gatewright.calibration.exam import Exam
from gatewright.calibration.measuring import LabelPair
from gatewright.core.errors import EvidenceError
from gatewright.core.failure import EXTERNAL, Category
from gatewright.core.numbers import dollars, score, share
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.experiment.planning.preflight import require_prices
from gatewright.experiment.running.execution import Progress
from gatewright.experiment.running.hosting import open_targets
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.terms import Cache, Terms
from gatewright.runner.trials import TrialMaker
from gatewright.suite.settings import SuiteSettings

# The model was never heard, so this says nothing about its judgement.
_UNHEARD = frozenset({Category.INVALID_REQUEST, Category.APP_ERROR})


class Sitting:
    """One pass of the judge over an exam. Raises `InputError` before any call, or not at all."""

    def __init__(self, exam: Exam, settings: SuiteSettings) -> None:
        self._exam, self._settings, self._questions = exam, settings, exam.questions()
        self.budget = Budget(settings.budget_usd)
        self.calls = 0
        self._brake = Brake()
        self._pairs: dict[int, LabelPair] = {}
        self._fault = ""
        self._heard = False
        self._on_progress: Callable[[Progress], None] | None = None
        if self.budget.limited:
            require_prices([exam.judge.model], of_apps=False)

    def run(self, cache: Cache | None, on_progress: Callable[[Progress], None] | None) -> list[LabelPair]:
        """All pairs, or `EvidenceError`: the answers that an outage leaves are no fair sample."""
        self._on_progress = on_progress
        asyncio.run(self._ask(cache))
        if self._brake.status or len(self._pairs) < len(self._questions) or not self._heard:
            done = share(len(self._pairs) * self._heard, len(self._questions))
            problem = (
                f"the judge graded {done} answers, so its trust is unchanged "
                f"(spent: {dollars(self.budget.spent_usd)}). {self._brake.reason or self._fault}"
            )
            raise EvidenceError(
                "", problem, "Remove the cause and try again. --cache keeps what is paid for."
            )
        return [pair for _, pair in sorted(self._pairs.items())]

    async def _ask(self, cache: Cache | None) -> None:
        settings, model = self._settings, self._exam.judge.model
        concurrency = min(settings.concurrency, len(self._questions))
        terms = Terms(settings.timeout, settings.retries, concurrency, self.budget, self._brake, cache)
        async with AsyncExitStack() as stack:
            await open_targets([model], stack)
            self._show_progress()
            # Every job brings its answer, so the arm is never called.
            await Scheduler(TrialMaker({CANDIDATE: model}, terms), terms, self._jobs(), self._keep).run()

    def _jobs(self) -> Iterator[list[Job]]:
        criteria = {self._exam.name: self._exam.criterion}
        for position, question in enumerate(self._questions):
            answer = question.answer
            unscored = Trial(
                case_id=question.case.id,
                arm=CANDIDATE,
                output=answer.output,
                context=tuple(answer.context),
                tool_calls=tuple(answer.tools),
                turns=tuple(answer.turns),
                scores={},
                passed={},
                quality=None,
                accepted=None,
            )
            yield [Job(position, question.case, criteria, CANDIDATE, 0, unscored)]

    async def _keep(self, job: Job, trial: Trial) -> None:
        name, attempts = self._exam.name, trial.judge_attempts
        note, passed = (trial.notes or {}).get(name, ""), trial.passed[name]
        self.calls += sum(not attempt.cached for attempt in attempts)
        if not attempts or attempts[-1].error_category in EXTERNAL:
            self._fault = note
        else:
            if attempts[-1].error_category in _UNHEARD:
                self._fault = self._fault or note
            else:
                self._heard = True
            self._pairs[job.position] = replace(
                self._questions[job.position].pair,
                judge=None if passed is None else self._exam.says_yes(passed),
                judge_label=""
                if passed is None
                else (trial.labels or {}).get(name, score(trial.scores[name])),
                reason=note,
            )
        self._show_progress()

    def _show_progress(self) -> None:
        if self._on_progress:
            self._on_progress(Progress(len(self._pairs), len(self._questions), 0, self.budget.spent_usd))
