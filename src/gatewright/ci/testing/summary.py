"""A run of tests, for people."""

from collections.abc import Iterator

from gatewright.ci.testing.report import TestReport
from gatewright.reports.escaping import literal, markdown_cell, markdown_line

_HEADER = ("lane", "result", "tests", "time", "services")


def terminal_summary(report: TestReport) -> list[str]:
    rows = [_HEADER, *_rows(report)] if report.lanes else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    first, *rest = _sentences(report)
    return list(map(literal, [*table, *[""][: len(table)], f"{report.outcome}: {first}", *rest]))


def markdown_summary(report: TestReport) -> str:
    lines = [f"## Tests: {report.outcome}", "", *(f"- {markdown_line(each)}" for each in _sentences(report))]
    if report.lanes:
        head, *rows = (f"| {' | '.join(map(markdown_cell, row))} |" for row in (_HEADER, *_rows(report)))
        lines += ["", head, "|---" * len(_HEADER) + "|", *rows]
    for step in report.steps:
        if step.failures:
            lines += ["", f"### {markdown_line(step.name)}", ""]
            lines += [f"- {markdown_line(failure)}" for failure in step.failures]
    return "\n".join(lines) + "\n"


def _rows(report: TestReport) -> Iterator[tuple[str, ...]]:
    for name, lane in report.lanes.items():
        yield name, lane.status, str(lane.tests or ""), f"{lane.seconds:.1f} s", ", ".join(lane.services)


def _sentences(report: TestReport) -> Iterator[str]:
    yield from report.reasons
    if coverage := report.coverage:
        yield f"Coverage: {coverage.covered:,} of {coverage.lines:,} lines."
    yield from report.notes
    if report.repair:
        yield f"Repair {report.repair.status}: {report.repair.reason}"
