"""The same decision as a run makes, from two stored runs or two score files."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from gatewright import __version__
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.failure import Category
from gatewright.core.record import RunRecord
from gatewright.core.result import DatasetSummary, Decision, Status
from gatewright.core.trial import BASELINE, CANDIDATE, Trial
from gatewright.experiment.comparison.sides import Side, side_of, side_of_run
from gatewright.experiment.outcome import Outcome, publish, publish_error
from gatewright.experiment.provenance import Provenance
from gatewright.experiment.workspace import Workspace
from gatewright.policy import Evidence, Rules, compare_loads, decide
from gatewright.suite.environment import Environment

if TYPE_CHECKING:
    from gatewright.store import StoredRun

OnCase = Callable[[Case, list[Trial]], None]


def compare(baseline: str, candidate: str, workspace: Workspace, **policy: Any) -> Outcome:
    """`policy` overrides the margins, which are otherwise the candidate run's, or the defaults."""
    provenance = Provenance("comparison", Path())
    with workspace:
        try:
            workspace.clear_out("result.json")
            sides = {
                arm: side_of(name, arm, workspace)
                for arm, name in ((BASELINE, baseline), (CANDIDATE, candidate))
            }
            return publish(_record(sides, provenance, policy), workspace)
        except GatewrightError as error:
            return publish_error(error, provenance, workspace, Environment().redactor())


def compare_runs(baseline: "StoredRun", candidate: "StoredRun", on_case: OnCase | None = None) -> RunRecord:
    """Writes nothing. `on_case` sees each pair as it is weighed, which spares reading both runs again."""
    sides = {BASELINE: side_of_run(baseline, BASELINE), CANDIDATE: side_of_run(candidate, CANDIDATE)}
    return _record(sides, Provenance("comparison", Path()), {}, on_case)


def _record(
    sides: dict[str, Side], provenance: Provenance, policy: dict[str, Any], on_case: OnCase | None = None
) -> RunRecord:
    baseline, candidate = sides.values()
    _require_alike(baseline, candidate)
    ids = list(dict.fromkeys([*baseline.ids, *candidate.ids]))
    evidence = Evidence({arm: side.arm for arm, side in sides.items()}, repeats=1, interleaved=False)
    # Made again for the artifacts, which takes less time than the memory to keep them would.
    cases = partial(_pairs, ids, baseline, candidate)
    for case, trials in cases():
        repeats = Counter(trial.arm for trial in trials) if len(trials) > 2 else None
        evidence.plan(
            case.id, tuple(trials[-1].scores), critical=case.critical, metadata=case.metadata, repeats=repeats
        )
        for trial in trials:
            evidence.add(trial)
        if on_case:
            on_case(case, trials)
    for arm, side in sides.items():
        for effect in side.stray_effects:
            evidence.add_stray_effect(arm, effect)
    rules = candidate.rules or Rules()
    rules = replace(rules, policy=replace(rules.policy, **policy), promotion=False)
    provenance.bases = {arm: side.arm.evidence for arm, side in sides.items()}
    provenance.dataset = DatasetSummary(digest=digest(sorted(ids)), cases=len(ids))
    manifest = {
        "gatewright": __version__,
        "arms": {arm: side.arm for arm, side in sides.items()},
        "rules": rules,
    }
    result = provenance.result(_decide(evidence, rules, baseline, candidate))
    return RunRecord(result, to_builtins(manifest, order="sorted"), cases)


def _require_alike(baseline: Side, candidate: Side) -> None:
    if (baseline.load_run is None) != (candidate.load_run is None):
        problem = "only one side is a load run, so a difference may come from the load alone"
        raise InputError("", problem, "Compare two load runs, or two runs without load.")
    if baseline.checks != candidate.checks:
        fix = "Compare two score files, or two runs with the same checks: `rescore` brings a run up to date."
        if candidate.load_run:
            fix = "Run both loads with the same checks."
        raise InputError(
            "", "the two sides were scored by different checks, so their scores do not compare", fix
        )


def _decide(evidence: Evidence, rules: Rules, baseline: Side, candidate: Side) -> Decision:
    if baseline.load_run and candidate.load_run:
        return compare_loads(evidence, rules, baseline.load_run, candidate.load_run)
    look = min(filter(None, (baseline.look, candidate.look)), key=lambda each: each.number, default=None)
    status = Status.STOPPED_EARLY if look and look.unrun_cases else Status.COMPLETE
    return decide(evidence, rules, status, look)


def _pairs(ids: list[str], baseline: Side, candidate: Side) -> Iterator[tuple[Case, list[Trial]]]:
    found = zip(ids, baseline.find(ids), candidate.find(ids), strict=True)
    for case_id, (old_case, before), (case, after) in found:
        if not after:
            after = [_absent(before[0], CANDIDATE, f"{candidate.arm.label} lacks this case")]
        elif not before:
            before = [_absent(after[0], BASELINE, f"{baseline.arm.label} lacks this case")]
        elif old_case and case and _asked(old_case) != _asked(case):
            before = [_absent(after[0], BASELINE, f"{baseline.arm.label} has another case under this id")]
        yield case or old_case or Case(case_id), before + after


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
