"""Runs one of the user's shell commands, with a deadline and a redacted log."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO

import psutil

from gatewright.core.redaction import Redactor

MAX_LOG_BYTES = 8 * 2**20
_GRACE_SECONDS = 3
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


@dataclass(frozen=True)
class Step:
    """`exit_code` is None if the time ran out. `log` is the end of what the command printed."""

    exit_code: int | None
    seconds: float
    log: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def ending(self) -> str:
        if self.exit_code is None:
            return f"timed out after {self.seconds:.0f} s"
        return f"exited with {self.exit_code}" if self.exit_code >= 0 else f"got signal {-self.exit_code}"


def run_step(
    command: str,
    folder: Path,
    redactor: Redactor,
    *,
    timeout: float,
    variables: Mapping[str, str] | None = None,
    starts_a_server: bool = False,
) -> Step:
    """Whatever the command started ends with it, unless it succeeded and `starts_a_server`."""
    # Inherited by every descendant, also one that leaves the process group. Steps may nest.
    marker = f"GATEWRIGHT_STEP_{os.urandom(8).hex()}"
    started, exit_code = monotonic(), None
    # A file, since a pipe would block, or break, a process that outlives the step.
    with TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=folder,
                env={**os.environ, **(variables or {}), marker: "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Step(127, 0.0, redactor.text(f"The command could not be started: {error}"))
        try:
            with suppress(subprocess.TimeoutExpired):
                exit_code = process.wait(timeout)
        finally:
            seconds = monotonic() - started
            if not (starts_a_server and exit_code == 0):
                _end_tree(process.pid, marker)
                process.poll()
        return Step(exit_code, seconds, redactor.text(without_colour(_end_of(log))))


def without_colour(text: str) -> str:
    """Do this before redacting: a highlighted difference can split a secret."""
    return _COLOUR.sub("", text)


def _end_tree(group: int, marker: str) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        tree = _tree(group, marker)
        for process in tree:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = monotonic() + _GRACE_SECONDS
        while any(map(_is_alive, tree)) and monotonic() < deadline:
            psutil.wait_procs(tree, timeout=0.05)


def _tree(group: int, marker: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == group or marker in process.environ():
                found |= {process, *process.children(recursive=True)}
    return found


def _is_alive(process: psutil.Process) -> bool:
    """In a container nobody may reap an orphan."""
    with suppress(psutil.Error):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False


def _end_of(log: IO[bytes]) -> str:
    # Not by seeking, which would move the position that a running server shares.
    size = os.fstat(log.fileno()).st_size
    text = os.pread(log.fileno(), MAX_LOG_BYTES, max(0, size - MAX_LOG_BYTES)).decode(errors="replace")
    # A cut line could hold the end of a secret.
    return text if size <= MAX_LOG_BYTES else "[…]\n" + text.partition("\n")[2]
