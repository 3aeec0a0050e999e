"""`report.md`, sized and escaped to be a pull request comment."""

from collections.abc import Iterable, Iterator

from gatewright.core.text import shortened
from gatewright.reports.captures import Captures
from gatewright.reports.escaping import markdown_block, markdown_cell, markdown_line
from gatewright.reports.highlights import Example
from gatewright.reports.outline import Outline
from gatewright.reports.tables import Table, slices_table

# GitHub refuses a comment of more than 65,536 characters.
MAX_BYTES = 48_000
MAX_ROWS = 20
MAX_CELL = 200
QUOTED_CASES = 3
MAX_QUOTE = 1000

_MARKS = {"good": "✅ ", "bad": "❌ ", "warn": "⚠️ ", "plain": ""}


def markdown_report(outline: Outline) -> str:
    """A block that does not fit is left out whole, so that no table or fence is left open."""
    kept, room, complete = [], MAX_BYTES, True
    for block in filter(None, _blocks(outline)):
        size = len(block.encode()) + 2
        if size <= room:
            kept.append(block)
            room -= size
        else:
            complete = False
    if not complete:
        kept.append("Parts were left out for size: `report.html` has them.")
    return "\n\n".join(kept) + "\n"


def _blocks(outline: Outline) -> Iterator[str]:
    result = outline.result
    yield f"## {result.outcome}: {markdown_line(shortened(result.name, MAX_CELL))}"
    if banner := outline.banner:
        yield f"> [!IMPORTANT]\n> **{markdown_line(banner.headline)}** {markdown_line(banner.meaning)}"
    yield _sentence(outline.why)
    yield f"> [!WARNING]\n> {markdown_line(outline.warning)}" if outline.warning else ""
    yield _list(outline.other_reasons)
    yield outline.evidence
    yield from map(_table, (outline.estimates, outline.ranking))
    yield _table(outline.gates)
    if load := outline.load:
        yield from map(_table, (*load.compared, load.phases, load.streams, load.answers, load.steps))
        yield from map(_table, (load.expected_tools, load.called_tools, load.generator))
        yield f"### Tool coverage\n\n{_list(load.coverage)}" if load.coverage else ""
    yield from map(_table, (outline.figures, outline.routes, outline.cases.first(10)))
    yield _captures(outline.captures) if outline.captures else ""
    yield from map(_quoted, outline.highlights.examples[:QUOTED_CASES])
    yield from map(_table, (outline.failures, outline.missing, outline.checks, outline.labels))
    yield from map(_table, (outline.unstable, slices_table(outline.slices), outline.exports))
    yield " · ".join(f"{markdown_line(name)}: <{url}>" for name, url in outline.links.items())
    yield markdown_line(outline.test_split)
    yield markdown_line(outline.barrier)
    yield f"### Notes\n\n{_list(outline.notes)}" if outline.notes else ""
    facts = " · ".join(f"{name}: {shortened(text, MAX_CELL)}" for name, text in outline.provenance.items())
    yield f"<sub>{markdown_line(facts)}</sub>"


def _sentence(text: str) -> str:
    return "\n".join(filter(None, map(markdown_line, text.split("\n"))))


def _list(sentences: list[str]) -> str:
    return "\n".join(f"- {_sentence(sentence)}" for sentence in sentences)


def _table(table: Table) -> str:
    if not table.rows:
        return ""
    table = table.first(MAX_ROWS)
    lines = [f"### {table.title}", "", f"| {_cells(table.header)} |", "|---" * len(table.header) + "|"]
    lines += [f"| {_MARKS[row.tone]}{_cells(row.cells)} |" for row in table.rows]
    return "\n".join([*lines, "", table.rest]).rstrip()


def _cells(cells: Iterable[str]) -> str:
    return " | ".join(markdown_cell(shortened(cell, MAX_CELL)) for cell in cells)


def _captures(captures: Captures) -> str:
    lines = [
        f"- {markdown_line(shortened(each.title, MAX_CELL))}: "
        + " · ".join(f"[{kind}]({path})" for kind, path in each.links.items())
        for each in captures.listed[:MAX_ROWS]
    ]
    body = "\n".join([*lines, "", captures.rest(MAX_ROWS)]).strip()
    return body and f"### Captures of failed trials\n\n{body}"


def _quoted(example: Example) -> str:
    quotes = [
        f"{name}:\n{markdown_block(shortened(text, MAX_QUOTE))}" for name, text in example.texts.items()
    ]
    if not quotes:
        return ""
    return "\n\n".join([f"#### Case {markdown_line(shortened(example.case.id, MAX_CELL))}", *quotes])
