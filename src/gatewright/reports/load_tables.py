"""A load run's figures as tables. Timeouts stand beside every percentile, which leaves them out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gatewright.core.figures import Difference, Percentiles
from gatewright.core.load import Coverage, Figures, PhaseComparison, PhaseFigures, QualityStep
from gatewright.core.numbers import count, dollars, duration, per_second, percent, points
from gatewright.core.result import Result
from gatewright.core.text import shortened
from gatewright.reports.load_changes import change_in
from gatewright.reports.tables import Row, Table, Tone, bounds, table

_NAMED_TOOLS = 30
_NONE = "-"

# An empty cell does not apply, and a column of them is left out.
Columns = dict[str, Callable[[Any], str]]


class LoadOutline:
    """What the views say of a load run, or of two that are compared."""

    def __init__(self, result: Result) -> None:
        load = result.load
        failing = {gate.phase for gate in result.gates if gate.passed is False}
        tones = [_tone(phase, phase.name in failing) for phase in result.phases]
        phases: list[Figures] = [*result.phases, *([load.overall] if load and len(tones) > 1 else [])]
        ran = [phase for phase in phases if phase.requests]
        self.trend = load.quality_trend.statement if load else ""
        self.coverage = list(_coverage(load.coverage)) if load and load.coverage else []
        self.phases = _table("Phases", "Phase", phases, _PHASES, tones)
        self.streams = _table("Streaming", "Phase", [each for each in ran if _streamed(each)], _STREAMS)
        self.answers = _table("Answers", "Phase", ran, _answers(ran))
        self.generator = _table(
            "Load generator", "Phase", [each for each in result.phases if each.requests], _GENERATOR
        )
        expected, called = (load.by_expected_tool, load.by_called_tool) if load else ([], [])
        self.expected_tools = _tools_table("By expected tool", expected)
        # Where every request was routed right, the second table would repeat the first.
        self.called_tools = _tools_table("By called tool", [] if called == expected else called)
        header = ("Phases", "Shared cases", "With failures", "Answers only")
        self.steps = table(
            "Quality as load rose", header, load.quality_trend.steps if load else [], _step_row
        )
        pairs = result.load_comparison
        both = [phase for pair in pairs for phase in (pair.baseline, pair.candidate) if phase]
        self.compared = [
            _compared("Phases compared", pairs, _PHASES | _FIRST_P95),
            _compared("Answers compared", pairs, _answers(both)),
        ]


def pace_of(phase: PhaseFigures) -> str:
    wording = {"batch": "batches of {}", "concurrency": "{} at once", "rate": "{} a second"}
    return wording[phase.kind].format(f"{phase.level:,g}")


def _table(
    title: str, first: str, items: Sequence[Figures], columns: Columns, tones: Sequence[Tone] = ()
) -> Table:
    cells = {heading: [read(item) for item in items] for heading, read in columns.items()}
    cells = {first: [item.name for item in items]} | {name: each for name, each in cells.items() if any(each)}
    rows = [
        Row([cell or _NONE for cell in row], tones[at] if at < len(tones) else "plain")
        for at, row in enumerate(zip(*cells.values(), strict=True))
    ]
    return Table(title, list(cells), rows, len(rows))


def _tools_table(title: str, tools: Sequence[Figures]) -> Table:
    return _table(title, "Tool", tools, _TOOLS | _answers(tools) | _THROUGHPUT)


def _tone(phase: PhaseFigures, failing: bool) -> Tone:
    return "warn" if phase.bottleneck or not phase.requests else "bad" if failing else "plain"


def _streamed(figures: Figures) -> bool:
    return bool(figures.first_byte_ms or figures.first_token_ms)


def _requests(figures: Figures) -> str:
    unstarted = isinstance(figures, PhaseFigures) and figures.started_s is None
    return "not run" if unstarted else f"{figures.requests:,}"


def _failed(figures: Figures) -> str:
    failed = figures.requests - figures.statuses.success
    return f"{failed:,} ({percent(figures.error_rate)})" if failed else "0" if figures.requests else ""


def _quality(figures: Figures) -> str:
    unscored = figures.requests - figures.scored
    missing = f" ({unscored:,} missing)" if unscored else ""
    return percent(figures.quality) + missing if figures.requests else ""


def _times(prefix: str, times: Callable[[Figures], Percentiles | None]) -> dict[str, Callable[[Any], str]]:
    def column(rank: str) -> Callable[[Figures], str]:
        return lambda figures: duration(getattr(known, rank)) if (known := times(figures)) else ""

    return {f"{prefix}{rank}": column(rank) for rank in ("p50", "p95", "p99")}


def _answers(items: Sequence[Figures]) -> dict[str, Callable[[Any], str]]:
    def grade(label: str) -> Callable[[Figures], str]:
        return lambda figures: "" if (share := figures.grades.get(label)) is None else percent(share)

    labels = dict.fromkeys(label for item in items for label in item.grades)
    priced = any(item.cost_usd is not None for item in items)
    return {
        "Quality": _quality,
        **_ROUTING,
        **{f"Graded {label}": grade(label) for label in labels},
        "Cost": lambda figures: dollars(figures.cost_usd) if priced else "",
    }


_PACE: Columns = {"Load": lambda figures: pace_of(figures) if isinstance(figures, PhaseFigures) else ""}
_TIMEOUTS: Columns = {"Timeouts": lambda figures: f"{figures.statuses.timeout:,}" if figures.requests else ""}
_THROUGHPUT: Columns = {
    "Throughput": lambda figures: per_second(figures.throughput) if figures.requests else ""
}
_ROUTING: Columns = {
    "Routing exact": lambda figures: percent(figures.routing.exact) if figures.routing else "",
    "Routing contains": lambda figures: percent(figures.routing.contains) if figures.routing else "",
}
_TOOLS: Columns = {
    "Requests": _requests,
    **_times("", lambda figures: figures.latency_ms),
    **_TIMEOUTS,
    "Failed": _failed,
}
_PHASES = {**_PACE, **_TOOLS, **_THROUGHPUT}
_STREAMS = {
    **_times("First byte ", lambda figures: figures.first_byte_ms),
    **_times("First token ", lambda figures: figures.first_token_ms),
    **_TIMEOUTS,
}
_GENERATOR: Columns = {
    "Took": lambda phase: duration((phase.ended_s - phase.started_s) * 1000),
    "Peak in flight": lambda phase: f"{phase.peak_in_flight:,}",
    "Lag p95": lambda phase: duration(phase.lag_p95_ms),
    "Kept up": lambda phase: "no" if phase.bottleneck else "yes",
}
_FIRST_P95: Columns = {"First byte p95": _STREAMS["First byte p95"]}


def _compared(title: str, pairs: Sequence[PhaseComparison], columns: Columns) -> Table:
    """Three rows a phase: before, after and the change."""
    phases = [phase for pair in pairs for phase in (pair.baseline, pair.candidate) if phase]
    columns = {heading: read for heading, read in columns.items() if any(map(read, phases))}
    rows = []
    for pair in pairs:
        for run, phase in (("baseline", pair.baseline), ("candidate", pair.candidate)):
            remark = " (no such phase)" if not phase else " (generator behind)" if phase.bottleneck else ""
            cells = [(read(phase) if phase else "") or _NONE for read in columns.values()]
            rows.append(Row([pair.name, run + remark, *cells], _tone(phase, False) if phase else "warn"))
        rows.append(Row([pair.name, "change", *(change_in(heading, pair) for heading in columns)]))
    return Table(title, ("Phase", "Run", *columns), rows, len(rows))


def _step_row(step: QualityStep) -> Row:
    def change(difference: Difference | None) -> str:
        return f"{points(difference.delta)} points ({bounds(difference)})" if difference else _NONE

    fewer = f" on {count(step.answered_cases, 'case')}" if 0 < step.answered_cases < step.cases else ""
    phases = f"{step.lighter} to {step.heavier}"
    return Row((phases, f"{step.cases:,}", change(step.with_failures), change(step.answers_only) + fewer))


def _coverage(coverage: Coverage) -> Iterator[str]:
    gaps = {
        "Tools that no case expects": coverage.not_expected,
        "Tools never reached": coverage.never_reached,
        "Tools that the app does not list": coverage.not_listed,
    }
    for title, tools in gaps.items():
        if tools:
            more = f" and {len(tools) - _NAMED_TOOLS:,} more" if len(tools) > _NAMED_TOOLS else ""
            yield f"{title}: {', '.join(shortened(tool, 60) for tool in tools[:_NAMED_TOOLS])}{more}."
    if not any(gaps.values()):
        listed = "tool of the app is expected by a case, and" if coverage.app_tools else "expected tool"
        yield f"Every {listed} was reached."
