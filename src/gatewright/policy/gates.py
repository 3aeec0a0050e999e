"""Which gates apply, and the one rule by which each passes, fails or stays undecided."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from gatewright.core.result import Arm, Gate
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.evidence import Evidence
from gatewright.policy.ledger import Column
from gatewright.policy.metrics import GATE_METRICS, Reading, Subject, rate, share_of_ones
from gatewright.policy.rules import Limit, Rules
from gatewright.policy.side_effects import SIDE_EFFECTS, side_effects_gate

CRITICAL = "critical"
BUILT_IN_GATES = frozenset({*GATE_METRICS, CRITICAL, SIDE_EFFECTS})
# These measure the evidence and not the candidate, so missing one rejects nothing.
EVIDENCE_GATES = frozenset({"telemetry", "attribution"})


def judge_gates(evidence: Evidence, arms: Mapping[str, Arm], rules: Rules) -> list[Gate]:
    subjects = {
        name: Subject(evidence.ledgers[name], arm, rules.structure_checks) for name, arm in arms.items()
    }
    gates = side_effects_gate(evidence)
    for name, limit, read in _gates(evidence, rules):
        reading = read(subjects[CANDIDATE])
        before = read(subjects[BASELINE]) if BASELINE in subjects else Reading(0, 0)
        gates.append(
            Gate(
                name=name,
                value=reading.value,
                count=reading.count,
                unit=GATE_METRICS[name].unit if name in GATE_METRICS else "rate",
                threshold=limit.threshold,
                bound=limit.bound,
                passed=_passes(reading, limit),
                known=reading.known,
                total=reading.total,
                baseline_value=before.value,
                baseline_passed=_passes(before, limit),
            )
        )
    return gates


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


def _gates(evidence: Evidence, rules: Rules) -> Iterator[tuple[str, Limit, Callable[[Subject], Reading]]]:
    for name, limit in (_default_limits(evidence, rules) | dict(rules.gates)).items():
        yield name, limit, GATE_METRICS[name].read
    for name, pass_rate in rules.check_gates.items():
        yield name, Limit(pass_rate), partial(_check, name)
    if evidence.critical_cases:
        yield CRITICAL, Limit(1.0), partial(_critical, evidence.critical_cases)


def _default_limits(evidence: Evidence, rules: Rules) -> dict[str, Limit]:
    candidate = evidence.ledgers[CANDIDATE]
    limits = {"completion": Limit(0.95)}
    if BASELINE not in evidence.ledgers and "quality" not in rules.gates:
        limits["accepted"] = Limit(1.0)
    if candidate.plan.is_model:
        limits |= {"telemetry": Limit(0.95), "attribution": Limit(0.99)}
    if candidate.planned_with(rules.structure_checks):
        limits["invalid_structure"] = Limit(0.01, "max")
    return limits


def _check(name: str, subject: Subject) -> Reading:
    check = subject.arm.checks.get(name)
    return rate(check.passed, check.scored, check.planned) if check else Reading(0, 0)


def _critical(cases: list[int], subject: Subject) -> Reading:
    accepted, starts = subject.ledger.column(Column.ACCEPTED), subject.ledger.starts
    return share_of_ones([value for case in cases for value in accepted[starts[case] : starts[case + 1]]])
