"""The sheets of an `.xlsx` file, as rows of the text that they show."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from gatewright.core.errors import InputError
from gatewright.files.limits import MAX_SHEET_CELLS, MAX_SHEET_ROWS, MAX_SWELLING, MAX_WHOLE_BYTES, MB
from gatewright.files.sheet_cells import UnknownFormatError, shown_text
from gatewright.files.text import opening, shown

_SAVE_AS_CSV = "Save the sheet as CSV UTF-8."
_SMALL_ENOUGH = 16 * MB
_ROWS_AT_ONCE = 32


class Workbook(ExitStack):
    def __init__(self, path: Path, text_of: Callable[[Any, str], str] = shown_text) -> None:
        """`text_of` is given a cell's value and its number format."""
        super().__init__()
        self._path, self.name, self._text_of = path, shown(path), text_of

    def sheets(self) -> dict[str, bool]:
        """Each sheet's name, and whether it is visible."""
        with self._reading():
            return {sheet.title: sheet.sheet_state == "visible" for sheet in self._values.worksheets}

    def where(self, sheet: str, row: int) -> str:
        return f"{self.name}, sheet {sheet!r}, row {row}"

    def rows(self, sheet: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        """Each row with its number. Unless `strict`, a cell that cannot be shown is a question mark."""
        formulas, cells_seen, text_seen = self._rows_of(sheet, formulas=True), 0, 0
        for number, cells in self._rows_of(sheet, formulas=False):
            texts = [self._text(cell, sheet, strict) if cell.value is not None else "" for cell in cells]
            if strict and (doubtful := [cell for cell in cells if self._may_lack_value(cell)]):
                written = next(row for at, row in formulas if at == number)
                self._require_values([written[cell.column - 1] for cell in doubtful], sheet)
            cells_seen, text_seen = cells_seen + len(texts), text_seen + sum(map(len, texts))
            if number > MAX_SHEET_ROWS or cells_seen > MAX_SHEET_CELLS or text_seen > MAX_WHOLE_BYTES:
                limits = f"{MAX_SHEET_ROWS:,} rows, {MAX_SHEET_CELLS:,} cells or {MAX_WHOLE_BYTES // MB} MB"
                raise InputError(self.where(sheet, number), f"the sheet goes past {limits}", _SAVE_AS_CSV)
            yield number, texts

    def _text(self, cell: Any, sheet: str, strict: bool) -> str:
        try:
            return self._text_of(cell.value, cell.number_format)
        except (UnknownFormatError, ArithmeticError, IndexError):
            if not strict:
                return "?"
            problem = f"the number format of cell {cell.coordinate} is not supported"
            fix = "Format the cell as General, a number, a date or text, or save the sheet as CSV UTF-8."
            raise InputError(self.where(sheet, cell.row), problem, fix) from None

    def _may_lack_value(self, cell: Any) -> bool:
        """Programs that write formulas leave their values out, or store 0 and ask for a recalculation."""
        if cell is EMPTY_CELL or cell.data_type != "n":
            return False
        return cell.value is None or (cell.value == 0 and self._awaits_calculation)

    def _require_values(self, cells: list[Any], sheet: str) -> None:
        if cell := next((cell for cell in cells if cell.data_type == "f"), None):
            problem = f"the formula in cell {cell.coordinate} has never been calculated"
            raise InputError(self.where(sheet, cell.row), problem, "Open the file in Excel, and save it.")

    def _rows_of(self, name: str, *, formulas: bool) -> Iterator[tuple[int, Any]]:
        with self._reading():
            sheet = (self._load(formulas=True) if formulas else self._values)[name]
            sheet.reset_dimensions()  # Some programs state them wrongly.
            rows = enumerate(sheet.iter_rows(), 1)
        while True:
            with self._reading():
                batch = list(islice(rows, _ROWS_AT_ONCE))
            if not batch:
                return
            yield from batch

    @cached_property
    def _values(self) -> Any:
        with opening(self._path, MAX_WHOLE_BYTES):
            self._refuse_swelling()
        return self._load(formulas=False)

    @cached_property
    def _awaits_calculation(self) -> bool:
        # openpyxl reports this as set wherever it is absent.
        with self._reading(), ZipFile(self._path) as archive:
            main = "xl/workbook.xml"
            return main in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read(main)

    def _load(self, *, formulas: bool) -> Any:
        file = self.enter_context(self._path.open("rb"))
        return load_workbook(file, read_only=True, data_only=not formulas, keep_links=False)

    def _refuse_swelling(self) -> None:
        """Reading stops at the stated sizes. Only with these two methods does memory stay bounded too."""
        with ZipFile(self._path) as archive:
            members = archive.infolist()
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise InputError(self.name, "the workbook is compressed in an unusual way", _SAVE_AS_CSV)
        limit = min(MAX_WHOLE_BYTES, max(_SMALL_ENOUGH, MAX_SWELLING * self._path.stat().st_size))
        if sum(member.file_size for member in members) > limit:
            problem = f"unpacked, this is larger than {limit // MB} MB, the limit for a workbook of its size"
            raise InputError(self.name, problem, _SAVE_AS_CSV)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            # openpyxl warns of what it would lose on saving, such as drop-down lists.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                yield
        except InputError:
            raise
        except Exception as error:  # A damaged workbook makes openpyxl raise nearly anything.
            problem = f"this is not a whole .xlsx workbook, or it has a password ({type(error).__name__})"
            raise InputError(self.name, problem, "Save it again as .xlsx, without a password.") from None
