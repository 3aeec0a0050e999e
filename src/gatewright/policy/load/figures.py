"""The figures of some requests. Each is read as its gate reads it."""

from collections.abc import Collection

from msgspec.structs import asdict

from gatewright.core.load import Coverage, Figures, PhaseFigures, Routing, Statuses
from gatewright.policy.load.evidence import MAX_TOOLS, PhasePlan, PhaseRun
from gatewright.policy.load_ledger import LoadLedger
from gatewright.policy.metrics import LOAD_METRICS, Subject, graded, under_load
from gatewright.policy.rules import Rules
from gatewright.policy.summary import summarise
from gatewright.stats.descriptive import percentiles


def subject_of(ledger: LoadLedger, seconds: float, rules: Rules) -> Subject:
    ledger.seconds = seconds
    return Subject(ledger, summarise(ledger), rules)


def figures_of(name: str, subject: Subject) -> Figures:
    ledger, arm = under_load(subject), subject.arm
    read = {metric: LOAD_METRICS[metric].read(subject).value for metric in LOAD_METRICS}
    exact, contains = read["routing.exact"], read["routing.contains"]
    labels = [label for labels in subject.rules.labels.values() for label in labels]
    labels += [label for check in arm.checks.values() for label in check.labels]
    return Figures(
        name=name,
        requests=ledger.planned,
        statuses=Statuses(**ledger.statuses),
        latency_ms=arm.latency_ms,
        first_byte_ms=percentiles(ledger.first_byte_ms),
        first_token_ms=percentiles(ledger.first_token_ms),
        throughput=read["throughput"],
        error_rate=read["error_rate"],
        timeout_rate=read["timeout_rate"],
        routing=None if exact is None or contains is None else Routing(ledger.routed, exact, contains),
        grades={label: graded(label, subject).value for label in dict.fromkeys(labels)},
        scored=arm.scored,
        accepted=arm.accepted,
        quality=arm.quality,
        cost_usd=arm.cost_usd,
    )


def phase_figures(plan: PhasePlan, run: PhaseRun | None, subject: Subject) -> PhaseFigures:
    figures = asdict(figures_of(plan.name, subject))
    return PhaseFigures(**figures, kind=plan.kind, level=plan.level, **(vars(run) if run else {}))


def coverage_of(app_tools: Collection[str] | None, expected: set[str], reached: set[str]) -> Coverage | None:
    if app_tools is None:
        unreached = sorted(expected - reached)
        coverage = Coverage(app_tools=None, not_expected=None, never_reached=unreached, not_listed=None)
        return coverage if expected else None
    listed = set(app_tools)
    return Coverage(
        app_tools=sorted(listed),
        not_expected=sorted(listed - expected),
        never_reached=sorted((listed | expected) - reached),
        not_listed=sorted((expected | reached) - listed)[:MAX_TOOLS],
    )
