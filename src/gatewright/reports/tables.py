"""A result's lists as tables of plain text, worded once for the terminal, Markdown and HTML."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, Protocol, TypeVar

from gatewright.core.figures import Difference
from gatewright.core.numbers import (
    confidence,
    count,
    dollars,
    gate_figure,
    gate_limit,
    percent,
    points,
    score,
    setting,
    share,
)
from gatewright.core.result import (
    Arm,
    CheckSummary,
    Comparison,
    Estimate,
    ExitCode,
    ExportStatus,
    Gate,
    Problem,
    Route,
    Slice,
    Verdict,
)
from gatewright.core.text import shortened
from gatewright.core.trial import BASELINE, CANDIDATE
from gatewright.reports.highlights import Highlights

Tone = Literal["good", "bad", "warn", "plain"]
T = TypeVar("T")

_LISTED_SCORES = 10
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

    def within(self, columns: int) -> "Table":
        rows = [Row(cells[:columns], tone) for cells, tone in self.rows]
        return self._replace(header=self.header[:columns], rows=rows)

    @property
    def rest(self) -> str:
        left_out = self.total - len(self.rows)
        return f"and {left_out:,} more" if left_out > 0 else ""


def table(title: str, header: Sequence[str], items: Iterable[T], row: Callable[[T], Row]) -> Table:
    rows = [row(item) for item in items]
    return Table(title, header, rows, len(rows))


class Ending(Protocol):
    verdict: Verdict | None
    exit_code: ExitCode


def tone_of(ending: Ending) -> Tone:
    if ending.exit_code in (ExitCode.REJECTED, ExitCode.INVALID):
        return "bad"
    return "good" if ending.exit_code == ExitCode.OK and ending.verdict in (Verdict.PROMOTE, None) else "warn"


def arm_title(name: str) -> str:
    """A name that a user chose stays as typed."""
    return name.capitalize() if name in (BASELINE, CANDIDATE) else name


def gates_table(gates: list[Gate]) -> Table:
    unmet_first = sorted(gates, key=lambda gate: (gate.passed is not False, gate.passed is True))
    return table("Gates", ("Gate", "Result", "Value", "Needs"), unmet_first, gate_row)


def gate_row(gate: Gate) -> Row:
    state, tone = _GATE_STATES[gate.passed]
    needs = gate_limit(gate)
    if gate.baseline_passed is False:
        needs += f"; the baseline misses it too ({gate_figure(gate, gate.baseline_value)})"
    return Row((gate.title, state, _gate_value(gate), needs), tone)


def _gate_value(gate: Gate) -> str:
    figure, missing = gate_figure(gate, gate.value), gate.total - gate.known
    if gate.count is not None:
        return f"{figure} ({share(gate.count, gate.known)}{f', {missing:,} missing' if missing else ''})"
    trials = count(gate.total, "trial")
    if gate.slow_failures:
        trials += f", with {count(gate.slow_failures, 'slow failure')}"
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
        bound = f"{points(route.bound, against=route.needed)}{unit} at {confidence(route.level)}"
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

    return table("Checks passed", ["Check", *map(arm_title, arms)], check_names(arms), row)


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


def labels_table(arms: dict[str, Arm]) -> Table:
    def cell(check: CheckSummary | None, label: str) -> str:
        if not (check and check.labels):
            return "none labelled"
        given, labelled = check.labels.get(label, 0), sum(check.labels.values())
        return f"{percent(given / labelled)} ({share(given, labelled)})"

    def row(pair: tuple[str, str]) -> Row:
        name, label = pair
        return Row([f"{name}: {label}", *(cell(arm.checks.get(name), label) for arm in arms.values())])

    pairs = {
        (name, label) for arm in arms.values() for name, check in arm.checks.items() for label in check.labels
    }
    return table("Judges' labels", ["Label", *map(arm_title, arms)], sorted(pairs), row)


def unstable_table(arms: dict[str, Arm]) -> Table:
    rows = []
    for name, arm in arms.items():
        if (found := arm.unstable) and found.count:
            most = "; ".join(
                f"{shortened(case.case_id, 60)} ({_scores(case.scores)})" for case in found.cases[:3]
            )
            rows.append(Row((name, share(found.count, found.repeated_cases), most)))
    return Table(
        "Repeats that disagree", ("Arm", "Cases", "Most unstable, with their scores"), rows, len(rows)
    )


def _scores(ordered: Sequence[float]) -> str:
    if len(ordered) > _LISTED_SCORES:
        return f"{len(ordered):,} from {score(ordered[0])} to {score(ordered[-1])}"
    return ", ".join(map(score, ordered))


def estimates_table(estimates: list[Estimate]) -> Table:
    header = (
        "Lane",
        "Cases",
        "Calls",
        "Judge calls",
        "Likely cost",
        "Highest cost",
        "Budget",
        "Smallest detectable change",
    )
    return table("Estimates", header, estimates, _estimate_row)


def _estimate_row(each: Estimate) -> Row:
    change = each.detectable_change
    cells = (
        each.lane or "default",
        *(f"{number:,}" for number in (each.cases, each.calls, each.judge_calls)),
        dollars(each.cost_usd),
        dollars(each.max_cost_usd),
        "none" if each.budget_usd is None else dollars(each.budget_usd),
        "none" if change is None else f"{points(change, signed=False)} points",
    )
    over_budget = each.budget_usd is not None and (each.cost_usd or 0) > each.budget_usd
    return Row(cells, "warn" if over_budget else "plain")


def exports_table(exports: list[ExportStatus]) -> Table:
    header = ("Destination", "Result", "Sent", "Pending", "Rejected", "Error")
    return table("Exports", header, exports, _export_row)


def _export_row(export: ExportStatus) -> Row:
    complete = not (export.pending or export.rejected or export.error)
    cells = (
        f"{export.destination} (required)" if export.required else export.destination,
        "complete" if complete else "incomplete",
        *(f"{number:,}" for number in (export.sent, export.pending, export.rejected)),
        shortened(export.error or "none", 1000),
    )
    return Row(cells, "good" if complete else "bad" if export.required else "warn")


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
