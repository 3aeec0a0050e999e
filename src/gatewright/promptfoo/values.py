"""Values as JavaScript prints and tests them, and JSON as promptfoo finds it in a text."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gatewright.core.errors import InputError

_BRACE = re.compile(r"[{}]")
_QUOTED_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'[^'\n]*')|(?<!:)//""")
_FIELD = re.compile(r'"((?:\\["\\]|""|[^"])*)"|([^,\s][^,]*)')
_MAX_OBJECT_CHARS = 100_000
_MAX_LOOSE_OBJECTS = 200


def js_json(value: Any, indent: int | None = None) -> str:
    """`JSON.stringify`: no spaces, and 1.0 is 1."""
    separators = (",", ": " if indent else ":")
    return json.dumps(_whole(value), ensure_ascii=False, separators=separators, indent=indent)


def js_text(value: Any) -> str:
    """What an assertion searches: text as it is, and data as its JSON."""
    return value if isinstance(value, str) else js_json(value)


def js_string(value: Any) -> str:
    """`String(value)`, with nothing for null."""
    if isinstance(value, list):
        return ",".join(map(js_string, value))
    return "" if value is None else "[object Object]" if isinstance(value, dict) else js_text(value)


def js_number(value: Any) -> float:
    try:
        return float(value or 0)
    except (ValueError, TypeError):
        return math.nan


def js_truth(value: Any) -> bool:
    return isinstance(value, list | dict) or bool(value)


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def comma_separated(text: str) -> list[str]:
    """A field in double quotes may hold commas."""
    return [
        re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) or bare.strip() for quoted, bare in _FIELD.findall(text)
    ]


def from_yaml(text: str) -> Any:
    from gatewright.files.yaml_syntax import parse

    return parse(text, "the text").value


def objects_in(text: str) -> Iterator[Any]:
    """The objects inside a text. As in promptfoo, YAML's looser forms and unclosed braces count."""
    decoder, start, loose = json.JSONDecoder(), text.find("{"), 0
    while start >= 0:
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            if (loose := loose + 1) > _MAX_LOOSE_OBJECTS:
                raise ValueError(f"over {_MAX_LOOSE_OBJECTS} braces in the text start no JSON") from None
            found, end = _loose_object(text, start)
        if found is not None:
            yield found
        start = text.find("{", end)


def _loose_object(text: str, start: int) -> tuple[Any, int]:
    depth, end = 0, min(len(text), start + _MAX_OBJECT_CHARS)
    for brace in _BRACE.finditer(text, start, end):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            end = brace.end()
            break
    if end > start + 1:
        with suppress(InputError):
            source = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or "#", text[start:end])
            return from_yaml(source + "}" * depth), end
    return None, start + 1
