"""Carries out a plan, stage by stage, and decides."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace

from gatewright.core.errors import EvidenceError
from gatewright.core.result import Decision, ExitCode, Result, Status
from gatewright.experiment.hosting import open_targets
from gatewright.experiment.plan import Plan
from gatewright.experiment.promotion import promotion_blockers
from gatewright.experiment.recorder import Recorder, Source
from gatewright.experiment.stages import Stage, stages_of
from gatewright.policy import decide
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.terms import Terms
from gatewright.runner.trials import TrialMaker
from gatewright.store import StoredRun, Writer
from gatewright.store.cache import AnswerCache

_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    failed: int
    spent_usd: float | None


class Execution:
    """`earlier` is the result of the run whose trials `run` has taken over."""

    def __init__(self, plan: Plan, run: StoredRun, earlier: Result | None, *, cache: bool) -> None:
        self._plan, self._earlier = plan, earlier
        self._loop = asyncio.new_event_loop()
        self._brake = Brake()
        self.budget = Budget(plan.lane.budget_usd)
        self._writer = Writer(run.database, self._store_failed)
        self._recorder = Recorder(plan, run, self._writer)
        self.cache = AnswerCache(run.database, self._writer, lambda: plan.redactor) if cache else None
        settings = plan.settings
        concurrency = min(settings.concurrency, len(plan.selection.all) * plan.trials_per_case)
        self._terms = Terms(
            settings.timeout, settings.retries, concurrency, self.budget, self._brake, self.cache
        )
        self._maker = TrialMaker(plan.arms, self._terms, measure_reliability=settings.measure_reliability)
        self.stage = Stage(())

    @property
    def cases(self) -> int:
        return len(self._recorder.evidence.case_numbers)

    @property
    def answers(self) -> Counter[Source]:
        return self._recorder.answers

    @property
    def carried(self) -> int:
        return self._recorder.carried

    def run(
        self, on_progress: Callable[[Progress], None] | None, before_calls: Callable[[], None]
    ) -> Decision:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._run_stages(on_progress, before_calls))
        finally:
            self._writer.close()
        if self._writer.error:
            raise self._writer.error
        return self._decide()

    def stop(self, status: Status, reason: str) -> None:
        """From any thread, or a signal handler."""
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(self._brake.pull, status, reason)

    async def _run_stages(
        self, on_progress: Callable[[Progress], None] | None, before_calls: Callable[[], None]
    ) -> None:
        async with AsyncExitStack() as stack:
            if on_progress:
                stack.callback(asyncio.create_task(self._report_progress(on_progress)).cancel)
            await self._brake.unless_halted(open_targets(self._plan.callees, stack))
            if not self._brake.status:
                before_calls()
            for stage in stages_of(self._plan, self._recorder.evidence):
                self.stage = stage
                for position in stage.positions:
                    if not stage.optional or self._recorder.has_carried(position):
                        self._recorder.expect(position, self._plan.dataset[position])
                groups = self._groups(stage.positions)
                await Scheduler(self._maker, self._terms, groups, self._recorder.keep).run()
                if self._brake.status:
                    break

    def _groups(self, positions: Sequence[int]) -> Iterator[list[Job]]:
        plan, arms = self._plan, list(self._plan.arms)
        for position in positions:
            case = plan.dataset[position]
            criteria = plan.checklist.for_case(case)
            kept = {(trial.arm, trial.repeat): trial for trial in self._recorder.carried_trials(position)}
            for repeat in range(max(plan.repeats.values())):
                # Arms take turns to go first, so that none always finds a provider's cache warm.
                arms.append(arms.pop(0))
                jobs = [
                    Job(position, case, criteria, arm, repeat, trial)
                    for arm in arms
                    if repeat < plan.repeats[arm]
                    and ((trial := kept.get((arm, repeat))) is None or trial.unscored)
                ]
                if jobs:
                    yield jobs

    async def _report_progress(self, show: Callable[[Progress], None]) -> None:
        try:
            while True:
                show(self._progress())
                await asyncio.sleep(_PROGRESS_SECONDS)
        finally:
            show(self._progress())

    def _progress(self) -> Progress:
        selection, recorder = self._plan.selection, self._recorder
        total = len(selection.all if self.stage.optional else selection.sample) * self._plan.trials_per_case
        return Progress(recorder.done, total, recorder.failed, self.budget.spent_usd)

    def _decide(self) -> Decision:
        plan, evidence, status = self._plan, self._recorder.evidence, self._status()
        for arm, target in plan.arms.items():
            before = self._earlier.arms[arm].stray_effects if self._earlier and self._earlier.arms else []
            for effect in dict.fromkeys([*before, *map(plan.redactor.effect, target.take_effects(None))]):
                evidence.add_stray_effect(arm, effect)
        if self.cache and self.cache.hits:
            evidence.interleaved = False
        blockers = promotion_blockers(plan, self.answers) if plan.rules.promotion else ()
        decision = decide(
            evidence, replace(plan.rules, promotion_blockers=tuple(blockers)), status, self.stage.look
        )
        if status in (Status.BLOCKED_EXTERNAL, Status.BUDGET_EXHAUSTED):
            after = 0 if decision.exit_code is ExitCode.INSUFFICIENT else len(decision.reasons)
            decision.reasons.insert(after, plan.redactor.message(self._brake.reason))
        elif self._recorder.saw_outage and decision.exit_code is ExitCode.INSUFFICIENT:
            decision.status = Status.BLOCKED_EXTERNAL
        return decision

    def _status(self) -> Status:
        if self._brake.status and not (self.stage.optional and self._brake.status is Status.BUDGET_EXHAUSTED):
            return self._brake.status
        return Status.STOPPED_EARLY if self.stage.look and self.stage.look.unrun_cases else Status.COMPLETE

    def _store_failed(self, error: EvidenceError) -> None:
        self.stop(Status.INTERRUPTED, str(error))
