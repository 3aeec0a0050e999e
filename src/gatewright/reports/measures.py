"""The figures of each arm, side by side."""

from collections.abc import Callable
from typing import NamedTuple

from gatewright.core.numbers import UNKNOWN, count, dollars, duration, percent, share
from gatewright.core.result import Arm
from gatewright.reports.tables import Row, Table, arm_title, table


class Reading(NamedTuple):
    """`text` is empty where the measure does not apply to the arm."""

    value: float | None
    text: str
    detail: str = ""


class Measure(NamedTuple):
    """`full` is the value that fills a bar."""

    name: str
    readings: dict[str, Reading]
    full: float


def measures(arms: dict[str, Arm]) -> list[Measure]:
    def measure(name: str, read: Callable[[Arm], Reading], full: float | None = None) -> Measure:
        readings = {key: read(arm) for key, arm in arms.items()}
        return Measure(name, readings, full or max(reading.value or 0 for reading in readings.values()))

    if not arms:
        return []
    found = [
        measure("Quality", _quality, 1),
        measure("Accepted", _accepted, 1),
        measure("Cost", _cost),
        measure("Latency p95", _latency),
    ]
    if any(arm.browser for arm in arms.values()):
        found[:0] = [
            measure("Browser reliability", _reliability, 1),
            measure("Text quality", _text_quality, 1),
        ]
    if any(arm.judge_calls for arm in arms.values()):
        found.append(measure("Judge cost", _judge_cost))
    if any(arm.utility for arm in arms.values()):
        found.append(measure("Utility", _utility, 1))
    return found


def measures_table(arms: dict[str, Arm]) -> Table:
    def row(measure: Measure) -> Row:
        cells = (f"{text} ({detail})" if detail else text for _, text, detail in measure.readings.values())
        return Row([measure.name, *cells])

    header = ["", *(f"{arm_title(name)}: {arm.label}" for name, arm in arms.items())]
    return table("Figures", header, measures(arms), row)


def _quality(arm: Arm) -> Reading:
    return Reading(arm.quality, percent(arm.quality), f"{share(arm.scored, arm.planned)} trials scored")


def _reliability(arm: Arm) -> Reading:
    if not (flows := arm.browser):
        return Reading(None, "")
    detail = f"{share(flows.got_through, flows.tried)} flows got through"
    return Reading(flows.reliability, percent(flows.reliability), detail)


def _text_quality(arm: Arm) -> Reading:
    if not (flows := arm.browser):
        return Reading(None, "")
    detail = f"{flows.text_scored:,} scored of the {flows.got_through:,} that got through"
    return Reading(flows.text_quality, percent(flows.text_quality), detail)


def _accepted(arm: Arm) -> Reading:
    rate = arm.accepted_rate
    if rate is None:
        return Reading(None, UNKNOWN)
    detail = f"{count(arm.accepted, 'trial')}; {percent(rate.low)} to {percent(rate.high)}"
    return Reading(rate.value, percent(rate.value), detail)


def _cost(arm: Arm) -> Reading:
    each = arm.cost_per_accepted_usd
    return Reading(arm.cost_usd, dollars(arm.cost_usd), f"{dollars(each)} per accepted" if each else "")


def _judge_cost(arm: Arm) -> Reading:
    if not arm.judge_calls:
        return Reading(None, "no calls")
    return Reading(arm.judge_cost_usd, dollars(arm.judge_cost_usd), count(arm.judge_calls, "call"))


def _latency(arm: Arm) -> Reading:
    latency = arm.latency_ms
    if latency is None:
        return Reading(None, UNKNOWN)
    left_out = (
        f"; {arm.planned - latency.count:,} of {arm.planned:,} not timed"
        if latency.count < arm.planned
        else ""
    )
    detail = f"p50 {duration(latency.p50)}, p99 {duration(latency.p99)}{left_out}"
    return Reading(latency.p95, duration(latency.p95), detail)


def _utility(arm: Arm) -> Reading:
    utility = arm.utility
    if utility is None:
        return Reading(None, "")
    terms = {
        "quality": utility.quality,
        "completion": utility.completion,
        "cost": utility.cost_efficiency,
        "latency": utility.latency_efficiency,
    }
    detail = ", ".join(f"{name} {value:.2f}" for name, value in terms.items() if value is not None)
    return Reading(utility.value, f"{utility.value:.3f}", detail)
