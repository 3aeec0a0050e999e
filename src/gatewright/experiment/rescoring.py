"""Stored answers under today's checks. No target is built, so none can be called or needs its key."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gatewright.checks import ModelCheck
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.errors import GatewrightError
from gatewright.core.failure import Category, Failure
from gatewright.core.trial import Trial
from gatewright.experiment.history import carried_trials
from gatewright.experiment.plan import Plan, Replay
from gatewright.experiment.workspace import Workspace
from gatewright.store import StoredRun
from gatewright.store.runs import Carried
from gatewright.suite.section import Section
from gatewright.targets import Host, Request, Target


class _StoredArm(Target):
    """Stands for an arm as it was. It is asked only for the trials that the stored run lost."""

    provider = "run"
    live = False

    def __init__(self, run: StoredRun, name: str, section: Section, host: Host) -> None:
        super().__init__(section, host)
        arm = run.arm_plans[name]
        self.manifest = run.manifest["arms"][name]
        self.label, self.model, self.barrier = arm.label, arm.label if arm.is_model else None, arm.barrier
        self.recorded_repeats = run.manifest["repeats"][name]

    async def attempt(self, request: Request) -> Answer | Failure:
        return Failure(Category.NOT_RECORDED, "the stored run has no answer to this input")


def replay_of(run: StoredRun, section: Section, host: Host) -> Replay:
    run.require_finished()
    arms: dict[str, Target] = {name: _StoredArm(run, name, section, host) for name in run.manifest["repeats"]}
    return Replay(arms, {case.id for _, case in run.case_list()}, run.last_look)


def answers_to_rescore(run: StoredRun, plan: Plan) -> Iterator[Carried]:
    """The trials without their scores, except those that cannot or should not be had again."""
    before, now = run.manifest["checks"], plan.manifest["checks"]
    unchanged = {name for name in now if name in before and now[name]["digest"] == before[name]["digest"]}
    for position, question, case, trials in carried_trials(run, plan):
        same_case = run.case_at(run.positions[question])[0] == case
        for trial in trials:
            _clear_scores(trial, plan.dataset[position], plan, unchanged if same_case else set())
        yield position, question, case, trials


def _clear_scores(trial: Trial, case: Case, plan: Plan, unchanged: set[str]) -> None:
    """A judge's verdict on the same answer stands: asking again would pay for another roll of the dice."""
    criteria = plan.checklist.for_case(case)
    stands = {
        name
        for name in unchanged & criteria.keys()
        if trial.redacted or isinstance(criteria[name].check, ModelCheck)
    }
    trial.scores = {name: trial.scores.get(name) if name in stands else None for name in criteria}
    trial.passed = {name: trial.passed.get(name) if name in stands else None for name in criteria}
    trial.quality = trial.accepted = None
    trial.judge_attempts = trial.judge_attempts if stands else ()


def suite_of(run_id: str, db: str | None) -> Path | None:
    """The suite that a run was made from, if it is beside the store. The run will report any error."""
    with suppress(GatewrightError), Workspace.nearest(db) as workspace:
        name = workspace.runs.get(run_id).manifest["suite"]
        return workspace.beside / name if name and (workspace.beside / name).is_file() else None
    return None
