"""The same decision as a run makes, from two stored runs or two score files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import convert, to_builtins

from gatewright import __version__
from gatewright.core.case import Case
from gatewright.core.digest import digest, digest_of_set
from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.failure import Category
from gatewright.core.record import RunRecord
from gatewright.core.result import DatasetSummary, Status
from gatewright.core.trial import BASELINE, CANDIDATE, Trial
from gatewright.datasets import ScoreRow, load_scores
from gatewright.experiment.outcome import Outcome, publish, publish_error
from gatewright.experiment.provenance import Provenance
from gatewright.experiment.workspace import Workspace
from gatewright.policy import ArmPlan, Evidence, Rules, decide
from gatewright.suite.environment import Environment


@dataclass(frozen=True)
class Side:
    """One arm's evidence. `find` gives a case and its trials; `checks` identifies how they were scored."""

    arm: ArmPlan
    ids: list[str]
    find: Callable[[str], tuple[Case, list[Trial]] | None]
    checks: str | None = None
    rules: Rules | None = None


def compare(baseline: str, candidate: str, workspace: Workspace, **policy: Any) -> Outcome:
    """`policy` overrides the margins, which are otherwise the candidate run's, or the defaults."""
    provenance = Provenance("comparison", Path())
    with workspace:
        try:
            workspace.clear_out("result.json")
            sides = {
                arm: _side(name, arm, workspace)
                for arm, name in ((BASELINE, baseline), (CANDIDATE, candidate))
            }
            return publish(_record(sides, provenance, policy), workspace)
        except GatewrightError as error:
            return publish_error(error, provenance, workspace, Environment().redactor())


def _record(sides: dict[str, Side], provenance: Provenance, policy: dict[str, Any]) -> RunRecord:
    baseline, candidate = sides.values()
    if baseline.checks != candidate.checks:
        fix = "Compare two score files, or two runs with the same checks. `run:` targets score anew."
        raise InputError(
            "", "the two sides were scored by different checks, so their scores do not compare", fix
        )
    ids = list(dict.fromkeys(baseline.ids + candidate.ids))
    evidence = Evidence({arm: side.arm for arm, side in sides.items()}, repeats=1, interleaved=False)

    def cases() -> Iterator[tuple[Case, list[Trial]]]:
        return (_pair(case_id, baseline, candidate) for case_id in ids)

    for case, trials in cases():
        from_baseline = sum(trial.arm == BASELINE for trial in trials) if len(trials) > 2 else 1
        repeats = {BASELINE: from_baseline, CANDIDATE: len(trials) - from_baseline}
        evidence.plan(
            case.id, tuple(trials[-1].scores), critical=case.critical, metadata=case.metadata, repeats=repeats
        )
        for trial in trials:
            evidence.add(trial)
    rules = candidate.rules or Rules()
    rules = replace(rules, policy=replace(rules.policy, **policy), promotion=False)
    provenance.dataset = DatasetSummary(digest=digest_of_set(ids), cases=len(ids))
    manifest = {
        "gatewright": __version__,
        "arms": {arm: side.arm for arm, side in sides.items()},
        "rules": rules,
    }
    result = provenance.result(decide(evidence, rules), spent_usd=0.0)
    return RunRecord(result, to_builtins(manifest, order="sorted"), cases)


def _pair(case_id: str, baseline: Side, candidate: Side) -> tuple[Case, list[Trial]]:
    before, after = baseline.find(case_id), candidate.find(case_id)
    if after is None:
        assert before
        return before[0], [
            *before[1],
            _absent(before[1][0], CANDIDATE, f"{candidate.arm.label} lacks this case"),
        ]
    if before and _asked(before[0]) == _asked(after[0]):
        return after[0], before[1] + after[1]
    problem = "was asked another case under this id" if before else "lacks this case"
    return after[0], [_absent(after[1][0], BASELINE, f"{baseline.arm.label} {problem}"), *after[1]]


def _asked(case: Case) -> tuple[Any, ...]:
    return case.input, case.expected, case.checks


def _absent(other: Trial, arm: str, message: str) -> Trial:
    return Trial(
        case_id=other.case_id,
        arm=arm,
        status="error",
        scores=dict.fromkeys(other.scores),
        passed=dict.fromkeys(other.scores),
        quality=None,
        accepted=None,
        error=message,
        error_category=Category.NOT_RECORDED,
        external=True,
    )


def _side(name: str, arm: str, workspace: Workspace) -> Side:
    path = Path(name)
    return _score_file(path, arm) if path.suffix or path.exists() else _stored_run(name, arm, workspace)


def _score_file(path: Path, arm: str) -> Side:
    scores = load_scores(path)

    def find(case_id: str) -> tuple[Case, list[Trial]] | None:
        rows = scores.get(case_id)
        return (Case(case_id), [_scored(case_id, arm, *row) for row in enumerate(rows)]) if rows else None

    return Side(ArmPlan(path.name, digest(scores)), list(scores), find)


def _scored(case_id: str, arm: str, repeat: int, row: ScoreRow) -> Trial:
    score = row.score
    passed = None if score is None else score == 1
    return Trial(
        case_id=case_id,
        arm=arm,
        repeat=repeat,
        scores={"score": score},
        passed={"score": passed},
        quality=score,
        accepted=passed,
        cost_usd=row.cost_usd,
        latency_ms=row.latency_ms,
    )


def _stored_run(run_id: str, arm: str, workspace: Workspace) -> Side:
    run = workspace.runs.get(run_id)
    result = run.result
    if result.status not in (Status.COMPLETE, Status.STOPPED_EARLY):
        problem = f"run {result.run_id} ended as {result.status}, so its evidence is not whole"
        raise EvidenceError("", problem, f"Finish it first: gatewright run --resume {result.run_id}")
    positions = {case.id: position for position, case in run.case_list()}

    def find(case_id: str) -> tuple[Case, list[Trial]] | None:
        if case_id not in positions:
            return None
        case, trials = run.case_at(positions[case_id])
        trials = [trial for trial in trials if trial.arm == CANDIDATE]
        for trial in trials:
            trial.arm = arm
        return case, trials

    candidate = result.arms[CANDIDATE]
    is_model = "model" in run.manifest["arms"][CANDIDATE]["settings"]
    plan = ArmPlan(f"{candidate.label} in run {result.run_id}", candidate.digest, is_model)
    rules = convert(run.manifest["rules"], Rules)
    return Side(plan, list(positions), find, run.manifest["parts"]["checks"], rules)
