"""Candidates in order: by verdict, and then by a utility that never decides one."""

from collections.abc import Callable, Mapping
from math import fsum

from gatewright.core.result import Arm, Decision, ExitCode, Ranked, Utility, Verdict
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.policy.rules import Policy


def rank(decisions: Mapping[str, Decision], policy: Policy) -> list[Ranked]:
    """Best first. Gives its utility to the arm of each candidate that passed every gate."""
    baseline = next(iter(decisions.values())).arms.get(BASELINE)
    passed = [each.arms[CANDIDATE] for each in decisions.values() if all(gate.passed for gate in each.gates)]
    arms = [arm for arm in passed if arm.quality is not None]
    costs = _efficiencies(lambda arm: arm.cost_per_accepted_usd, baseline, arms)
    latencies = _efficiencies(lambda arm: arm.latency_ms.p95 if arm.latency_ms else None, baseline, arms)
    for arm, cost, latency in zip(arms, costs, latencies, strict=True):
        arm.utility = _utility(arm, cost, latency, policy)
    return sorted((_ranked(name, decision) for name, decision in decisions.items()), key=_best_first)


def efficiency(baseline: float | None, candidate: float | None) -> float | None:
    """0.5 at parity, towards 1 as the candidate uses less."""
    if baseline is None or candidate is None:
        return None
    return min(1.0, max(0.0, baseline / (baseline + candidate))) if baseline + candidate else 0.5


def _efficiencies(
    use: Callable[[Arm], float | None], baseline: Arm | None, arms: list[Arm]
) -> list[float | None]:
    """Unknown for all if it is for one, or their utilities would be sums of different things."""
    found = [efficiency(use(baseline) if baseline else None, use(arm)) for arm in arms]
    return [None] * len(arms) if None in found else found


def _utility(arm: Arm, cost: float | None, latency: float | None, policy: Policy) -> Utility:
    """A weighted mean of the terms that are known."""
    assert arm.quality is not None
    quality, completion = min(1.0, max(0.0, arm.quality)), arm.completed / arm.planned
    terms = (
        (policy.quality_weight, quality),
        (policy.completion_weight, completion),
        (policy.cost_weight, cost),
        (policy.latency_weight, latency),
    )
    counted = [(weight, term) for weight, term in terms if term is not None]
    value = fsum(weight * term for weight, term in counted) / fsum(weight for weight, _ in counted)
    return Utility(
        value=value, quality=quality, completion=completion, cost_efficiency=cost, latency_efficiency=latency
    )


def _ranked(name: str, decision: Decision) -> Ranked:
    arm = decision.arms[CANDIDATE]
    return Ranked(
        name=name,
        label=arm.label,
        verdict=decision.verdict,
        exit_code=decision.exit_code,
        reason=decision.reasons[0],
        utility=arm.utility,
        quality=arm.quality,
        difference=decision.comparison.quality if decision.comparison else None,
        cost_usd=arm.cost_usd,
        cost_per_accepted_usd=arm.cost_per_accepted_usd,
        latency_p95_ms=arm.latency_ms.p95 if arm.latency_ms else None,
        failed_gates=[gate.name for gate in decision.gates if gate.passed is False],
    )


def _best_first(each: Ranked) -> tuple[bool, bool, bool, float, float, str]:
    return (
        each.verdict is not Verdict.PROMOTE,
        each.exit_code not in (ExitCode.OK, ExitCode.HELD),
        each.exit_code == ExitCode.REJECTED,
        -each.utility.value if each.utility else 1,
        1 if each.quality is None else -each.quality,
        each.name,
    )
