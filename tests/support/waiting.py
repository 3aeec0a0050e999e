"""Waits for a condition, with a deadline that a busy machine can keep."""

import time

_SECONDS = 120


def wait_for(condition, otherwise="it did not come about"):
    deadline = time.monotonic() + _SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, otherwise
        time.sleep(0.02)
    return found
