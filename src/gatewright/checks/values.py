"""Reads answers as JSON, and compares JSON values."""

import json
from collections.abc import Iterator
from typing import Any, NoReturn

from gatewright.core.errors import LimitError
from gatewright.core.text import as_text, nfc
from gatewright.core.tool_calls import MAX_NESTING, too_deep

NOT_JSON = object()


def json_in(output: Any) -> Any:
    """The output as JSON data, or `NOT_JSON`. As strict as an app's parser: no fences, no NaN."""
    if not isinstance(output, str):
        return output
    try:
        return json.loads(output, parse_constant=_refuse)
    except (ValueError, RecursionError):
        return NOT_JSON


def json_to_check(output: Any) -> Any:
    """The same, but JSON that is past a limit is not taken for invalid: a negated check would pass on it."""
    if not isinstance(output, str):
        return output
    try:
        data = json.loads(output, parse_constant=_refuse)
        if output.count("[") + output.count("{") < MAX_NESTING or not too_deep(data):
            return data
    except json.JSONDecodeError:
        return NOT_JSON
    except ValueError:
        raise LimitError("a number in the answer's JSON has too many digits") from None
    except RecursionError:
        if not output.rstrip().endswith(("]", "}")):  # a model that repeats itself until it is cut off
            return NOT_JSON
    raise LimitError(f"the answer's JSON is nested more than {MAX_NESTING} levels deep")


def _refuse(constant: str) -> NoReturn:
    raise json.JSONDecodeError("not a number", constant, 0)


def texts_in(output: Any) -> list[str]:
    """Where to search an answer. Data is searched as its JSON, and in each text that its JSON escapes."""
    return [output] if isinstance(output, str) else [as_text(output), *leaves(output)]


def leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)


def folded(text: str, ignore_case: bool) -> str:
    return nfc(text.casefold() if ignore_case else text)


def same_json(left: Any, right: Any, ignore_case: bool = False) -> bool:
    """Key order does not matter and 1 is 1.0; but unlike in Python, 1 is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[k], right[k], ignore_case) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(
            same_json(*pair, ignore_case) for pair in zip(left, right, strict=True)
        )
    if isinstance(left, str) and isinstance(right, str):
        return folded(left, ignore_case) == folded(right, ignore_case)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)
