"""Reads single values as people type them in a sheet. Whoever knows the row adds its place to an error."""

import math
import re
from typing import Any

from gatewright.core.errors import InputError
from gatewright.core.text import as_text, nfc, shortened
from gatewright.files.json_data import JsonText
from gatewright.files.records import Records

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "x"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "", "null"), False),
}
_MISSING = frozenset(("", "-", "na", "n/a", "#n/a", "nan", ".nan", "null", "none"))
_GROUPING_SPACES = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3})")
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_POINT = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?(e[-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d+)?(e[-+]?\d+)?")


class BadValueError(Exception):
    """A problem and its fix, without a place."""

    def at(self, where: str) -> InputError:
        return InputError(where, *self.args)


def quoted(value: Any) -> str:
    text = shortened(as_text(value), 60)
    return repr(text) if isinstance(value, str) else text


def identifier(value: Any) -> str:
    """An id as text, so that 7 and "7" are one id. Empty if there is none."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else nfc(value.strip())
    if value is None:
        return ""
    if isinstance(value, list | dict):
        raise BadValueError(f"the id {quoted(value)} is not text or a number", "Use a short name as the id.")
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def flag(value: Any, column: str) -> bool:
    word = as_text(value).strip().lower()
    if word not in _FLAGS:
        raise BadValueError(
            f"{column} is {quoted(value)}, which is neither true nor false", "Use true or false."
        )
    return _FLAGS[word]


def json_cell(cell: str, column: str, example: str) -> Any:
    """The JSON in a table's cell, or None if it is empty."""
    text = JsonText(cell, column)
    try:
        value = None if text.finished else text.value()
        if not text.finished:
            raise text.error("text follows the first value")
    except InputError as error:
        raise BadValueError(f"in the {column} cell, {error.problem}", f"Write it like {example}.") from None
    return value


class Numbers:
    """Reads one file's numbers, with a decimal point or comma, and refuses those that could be either."""

    def __init__(self, records: Records) -> None:
        self._may_group_with_points = records.delimiter not in (None, ",")
        self._with_decimal_comma: str | None = None
        self._maybe_grouped: str | None = None

    def read(self, value: Any, column: str, units: tuple[str, ...] = ()) -> float | None:
        """None if the value is empty or says that it is missing."""
        if value is None:
            return None
        text = as_text(value).strip().lower()
        if text in _MISSING:
            return None
        for unit in units:
            text = text.removeprefix(unit).removesuffix(unit).strip()
        try:
            number = float(self._plain(_GROUPING_SPACES.sub("", text), column))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            fix = "Write a plain number such as 0.75, or leave it empty if it is unknown."
            raise BadValueError(f"{column} is {quoted(value)}, which is not a number", fix)
        return number

    def amount(self, value: Any, column: str, units: tuple[str, ...]) -> float | None:
        """A cost or a duration."""
        if type(value) is float or (type(value) is str and not self._may_group_with_points):
            try:
                if 0 <= (plain := float(value)) < math.inf:
                    return plain
            except ValueError:
                pass
        number = self.read(value, column, units)
        if number is not None and number < 0:
            raise BadValueError(
                f"{column} is {quoted(value)}, which is negative", "Leave it empty if it is unknown."
            )
        return number

    def _plain(self, text: str, column: str) -> str:
        if _ONE_GROUP.fullmatch(text):
            if "," in text:
                raise _ambiguous(f"{column} is {text!r}, where the comma could mark decimals or thousands")
            if self._may_group_with_points:
                self._maybe_grouped = text
        elif "," in text and not text.startswith("0") and _DECIMAL_POINT.fullmatch(text):
            text = text.replace(",", "")
        elif _DECIMAL_COMMA.fullmatch(text) and ("," in text or text.count(".") > 1):
            self._with_decimal_comma, text = text, text.replace(".", "").replace(",", ".")
        if self._maybe_grouped and self._with_decimal_comma:
            raise _ambiguous(
                f"the file has decimal commas, as in {self._with_decimal_comma!r}, "
                f"so the point in {self._maybe_grouped!r} could mark decimals or thousands"
            )
        return text


def _ambiguous(problem: str) -> BadValueError:
    return BadValueError(problem, "Save numbers with a decimal point and without thousands separators.")
