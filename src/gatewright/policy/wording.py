"""Gates and gaps in plain words."""

from collections.abc import Sequence

from gatewright.core.numbers import count, gate_figure, gate_limit, share
from gatewright.core.result import Gate, Problem
from gatewright.core.text import shortened
from gatewright.policy.gates import CRITICAL
from gatewright.policy.metrics import GRADES, HUMAN, RELIABILITY, TEXT_QUALITY

_NAMED_CASES = 5
_MEASURES = {
    "quality": "quality",
    TEXT_QUALITY: "the quality of the text",
    "throughput": "throughput",
    "cost_usd": "the mean cost of a trial",
    "cost_per_accepted_usd": "the cost per accepted answer",
}
_COUNTED = {
    "completion": "trials completed",
    RELIABILITY: "flows got through",
    "accepted": "answers were accepted",
    "telemetry": "answers reported token usage",
    "attribution": "answers named the model serving them",
    "invalid_structure": "answers had an invalid structure",
    "error_rate": "requests failed",
    "timeout_rate": "requests timed out",
    "routing.exact": "requests called just the expected tools",
    "routing.contains": "requests called all the expected tools",
    CRITICAL: "answers to critical cases were accepted",
}


def some_of(case_ids: Sequence[str], total: int) -> str:
    named = ", ".join(shortened(case_id, 60) for case_id in case_ids[:_NAMED_CASES])
    return f"{named} and {total - _NAMED_CASES:,} more" if total > _NAMED_CASES else named


def missed_gate(gate: Gate) -> str:
    if gate.baseline_passed is False:
        before = _figure(gate, gate.baseline_value)
        return f"The baseline ({before}) misses the {_named(gate)} too: for the candidate, {_standing(gate)}."
    return f"The candidate misses the {_named(gate)}: {_standing(gate)}."


def undecided_gate(gate: Gate) -> str:
    if not gate.total:
        return f"The {_named(gate)} cannot be decided: there is no trial to measure it on."
    if gate.known == gate.total:
        return f"The {gate.name} gate is undecided, as the unrun cases could turn it: {_standing(gate)}."
    absent = f"{gate.total - gate.known:,} of its {count(gate.total, 'trial')}"
    if gate.name.startswith(HUMAN):
        return f"The {_named(gate)} cannot be decided until people have rated the answers of {absent}."
    return f"The {_named(gate)} cannot be decided: there is no value for {absent}."


def gaps(missing: Sequence[Problem]) -> list[str]:
    if not missing:
        return []
    causes = ", ".join(f"{each.count:,} {each.arm} {each.category.replace('_', ' ')}" for each in missing)
    return [f"Evidence is missing for {count(sum(each.count for each in missing), 'trial')}: {causes}."]


def _named(gate: Gate) -> str:
    return f"{gate.name} gate" if gate.phase is None else f"{gate.name} gate of the phase {gate.phase}"


def _standing(gate: Gate) -> str:
    figure = _figure(gate, gate.value)
    demand = f"{gate_limit(gate)} is {'required' if gate.bound == 'min' else 'allowed'}"
    if gate.count is None:
        over = count(gate.known, "trial")
        if gate.slow_failures:
            over += f", counting {gate.slow_failures:,} that timed out or failed past the limit"
        return f"{_MEASURES.get(gate.name, 'it')} is {figure} over {over}, and {demand}"
    counted = _COUNTED.get(gate.name, "trials passed the check")
    if gate.name.startswith(GRADES):
        counted = f"trials were graded {gate.name.removeprefix(GRADES)}"
    elif gate.name.startswith(HUMAN):
        counted = "answers had full marks from people"
    return f"{share(gate.count, gate.known)} {counted} ({figure}), and {demand}"


def _figure(gate: Gate, value: float | None) -> str:
    return "unlimited" if value is None else gate_figure(gate, value)
