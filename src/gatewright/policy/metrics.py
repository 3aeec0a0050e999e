"""What a gate can be set on, and how far missing values could move it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import fsum, inf
from typing import Literal

from gatewright.core.result import Arm, Unit
from gatewright.policy.ledger import Column, Ledger, known
from gatewright.policy.load_ledger import LoadLedger
from gatewright.policy.rules import Rules
from gatewright.policy.summary import known_costs, text_scores
from gatewright.stats.descriptive import mean, percentile

GRADES, HUMAN = "grades.", "human."
RELIABILITY, TEXT_QUALITY = "browser_reliability", "text_quality"


@dataclass(frozen=True)
class Reading:
    """`value` is over the `known` of `total` trials. Whatever the rest hold, it lies from `low` to `high`."""

    known: int
    total: int
    value: float | None = None
    low: float = 0.0
    high: float = inf
    count: int | None = None


@dataclass(frozen=True)
class Subject:
    """The arm that is read."""

    ledger: Ledger
    arm: Arm
    rules: Rules


@dataclass(frozen=True)
class Metric:
    """A rate lies in [0, 1]. `bound` is the side on which it is naturally limited; None for either."""

    unit: Unit
    bound: Literal["min", "max"] | None
    read: Callable[[Subject], Reading]

    @property
    def is_rate(self) -> bool:
        return self.unit == "rate"


def rate(hits: int, known: int, total: int) -> Reading:
    if not known:
        return Reading(0, total)
    return Reading(known, total, hits / known, hits / total, (hits + total - known) / total, hits)


def share_of_ones(values: Sequence[float]) -> Reading:
    return rate(values.count(1.0), len(known(values)), len(values))


def _quality(subject: Subject) -> Reading:
    low, high = (mean(subject.ledger.by_case(Column.QUALITY, fill)) or 0.0 for fill in (0.0, 1.0))
    return Reading(subject.arm.scored, subject.arm.planned, subject.arm.quality, low, high)


def _completion(subject: Subject) -> Reading:
    ledger = subject.ledger
    return rate(ledger.completed, ledger.completed + ledger.failed, ledger.planned)


def _text_quality(subject: Subject) -> Reading:
    scores = text_scores(subject.ledger)
    if not (given := known(scores)):
        return Reading(0, len(scores))
    low = fsum(given) / len(scores)
    return Reading(len(given), len(scores), mean(given), low, low + 1 - len(given) / len(scores))


def _accepted(subject: Subject) -> Reading:
    return share_of_ones(subject.ledger.column(Column.ACCEPTED))


def _telemetry(subject: Subject) -> Reading:
    return rate(subject.ledger.with_usage, subject.arm.completed, subject.arm.completed)


def _attribution(subject: Subject) -> Reading:
    return rate(subject.ledger.with_model, subject.arm.completed, subject.arm.completed)


def _invalid_structure(subject: Subject) -> Reading:
    counts = {True: 0, False: 0}
    for (names, valid), count in subject.ledger.structure_by_checks.items():
        if not subject.rules.structure_checks.isdisjoint(names):
            counts[valid] += count
    return rate(
        counts[False], sum(counts.values()), subject.ledger.planned_with(subject.rules.structure_checks)
    )


def graded(label: str, subject: Subject) -> Reading:
    """The share of judged trials that got `label`. A failed trial has no label, and is not missing one."""
    declared = [name for name, labels in subject.rules.labels.items() if label in labels]
    judges = frozenset(declared or (name for name, check in subject.arm.checks.items() if check.labels))
    hits = others = 0
    for (checks, labels), trials in subject.ledger.gradings.items():
        given = [dict(labels or ()).get(name) for name in checks if name in judges]
        if label in given:
            hits += trials
        elif given and (labels is None or None not in given):
            others += trials
    return rate(hits, hits + others, subject.ledger.planned_with(judges))


def _rated(dimension: str, subject: Subject) -> Reading:
    ledger = subject.ledger
    full, lower = ledger.ratings[dimension, True], ledger.ratings[dimension, False]
    return rate(full, full + lower, ledger.planned - ledger.failed)


def _timing(times: Callable[[Ledger], Sequence[float]], percent: int, subject: Subject) -> Reading:
    """The target's own failures have no time to give. Any other trial without one could have taken any."""
    taken = times(subject.ledger)
    return timing(taken, subject.ledger.planned - subject.ledger.failed - len(taken), percent)


