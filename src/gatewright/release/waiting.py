"""Waits for a condition, up to a deadline."""

from collections.abc import Callable
from time import monotonic, sleep

_PAUSE_SECONDS = 0.1


def becomes_true(condition: Callable[[], object], seconds: float) -> bool:
    deadline = monotonic() + seconds
    while not condition():
        if monotonic() >= deadline:
            return False
        sleep(_PAUSE_SECONDS)
    return True
