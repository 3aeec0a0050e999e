"""A result's lists as tables of plain text, worded once for the terminal, Markdown and HTML."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from gatewright.core.numbers import count, gate_figure, gate_limit, percent, points, score, setting, share
from gatewright.core.result import Arm, CheckSummary, Comparison, Difference, Gate, Problem, Route, Slice
from gatewright.core.text import shortened
from gatewright.reports.highlights import Highlights

Tone = Literal["good", "bad", "warn", "plain"]
T = TypeVar("T")

_GATE_STATES: dict[bool | None, tuple[str, Tone]] = {
    True: ("passed", "good"),
    False: ("failed", "bad"),
    None: ("undecided", "warn"),
}


class Row(NamedTuple):
    cells: Sequence[str]
    tone: Tone = "plain"


class Table(NamedTuple):
    """`total` also counts rows that were left out."""

    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    total: int

    def first(self, limit: int) -> "Table":
        return self._replace(rows=self.rows[:limit])

    @property
    def rest(self) -> str:
        left_out = self.total - len(self.rows)
        return f"and {left_out:,} more" if left_out > 0 else ""


def table(title: str, header: Sequence[str], items: Iterable[T], row: Callable[[T], Row]) -> Table:
    rows = [row(item) for item in items]
    return Table(title, header, rows, len(rows))


def gates_table(gates: list[Gate]) -> Table:
    unmet_first = sorted(gates, key=lambda gate: (gate.passed is not False, gate.passed is True))
    return table("Gates", ("Gate", "Result", "Value", "Needs"), unmet_first, gate_row)


def gate_row(gate: Gate) -> Row:
    state, tone = _GATE_STATES[gate.passed]
    needs = gate_limit(gate)
    if gate.baseline_passed is False:
        needs += f"; the baseline misses it too ({gate_figure(gate, gate.baseline_value)})"
    return Row((gate.name, state, _gate_value(gate), needs), tone)


def _gate_value(gate: Gate) -> str:
    figure, missing = gate_figure(gate, gate.value), gate.total - gate.known
    if gate.count is not None:
        return f"{figure} ({share(gate.count, gate.known)}{f', {missing:,} missing' if missing else ''})"
    trials = count(gate.total, "trial")
    return f"{figure} over {gate.known:,} known of {trials}" if missing else f"{figure} over {trials}"


def routes_table(comparison: Comparison) -> Table:
    header = ("Route", "Result", "Estimate", "Bound", "Needs")
    return table("Routes to PROMOTE", header, comparison.routes, lambda route: _route_row(route, comparison))


def _route_row(route: Route, comparison: Comparison) -> Row:
    state = "decided" if route.name == comparison.decided_by else "proven" if route.proven else "not proven"
    unit, side = ("%", "at most") if route.name in ("cost", "latency") else (" points", "at least")
    estimate = "unknown" if route.estimate is None else points(route.estimate) + unit
    bound = "none"
    if route.bound is not None:
        bound = f"{points(route.bound, against=route.needed)}{unit} at {setting(round(1 - route.level, 4))}%"
    cells = (
        route.name.replace("_", " "),
        state,
        estimate,
        bound,
        f"{side} {setting(route.needed, signed=True)}{unit}",
    )
    return Row(cells, "good" if route.proven else "plain")


def checks_table(arms: dict[str, Arm]) -> Table:
    def row(name: str) -> Row:
        return Row([name, *(_check_cell(arm.checks.get(name)) for arm in arms.values())])

    return table("Checks passed", ["Check", *map(str.capitalize, arms)], check_names(arms), row)


def check_names(arms: dict[str, Arm]) -> list[str]:
    return list(dict.fromkeys(name for arm in arms.values() for name in arm.checks))


def pass_rate(check: CheckSummary | None) -> float | None:
    return check.passed / check.scored if check and check.scored else None


def _check_cell(check: CheckSummary | None) -> str:
    if check is None:
        return "not run"
    missing = f", {check.planned - check.scored:,} missing" if check.scored < check.planned else ""
    rate = pass_rate(check)
    mean = "" if score(check.mean) == score(rate) else f"; mean score {score(check.mean)}"
    return f"{percent(rate)} ({share(check.passed, check.scored)}{missing}{mean})"


def worse_table(comparison: Comparison) -> Table:
    rows = [Row((case.case_id, score(case.baseline), score(case.candidate))) for case in comparison.worse]
    return Table("Cases that got worse", ("Case", "Baseline", "Candidate"), rows, comparison.losses)


def not_accepted_table(highlights: Highlights) -> Table:
    rows = [Row((example.case.id, example.fault)) for example in highlights.examples]
    return Table("Cases not accepted", ("Case", "Why"), rows, highlights.not_accepted)


def problems_table(title: str, problems: list[Problem]) -> Table:
    return table(title, ("Arm", "Cause", "Trials", "First cases", "Example"), problems, _problem_row)


def _problem_row(problem: Problem) -> Row:
    cases = ", ".join(shortened(case_id, 60) for case_id in problem.case_ids[:3])
    return Row((problem.arm, problem.category, f"{problem.count:,}", cases, shortened(problem.message, 1000)))


def slices_table(slices: Iterable[Slice]) -> Table:
    return table("Slices", ("Slice", "Cases", "Change in quality"), slices, _slice_row)


def _slice_row(part: Slice) -> Row:
    change = f"{points(part.quality.delta)} points ({bounds(part.quality)})"
    cells = (
        f"{part.key} = {part.value}",
        f"{part.cases:,}",
        f"{change}, flagged" if part.flagged else change,
    )
    return Row(cells, "plain" if not part.flagged else "bad" if part.quality.delta < 0 else "good")


def bounds(difference: Difference) -> str:
    return f"{points(difference.low)} to {points(difference.high)}"