def timing(times: Sequence[float], absent: int, percent: int) -> Reading:
    ordered, total = sorted(times), len(times) + absent
    if not ordered:
        return Reading(0, total)
    low, high = percentile([0.0] * absent + ordered, percent), percentile(ordered + [inf] * absent, percent)
    return Reading(len(ordered), total, percentile(ordered, percent), low, high)


def _cost_per(units: int, undecided_units: int, ledger: Ledger) -> Reading:
    costs = known_costs(ledger)
    if not costs:
        return Reading(0, ledger.planned)
    spent, most_units = fsum(costs), units + undecided_units
    value = spent / units if units else None
    high = value if value is not None and len(costs) == ledger.planned else inf
    return Reading(len(costs), ledger.planned, value, spent / most_units if most_units else inf, high)


def _cost_per_trial(subject: Subject) -> Reading:
    # An outage is often free, and must not bring the mean down.
    priced = len(known(subject.ledger.column(Column.COST)))
    return _cost_per(priced, subject.ledger.planned - priced, subject.ledger)


def _cost_per_accepted(subject: Subject) -> Reading:
    accepted = _accepted(subject)
    return _cost_per(subject.arm.accepted, accepted.total - accepted.known, subject.ledger)


def under_load(subject: Subject) -> LoadLedger:
    """Requests that were not made under load have none of its figures."""
    ledger = subject.ledger
    return ledger if isinstance(ledger, LoadLedger) else LoadLedger(ledger.plan)


def _error_rate(subject: Subject) -> Reading:
    ledger = under_load(subject)
    return rate(ledger.failed, ledger.completed + ledger.failed, ledger.planned)


def _timeout_rate(subject: Subject) -> Reading:
    ledger = under_load(subject)
    return rate(sum(ledger.timed_out), ledger.completed + ledger.failed, ledger.planned)


def _throughput(subject: Subject) -> Reading:
    ledger = under_load(subject)
    if not (ledger.planned and ledger.seconds > 0):
        return Reading(0, ledger.planned)
    value, most = ledger.completed / ledger.seconds, (ledger.planned - ledger.failed) / ledger.seconds
    return Reading(ledger.completed + ledger.failed, ledger.planned, value, value, most)


def _routing(exact: bool, subject: Subject) -> Reading:
    ledger = under_load(subject)
    return rate(ledger.routed_exactly if exact else ledger.routed_among_others, ledger.routed, ledger.routed)


TIMES: dict[str, Callable[[Ledger], Sequence[float]]] = {
    "latency_ms": lambda ledger: known(ledger.column(Column.LATENCY)),
    "first_byte_ms": lambda ledger: ledger.first_byte_ms,
    "first_token_ms": lambda ledger: ledger.first_token_ms,
}

TIME_METRICS: Mapping[str, Metric] = {
    f"{name}.p{percent}": Metric("ms", "max", partial(_timing, times, percent))
    for name, times in TIMES.items()
    for percent in (50, 95, 99)
}

GATE_METRICS: Mapping[str, Metric] = {
    "completion": Metric("rate", "min", _completion),
    "accepted": Metric("rate", "min", _accepted),
    "quality": Metric("rate", "min", _quality),
    RELIABILITY: Metric("rate", "min", _completion),
    TEXT_QUALITY: Metric("rate", "min", _text_quality),
    "telemetry": Metric("rate", "min", _telemetry),
    "attribution": Metric("rate", "min", _attribution),
    "invalid_structure": Metric("rate", "max", _invalid_structure),
    **TIME_METRICS,
    "cost_usd": Metric("usd", "max", _cost_per_trial),
    "cost_per_accepted_usd": Metric("usd", "max", _cost_per_accepted),
}

LOAD_METRICS: Mapping[str, Metric] = {
    "error_rate": Metric("rate", "max", _error_rate),
    "timeout_rate": Metric("rate", "max", _timeout_rate),
    "throughput": Metric("per_s", "min", _throughput),
    "routing.exact": Metric("rate", "min", partial(_routing, True)),
    "routing.contains": Metric("rate", "min", partial(_routing, False)),
}


def metric_named(name: str) -> Metric | None:
    """One of those above, or a share: given a judge's label (`grades.X`), or full marks (`human.X`)."""
    if name.startswith(HUMAN):
        return Metric("rate", "min", partial(_rated, name.removeprefix(HUMAN)))
    if name.startswith(GRADES) and name != GRADES:
        return Metric("rate", None, partial(graded, name.removeprefix(GRADES)))
    return GATE_METRICS.get(name) or LOAD_METRICS.get(name)
