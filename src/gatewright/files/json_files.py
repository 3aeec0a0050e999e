"""The records of JSON and JSON Lines files, each with its line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from gatewright.core.errors import InputError
from gatewright.files.faults import OnFault, refuse
from gatewright.files.json_data import JsonText
from gatewright.files.limits import MAX_DEPTH
from gatewright.files.text import read_blocks, read_text, shown

_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode
_INDENTED_OR_LIST = re.compile(r"\s*(\[|\{\s*\n)")


def json_records(path: Path, *, nan_is_null: bool) -> Iterator[tuple[int, Any]]:
    """The items of a list, or values that follow one another."""
    text = JsonText(read_text(path), shown(path), nan_is_null=nan_is_null)
    if not text.take("["):
        while not text.finished:
            yield text.line, text.value()
        return
    while not text.take("]"):
        yield text.line, text.value()
        if not text.take(",") and not text.comes_next("]"):
            raise text.error("a comma or the closing ] of the list is missing")
    if not text.finished:
        raise text.error("text follows the end of the list", "Keep all records in one list.")


def json_lines_records(
    path: Path, *, nan_is_null: bool, on_fault: OnFault = refuse
) -> Iterator[tuple[int, Any]]:
    name = shown(path)
    for first, block in read_blocks(path, on_fault):
        if first == 1 and _INDENTED_OR_LIST.match(block):
            yield from json_records(path, nan_is_null=nan_is_null)
            return
        lines = block.removesuffix("\n").split("\n")
        values = _plain_values(block, lines)
        if values is not None:
            yield from enumerate(values, first)
            continue
        for number, line in enumerate(lines, first):
            # Files that were joined keep their byte-order marks.
            text = JsonText(line.removeprefix("\ufeff"), name, number, nan_is_null=nan_is_null)
            try:
                while not text.finished:
                    yield number, text.value()
                    text.take(",")
            except InputError as fault:
                on_fault(fault)


def _plain_values(block: str, lines: list[str]) -> list[Any] | None:
    """The quick way, for lines that have none of JSON's traps. None if they may have one."""
    try:
        values = list(map(_decode, lines))
        encoded = _encode(values)
    except (ValueError, RecursionError):
        return None
    # A repeated key loses a pair, and with it a colon. Only an escaped colon could make up for that.
    if encoded.count(b":") != block.count(":") or "\\u003a" in block or "\\u003A" in block:
        return None
    long_lines = (line for line in lines if len(line) > 2 * MAX_DEPTH)
    return None if any(line.count("[") + line.count("{") > MAX_DEPTH for line in long_lines) else values
