"""One arm's figures."""

from collections import Counter
from math import fsum, isnan

from gatewright.core.result import Arm, CheckSummary, FlowFigures
from gatewright.policy.ledger import CheckTally, Column, Ledger, known
from gatewright.stats.descriptive import mean, percentiles, wilson


def summarise(ledger: Ledger) -> Arm:
    """Quality and the accepted rate weigh each case once, however many of its repeats were scored."""
    accepted = ledger.column(Column.ACCEPTED).count(1.0)
    accepted_by_case = known(ledger.by_case(Column.ACCEPTED))
    costs = known_costs(ledger)
    cost = fsum(costs) if costs and len(costs) == sum(ledger.arrived) else None
    judge_cost = fsum(ledger.judge_costs)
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
        judge_calls=len(ledger.judge_costs),
        judge_cost_usd=judge_cost if ledger.judge_costs and not isnan(judge_cost) else None,
        barrier=ledger.plan.barrier,
        stray_effects=list(dict.fromkeys(ledger.stray_effects)),
        evidence=ledger.plan.evidence,
        browser=flow_figures(ledger) if ledger.plan.runs_flow else None,
    )


def flow_figures(ledger: Ledger) -> FlowFigures:
    tried, scores = ledger.completed + ledger.failed, known(text_scores(ledger))
    return FlowFigures(
        tried=tried,
        got_through=ledger.completed,
        reliability=ledger.completed / tried if tried else None,
        text_scored=len(scores),
        text_quality=mean(scores),
    )


def text_scores(ledger: Ledger) -> list[float]:
    """The quality of each trial, known or not, except those that failed and so have no text."""
    trials = zip(ledger.column(Column.QUALITY), ledger.column(Column.COMPLETED), strict=True)
    return [quality for quality, completed in trials if completed != 0]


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
            planned=count,
            scored=len(scores),
            passed=tally.passed,
            mean=mean(scores),
            labels=_labels(ledger, name),
        )
    return summaries


def _labels(ledger: Ledger, check: str) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for grading, trials in ledger.gradings.items():
        counts.update({label: trials for name, label in grading.labels or () if name == check})
    return dict(sorted(counts.items()))
