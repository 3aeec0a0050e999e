"""Several candidates side by side: the ranking, and where each stands on quality and cost."""

from math import ceil, floor, log10
from typing import NamedTuple

from gatewright.core.numbers import dollars, duration, percent, points, setting
from gatewright.core.result import Ranked, Result
from gatewright.core.text import shortened
from gatewright.core.trial import BASELINE
from gatewright.reports.tables import Row, Table, Tone, bounds, table, tone_of

HEIGHT = 260
_LINE = 15
_MAX_TICKS = 5
_MAX_NAME = 24
# Shares of the plot's width: what the cost axis takes, alone and beside candidates whose cost is unknown.
_COST_AXIS, _SHORT_COST_AXIS = 0.88, 0.62
_NAME_WIDTH = 0.15


def ranking_table(result: Result) -> Table:
    ranking = result.ranking if len(result.ranking) > 1 else []
    header = ("Candidate", "Verdict", "Utility", "Quality", "Change", "Cost", "p95", "Failed gates")
    full = table("Ranking", header, ranking, _row)
    needed = [at for at in range(len(header)) if any(row.cells[at] for row in full.rows)]
    rows = [Row([cells[at] for at in needed], tone) for cells, tone in full.rows]
    return full._replace(header=[header[at] for at in needed], rows=rows)


def _row(each: Ranked) -> Row:
    change = each.difference
    cells = (
        each.name,
        each.outcome,
        f"{each.utility.value:.3f}" if each.utility else "",
        percent(each.quality),
        f"{points(change.delta)} ({bounds(change)})" if change else "",
        dollars(each.cost_usd),
        duration(each.latency_p95_ms),
        ", ".join(each.failed_gates),
    )
    return Row(cells, tone_of(each))


class Point(NamedTuple):
    """`x` is a share of the plot's width; the others are pixels from its top. `span` is the interval."""

    name: str
    title: str
    tone: Tone
    x: float
    y: int
    span: tuple[int, int] | None
    name_y: int


class Plot:
    """An arm whose cost is unknown stands apart, right of `unknown_from`, and never at a cost of 0."""

    def __init__(self, result: Result) -> None:
        arms = result.distinct_arms
        baseline = arms[BASELINE].quality if BASELINE in arms else None
        self._qualities = {name: arm.quality for name, arm in arms.items() if arm.quality is not None}
        self._costs = {name: arms[name].cost_usd for name in self._qualities}
        self._tones = {each.name: tone_of(each) for each in result.ranking}
        self._spans = {
            each.name: (min(1.0, baseline + change.high), max(0.0, baseline + change.low))
            for each in result.ranking
            if baseline is not None and (change := each.difference)
        }
        ends = [*self._qualities.values(), *(end for span in self._spans.values() for end in span)]
        self._quality_ticks = _round_values(min(ends, default=0), max(ends, default=1))
        known = [cost for cost in self._costs.values() if cost is not None]
        self._cost_ticks = _round_values(0, max(known)) if known else []
        self.unknown = [name for name, cost in self._costs.items() if cost is None]
        self._cost_width = _SHORT_COST_AXIS if self.unknown else _COST_AXIS
        self.unknown_from = self._cost_width + 0.1 if known else 0.0
        self.baseline_y = None if baseline is None else self._y(baseline)

    @property
    def quality_ticks(self) -> list[tuple[int, str]]:
        return [(self._y(tick), f"{setting(tick)}%") for tick in self._quality_ticks if 0 <= tick <= 1]

    @property
    def cost_ticks(self) -> list[tuple[float, str]]:
        return [(self._x_of_cost(tick), dollars(tick)) for tick in self._cost_ticks]

    @property
    def points(self) -> list[Point]:
        """From the top down, with each name moved clear of those above it."""
        placed: list[Point] = []
        for name, quality in sorted(self._qualities.items(), key=lambda each: -each[1]):
            x, y, span, cost = self._x(name), self._y(quality), self._spans.get(name), self._costs[name]
            name_y = max([y, *(other.name_y + _LINE for other in placed if abs(other.x - x) < _NAME_WIDTH)])
            title = f"{name}: quality {percent(quality)}, cost {dollars(cost)}"
            ends = (self._y(span[0]), self._y(span[1])) if span else None
            placed.append(
                Point(shortened(name, _MAX_NAME), title, self._tones.get(name, "plain"), x, y, ends, name_y)
            )
        return placed

    def _x(self, name: str) -> float:
        if (cost := self._costs[name]) is not None:
            return self._x_of_cost(cost)
        return self.unknown_from + (1 - self.unknown_from) * (self.unknown.index(name) + 0.3) / len(
            self.unknown
        )

    def _x_of_cost(self, cost: float) -> float:
        return 0.02 + (self._cost_width - 0.02) * cost / self._cost_ticks[-1]

    def _y(self, quality: float) -> int:
        low, high = self._quality_ticks[0], self._quality_ticks[-1]
        return round(HEIGHT * (high - quality) / (high - low))


def _round_values(low: float, high: float) -> list[float]:
    """Two or more, evenly spaced, from at most `low` to at least `high`."""
    least = (high - low if high - low > 1e-9 else 0.05) / _MAX_TICKS
    power = 10.0 ** floor(log10(least))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
    first, last = floor(low / step + 1e-9), ceil(high / step - 1e-9)
    return [round(index * step, 12) for index in range(first, max(last, first + 1) + 1)]
