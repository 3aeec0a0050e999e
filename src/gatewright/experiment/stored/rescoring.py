"""Stored answers under today's checks and people's labels. No target is built, called or needs its key."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatewright.checks import Criterion, ModelCheck
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.errors import EvidenceError, GatewrightError
from gatewright.core.failure import Category, Failure
from gatewright.core.review import answer_key
from gatewright.core.trial import Trial, answer_of
from gatewright.experiment.planning.plan import Plan, Replay
from gatewright.experiment.stored.history import carried_trials
from gatewright.experiment.stored.people import overrule
from gatewright.experiment.workspace import Workspace
from gatewright.store import StoredRun
from gatewright.store.reviews import ratings
from gatewright.store.runs import Carried
from gatewright.suite.section import Section
from gatewright.targets import Host, Request, Target

_FOCUS = ("path", "extract", "turn")


class _StoredArm(Target):
    """Stands for an arm as it was. It is asked only for the trials that the stored run lost."""

    provider = "run"
    live = False

    def __init__(self, run: StoredRun, name: str, section: Section, host: Host) -> None:
        super().__init__(section, host)
        arm = run.arm_plans[name]
        self.manifest = run.manifest["arms"][name]
        self.label, self.model, self.barrier = arm.label, arm.label if arm.is_model else None, arm.barrier
        self.recorded_repeats, self.saved_basis = run.manifest["repeats"][name], run.saved_basis(name)

    async def attempt(self, request: Request) -> Answer | Failure:
        return Failure(Category.NOT_RECORDED, "the stored run has no answer to this input")


def replay_of(run: StoredRun, section: Section, host: Host) -> Replay:
    run.require_finished()
    arms: dict[str, Target] = {name: _StoredArm(run, name, section, host) for name in run.manifest["repeats"]}
    return Replay(arms, set(run.case_ids), run.last_look)


def answers_to_rescore(run: StoredRun, plan: Plan) -> Iterator[Carried]:
    """The trials without their scores, except those that cannot or should not be had again."""
    rated = ratings(run.database, run.result.name)
    for then, (position, question, case, trials) in carried_trials(run, plan):
        criteria = plan.checklist.for_case(plan.dataset[position])
        for trial in trials:
            stands = {
                name
                for name, criterion in criteria.items()
                if name in trial.scores
                and _stands(criterion, run.manifest["checks"].get(name), trial, then, case)
            }
            trial.scores = {name: trial.scores[name] if name in stands else None for name in criteria}
            trial.passed = dict.fromkeys(criteria)
            trial.quality = trial.accepted = None
            trial.judge_attempts = trial.judge_attempts if stands else ()
            if rated and (given := rated.get(answer_key(then.input, trial.output, trial.context))):
                overrule(trial, criteria, given)
        yield position, question, case, trials


def _stands(criterion: Criterion, before: dict[str, Any] | None, trial: Trial, then: Case, now: Case) -> bool:
    """`before` is the manifest of the suite's check of this name. A case's own checks have none."""
    check, manifest = criterion.check, criterion.manifest
    if not isinstance(check, ModelCheck):
        return trial.redacted and then == now and (before is None or before["digest"] == manifest["digest"])
    # Asking a judge the same question again would only pay for another roll of the dice.
    if before is None:
        same_judge = then.checks == now.checks and bool(now.checks)
    else:
        same_focus = all(before["settings"].get(key) == manifest["settings"].get(key) for key in _FOCUS)
        same_judge = same_focus and before["contents"] == manifest["contents"]
    return same_judge and check.request(answer_of(trial), then) == check.request(answer_of(trial), now)


def require_gates_seen(run: StoredRun, plan: Plan) -> None:
    """Only a REJECT may skip cases that a gate needs, and today's gates may be new."""
    if run.last_look and run.last_look.unrun_cases:
        unrun_critical = plan.dataset.critical.difference(plan.selection.sample)
        if plan.rules.check_gates or any(plan.dataset.splits[at] != "test" for at in unrun_critical):
            problem = (
                f"run {run.result.run_id} stopped early, and today's gates need the cases that it skipped"
            )
            raise EvidenceError("", problem, "Run the suite again.")


def suite_of(run_id: str, db: str | None) -> Path | None:
    """The suite that a run was made from, if it is beside the store. The run will report any error."""
    with suppress(GatewrightError), Workspace.nearest(db) as workspace:
        name = workspace.runs.get(run_id).manifest["suite"]
        return workspace.beside / name if name and (workspace.beside / name).is_file() else None
    return None
