"""Walks a JSON document of any size, holding one value of it at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from gatewright.core.errors import InputError
from gatewright.files.limits import MAX_WHOLE_BYTES, MB, too_deep

_SPACE = re.compile(r"\s*")
_NUMBER_GOES_ON = re.compile(r"[\d.eE+-]*\Z")
_decode = json.JSONDecoder().raw_decode


class JsonStream:
    """After each step of `keys` or `items`, the caller takes that member: by `value`, `skip` or a walk."""

    def __init__(self, file: TextIO, name: str, block: int = MB) -> None:
        self._file, self._name, self._block = file, name, block
        self._text, self._position = "", 0

    def peek(self) -> str:
        """The next mark, or nothing at the end."""
        while True:
            self._position = _SPACE.match(self._text, self._position).end()  # type: ignore[union-attr]
            if self._position < len(self._text) or not self._read_on():
                return self._text[self._position : self._position + 1]

    def keys(self) -> Iterator[str]:
        for _ in self._members("{", "}"):
            key = self.value()
            self._take(":")
            yield key

    def items(self) -> Iterator[None]:
        return self._members("[", "]")

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._position)
            except RecursionError:
                raise too_deep(self._name) from None
            except ValueError:
                if not self._read_on():
                    raise self._broken() from None
            else:
                if not (_NUMBER_GOES_ON.match(self._text, end) and self._read_on()):
                    self._position = end
                    return value

    def skip(self, levels: int = 3) -> None:
        """The outer levels are walked, as they may hold something for every case."""
        mark = self.peek()
        if levels and mark in ("{", "["):
            for _ in self.keys() if mark == "{" else self.items():
                self.skip(levels - 1)
        else:
            self.value()

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._take(",")
                yield
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._broken()
        self._position += 1

    def _read_on(self) -> bool:
        """At least doubles what is held, so that a long value is parsed only a few times."""
        held = len(self._text) - self._position
        if held >= MAX_WHOLE_BYTES:
            problem = f"a value is not valid JSON, or larger than the limit of {MAX_WHOLE_BYTES // MB} MB"
            raise InputError(self._name, problem)
        if more := self._file.read(max(held, self._block)):
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)

    def _broken(self) -> InputError:
        fix = "If it is still being written or copied, wait for that to end."
        return InputError(self._name, "the file is cut off, or is not valid JSON", fix)
