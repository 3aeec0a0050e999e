"""The gates of a load run: the suite's on all of it, and each phase's on that phase."""

from collections.abc import Iterator, Mapping
from math import isnan

from gatewright.core.result import Gate
from gatewright.policy.gates import Demand, default_limits, demands, gate_of
from gatewright.policy.load.evidence import LoadEvidence
from gatewright.policy.metrics import TIME_METRICS, TIMES, Reading, Subject, timing, under_load
from gatewright.policy.rules import Limit
from gatewright.policy.side_effects import side_effects_gate

_COMPLETION = "completion"


def judge_load_gates(evidence: LoadEvidence, overall: Subject, phases: Mapping[str, Subject]) -> list[Gate]:
    rules = overall.rules
    limits = default_limits(evidence.overall, rules, all_accepted=False) | dict(rules.gates)
    gates = side_effects_gate(evidence.as_run)
    gates += _judged(demands(limits, rules.check_gates, evidence.as_run.critical_cases), overall, None)
    complete = any(gate.name == _COMPLETION and gate.passed for gate in gates)
    for plan in evidence.plans:
        subject = phases[plan.name]
        # Among the thousands of requests of a long phase, a short one could fail whole and go unnoticed.
        if complete and plan.gates.keys().isdisjoint((_COMPLETION, "error_rate")):
            inherited = _judged(demands({_COMPLETION: limits[_COMPLETION]}, {}), subject, plan.name)
            gates += [gate for gate in inherited if gate.passed is False]
        gates += _judged(demands(plan.gates, plan.check_gates), subject, plan.name)
    return gates


def _judged(wanted: Iterator[Demand], subject: Subject, phase: str | None) -> Iterator[Gate]:
    for name, limit, read in wanted:
        time, _, rank = name.partition(".p")
        reading, slow = (
            _timing(subject, time, int(rank), limit) if name in TIME_METRICS else (read(subject), 0)
        )
        gate = gate_of(name, limit, reading)
        gate.phase, gate.slow_failures = phase, slow
        yield gate


def _timing(subject: Subject, name: str, percent: int, limit: Limit) -> tuple[Reading, int]:
    """A percentile that failing cannot improve, and how many failed requests it counts.

    One that was over the limit when it failed is as slow as that. One that timed out short of the limit, or
    waited past it with this time unrecorded, is a missing value. A quick failure says nothing of speed.
    """
    ledger = under_load(subject)
    slow, waits = [], ledger.failed_times["latency_ms"]
    absent = ledger.planned - ledger.failed
    for time, waited, timed_out in zip(ledger.failed_times[name], waits, ledger.timed_out, strict=True):
        if time > limit.threshold:
            slow.append(time)
        elif (isnan(time) or name == "latency_ms") and (timed_out or waited > limit.threshold):
            absent += 1
    answered = TIMES[name](ledger)
    absent -= len(answered)
    return timing([*answered, *slow], absent, percent), len(slow)
