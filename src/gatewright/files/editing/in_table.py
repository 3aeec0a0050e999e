"""Edits to the rows of CSV and TSV files."""

import re
from collections.abc import Iterator
from pathlib import Path

from gatewright.files.editing.edits import LINE_END, Edit, Rows, insertion, line_starts
from gatewright.files.layout import Layout
from gatewright.files.table import find_header
from gatewright.files.text import read_blocks


def table_edits(text: str, path: Path, layout: Layout, field: str, rows: Rows) -> Iterator[Edit]:
    header = find_header(next(read_blocks(path))[1], path, layout)
    space, delimiter = " " * header.spaced, header.delimiter
    cell = re.compile(rf'{" *" * header.spaced}"[^"]*(?:""[^"]*)*"|[^{re.escape(delimiter)}\r\n]*')
    named = [layout.field_named(name) for name in header.names]
    is_new = field not in named
    column = len(header.cells) if is_new else named.index(field)
    values, starts = dict(rows), line_starts(text)
    line, header_cells = header.first_line, None
    while line <= len(starts):
        spans = list(_cells(text, starts[line - 1], cell, delimiter))
        cells = [text[start:end].strip('" ') for start, end in spans]
        header_cells = header_cells or cells
        # A header that is repeated further down must remain a copy of the first.
        value = values.get(line, field if is_new and cells == header_cells else None)
        if value is not None and column < len(spans):
            yield Edit(*spans[column], (space if column else "") + value)
        elif value is not None:
            yield insertion(spans[-1][1], delimiter * (column + 1 - len(spans)) + space + value)
        line += 1 + len(LINE_END.findall(text, spans[0][0], spans[-1][1]))


def _cells(text: str, position: int, cell: re.Pattern[str], delimiter: str) -> Iterator[tuple[int, int]]:
    """Where each cell of a row starts and ends, which the csv module does not tell."""
    while match := cell.match(text, position):
        yield match.span()
        if not text.startswith(delimiter, match.end()):
            return
        position = match.end() + 1
