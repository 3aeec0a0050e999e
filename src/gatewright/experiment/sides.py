"""One side of a comparison: a stored run's candidate, or a file of scores."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from msgspec import convert

from gatewright.core.answer import Effect
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.result import Result
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.datasets import load_scores
from gatewright.experiment.workspace import Workspace
from gatewright.policy import ArmPlan, Look, Rules


@dataclass(frozen=True)
class Side:
    """`find` gives a case (if more than its id is known) and its trials. `checks` says what scored them."""

    arm: ArmPlan
    ids: Collection[str]
    find: Callable[[str], tuple[Case | None, list[Trial]]]
    checks: str | None = None
    rules: Rules | None = None
    stray_effects: Collection[Effect] = ()
    look: Look | None = None
    load_run: Result | None = None


def side_of(name: str, arm: str, workspace: Workspace) -> Side:
    path = Path(name)
    return _score_file(path, arm) if path.suffix or path.exists() else _stored_run(name, arm, workspace)


def _score_file(path: Path, arm: str) -> Side:
    rows = load_scores(path)

    @cache
    def marks(score: float | None) -> tuple[dict[str, float | None], dict[str, bool | None]]:
        return {"score": score}, {"score": None if score is None else score == 1}

    def find(case_id: str) -> tuple[None, list[Trial]]:
        trials: list[Trial] = []
        for row in rows.get(case_id, ()):
            scores, passed = marks(row.score)
            trials.append(
                Trial(
                    case_id=case_id,
                    arm=arm,
                    repeat=len(trials),
                    scores=scores,
                    passed=passed,
                    quality=row.score,
                    accepted=passed["score"],
                    cost_usd=row.cost_usd,
                    latency_ms=row.latency_ms,
                )
            )
        return None, trials

    return Side(ArmPlan(path.name, digest(path.read_bytes())), rows, find)


def _stored_run(run_id: str, arm: str, workspace: Workspace) -> Side:
    run = workspace.runs.get(run_id)
    result = run.result
    run.require_finished()
    own = run.candidate_arm
    positions = {case.id: position for position, case in run.case_list()}

    def find(case_id: str) -> tuple[Case | None, list[Trial]]:
        if case_id not in positions:
            return None, []
        case, trials = run.case_at(positions[case_id])
        trials = [trial for trial in trials if trial.arm == own]
        for trial in trials:
            trial.arm = arm
        return case, trials

    candidate = result.arms[CANDIDATE]
    plan = replace(run.arm_plans[own], label=f"{candidate.label} in run {result.run_id}")
    rules = convert(run.manifest["rules"], Rules)
    return Side(
        plan,
        positions,
        find,
        run.manifest["parts"]["checks"],
        rules,
        candidate.stray_effects,
        run.last_look,
        load_run=result if result.load else None,
    )
