"""Signals a child together with all that it started."""

import os
import signal
from contextlib import suppress


def signal_group(leader: int, number: int) -> bool:
    """`leader` was started in a session of its own. False if no process is left in its group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
        return True
    return False


def kill_group(leader: int) -> None:
    signal_group(leader, signal.SIGKILL)
