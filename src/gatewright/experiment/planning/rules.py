"""From a suite's `gates` and `policy`, and its gate checks, to the rules that the policy applies."""

from typing import Literal

from gatewright.checks import Checklist
from gatewright.core.errors import did_you_mean
from gatewright.policy import BUILT_IN_GATES, GATE_METRICS, HUMAN, LOAD_METRICS, Limit, Rules, metric_named
from gatewright.suite.gates import GateLimit, Gates
from gatewright.suite.lanes import LOAD, PROMOTION
from gatewright.suite.section import Section
from gatewright.suite.settings import Suite

Bound = Literal["min", "max"]


def rules_of(suite: Suite, checklist: Checklist, lane: str | None) -> Rules:
    for name in set(checklist.names).intersection(BUILT_IN_GATES):
        where = checklist.shared[name].section if name in checklist.shared else suite.section["dataset"]
        raise where.error(f"a check cannot be named {name!r}, which is a built-in gate", "Rename it.")
    gates, check_gates = limits_of(
        suite.section["gates"], suite.settings.gates, checklist, under_load=lane == LOAD
    )
    if lane == PROMOTION:
        gates |= {HUMAN + name: Limit(share) for name, share in suite.settings.review.gates.items()}
    for name in check_gates.keys() & checklist.shared.keys():
        checklist.shared[name].decisive = check_gates[name] == 1
    return Rules(
        policy=suite.settings.policy,
        gates=gates,
        check_gates=checklist.gates | check_gates,
        structure_checks=checklist.structure_checks,
        seed=suite.settings.seed,
        promotion=lane == PROMOTION,
        labels={name: tuple(check.labels) for (name, _), (_, check) in checklist.judges.items()},
    )


def limits_of(
    section: Section, given: Gates, checklist: Checklist, *, under_load: bool
) -> tuple[dict[str, Limit], dict[str, float]]:
    """The limits on metrics, and the pass rates of checks."""
    gates: dict[str, Limit] = {}
    check_gates: dict[str, float] = {}
    grades = {f"grades.{label}" for _, check in checklist.judges.values() for label in check.labels}
    metrics = {*GATE_METRICS, *grades, *(LOAD_METRICS if under_load else ())}
    for name, limit in given.items():
        if name in metrics and (metric := metric_named(name)):
            gates[name] = _limit(section[name], limit, metric.bound, is_rate=metric.is_rate)
        elif name in checklist.names or name in checklist.shared:
            rate = _limit(section[name], limit, "min", is_rate=True).threshold
            # A lane's sample may have no case for a check.
            check_gates |= {name: rate} if name in checklist.names else {}
        else:
            valid = [*metrics, *checklist.names]
            raise section[name].error(f"unknown gate {name!r}", did_you_mean(name, valid))
    return gates, check_gates


def _limit(section: Section, given: float | GateLimit, bound: Bound | None, *, is_rate: bool) -> Limit:
    """A limit on the wrong side, such as a minimum latency, would pass the worst runs."""
    name = section.keys[-1]
    limit = given if isinstance(given, GateLimit) else GateLimit(min=given, max=None)
    bound = bound or ("min" if limit.max is None else "max")
    threshold, other = (limit.min, limit.max) if bound == "min" else (limit.max, limit.min)
    if threshold is None or other is not None:
        example = "0.95" if bound == "min" else "{max: ...}"
        raise section.error(f"`{name}` takes a {bound}imum", f"Write it as {name}: {example}")
    if threshold < 0 or (is_rate and threshold > 1):
        fix = "A rate is from 0 to 1: write 95% as 0.95." if is_rate else "It cannot be negative."
        raise section.error(f"`{name}` cannot be {threshold:g}", fix)
    return Limit(threshold, bound)
