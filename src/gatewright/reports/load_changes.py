"""How a phase's figures moved between two load runs, by the heading of their column."""

from operator import attrgetter

from gatewright.core.load import PhaseComparison, PhaseFigures
from gatewright.core.numbers import points

_RELATIVE = {
    "p50": "latency_ms.p50",
    "p95": "latency_ms.p95",
    "p99": "latency_ms.p99",
    "First byte p95": "first_byte_ms.p95",
    "Throughput": "throughput",
}
_IN_POINTS = {
    "Failed": "error_rate",
    "Quality": "quality",
    "Routing exact": "routing.exact",
    "Routing contains": "routing.contains",
}


def change_in(heading: str, pair: PhaseComparison) -> str:
    """Empty where either run lacks the figure, or did not measure the app."""
    path = _RELATIVE.get(heading) or _IN_POINTS.get(heading)
    before, after = (_figure(phase, path) for phase in (pair.baseline, pair.candidate))
    if before is None or after is None:
        return ""
    if heading in _IN_POINTS:
        return f"{points(after - before)} points"
    return f"{points(after / before - 1)}%" if before else ""


def _figure(phase: PhaseFigures | None, path: str | None) -> float | None:
    if not (phase and path) or phase.bottleneck:
        return None
    whole = getattr(phase, path.partition(".")[0])
    return None if whole is None else float(attrgetter(path)(phase))
