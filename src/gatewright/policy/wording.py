"""Figures and gates in plain words."""

from collections.abc import Sequence

from gatewright.core.result import Gate, Problem
from gatewright.core.text import shortened
from gatewright.policy.gates import CRITICAL
from gatewright.policy.metrics import GATE_METRICS

_NAMED_CASES = 5
_SUBJECTS = {
    "completion": "the share of trials that completed",
    "accepted": "the share of answers accepted",
    "quality": "quality",
    "telemetry": "the share of answers that reported token usage",
    "attribution": "the share of answers that named the model serving them",
    "invalid_structure": "the share of answers with an invalid structure",
    "cost_usd": "the mean cost of a trial",
    "cost_per_accepted_usd": "the cost per accepted answer",
    CRITICAL: "the share of answers accepted on critical cases",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def points(difference: float) -> str:
    return f"{difference * 100:.1f}"


def setting(fraction: float) -> str:
    """A number of the policy in points or percent, as it was set."""
    return f"{fraction * 100:.6g}"


def some_of(case_ids: Sequence[str], total: int) -> str:
    named = ", ".join(shortened(case_id, 60) for case_id in case_ids[:_NAMED_CASES])
    return f"{named} and {total - _NAMED_CASES:,} more" if total > _NAMED_CASES else named


def missed_gate(gate: Gate) -> str:
    if gate.baseline_passed is False:
        before = _figure(gate, gate.baseline_value)
        return (
            f"The baseline ({before}) misses the {gate.name} gate too: for the candidate, {_standing(gate)}."
        )
    return f"The candidate misses the {gate.name} gate: {_standing(gate)}."


def undecided_gate(gate: Gate) -> str:
    if not gate.total:
        return f"The {gate.name} gate cannot be decided: there is no trial to measure it on."
    absent = f"{gate.total - gate.known:,} of its {counted(gate.total, 'trial')}"
    return f"The {gate.name} gate cannot be decided: there is no value for {absent}."


def gaps(missing: Sequence[Problem]) -> list[str]:
    if not missing:
        return []
    causes = ", ".join(f"{each.count:,} {each.arm} {each.category.replace('_', ' ')}" for each in missing)
    return [f"Evidence is missing for {counted(sum(each.count for each in missing), 'trial')}: {causes}."]


def _standing(gate: Gate) -> str:
    subject = _SUBJECTS.get(gate.name, "it" if gate.name in GATE_METRICS else "the check's pass rate")
    limit = _figure(gate, gate.threshold)
    demand = f"at least {limit} is required" if gate.bound == "min" else f"at most {limit} is allowed"
    return f"{subject} is {_figure(gate, gate.value)} over {counted(gate.known, 'trial')}, and {demand}"


def _figure(gate: Gate, value: float | None) -> str:
    if value is None:
        return "unlimited"
    if gate.name not in GATE_METRICS or GATE_METRICS[gate.name].is_rate:
        scale, form = 100, "{}%"
    else:
        scale, form = 1, "${}" if gate.name.endswith("_usd") else "{} ms"
    # As few digits as still tell the value from its limit.
    for digits in range(3, 12):
        shown, limit = (float(f"{each * scale:.{digits}g}") for each in (value, gate.threshold))
        if shown != limit or shown == round(value * scale, 10):
            break
    return form.format(f"{shown:,.12f}".rstrip("0").rstrip("."))
