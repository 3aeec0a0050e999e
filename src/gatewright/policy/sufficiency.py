"""When a run has shown too little to be a result."""

from collections.abc import Iterator

from gatewright.core.numbers import count, setting
from gatewright.core.result import Decision, Status
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.gates import EVIDENCE_GATES
from gatewright.policy.rules import Policy, at_least
from gatewright.policy.wording import missed_gate, undecided_gate

_CUT_SHORT = {
    Status.BUDGET_EXHAUSTED: "The budget ran out before the run was complete.",
    Status.BLOCKED_EXTERNAL: "A service that the run depends on stopped it before it was complete.",
}


def broken_setup(decision: Decision, evidence: Evidence, policy: Policy) -> str | None:
    """A fault that both arms probably share, so that not even a failed gate counts against the change."""
    if BASELINE not in decision.arms:
        return None
    baseline, candidate = decision.arms[BASELINE], decision.arms[CANDIDATE]
    tried = sum(evidence.ledgers[BASELINE].arrived)
    if tried and not at_least(baseline.completed / tried, policy.min_baseline_completion):
        return (
            f"The baseline completed only {baseline.completed:,} of {count(tried, 'trial')}, "
            "so there is nothing sound to compare with: check the set-up."
        )
    if baseline.quality == 0 and candidate.quality == 0:
        return "Both versions scored 0 on every case, which points to a fault in the targets or the checks."
    return None


def cut_short(status: Status) -> list[str]:
    return [_CUT_SHORT[status]] if status in _CUT_SHORT else []


def shortfalls(decision: Decision, policy: Policy) -> Iterator[str]:
    """Each reason why the evidence cannot support a pass."""
    yield from cut_short(decision.status)
    if comparison := decision.comparison:
        paired, planned = comparison.paired_cases, comparison.planned_cases
        if not paired:
            yield "No case has a score from both versions, so they cannot be compared."
        elif not at_least(paired / planned, policy.min_paired_share):
            yield (
                f"Only {paired:,} of {count(planned, 'case')} have a score from both versions, "
                f"and a verdict needs {setting(policy.min_paired_share)}%."
            )
    elif not decision.arms[CANDIDATE].scored:
        yield "No answer was scored, so nothing was measured."
    for gate in decision.gates:
        if gate.passed is None:
            yield undecided_gate(gate)
        elif not gate.passed and gate.name in EVIDENCE_GATES:
            yield missed_gate(gate)
