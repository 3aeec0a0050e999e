"""What production is held to: shares, and cost and latency against the days before."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import TYPE_CHECKING, NamedTuple

from gatewright.monitor.figures import CHECK, JUDGEABLE, Figures, Rate
from gatewright.monitor.findings import Question, Reading, chance_of_fall, chance_of_shortfall
from gatewright.monitor.tallies import ByVersion
from gatewright.stats.normal import chance_below

if TYPE_CHECKING:
    from gatewright.monitor.watch import Watch

QUALITY = "quality"


class _Default(NamedTuple):
    least: float
    topic: str


RATES = {
    "completion": _Default(0.95, QUALITY),
    "valid_output": _Default(0.99, QUALITY),
    "accepted": _Default(0.9, QUALITY),
    "judged": _Default(0.8, QUALITY),
    "approval": _Default(0.7, QUALITY),
    "scored": _Default(0.95, "evidence"),
    "verdicts": _Default(0.9, "evidence"),
    "attribution": _Default(0.99, "evidence"),
    "telemetry": _Default(0.95, "evidence"),
    "fallback": _Default(0.95, "fallback"),
}
# An app that has never reported these is not held to them unasked.
_OPTIONAL_FIELDS = ("attribution", "telemetry")


@dataclass(frozen=True)
class Window:
    """`earlier` is what its cost and latency are compared with."""

    name: str
    by_version: ByVersion
    figures: Figures
    earlier: Figures


def objectives(watch: "Watch", windows: Sequence[Window], drifting: Collection[str]) -> Iterator[Question]:
    """`drifting` names what is held to a reference. That replaces a guess at what is good enough."""
    settings, whole = watch.settings, windows[-1]
    referenced = {
        "accepted": "accepted" in drifting,
        "judged": all(name in drifting for name in watch.judges),
    }
    checked, judgeable = whole.figures.rate("scored").known > 0, JUDGEABLE in whole.figures
    needed = {"completion": True, "scored": checked, "verdicts": judgeable and not checked}
    for name, (least, topic) in RATES.items():
        seen = whole.figures.rate(name)
        usual = seen.known > 0 and not referenced.get(name)
        if name in _OPTIONAL_FIELDS:
            usual = seen.good + whole.earlier.rate(name).good > 0
        required = name in settings.objectives or needed.get(name, False)
        if (usual or required) and (limit := settings.objectives.get(name, least)) is not None:
            yield Question(name, topic, _shares(windows, name, limit), required=required)
    for name, criterion in watch.checks.items():
        applies = judgeable if name in watch.judges else whole.figures.rate(CHECK + name).known > 0
        if (applies or name in settings.objectives) and (
            limit := settings.objectives.get(name, criterion.gate)
        ):
            yield Question(name, QUALITY, _shares(windows, CHECK + name, limit), required=True)
    if (ratio := settings.max_cost_ratio) and whole.figures.priced:
        yield Question("cost", "cost", [_cost(each, ratio, settings.min_count) for each in windows], "usd")
    if (ratio := settings.max_p95_ratio) and whole.figures.p95:
        yield Question("p95", "latency", [_p95(each, ratio, settings.min_count) for each in windows], "ms")


def _shares(windows: Sequence[Window], name: str, least: float) -> list[Reading]:
    rates = ((window.name, window.figures.rate(name)) for window in windows)
    return [
        Reading(span, seen.known, seen.share, least, chance_of_shortfall(seen, least)) for span, seen in rates
    ]


def _cost(window: Window, ratio: float, min_count: int) -> Reading:
    now, earlier = window.figures, window.earlier
    reading = Reading(window.name, now.priced, now.mean_cost, None)
    if now.mean_cost is not None and earlier.mean_cost is not None and earlier.priced >= min_count:
        reading.limit = ratio * earlier.mean_cost
        if (excess := now.mean_cost - reading.limit) > 1e-12:
            error = sqrt(now.variance_of_mean_cost + ratio**2 * earlier.variance_of_mean_cost)
            reading.chance = chance_below(-excess / error if error else -inf)
    return reading


def _p95(window: Window, ratio: float, min_count: int) -> Reading:
    """The p95 is over its limit if under 95% of the records are within it."""
    now, usual = window.figures, window.earlier.p95
    reading = Reading(window.name, now.within(0).known, now.p95, None)
    if usual is not None and (timed := window.earlier.within(0).known) >= min_count:
        reading.limit = ratio * usual
        reading.chance = chance_of_fall(now.within(reading.limit), Rate(timed * 95 // 100, timed))
    return reading
