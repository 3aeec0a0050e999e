"""Production: objectives, drift, alerts, and the last days by the hour."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from gatewright.core.numbers import count, dollars, duration, percent
from gatewright.monitor.overview import Hour, overview
from gatewright.monitor.summary import OUTCOMES, STANDINGS, remarks
from gatewright.monitor.tallies import HOUR
from gatewright.reports.load_charts import scale
from gatewright.web.access import Reader
from gatewright.web.pages.rendering import render, when
from gatewright.web.watching import OnWatch

router = APIRouter()


class _Series(NamedTuple):
    title: str
    field: str
    tick: str
    write: Callable[[float], str]
    top: float | None = None


class Chart(NamedTuple):
    """Places are percentages of the drawing. An hour without a value leaves a gap in the line."""

    title: str
    ticks: list[tuple[float, str]]
    path: str
    hints: list[tuple[float, str]]
    step: float


_SERIES = (
    _Series("Passed the checks", "accepted", "{:.0%}", percent, 1),
    _Series("Passed the judge, of its sample", "judged", "{:.0%}", percent, 1),
    _Series("Completion", "completion", "{:.0%}", percent, 1),
    _Series("Records", "records", "{:,g}", lambda number: count(int(number), "record")),
    _Series("p95 latency, ms", "p95_ms", "{:,g}", duration),
    _Series("Mean cost", "mean_cost_usd", "${:,g}", dollars),
)


@router.get("/monitoring")
def monitoring(request: Request, person: Reader, watch: OnWatch) -> Response:
    seen = overview(watch)
    charts = [chart for series in _SERIES if seen.hours and (chart := _chart(series, seen.hours)).hints]
    words = {"outcomes": OUTCOMES, "standings": STANDINGS, "remarks": list(remarks(seen.status))}
    return render(request, "monitoring.html", person, 200, seen=seen, charts=charts, **words)


def _chart(series: _Series, hours: Sequence[Hour]) -> Chart:
    values = {hour.start: value for hour in hours if (value := getattr(hour, series.field)) is not None}
    top, ticks = scale(series.top or max(values.values(), default=0), series.tick.format)
    first, path, hints = hours[0].start, "", []
    step = 100 * HOUR / (hours[-1].start + HOUR - first)
    for start, value in values.items():
        left, y = step * (start - first) / HOUR, 100 - 100 * value / top
        path += f"{'L' if start - HOUR in values else 'M'}{left:.2f} {y:.2f}h{step:.2f}"
        hints.append((round(left, 2), f"{when(start)}: {series.write(value)}"))
    return Chart(series.title, ticks, path, hints, round(step, 2))
