"""The one way into the store and the outbox, which is where trials are redacted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gatewright.core.failure import OUTAGE
from gatewright.core.trial import Trial
from gatewright.experiment.planning.plan import Plan
from gatewright.runner.job import Job
from gatewright.store import StoredRun, Writer, tables
from gatewright.store.rows import case_row, question_of, trial_row
from gatewright.store.runs import TRIALS_AT_ONCE
from gatewright.targets.providers.names import family_of

if TYPE_CHECKING:
    from gatewright.tracing import Export

_SOURCES_NAMED = 50


class Source(NamedTuple):
    """The model that was asked for an arm's answer, and the one that gave it."""

    arm: str
    asked: str | None
    served: str | None
    fallback_depth: int


class Recorder:
    """`run` may hold trials already, carried over from an earlier one."""

    def __init__(self, plan: Plan, run: StoredRun, writer: Writer, export: "Export | None") -> None:
        self._plan, self._run, self._writer, self._export = plan, run, writer, export
        self.carried_cases = frozenset(run.positions.values())
        self._stored_cases = set(self.carried_cases)
        self.failed = 0
        self.saw_outage = False
        self.answers: Counter[Source] = Counter()

    def with_carried_trials(self, positions: Sequence[int]) -> Iterator[tuple[int, Sequence[Trial]]]:
        step = max(1, TRIALS_AT_ONCE // self._plan.trials_per_case)
        for start in range(0, len(positions), step):
            batch = positions[start : start + step]
            carried = list(self.carried_cases.intersection(batch))
            found = self._run.trials_at(carried) if carried else {}
            for position in batch:
                yield position, found.get(position, ())

    def traced(self, job: Job) -> Job:
        job.traceparent = self._export.traceparent(job.case.id, job.arm, job.repeat) if self._export else None
        return job

    async def keep(self, job: Job, trial: Trial, *, final: bool = True) -> Trial:
        """Returns the trial as it was stored. One that is not `final` is kept again once it is graded."""
        redactor, number = self._plan.redactor, self._run.number
        trial = redactor.trial(trial)
        rows = [(tables.trials, trial_row(number, job.position, trial, carried=not final))]
        if job.position not in self._stored_cases:
            self._stored_cases.add(job.position)
            question = question_of(job.case.id, job.case.input)
            rows.append((tables.cases, case_row(number, job.position, question, redactor.case(job.case))))
        if final:
            self.observe(trial)
            rows += self._export.rows(redactor.case(job.case), trial) if self._export else ()
        self._writer.add(*rows)
        if self._writer.full:
            await self._writer.room()
        return trial

    def observe(self, trial: Trial) -> None:
        if trial.error_category:
            self.failed += 1
        if trial.quality is None or trial.accepted is None:
            causes = [
                trial.error_category,
                *(attempt.error_category for attempt in trial.judge_attempts[-1:]),
            ]
            self.saw_outage |= not OUTAGE.isdisjoint(causes)
        if trial.attempts and trial.status == "success":
            last = trial.attempts[-1]
            self.answers[Source(trial.arm, last.model, last.served_model, last.fallback_depth)] += 1
        for call in trial.model_calls:
            self.answers[Source(trial.arm, None, call.model, 0)] += 1

    def notes(self) -> Iterator[str]:
        for (arm, asked, served, depth), count in self.answers.most_common(_SOURCES_NAMED):
            if depth:
                yield f"{arm.capitalize()}: {count:,} answers came from the fallback {served or asked}."
            elif asked and served and not family_of(served).startswith(family_of(asked)):
                yield f"{arm.capitalize()}: {count:,} answers came from {served}, though {asked} was asked."
