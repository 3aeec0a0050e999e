"""One arm's figures, and the utility that ranks it."""

from collections import Counter
from math import fsum, isnan

from gatewright.core.result import Arm, CheckSummary, Utility
from gatewright.policy.ledger import CheckTally, Column, Ledger, known
from gatewright.policy.rules import Policy
from gatewright.stats.descriptive import mean, percentiles, wilson


def summarise(ledger: Ledger) -> Arm:
    """Quality and the accepted rate weigh each case once, however many of its repeats were scored."""
    accepted = ledger.column(Column.ACCEPTED).count(1.0)
    accepted_by_case = known(ledger.by_case(Column.ACCEPTED))
    costs = known_costs(ledger)
    cost = fsum(costs) if costs and len(costs) == sum(ledger.arrived) else None
    return Arm(
        label=ledger.plan.label,
        digest=ledger.plan.digest,
        planned=ledger.planned,
        completed=ledger.completed,
        scored=ledger.planned - sum(map(isnan, ledger.column(Column.QUALITY))),
        accepted=accepted,
        quality=mean(known(ledger.by_case(Column.QUALITY))),
        accepted_rate=wilson(fsum(accepted_by_case), len(accepted_by_case)),
        checks=_checks(ledger),
        cost_usd=cost,
        cost_per_accepted_usd=cost / accepted if cost is not None and accepted else None,
        latency_ms=percentiles(known(ledger.column(Column.LATENCY))),
        barrier=ledger.plan.barrier,
        stray_effects=list(dict.fromkeys(ledger.stray_effects)),
    )


def known_costs(ledger: Ledger) -> list[float]:
    return known(ledger.column(Column.COST)) + known(ledger.outage_costs)


def _checks(ledger: Ledger) -> dict[str, CheckSummary]:
    planned: Counter[str] = Counter()
    for names, count in sorted(ledger.planned_by_checks.items()):
        planned.update(dict.fromkeys(names, count))
    summaries = {}
    for name, count in planned.items():
        tally = ledger.checks.get(name) or CheckTally()
        scores = tally.scores
        summaries[name] = CheckSummary(
            planned=count, scored=len(scores), passed=tally.passed, mean=mean(scores)
        )
    return summaries


def utility(arm: Arm, baseline: Arm | None, policy: Policy) -> Utility | None:
    """A weighted mean of the terms that are known."""
    if arm.quality is None:
        return None
    quality, completion = min(1.0, max(0.0, arm.quality)), arm.completed / arm.planned
    cost = latency = None
    if baseline:
        cost = efficiency(baseline.cost_per_accepted_usd, arm.cost_per_accepted_usd)
        if baseline.latency_ms and arm.latency_ms:
            latency = efficiency(baseline.latency_ms.p95, arm.latency_ms.p95)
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


def efficiency(baseline: float | None, candidate: float | None) -> float | None:
    """0.5 at parity, towards 1 as the candidate uses less."""
    if baseline is None or candidate is None:
        return None
    return min(1.0, max(0.0, baseline / (baseline + candidate))) if baseline + candidate else 0.5
