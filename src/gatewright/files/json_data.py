"""JSON without its traps: repeated keys, NaN, halves of surrogate pairs and endless nesting."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from gatewright.core.errors import InputError
from gatewright.core.text import well_formed
from gatewright.files.limits import MAX_DEPTH, too_deep

_SPACE = re.compile(r"\s*")
_SYNTAX = "JSON needs double quotes, a comma between items, closed brackets, and no comments."
_NOT_JSON = {
    ("//", "/*", "#"): "there is a comment",
    ("```",): "there is a Markdown fence",
    ("'", "“", "‘"): "there is a single or curly quote",
    ("True", "False", "None"): "there is Python's spelling of true, false or null",
}


class _RepeatedKeyError(Exception):
    pass


def json_data(value: Any, where: str, *, nan_is_null: bool = False, depth: int = 0) -> Any:
    """A copy of `value` made of JSON's own types, or an error."""
    if isinstance(value, str):
        return well_formed(str.__str__(value))
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float):
        return _finite(value, where, nan_is_null)
    if isinstance(value, Integral):
        return int(value)
    if depth >= MAX_DEPTH:
        raise too_deep(where)
    if isinstance(value, list | tuple):
        return [json_data(item, where, nan_is_null=nan_is_null, depth=depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {
            _key(key, where): json_data(item, where, nan_is_null=nan_is_null, depth=depth + 1)
            for key, item in value.items()
        }
    problem = f"a value of type {type(value).__name__} is not JSON data"
    raise InputError(where, problem, "Convert it to text, a number, a bool, a list or a dict.")


class JsonText:
    """Reads values from `text` one after another. `text` starts on `line` of the file `name`."""

    def __init__(self, text: str, name: str, line: int = 1, *, nan_is_null: bool = False) -> None:
        self._text, self._name, self._nan_is_null = text, name, nan_is_null
        self._position, self.line = 0, line
        self._skip_to(0)

    @property
    def finished(self) -> bool:
        return self._position == len(self._text)

    def comes_next(self, mark: str) -> bool:
        return self._text.startswith(mark, self._position)

    def take(self, mark: str) -> bool:
        """Steps over `mark` if it comes next."""
        found = self.comes_next(mark)
        if found:
            self._skip_to(self._position + len(mark))
        return found

    def value(self) -> Any:
        where = f"{self._name}:{self.line}"
        try:
            value, end = _decode(self._text, self._position)
        except json.JSONDecodeError as error:
            self._skip_to(min(error.pos, len(self._text)))
            raise self.error(f"{_cause(error)} at column {error.colno}") from None
        except _RepeatedKeyError as error:
            problem = f"the key {error.args[0]!r} occurs twice in one object"
            raise InputError(where, problem, "Remove one of them.") from None
        except RecursionError:
            raise too_deep(where) from None
        except ValueError:
            raise InputError(where, "a number has too many digits", "Put it in quotes.") from None
        self._skip_to(end)
        return json_data(value, where, nan_is_null=self._nan_is_null)

    def error(self, problem: str, fix: str = _SYNTAX) -> InputError:
        return InputError(f"{self._name}:{self.line}", f"this is not valid JSON: {problem}", fix)

    def _skip_to(self, position: int) -> None:
        end = _SPACE.match(self._text, position).end()  # type: ignore[union-attr]
        self.line += self._text.count("\n", self._position, end)
        self._position = end


def _cause(error: json.JSONDecodeError) -> str:
    here = error.doc[error.pos : error.pos + 8]
    if here.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(","):
        return "a comma stands before the closing bracket"
    message = error.msg.removesuffix(" at")
    known = (cause for starts, cause in _NOT_JSON.items() if here.startswith(starts))
    return next(known, message[0].lower() + message[1:])


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_decode = json.JSONDecoder(object_pairs_hook=_unique).raw_decode


def _finite(number: float, where: str, nan_is_null: bool) -> float | None:
    if math.isfinite(number):
        return float(number)
    if nan_is_null and math.isnan(number):
        return None
    problem = f"{json.dumps(number)} is not a number that JSON can hold"
    raise InputError(where, problem, "Use null for a missing value, or put it in quotes if it is text.")


def _key(key: Any, where: str) -> str:
    if not isinstance(key, str):
        raise InputError(where, f"the key {key!r} is not text", "JSON data has text keys only.")
    return well_formed(str.__str__(key))
