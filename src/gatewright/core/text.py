"""How values become text and JSON, the same way everywhere."""

import json
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

_encode = msgspec.json.Encoder().encode
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Sorting accents takes time with the square of their number, and no language piles up so many.
_MANY_MARKS = re.compile(r"([^\x00-\u02ff\w\s]{32})")
# Legal inside a JSON string, but `str.splitlines` and many line readers break on them.
_LINE_SEPARATORS = [(chr(code).encode(), b"\\u%04x" % code) for code in (0x85, 0x2028, 0x2029)]


def as_text(value: Any) -> str:
    """Text as it is, anything else as its JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def nfc(text: str) -> str:
    if len(text) < 1000 or text.isascii():
        return unicodedata.normalize("NFC", text)
    return _long_nfc(text)


@lru_cache(maxsize=4)  # each check of an answer asks for the same text
def _long_nfc(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", piece) for piece in _MANY_MARKS.split(text))


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot: it becomes U+FFFD."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of JSON data with `change` applied to every text in it, keys too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {map_text(key, change): map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return value


def json_line(value: Any) -> bytes:
    """A record as UTF-8 JSON that every reader sees as one line."""
    line = _encode(value)
    if not line.isascii():
        for separator, escape in _LINE_SEPARATORS:
            line = line.replace(separator, escape)
    return line
