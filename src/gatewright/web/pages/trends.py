"""Lays out quality and cost over a suite's runs. Places are percentages of the drawing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gatewright.core.numbers import dollars, percent
from gatewright.reports.load_charts import scale
from gatewright.store.rows import Headline
from gatewright.web.pages.rendering import when


class Point(NamedTuple):
    x: float
    y: float
    run: Headline
    hint: str


class Trend(NamedTuple):
    title: str
    ticks: list[tuple[float, str]]
    points: list[Point]
    path: str


def trends(runs: Sequence[Headline]) -> list[Trend]:
    """`runs` come oldest first, and stand evenly spaced. One without a figure leaves a gap in the line."""
    costs = [None if run.cost_per_trial_usd is None else 1000 * run.cost_per_trial_usd for run in runs]
    highest = max(filter(None, costs), default=1)
    return [
        _trend("Quality", runs, [run.quality for run in runs], scale(1, "{:.0%}".format), percent),
        _trend("Cost of 1,000 answers", runs, costs, scale(highest, "${:,g}".format), dollars),
    ]


def _trend(
    title: str,
    runs: Sequence[Headline],
    values: Sequence[float | None],
    axis: tuple[float, list[tuple[float, str]]],
    write: Callable[[float], str],
) -> Trend:
    (top, ticks), points, path, joined = axis, [], "", False
    for at, (run, value) in enumerate(zip(runs, values, strict=True)):
        if value is not None:
            x, y = round(100 * (at + 0.5) / len(runs), 2), round(100 - 100 * value / top, 2)
            points.append(Point(x, y, run, f"{when(run.started_at)}: {write(value)}, {run.outcome}"))
            path += f"{'L' if joined else 'M'}{x} {y}"
        joined = value is not None
    return Trend(title, ticks, points, path)
