"""Which gates apply, and the one rule by which each passes, fails or stays undecided."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from gatewright.core.result import Arm, Gate
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.ledger import Column, Ledger
from gatewright.policy.looks import Levels
from gatewright.policy.metrics import (
    GATE_METRICS,
    RELIABILITY,
    TEXT_QUALITY,
    Reading,
    Subject,
    metric_named,
    rate,
    share_of_ones,
)
from gatewright.policy.rules import Limit, Rules
from gatewright.policy.side_effects import SIDE_EFFECTS, side_effects_gate
from gatewright.stats.sequential import chance_of_mean

CRITICAL = "critical"
BUILT_IN_GATES = frozenset({*GATE_METRICS, CRITICAL, SIDE_EFFECTS})
# These measure the evidence and not the candidate, so missing one rejects nothing.
EVIDENCE_GATES = frozenset({"telemetry", "attribution"})

Demand = tuple[str, Limit, Callable[[Subject], Reading]]


def judge_gates(evidence: Evidence, arms: Mapping[str, Arm], rules: Rules, levels: Levels) -> list[Gate]:
    """While cases are unrun, a gate that may have failed by chance is undecided."""
    subjects = {name: Subject(evidence.ledgers[name], arm, rules) for name, arm in arms.items()}
    gates = side_effects_gate(evidence)
    all_accepted = BASELINE not in evidence.ledgers and {"quality", TEXT_QUALITY}.isdisjoint(rules.gates)
    limits = default_limits(evidence.ledgers[CANDIDATE], rules, all_accepted=all_accepted) | dict(rules.gates)
    for name, limit, read in demands(limits, rules.check_gates, evidence.critical_cases):
        gate = gate_of(name, limit, read(subjects[CANDIDATE]))
        if BASELINE in subjects:
            before = read(subjects[BASELINE])
            gate.baseline_value, gate.baseline_passed = before.value, _passes(before, limit)
        if levels.unrun_cases and gate.passed is False and name not in EVIDENCE_GATES:
            gate.passed = (
                False if holds_for_unrun(gate, evidence, levels.unrun_cases, levels.each_look) else None
            )
        gates.append(gate)
    return gates


def holds_for_unrun(gate: Gate, evidence: Evidence, unrun_cases: int, level: float) -> bool:
    """Whether a decided gate's result stands whatever the unrun cases bring, or beyond doubt at `level`.

    Only a rate can: a few more trials could take a cost or a time anywhere.
    """
    if gate.unit != "rate" or gate.value is None:
        return False
    repeats = evidence.ledgers[CANDIDATE].planned / len(evidence.case_numbers)
    # What the missing and the unrun trials would have to be, to turn the result.
    contrary = float((gate.bound == "min") != gate.passed)
    so_far = (gate.value * gate.known + contrary * (gate.total - gate.known)) / gate.total
    unrun = unrun_cases * repeats
    at_end = (so_far * gate.total + contrary * unrun) / (gate.total + unrun)
    if Limit(gate.threshold, gate.bound).allows(at_end) == gate.passed:
        return True
    return chance_of_mean(so_far, gate.threshold, gate.total / repeats) <= level


def cases_behind(gate: Gate, evidence: Evidence) -> list[str]:
    """The cases that were not accepted, for the two gates that count those."""
    if gate.name not in (CRITICAL, "accepted"):
        return []
    case_ids = list(evidence.case_numbers)
    accepted = evidence.ledgers[CANDIDATE].by_case(Column.ACCEPTED)
    cases = evidence.critical_cases if gate.name == CRITICAL else range(len(case_ids))
    return sorted(case_ids[case] for case in cases if accepted[case] < 1)


def _passes(reading: Reading, limit: Limit) -> bool | None:
    """None when the missing values could tip it, or when nothing was measured."""
    at_low, at_high = limit.allows(reading.low), limit.allows(reading.high)
    return at_low if reading.known and at_low == at_high else None


def gate_of(name: str, limit: Limit, reading: Reading) -> Gate:
    # A check may share its name with a metric of load runs, but only a rate is counted.
    metric = metric_named(name) if reading.count is None else None
    return Gate(
        name=name,
        value=reading.value,
        count=reading.count,
        unit=metric.unit if metric else "rate",
        threshold=limit.threshold,
        bound=limit.bound,
        passed=_passes(reading, limit),
        known=reading.known,
        total=reading.total,
    )


def demands(
    limits: Mapping[str, Limit], check_gates: Mapping[str, float], critical_cases: Sequence[int] = ()
) -> Iterator[Demand]:
    for name, limit in limits.items():
        metric = metric_named(name)
        if metric is None:
            raise ValueError(f"there is no metric named {name!r}")
        yield name, limit, metric.read
    for name, pass_rate in check_gates.items():
        yield name, Limit(pass_rate), partial(_check, name)
    if critical_cases:
        yield CRITICAL, Limit(1.0), partial(_critical, critical_cases)


def default_limits(candidate: Ledger, rules: Rules, *, all_accepted: bool) -> dict[str, Limit]:
    limits = {"completion": Limit(0.95)}
    if candidate.plan.runs_flow:
        # For a flow, to complete is to get through: a limit on either name is one on both.
        limit = rules.gates.get(RELIABILITY) or rules.gates.get("completion") or limits["completion"]
        limits = {RELIABILITY: limit, "completion": limit}
    if all_accepted:
        limits["accepted"] = Limit(1.0)
    if candidate.plan.is_model:
        limits |= {"telemetry": Limit(0.95), "attribution": Limit(0.99)}
    if candidate.planned_with(rules.structure_checks):
        limits["invalid_structure"] = Limit(0.01, "max")
    return limits


def _check(name: str, subject: Subject) -> Reading:
    check = subject.arm.checks.get(name)
    return rate(check.passed, check.scored, check.planned) if check else Reading(0, 0)


def _critical(cases: Sequence[int], subject: Subject) -> Reading:
    accepted, starts = subject.ledger.column(Column.ACCEPTED), subject.ledger.starts
    return share_of_ones([value for case in cases for value in accepted[starts[case] : starts[case + 1]]])
