"""Edits to the records of JSON and JSON Lines files."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from gatewright.files.editing.edits import Edit, Rows, insertion
from gatewright.files.layout import Layout

_BETWEEN_RECORDS, _BETWEEN_TOKENS = re.compile(r"[\s,\[\ufeff]*"), re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


def json_edits(text: str, layout: Layout, field: str, rows: Rows) -> Iterator[Edit]:
    field_named = lru_cache(maxsize=1024)(layout.field_named)
    end = 0
    for _, value in rows:
        start = _after(_BETWEEN_RECORDS, text, end)
        record, end = _decode(text, start)
        if value is None:
            continue
        if isinstance(record, str):
            yield Edit(start, end, f'{{"{layout.bare}": {text[start:end]}, "{field}": "{value}"}}')
        else:
            present = next((key for key in record if field_named(key) == field), None)
            yield _object_edit(text, start, present, field, value)


def _object_edit(text: str, start: int, present: str | None, field: str, value: str) -> Edit:
    """A new member is spaced like the one before it."""
    end, comma, colon = start + 1, "", ""
    while text[key_start := _after(_BETWEEN_TOKENS, text, end)] != "}":
        key, key_end = _decode(text, key_start)
        value_start = _after(_BETWEEN_TOKENS, text, key_end)
        comma, colon = text[end:key_start], text[key_end:value_start]
        end = _decode(text, value_start)[1]
        if key == present:
            return Edit(value_start, end, f'"{value}"')
    if "," not in comma:
        comma = "," + (comma or colon.partition(":")[2])
    return insertion(end, f'{comma}"{field}"{colon}"{value}"')


def _after(skipped: re.Pattern[str], text: str, position: int) -> int:
    return skipped.match(text, position).end()  # type: ignore[union-attr]
