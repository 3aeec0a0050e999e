"""Lays out a load's charts. Places are percentages of a drawing whose size only the browser knows."""

from collections.abc import Callable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from gatewright.core.load import Bucket, Load, PhaseFigures
from gatewright.core.numbers import count, duration, percent
from gatewright.reports.load_tables import pace_of

# Of a bucket's width, on each side of its bar.
_BAR_GAP = 0.1
_NAMED_PHASE_WIDTH = 4
_MAX_DOTS = 40


class Series(NamedTuple):
    """`look` is its classes in load.css, and `path` and `dots` are drawn in a square of 100."""

    name: str
    look: str
    path: str
    dots: str = ""


class Chart(NamedTuple):
    title: str
    ticks: list[tuple[float, str]]
    series: list[Series]


class Band(NamedTuple):
    x: float
    width: float
    name: str
    title: str


class Charts:
    def __init__(self, load: Load, phases: Sequence[PhaseFigures]) -> None:
        self._buckets, self._end = load.timeline, load.timeline[-1].end_s
        self.bucket_length = duration(self._buckets[0].end_s * 1000)
        self.charts = [self._latency(), self._throughput(), self._in_flight(), self._quality()]
        step = _round_step(self._end / 6)
        self.times = [(self._x(at * step), f"{at * step:,g} s") for at in range(floor(self._end / step) + 1)]
        self.bands = [band for phase in phases if (band := self._band(phase))]
        self.hints = [(self._x(each.start_s), _hint(each)) for each in self._buckets]
        self.bucket_width = self._x(self._buckets[0].end_s)

    def _latency(self) -> Chart:
        times = [each.latency_ms for each in self._buckets]
        top, ticks = scale(max((each.p99 for each in times if each), default=0), _short_duration)
        series = []
        for rank in ("p99", "p95", "p50"):
            values = [getattr(each, rank) if each else None for each in times]
            series.append(Series(rank, f"line {rank}", *self._line(values, top)))
        if timeouts := sum(each.timeouts for each in self._buckets):
            marks = [1.0 if each.timeouts else 0 for each in self._buckets]
            strip = self._bars([0.96 * mark for mark in marks], marks, 1)
            series.append(Series(f"{count(timeouts, 'timeout')}, not in the lines", "bars failures", strip))
        return Chart("Latency", ticks, series)

    def _throughput(self) -> Chart:
        seconds = self._buckets[0].end_s
        answered = [each.successes / seconds for each in self._buckets]
        ended = [(each.successes + each.failures) / seconds for each in self._buckets]
        top, ticks = scale(max(ended), "{:,g}".format)
        series = [
            Series("answered", "bars", self._bars([0] * len(ended), answered, top)),
            Series("failed", "bars failures", self._bars(answered, ended, top)),
        ]
        return Chart("Requests a second", ticks, series)

    def _in_flight(self) -> Chart:
        peaks = [each.peak_in_flight for each in self._buckets]
        top, ticks = scale(max(*peaks, 4), "{:,g}".format)
        return Chart(
            "In flight", ticks, [Series("peak", "bars flight", self._bars([0] * len(peaks), peaks, top))]
        )

    def _quality(self) -> Chart:
        top, ticks = scale(100, "{:g}%".format)
        means = [None if each.quality is None else 100 * each.quality for each in self._buckets]
        return Chart(
            "Quality", ticks, [Series("mean, with failures as 0", "line quality", *self._line(means, top))]
        )

    def _band(self, phase: PhaseFigures) -> Band | None:
        if phase.started_s is None or phase.ended_s is None:
            return None
        width = self._x(phase.ended_s - phase.started_s)
        name = phase.name if width >= _NAMED_PHASE_WIDTH else ""
        return Band(self._x(phase.started_s), width, name, f"{phase.name}: {pace_of(phase)}")

    def _x(self, seconds: float) -> float:
        return round(100 * seconds / self._end, 2)

    def _line(self, values: Sequence[float | None], top: float) -> tuple[str, str]:
        """The line is level over a pause, and breaks where requests gave no value. Few values get dots."""
        steps, dots, joined, paused = [], [], False, False
        for bucket, value in zip(self._buckets, values, strict=True):
            if value is not None:
                x, y = self._x((bucket.start_s + bucket.end_s) / 2), _y(value, top)
                dots.append(f"M{x} {y}h0")
                onward = f"H{x}V{y}" if paused else f"L{x} {y}"
                steps.append(onward if joined else dots[-1])
            paused = not bucket.sent
            if bucket.sent:
                joined = value is not None
        return "".join(steps), "".join(dots) if len(dots) <= _MAX_DOTS else ""

    def _bars(self, lows: Sequence[float], highs: Sequence[float], top: float) -> str:
        gap = _BAR_GAP * self._buckets[0].end_s
        return "".join(
            f"M{self._x(each.start_s + gap)} {_y(low, top)}V{_y(high, top)}"
            f"H{self._x(each.end_s - gap)}V{_y(low, top)}z"
            for each, low, high in zip(self._buckets, lows, highs, strict=True)
            if high > low
        )


def _y(value: float, top: float) -> float:
    return round(100 - 100 * value / top, 2)


def _round_step(least: float) -> float:
    unit = 10.0 ** floor(log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)


def scale(highest: float, write: Callable[[float], str]) -> tuple[float, list[tuple[float, str]]]:
    """The value at the top of a chart, and its ticks. With nothing to show it has none."""
    if highest <= 0:
        return 1, []
    step = _round_step(highest / 5)
    steps = ceil(highest / step)
    return step * steps, [(_y(at, steps), write(at * step)) for at in range(steps + 1)]


def _short_duration(milliseconds: float) -> str:
    return f"{milliseconds / 1000:,g} s" if milliseconds >= 1000 else f"{milliseconds:g} ms"


def _hint(bucket: Bucket) -> str:
    lines = [
        f"{bucket.start_s:,.1f} to {bucket.end_s:,.1f} s",
        f"{bucket.sent:,} sent, of which {bucket.timeouts:,} timed out; {bucket.peak_in_flight:,} in flight",
        f"{bucket.successes:,} answered, {bucket.failures:,} failed",
    ]
    if times := bucket.latency_ms:
        lines.append(f"p50 {duration(times.p50)}, p95 {duration(times.p95)}, p99 {duration(times.p99)}")
    if bucket.quality is not None:
        lines.append(f"quality {percent(bucket.quality)}")
    return "\n".join(lines)
