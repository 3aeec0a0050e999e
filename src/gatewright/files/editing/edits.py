"""Replacements of parts of a text."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

LINE_END = re.compile(r"\r\n|\r|\n")

# For each record of a file: its line, and its new value or None to leave it.
Rows = Sequence[tuple[int, str | None]]


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def insertion(at: int, text: str) -> Edit:
    return Edit(at, at, text)


def line_starts(text: str) -> list[int]:
    return [0, *(end.end() for end in LINE_END.finditer(text))]


def applied(text: str, edits: Iterable[Edit]) -> str:
    """The edits come in the order of the text."""
    parts, done = [], 0
    for edit in edits:
        parts += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*parts, text[done:]])
