"""Two load runs: a verdict on their paired cases, under the gates as the second one met them."""

from dataclasses import replace

from msgspec import structs

from gatewright.core.load import PhaseComparison
from gatewright.core.result import Decision, ExitCode, Gate, Status
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.looks import levels_at
from gatewright.policy.rules import Rules
from gatewright.policy.summary import summarise
from gatewright.policy.verdict import weigh

_OTHER_LOAD = "The two runs have different phases or paces, so a gain may come from the load alone."


def compare_loads(evidence: Evidence, rules: Rules, before: Decision, after: Decision) -> Decision:
    """`evidence` has the requests of both runs, by case."""
    if _paces(before) != _paces(after):
        rules = replace(rules, promotion_blockers=(_OTHER_LOAD,))
    arms = {name: summarise(ledger) for name, ledger in evidence.ledgers.items()}
    levels = levels_at(None, rules.policy, 1)
    decision, _ = weigh(evidence, arms, rules, Status.COMPLETE, levels, gates=_gates(before, after))
    decision.load_comparison = load_comparison(before, after)
    if bottlenecks := [
        f"The {arm}'s run did not measure the app. {phase.bottleneck}"
        for arm, run in ((BASELINE, before), (CANDIDATE, after))
        for phase in run.phases
        if phase.bottleneck
    ]:
        decision.verdict, decision.exit_code, decision.reasons = None, ExitCode.INSUFFICIENT, bottlenecks
        if decision.comparison:
            decision.comparison.decided_by, decision.comparison.routes = None, []
    elif rules.promotion_blockers and _OTHER_LOAD not in decision.reasons:
        decision.reasons.append(_OTHER_LOAD)
    return decision


def load_comparison(before: Decision, after: Decision) -> list[PhaseComparison]:
    """Empty unless both are load runs."""
    if not (before.phases and after.phases):
        return []
    old, new = ({phase.name: phase for phase in run.phases} for run in (before, after))
    return [PhaseComparison(name=name, baseline=old.get(name), candidate=new.get(name)) for name in new | old]


def _paces(run: Decision) -> set[tuple[str, str, float]]:
    return {(phase.name, phase.kind, phase.level) for phase in run.phases}


def _gates(before: Decision, after: Decision) -> list[Gate]:
    def demand(gate: Gate) -> tuple[object, ...]:
        return gate.name, gate.phase, gate.bound, gate.threshold

    earlier = {demand(gate): gate for gate in before.gates}
    return [
        structs.replace(gate, baseline_value=old.value, baseline_passed=old.passed)
        if (old := earlier.get(demand(gate)))
        else gate
        for gate in after.gates
    ]
