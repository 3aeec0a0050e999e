"""Where finished trials go: redacted, to the store, and their numbers to the policy."""

from collections import Counter
from typing import NamedTuple

from gatewright.core.case import Case
from gatewright.core.failure import OUTAGE
from gatewright.core.trial import Trial
from gatewright.experiment.plan import Plan
from gatewright.policy import Evidence
from gatewright.runner.job import Job
from gatewright.store import StoredRun, Writer, tables
from gatewright.store.rows import case_row, question_of, trial_row


class Source(NamedTuple):
    """The model that was asked for an arm's answer, and the one that gave it."""

    arm: str
    asked: str | None
    served: str | None
    fallback_depth: int


class Recorder:
    """`run` may hold trials already, carried over from an earlier one."""

    def __init__(self, plan: Plan, run: StoredRun, writer: Writer) -> None:
        self._plan, self._run, self._writer = plan, run, writer
        self._carried_cases = set(run.positions.values())
        self._stored_cases = set(self._carried_cases)
        side_by_side = all(target.live for target in plan.arms.values()) and not self._carried_cases
        self.evidence = Evidence(plan.arm_plans, repeats=1, interleaved=side_by_side)
        self.done = self.failed = self.carried = 0
        self.saw_outage = False
        self.answers: Counter[Source] = Counter()

    def has_carried(self, position: int) -> bool:
        return position in self._carried_cases

    def carried_trials(self, position: int) -> list[Trial]:
        return self._run.case_at(position)[1] if position in self._carried_cases else []

    def expect(self, position: int, case: Case) -> None:
        """Plan a case, and count those of its trials that were finished before."""
        plan = self._plan
        metadata = case.metadata and plan.redactor.data(case.metadata)
        names = plan.check_names[position]
        self.evidence.plan(case.id, names, critical=case.critical, metadata=metadata, repeats=plan.repeats)
        for trial in self.carried_trials(position):
            self.carried += 1
            if not trial.unscored:
                self._count(trial)

    async def keep(self, job: Job, trial: Trial) -> None:
        if job.case.id not in self.evidence.case_numbers:
            self.expect(job.position, job.case)
        redactor, number = self._plan.redactor, self._run.number
        trial = redactor.trial(trial)
        rows = [(tables.trials, trial_row(number, job.position, trial))]
        if job.position not in self._stored_cases:
            self._stored_cases.add(job.position)
            question = question_of(job.case.id, job.case.input)
            rows.append((tables.cases, case_row(number, job.position, question, redactor.case(job.case))))
        self._writer.add(*rows)
        self._count(trial)
        if self._writer.full:
            await self._writer.room()

    def _count(self, trial: Trial) -> None:
        self.evidence.add(trial)
        self.done += 1
        if trial.error_category:
            self.failed += 1
        if trial.quality is None or trial.accepted is None:
            self.saw_outage |= trial.error_category in OUTAGE or any(
                attempt.error_category in OUTAGE for attempt in trial.judge_attempts[-1:]
            )
        if trial.attempts and trial.status == "success":
            last = trial.attempts[-1]
            self.answers[Source(trial.arm, last.model, last.served_model, last.fallback_depth)] += 1
        for call in trial.model_calls:
            self.answers[Source(trial.arm, None, call.model, 0)] += 1
