"""One candidate's verdict and exit code. The order of the tests in `_conclude` is their precedence."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatewright.core.numbers import count
from gatewright.core.result import Arm, Decision, ExitCode, Gate, Status, Verdict
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy import side_effects
from gatewright.policy.evidence import Evidence
from gatewright.policy.gates import EVIDENCE_GATES, cases_behind, judge_gates
from gatewright.policy.looks import Levels
from gatewright.policy.rules import Rules
from gatewright.policy.sufficiency import broken_setup, cut_short, shortfalls
from gatewright.policy.wording import gaps, missed_gate, some_of

if TYPE_CHECKING:
    from gatewright.policy.comparison import Contest

_Conclusion = tuple[Verdict | None, ExitCode, list[str]]

NO_RESULT = {
    Status.INTERRUPTED: (ExitCode.INTERRUPTED, "The run was interrupted, so there is no verdict."),
    Status.INVALID: (ExitCode.INVALID, "The run was invalid, so there is no verdict."),
}


def weigh(
    evidence: Evidence,
    arms: dict[str, Arm],
    rules: Rules,
    status: Status,
    levels: Levels,
    *,
    in_full: bool = True,
    gates: list[Gate] | None = None,
) -> tuple[Decision, "Contest | None"]:
    """Takes one candidate's evidence. Unless `in_full`, the reasons leave out what takes time to find.

    `gates` are given where a run has judged them already, on figures that `evidence` does not hold.
    """
    contest = None
    if BASELINE in arms:
        from gatewright.policy.comparison import Contest

        contest = Contest(evidence, arms, rules, levels, in_full=in_full)
    decision = Decision(
        status=status,
        verdict=None,
        exit_code=ExitCode.INSUFFICIENT,
        reasons=[],
        arms=arms,
        comparison=contest.summary if contest else None,
        gates=judge_gates(evidence, arms, rules, levels) if gates is None else gates,
        failures=evidence.failures(),
        missing_evidence=evidence.missing(),
    )
    decision.verdict, decision.exit_code, reasons = _conclude(decision, evidence, contest, rules)
    decision.reasons = reasons + side_effects.by_baseline(evidence) + gaps(decision.missing_evidence)
    return decision, contest


def _conclude(decision: Decision, evidence: Evidence, contest: "Contest | None", rules: Rules) -> _Conclusion:
    if decision.status in NO_RESULT:
        exit_code, reason = NO_RESULT[decision.status]
        return None, exit_code, [reason]
    if blocked := side_effects.by_candidate(evidence):
        if contest:
            contest.summary.decided_by = "gate"
        return Verdict.REJECT if contest else None, ExitCode.REJECTED, blocked
    if broken := broken_setup(decision, evidence, rules.policy):
        return None, ExitCode.INSUFFICIENT, [*cut_short(decision.status), broken]
    failed = list(_failed_gates(decision, evidence))
    lacking = list(shortfalls(decision, rules.policy))
    if contest:
        return _verdict(contest, failed, lacking, rules)
    if failed:
        return None, ExitCode.REJECTED, failed + lacking
    if lacking:
        return None, ExitCode.INSUFFICIENT, lacking
    arm = decision.arms[CANDIDATE]
    passed = f"All gates passed, with {arm.accepted:,} of {count(arm.planned, 'answer')} accepted."
    return None, ExitCode.OK, [passed]


def _verdict(contest: "Contest", failed: list[str], lacking: list[str], rules: Rules) -> _Conclusion:
    from gatewright.policy import explanation

    comparison, policy = contest.summary, rules.policy
    slices = explanation.flagged_slices(comparison)
    regressed = contest.regressed() and (not lacking or contest.regressed_whatever_is_missing())
    if failed or regressed:
        comparison.decided_by = "gate" if failed else "regression"
        drop = explanation.regressed(comparison, policy) if regressed else []
        return Verdict.REJECT, ExitCode.REJECTED, failed + drop + slices + lacking
    if lacking:
        return None, ExitCode.INSUFFICIENT, lacking
    held, blockers = ExitCode.HELD if rules.promotion else ExitCode.OK, list(rules.promotion_blockers)
    if route := next((route for route in comparison.routes if route.proven), None):
        proof = explanation.promoted(comparison, route, policy) + slices
        if blockers:
            return Verdict.HOLD, held, blockers + proof
        comparison.decided_by = route.name
        return Verdict.PROMOTE, ExitCode.OK, proof
    outlook = contest.outlook()
    comparison.more_cases_needed = outlook.more_cases if outlook else None
    return Verdict.HOLD, held, explanation.held(contest, outlook, policy) + slices + blockers


def _failed_gates(decision: Decision, evidence: Evidence) -> Iterator[str]:
    """Those that the baseline misses too come first: the change may not be their cause."""
    failed = [gate for gate in decision.gates if gate.passed is False and gate.name not in EVIDENCE_GATES]
    for gate in sorted(failed, key=lambda gate: gate.baseline_passed is not False):
        yield missed_gate(gate)
        if case_ids := cases_behind(gate, evidence):
            yield f"Not accepted: {some_of(case_ids, len(case_ids))}."
