"""Runs every arm on a plan's cases, stage by stage, and decides."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gatewright.core.case import Case
from gatewright.core.result import Decision, Result, Status
from gatewright.core.trial import Trial
from gatewright.experiment.conditions.promotion import promotion_blockers
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.running.execution import Execution
from gatewright.experiment.running.stages import Stage, stages_of
from gatewright.policy import Evidence, decide
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.trials import TrialMaker
from gatewright.store import StoredRun

if TYPE_CHECKING:
    from gatewright.tracing import Export


class Evaluation(Execution):
    """`earlier` is the result of the run whose trials `run` has taken over."""

    def __init__(
        self, plan: Plan, run: StoredRun, export: "Export | None", earlier: Result | None, *, cache: bool
    ) -> None:
        super().__init__(plan, run, export, cache=cache)
        self._earlier = earlier
        self._maker = TrialMaker(plan.arms, self.terms, measure_reliability=plan.settings.measure_reliability)
        side_by_side = all(target.live for target in plan.arms.values()) and not self.recorder.carried_cases
        self._evidence = Evidence(plan.arm_plans, repeats=1, interleaved=side_by_side)
        self._stage = Stage(())
        self._done = self._carried = 0

    @property
    def cases(self) -> int:
        return len(self._evidence.case_numbers)

    def trials_done_and_due(self) -> tuple[int, int]:
        selection = self.plan.selection
        cases = len(selection.sample) + (len(selection.reserve) if self._stage.optional else 0)
        return self._done, cases * self.plan.trials_per_case

    async def make_trials(self) -> None:
        for stage in stages_of(self.plan, self._evidence):
            self._stage = stage
            for position, carried in self.recorder.with_carried_trials(stage.positions):
                if carried or not stage.optional:
                    self._expect(position, self.plan.dataset[position], carried)
            await Scheduler(self._maker, self.terms, self._groups(stage.positions), self._keep).run()
            if self.brake.status:
                return

    def decide(self) -> Decision:
        plan, evidence = self.plan, self._evidence
        for arm in plan.arms:
            before = self._earlier.arms[arm].stray_effects if self._earlier and self._earlier.arms else []
            for effect in dict.fromkeys([*before, *self.stray_effects(arm)]):
                evidence.add_stray_effect(arm, effect)
        if self.cache and self.cache.hits:
            evidence.interleaved = False
        blockers = promotion_blockers(plan, self.recorder.answers) if plan.rules.promotion else ()
        rules = replace(plan.rules, promotion_blockers=tuple(blockers))
        return decide(evidence, rules, self._status(), self._stage.look)

    def notes(self) -> Iterator[str]:
        selection = self.plan.selection
        if self._stage.optional:
            behind = f"The candidate was behind after {len(selection.sample):,} cases"
            end = ", as far as the budget reached" if self.cases < len(selection.all) else ""
            yield f"{behind}, so the run went on to {self.cases:,}{end}."
        if self._carried:
            yield f"Trials kept from the earlier run: {self._carried:,}. Their cost is not in this spend."
        yield from super().notes()

    def _expect(self, position: int, case: Case, carried: Sequence[Trial] = ()) -> None:
        """Plan a case, and count those of its trials that were finished before."""
        plan = self.plan
        metadata = case.metadata and plan.redactor.data(case.metadata)
        names = plan.check_names[position]
        self._evidence.plan(case.id, names, critical=case.critical, metadata=metadata, repeats=plan.repeats)
        for trial in carried:
            self._carried += 1
            if not trial.unscored:
                self.recorder.observe(trial)
                self._count(trial)

    def _groups(self, positions: Sequence[int]) -> Iterator[list[Job]]:
        plan, arms = self.plan, list(self.plan.arms)
        repeats = range(max(plan.repeats.values()))
        for position, carried in self.recorder.with_carried_trials(positions):
            case = plan.dataset[position]
            criteria = plan.checklist.for_case(case)
            kept = {(trial.arm, trial.repeat): trial for trial in carried}
            for repeat in repeats:
                # Arms take turns to go first, so that none always finds a provider's cache warm.
                arms.append(arms.pop(0))
                jobs = [
                    self.recorder.traced(Job(position, case, criteria, arm, repeat, trial))
                    for arm in arms
                    if repeat < plan.repeats[arm]
                    and ((trial := kept.get((arm, repeat))) is None or trial.unscored)
                ]
                if jobs:
                    yield jobs

    async def _keep(self, job: Job, trial: Trial) -> None:
        if job.case.id not in self._evidence.case_numbers:
            self._expect(job.position, job.case)
        self._count(await self.recorder.keep(job, trial))

    def _count(self, trial: Trial) -> None:
        self._evidence.add(trial)
        self._done += 1

    def _status(self) -> Status:
        stage, status = self._stage, self.brake.status
        if status and not (stage.optional and status is Status.BUDGET_EXHAUSTED):
            return status
        return Status.STOPPED_EARLY if stage.look and stage.look.unrun_cases else Status.COMPLETE
