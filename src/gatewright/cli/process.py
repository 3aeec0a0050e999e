"""Signals and exit codes: a crash must not look like a verdict, and a hung app must not keep us alive."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from threading import Timer
from typing import NoReturn

from gatewright.core.errors import GatewrightError, InputError

_INVALID, _INSUFFICIENT = 2, 3
_SHUTDOWN_SECONDS = 3


def run_to_exit(app: Callable[[], object]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except SystemExit as ended:
        _leave((ended.code or 0) if isinstance(ended.code, int | None) else _INSUFFICIENT)
    except Exception as error:
        from gatewright.cli.display import show_crash, show_error

        if isinstance(error, GatewrightError):
            show_error(error)
        else:
            show_crash(error)
        _leave(_INVALID if isinstance(error, InputError) else _INSUFFICIENT)
    _leave(0)


def on_interrupt(stop: Callable[[], bool]) -> None:
    """Ctrl-C and SIGTERM call `stop`. If it cannot stop gently yet, or they come again, they raise."""
    asked = False

    def handle(*_: object) -> None:
        nonlocal asked
        again, asked = asked, True
        if again or not stop():
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    # A closed terminal, unless `nohup` says to go on.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handle)


def _leave(code: int) -> NoReturn:
    """Exit in the usual way, but not later than soon: Python would wait for an app's hung threads."""
    sys.stdout.flush()
    watchdog = Timer(_SHUTDOWN_SECONDS, os._exit, [code])
    watchdog.daemon = True
    watchdog.start()
    gc.freeze()
    sys.exit(code)
