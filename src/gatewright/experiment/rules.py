"""From a suite's `gates` and `policy`, and its gate checks, to the rules that the policy applies."""

from gatewright.checks import Checklist
from gatewright.core.errors import did_you_mean
from gatewright.policy import GATE_METRICS, Limit, Rules
from gatewright.suite.section import Section
from gatewright.suite.settings import GateLimit, Suite


def rules_of(suite: Suite, checklist: Checklist) -> Rules:
    gates, check_gates = {}, checklist.gates
    for name in checklist.names:
        if name in GATE_METRICS or name == "critical":
            where = checklist.shared[name].section if name in checklist.shared else suite.section["dataset"]
            raise where.error(f"a check cannot be named {name!r}, which is a built-in gate", "Rename it.")
    for name, given in suite.settings.gates.items():
        section = suite.section["gates"][name]
        if name in GATE_METRICS:
            metric = GATE_METRICS[name]
            gates[name] = _limit(section, given, metric.bound, is_rate=metric.is_rate)
        elif name in checklist.names:
            check_gates[name] = _limit(section, given, "min", is_rate=True).threshold
        else:
            raise section.error(
                f"unknown gate {name!r}", did_you_mean(name, [*GATE_METRICS, *checklist.names])
            )
    return Rules(suite.settings.policy, gates, check_gates, checklist.structure_checks, suite.settings.seed)


def _limit(section: Section, given: float | GateLimit, bound: str, *, is_rate: bool) -> Limit:
    """A limit on the wrong side, such as a minimum latency, would pass the worst runs."""
    name = section.keys[-1]
    limit = given if isinstance(given, GateLimit) else GateLimit(min=given)
    threshold, other = (limit.min, limit.max) if bound == "min" else (limit.max, limit.min)
    if threshold is None or other is not None:
        example = "0.95" if bound == "min" else "{max: ...}"
        raise section.error(f"`{name}` takes a {bound}imum", f"Write it as {name}: {example}")
    if threshold < 0 or (is_rate and threshold > 1):
        fix = "A rate is from 0 to 1: write 95% as 0.95." if is_rate else "It cannot be negative."
        raise section.error(f"`{name}` cannot be {threshold:g}", fix)
    return Limit(threshold, "min" if bound == "min" else "max")
