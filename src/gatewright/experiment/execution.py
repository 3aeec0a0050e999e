"""Carries out a plan: trials go to the store, and their numbers to the policy."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from gatewright.core.errors import EvidenceError
from gatewright.core.failure import OUTAGE
from gatewright.core.result import Decision, ExitCode, Status
from gatewright.core.trial import Trial
from gatewright.experiment.plan import Plan
from gatewright.policy import Evidence, decide
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget
from gatewright.runner.caller import Terms
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.trials import TrialMaker
from gatewright.store import StoredRun, Writer, tables
from gatewright.store.cache import AnswerCache
from gatewright.store.rows import case_row, question_of, trial_row

_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    failed: int
    spent_usd: float | None


class Execution:
    def __init__(self, plan: Plan, run: StoredRun, *, cache: bool) -> None:
        self._plan, self._run = plan, run
        self._loop = asyncio.new_event_loop()
        self._brake = Brake()
        self.budget = Budget(plan.budget_usd)
        self._writer = Writer(run.database, self._store_failed)
        self.cache = AnswerCache(run.database, self._writer, plan.redactor) if cache else None
        settings = plan.settings
        concurrency = min(settings.concurrency, plan.trials)
        self._terms = Terms(
            settings.timeout, settings.retries, concurrency, self.budget, self._brake, self.cache
        )
        self._maker = TrialMaker(plan.arms, self._terms, measure_reliability=settings.measure_reliability)
        self._stored_cases = set(run.positions.values())
        side_by_side = all(target.live for target in plan.arms.values()) and not self._stored_cases
        self.evidence = Evidence(plan.arm_plans, repeats=1, interleaved=side_by_side)
        self.carried = 0
        self._kept: dict[tuple[int, str, int], Trial | None] = {}
        self._done = self._failed = 0
        self._saw_outage = False

    def run(self, on_progress: Callable[[Progress], None] | None) -> Decision:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._run_trials(on_progress))
        finally:
            self._writer.close()
        if self._writer.error:
            raise self._writer.error
        return self._decide()

    def stop(self, status: Status, reason: str) -> None:
        """From any thread, or a signal handler."""
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(self._brake.pull, status, reason)

    async def _run_trials(self, on_progress: Callable[[Progress], None] | None) -> None:
        async with AsyncExitStack() as stack:
            if on_progress:
                stack.callback(asyncio.create_task(self._report_progress(on_progress)).cancel)
            for target in self._plan.arms.values():
                for each in (target, *target.fallbacks):
                    await each.open()
                    stack.push_async_callback(each.close)
            await self._run_stage(self._plan.order)

    async def _run_stage(self, positions: Sequence[int]) -> None:
        for position in positions:
            self._expect(position)
        await Scheduler(self._maker, self._terms, self._groups(positions), self._keep).run()

    def _expect(self, position: int) -> None:
        """Plan a case, and count those of its trials that a resume carried over."""
        plan = self._plan
        case = plan.dataset[position]
        metadata = plan.redactor.data(case.metadata)
        names = plan.check_names[position]
        self.evidence.plan(case.id, names, critical=case.critical, metadata=metadata, repeats=plan.repeats)
        if position in self._stored_cases:
            for trial in self._run.trials_of(question_of(case.id, case.input)):
                self.carried += 1
                self._kept[position, trial.arm, trial.repeat] = trial if trial.unscored else None
                if not trial.unscored:
                    self._count(trial)

    def _groups(self, positions: Sequence[int]) -> Iterator[list[Job]]:
        plan, arms = self._plan, list(self._plan.arms)
        for position in positions:
            case = plan.dataset[position]
            criteria = plan.checklist.for_case(case)
            for repeat in range(max(plan.repeats.values())):
                # Arms take turns to go first, so that neither always finds a provider's cache warm.
                arms.append(arms.pop(0))
                keys = [(position, arm, repeat) for arm in arms if repeat < plan.repeats[arm]]
                wanted = [key for key in keys if self._kept.get(key, True)]
                if wanted:
                    yield [
                        Job(position, case, criteria, key[1], repeat, self._kept.pop(key, None))
                        for key in wanted
                    ]

    async def _keep(self, job: Job, trial: Trial) -> None:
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
        self._done += 1
        if trial.error_category:
            self._failed += 1
            self._saw_outage |= trial.external and trial.error_category in OUTAGE

    async def _report_progress(self, show: Callable[[Progress], None]) -> None:
        try:
            while True:
                show(self._progress())
                await asyncio.sleep(_PROGRESS_SECONDS)
        finally:
            show(self._progress())

    def _progress(self) -> Progress:
        return Progress(self._done, self._plan.trials, self._failed, self.budget.spent_usd)

    def _decide(self) -> Decision:
        for arm, target in self._plan.arms.items():
            for effect in target.take_effects(None):
                self.evidence.add_stray_effect(arm, self._plan.redactor.effect(effect))
        if self.cache and self.cache.hits:
            self.evidence.interleaved = False
        decision = decide(self.evidence, self._plan.rules, self._brake.status or Status.COMPLETE)
        if self._brake.status in (Status.BLOCKED_EXTERNAL, Status.BUDGET_EXHAUSTED):
            after = 0 if decision.exit_code is ExitCode.INSUFFICIENT else len(decision.reasons)
            decision.reasons.insert(after, self._plan.redactor.message(self._brake.reason))
        elif self._saw_outage and decision.exit_code is ExitCode.INSUFFICIENT:
            decision.status = Status.BLOCKED_EXTERNAL
        return decision

    def _store_failed(self, error: EvidenceError) -> None:
        self.stop(Status.INTERRUPTED, str(error))
