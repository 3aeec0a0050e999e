"""`gatewright selectors`: an experiment whose cases are a browser target's selectors in its saved pages."""

import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

from gatewright.core.numbers import count
from gatewright.core.record import RunRecord
from gatewright.core.result import Decision, ExitCode
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.curation.source import open_dataset
from gatewright.experiment.planning.plan import Plan, Replay
from gatewright.experiment.run import Experiment
from gatewright.experiment.running.evaluation import Evaluation
from gatewright.experiment.running.hosting import host_for
from gatewright.runner.job import Job
from gatewright.store import StoredRun
from gatewright.suite.section import Section
from gatewright.suite.settings import Suite
from gatewright.targets.browser.saving import PageSaver
from gatewright.targets.browser.selectors import SelectorTarget

if TYPE_CHECKING:
    from gatewright.tracing import Export

_FAULTS_TOLD = 10


def browser_section(suite: Suite) -> Section:
    if CANDIDATE not in suite.arms:
        raise suite.section["candidates"].error(
            "selectors are checked for one candidate", "Write `candidate`."
        )
    section = suite.arms[CANDIDATE]
    if not (isinstance(section.raw, dict) and "browser" in section.raw):
        raise section.error("the candidate is not a `browser` target", "Name a suite that has one.")
    return section


class SelectorCheck(Experiment):
    def record(self, suite: Suite, cleanup: ExitStack) -> RunRecord:
        host = host_for(suite, self.workspace, cleanup)
        target = SelectorTarget(browser_section(suite), host)
        # Under a name of its own, so that it never stands in for a run of the suite itself.
        settings = {
            "name": f"{suite.name} selectors",
            "dataset": target.cases,
            "checks": [{"equals": None, "name": "usable"}],
            "gates": {"completion": 1},
            "concurrency": 1,  # the target has one page
        }
        own = Suite.parse(Section.of(settings, target.section.where, suite.section.folder), suite.environment)
        replay = Replay({CANDIDATE: target}, {case["id"] for case in target.cases}, None)
        return self.carry_out(self.adopt(Plan(own, host, cleanup, replay=replay)), _Examination)


class SavingSelectorCheck(SelectorCheck):
    def record(self, suite: Suite, cleanup: ExitStack) -> RunRecord:
        saver = PageSaver(browser_section(suite), host_for(suite, self.workspace, cleanup))
        with open_dataset(suite) as dataset:
            case = next((each for each in dataset if each.split != "test"), dataset[0])
        asyncio.run(saver.save(case.input))
        return super().record(suite, cleanup)


class _Examination(Evaluation):
    """Its reasons speak of selectors, and not of gates."""

    def __init__(self, plan: Plan, run: StoredRun, export: "Export | None") -> None:
        super().__init__(plan, run, export, None, cache=False)
        self._faults: dict[int, str] = {}

    def decide(self) -> Decision:
        decision, checks = super().decide(), count(self.cases, "selector check")
        if decision.exit_code is ExitCode.OK:
            decision.reasons = [f"Each selector matches exactly one usable element, in {checks}."]
        elif decision.exit_code is ExitCode.REJECTED:
            faults = [self.plan.redactor.message(fault) for _, fault in sorted(self._faults.items())]
            decision.reasons = [f"{len(faults):,} of {checks} failed.", *faults[:_FAULTS_TOLD]]
        return decision

    async def _keep(self, job: Job, trial: Trial) -> None:
        if trial.accepted is False:
            self._faults[job.position] = f"{trial.case_id}: {trial.error}"
        await super()._keep(job, trial)
