"""CSV and TSV files, as spreadsheets save them and people type them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from gatewright.core.errors import InputError
from gatewright.files.faults import OnFault, refuse
from gatewright.files.layout import Layout, Row
from gatewright.files.limits import MAX_ROW_BYTES, MB
from gatewright.files.text import read_blocks, shown

MAX_TITLE_ROWS = 30

Where = Callable[[int], str]

_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


class Header(NamedTuple):
    """A row that could be the header, if the file is split at `delimiter`."""

    first_line: int
    last_line: int
    cells: list[str]
    delimiter: str
    fields: set[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def names(self) -> list[str]:
        names = [_column_name(cell) for cell in self.cells]
        while not names[-1]:
            names.pop()
        return names

    @property
    def spaced(self) -> bool:
        """Who types `id, input` types the rows that way too."""
        later = self.cells[1 : len(self.names)]
        return bool(later) and all(cell.startswith(" ") for cell in later)


def lines_of(name: str) -> Where:
    return lambda line: f"{name}:{line}"


def read_table(path: Path, layout: Layout, on_fault: OnFault = refuse) -> tuple[str, Iterator[Row]]:
    """The delimiter, and the rows below the header. Every cell is text, as it was typed."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    name, blocks = shown(path), map(itemgetter(1), read_blocks(path))
    start = next(blocks, "")
    if not start.strip():
        return ",", iter(())
    header = find_header(start, path, layout)
    lines = islice(chain.from_iterable(map(StringIO, chain([start], blocks))), header.last_line, None)
    return header.delimiter, table_rows(_split(lines, header, name), header, layout, lines_of(name), on_fault)


def find_header(start: str, path: Path, layout: Layout) -> Header:
    """Finding the header also settles the delimiter."""
    name, delimiters = shown(path), "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    declared = _DECLARED_DELIMITER.match(start)
    rows = [
        row for mark in (declared[1] if declared else delimiters) for row in _top_rows(start, mark, layout)
    ]
    rows = sorted(rows, key=lambda row: (row.first_line, -len(row.fields), -row.filled))
    rows = [row for row in rows if not (declared and row.first_line == 1)] or rows
    return choose_header(rows, layout, lines_of(name))


def choose_header(rows: list[Header], layout: Layout, where: Where) -> Header:
    """The first row that names the required columns."""
    complete = [row for row in rows if row.fields.issuperset(layout.required)]
    # A title may happen to be the name of a column.
    if complete and complete[0].filled == 1:
        complete = [row for row in complete if len(row.fields) > 1] or complete
    if complete and not _is_data(complete[0], rows):
        return complete[0]
    candidates = [row for row in rows if row not in complete]
    likeliest = max(candidates, key=lambda row: (len(row.fields), row.filled > 1), default=None)
    names = [cell.strip() for cell in likeliest.cells] if likeliest else []
    raise layout.absent(layout.required, names, where(likeliest.first_line if likeliest else 1))


def _is_data(row: Header, rows: list[Header]) -> bool:
    """One known name is no header if a row as wide stands right above it."""
    return len(row.fields) == 1 and any(
        above.delimiter == row.delimiter
        and above.last_line == row.first_line - 1
        and above.filled >= row.filled > 1
        for above in rows
    )


def _top_rows(start: str, delimiter: str, layout: Layout) -> Iterator[Header]:
    reader, line = csv.reader(StringIO(start), delimiter=delimiter), 1
    with suppress(csv.Error):
        for cells in islice(reader, MAX_TITLE_ROWS + 1):
            if any(cells):
                yield possible_header(line, reader.line_num, cells, delimiter, layout)
            line = reader.line_num + 1


def possible_header(first: int, last: int, cells: list[str], delimiter: str, layout: Layout) -> Header:
    fields = layout.found_in([_column_name(cell) for cell in cells if len(cell) < 500])
    return Header(first, last, cells, delimiter, fields)


def _column_name(cell: str) -> str:
    return cell.strip().strip('"').strip()


def _split(lines: Iterable[str], header: Header, name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True)
    first = line = header.last_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise _bad_quote(error, f"{name}:{line}", first + reader.line_num - 1) from None


def table_rows(
    body: Iterable[tuple[int, list[str]]], header: Header, layout: Layout, where: Where, on_fault: OnFault
) -> Iterator[Row]:
    """`body` has the line and the cells of each row below the header."""
    names = header.names
    plan = layout.plan(names, where(header.first_line))
    width, saved_width = len(names), len(header.cells)
    # Each row gets a None at its end, which the absent fields read.
    pick = itemgetter(*(width if position is None else position for position in plan.fields))
    others = [(names[position], position) for position in plan.others]
    repeated_header = (header.cells, header.cells[:width]) if width > 1 else ()
    for line, cells in body:
        if not (cells and (cells[0].strip() or "".join(cells).strip())) or cells in repeated_header:
            continue
        if len(cells) != width:
            try:
                cells = _fitted(cells, width, saved_width, where(line))
            except InputError as fault:
                on_fault(fault)
                continue
        cells.append(None)  # type: ignore[arg-type]
        yield line, pick(cells), {key: cells[at] for key, at in others if cells[at]} if others else None


def _fitted(cells: list[str], width: int, saved_width: int, where: str) -> list[str]:
    """Empty cells past the header's own still count: they may be what a stray delimiter pushed out."""
    if len(cells) == 1 < width:
        raise InputError(
            where,
            f"this row has 1 cell, but the header has {width}",
            "Remove notes among the rows, and put double quotes around a cell that has line breaks.",
        )
    if len(cells) > saved_width or "".join(cells[width:]).strip():
        raise InputError(
            where,
            f"this row has {len(cells)} cells, but the header has {width}",
            "Put double quotes around a cell that holds the delimiter, or name the extra column.",
        )
    return cells[:width] + [""] * (width - len(cells))


def _bad_quote(error: csv.Error, where: str, last_line: int) -> InputError:
    if "field limit" in str(error):
        problem = f"a cell of this row is larger than {MAX_ROW_BYTES // MB} MB, or its quote is never closed"
    elif "end of data" in str(error):
        problem = "a quote opens in this row and is never closed"
    else:
        problem = f"a quote opens in this row, and text follows the quote on line {last_line} that closes it"
    return InputError(where, problem, 'Quote the whole cell, and double each quote inside it: "say ""hi""".')
