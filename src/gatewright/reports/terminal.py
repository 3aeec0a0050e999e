"""The summary at the end of a run: about one screen."""

from collections.abc import Iterator, Sequence

from gatewright.core.result import ExitCode, Result
from gatewright.core.text import shortened
from gatewright.reports.escaping import literal
from gatewright.reports.highlights import Highlights
from gatewright.reports.outline import Outline
from gatewright.reports.tables import Row, Table, slices_table

MAX_CELL = 110
# A failure's message often ends with the remedy.
MAX_EXAMPLE = 400
MAX_COLUMNS = 9

# ANSI's "select graphic rendition" codes.
_STYLES = {"good": "32", "bad": "31", "warn": "33", "bold": "1", "dim": "2"}


def summary_lines(result: Result, *, colour: bool, highlights: Highlights | None = None) -> list[str]:
    """`highlights`, from `write_artifacts`, lets a run without a baseline name the cases that failed."""
    outline = Outline(result, highlights)
    lines = list(_lead(outline, colour))
    for table in (
        outline.estimates,
        outline.ranking,
        *_load_tables(outline),
        outline.gates.first(10),
        outline.figures,
        outline.labels.first(0 if result.load else 6),
        outline.routes.first(0 if result.exit_code == ExitCode.REJECTED else 4),
        outline.cases.first(5),
        outline.unstable.first(4),
        outline.failures.first(4),
        outline.missing.first(4),
        slices_table(part for part in outline.slices if part.flagged).first(3),
        outline.exports,
    ):
        if table.rows:
            lines += ["", *_table(table, colour)]
    if remarks := [
        *(outline.load.coverage if outline.load else ()),
        *filter(None, [outline.test_split, outline.barrier]),
        *(f"Note: {note}" for note in outline.notes),
        *(f"{name}: {url}" for name, url in outline.links.items()),
    ]:
        lines += ["", *map(literal, remarks)]
    return lines


def _lead(outline: Outline, colour: bool) -> Iterator[str]:
    first, *rest = outline.why.split("\n")
    yield f"{_paint(outline.result.outcome, colour, 'bold', outline.tone)}  {literal(first)}"
    yield from map(literal, rest)
    if banner := outline.banner:
        yield f"  {_paint(literal(banner.headline), colour, 'bold', banner.tone)} {literal(banner.meaning)}"
    if outline.warning:
        yield f"  {_paint(literal(outline.warning), colour, 'bold', 'warn')}"
    for sentence in filter(None, (*outline.other_reasons, outline.evidence)):
        yield from (f"  {literal(line)}" for line in sentence.split("\n"))


def _load_tables(outline: Outline) -> list[Table]:
    if not (load := outline.load):
        return []
    tools = load.expected_tools if load.expected_tools.rows else load.called_tools
    return [*load.compared, load.phases, load.streams, load.answers, tools.within(MAX_COLUMNS).first(12)]


def _table(table: Table, colour: bool) -> Iterator[str]:
    """The title stands above the first column, to save a line."""
    header = [table.title, *map(_cell, table.header[1:])]
    limits = [MAX_EXAMPLE if heading == "Example" else MAX_CELL for heading in table.header[1:]]
    rows = [Row([f"  {_cell(cells[0])}", *map(_cell, cells[1:], limits)], tone) for cells, tone in table.rows]
    widths = [max(map(len, column)) for column in zip(header, *(row.cells for row in rows), strict=True)]
    title, *headings = _padded(header, widths)
    yield f"{_paint(title, colour, 'bold')}  {_paint('  '.join(headings), colour, 'dim')}"
    for cells, tone in rows:
        padded = _padded(cells, widths)
        yield f"{_paint('  '.join(padded[:2]), colour, tone)}  {'  '.join(padded[2:])}".rstrip()
    if table.rest:
        yield _paint(f"  {table.rest}", colour, "dim")


def _cell(text: str, limit: int = MAX_CELL) -> str:
    return literal(shortened(text, limit))


def _padded(cells: Sequence[str], widths: list[int]) -> list[str]:
    return [*(cell.ljust(width) for cell, width in zip(cells[:-1], widths, strict=False)), cells[-1]]


def _paint(text: str, colour: bool, *styles: str) -> str:
    codes = ";".join(_STYLES[style] for style in styles if style in _STYLES)
    return f"\x1b[{codes}m{text}\x1b[0m" if colour and codes else text
