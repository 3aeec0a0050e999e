"""How large data is, for limits."""

from collections.abc import Collection
from math import inf
from typing import Any

VALUE_BYTES = 16


def size_of(value: Any, enough: float = inf) -> int:
    """Its characters, and `VALUE_BYTES` for each value inside it. Counting stops past `enough`."""
    size, waiting = 0, [value]
    while waiting and size <= enough:
        value = waiting.pop()
        if isinstance(value, str | bytes):
            size += len(value)
        elif isinstance(value, int):
            size += value.bit_length() // 4
        elif isinstance(value, Collection):
            size += VALUE_BYTES * len(value)
            if size <= enough:
                waiting += [*value, *value.values()] if isinstance(value, dict) else value
    return size
