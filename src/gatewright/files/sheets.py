"""The table in a workbook: which sheet has it, and its rows."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from openpyxl.utils import get_column_letter

from gatewright.core.errors import InputError, did_you_mean
from gatewright.files.faults import OnFault
from gatewright.files.layout import Layout, Row
from gatewright.files.table import MAX_TITLE_ROWS, Header, Where, choose_header, possible_header, table_rows
from gatewright.files.workbook import Workbook


def read_sheet(
    path: Path, layout: Layout, on_fault: OnFault, sheet: str | None
) -> tuple[Where, Iterator[Row]]:
    """Unless `sheet` names one, it is the only visible sheet that has the required columns."""
    with ExitStack() as on_error:
        book = on_error.enter_context(Workbook(path))
        sheets = book.sheets()
        if sheet is not None and sheet not in sheets:
            raise InputError(book.name, f"there is no sheet {sheet!r}", did_you_mean(sheet, sheets))
        names = [sheet] if sheet else [name for name, visible in sheets.items() if visible]
        name, header = _only_table(book, names, layout)
        on_error.pop_all()
    where = partial(book.where, name)
    return where, table_rows(_body(book, name, header, on_fault), header, layout, where, on_fault)


def _only_table(book: Workbook, names: list[str], layout: Layout) -> tuple[str, Header]:
    headers: dict[str, Header] = {}
    faults: list[InputError] = []
    for name in names:
        top = islice(book.rows(name, strict=False), MAX_TITLE_ROWS + 1)
        if rows := [possible_header(at, at, cells, ",", layout) for at, cells in top if any(cells)]:
            try:
                headers[name] = choose_header(rows, layout, partial(book.where, name))
            except InputError as fault:
                faults.append(fault)
    if len(headers) > 1:
        problem = f"several sheets have the columns to read: {', '.join(map(repr, headers))}"
        raise InputError(book.name, problem, "Hide all but one, or name a dataset's as `sheet` in the suite.")
    if not headers:
        raise faults[0] if faults else InputError(book.name, "the workbook has no rows", layout.remedy)
    return headers.popitem()


def _body(book: Workbook, name: str, header: Header, on_fault: OnFault) -> Iterator[tuple[int, list[str]]]:
    width = len(header.names)
    with book:
        for number, cells in islice(book.rows(name), header.last_line, None):
            if stray := next((at for at, cell in enumerate(cells[width:], width + 1) if cell.strip()), None):
                problem = f"column {get_column_letter(stray)} has a value, but no name in the header"
                on_fault(InputError(book.where(name, number), problem, "Name the column, or clear it."))
            elif cells:
                yield number, cells[:width] + [""] * (width - len(cells))
