"""Which cases share a metadata value. What is kept does not depend on the order of cases."""

from array import array
from collections.abc import Iterator, Mapping
from typing import Any

from gatewright.core.case import SUBJECT
from gatewright.core.text import as_text

MAX_KEYS = 100
MAX_VALUES_PER_KEY = 30
MAX_VALUE_CHARS = 200

_Members = dict[str, "array[int]"]


class SliceIndex:
    """Follows the first keys in alphabetical order, and forgets one that holds ids or free text."""

    def __init__(self) -> None:
        # A result outlives the pruning of a person's content, so it must not name them.
        self._keys: dict[str, _Members | None] = {SUBJECT: None}

    def add(self, case: int, metadata: Mapping[str, Any]) -> None:
        for key, value in metadata.items():
            members = self._keys[key] if key in self._keys else self._admit(key)
            if members is None or not isinstance(value, str | int | float) or value == "":
                continue
            text = str(value) if type(value) is int else as_text(value)
            if text in members:
                members[text].append(case)
            elif len(members) < MAX_VALUES_PER_KEY and len(text) <= MAX_VALUE_CHARS:
                members[text] = array("I", [case])
            else:
                self._keys[key] = None

    def _admit(self, key: str) -> _Members | None:
        self._keys[key] = {}
        if len(self._keys) > MAX_KEYS:
            del self._keys[max(self._keys, key=str)]
        return self._keys.get(key)

    def __iter__(self) -> Iterator[tuple[str, _Members]]:
        for key in sorted(self._keys, key=str):
            if members := self._keys[key]:
                yield str(key), members
