"""Runs a release's commands, and leaves a trace of the one that is running."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote
from time import time

import psutil

from gatewright.ci.steps import Step, run_step
from gatewright.release.refusal import Refusal
from gatewright.release.settings import Setup
from gatewright.release.waiting import becomes_true

_LINES_SHOWN = 30
# A process's start is known only roughly.
_CLOCK_SLACK_SECONDS = 2


class Shell:
    def __init__(self, setup: Setup) -> None:
        self._pipeline, self._timeout = setup.pipeline, setup.settings.timeout
        self._redactor = setup.pipeline.redactor()
        self._trace = setup.settings.state / "command.pid"

    def run(
        self,
        command: str,
        folder: str | Path = ".",
        variables: Mapping[str, str] | None = None,
        *,
        serves: bool = False,
    ) -> Step:
        place = self._pipeline.folder / folder
        step = run_step(
            f"echo $$ >{quote(str(self._trace))}; {command}",
            place if place.is_dir() else self._pipeline.folder,
            self._redactor,
            timeout=self._timeout,
            variables=variables,
            starts_a_server=serves,
        )
        self._trace.unlink(missing_ok=True)
        return step

    def outwait_orphan(self) -> None:
        """A killed release's command runs on. It may be a migration, so it gets the rest of its time."""
        with suppress(OSError, ValueError, psutil.Error):
            began, orphan = self._trace.stat().st_mtime, psutil.Process(int(self._trace.read_text()))

            def is_gone() -> bool:
                return not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE

            is_ours = abs(orphan.create_time() - began) < _CLOCK_SLACK_SECONDS
            if is_ours and not becomes_true(is_gone, began + self._timeout - time()):
                os.killpg(orphan.pid, signal.SIGKILL)
        self._trace.unlink(missing_ok=True)


def output_of(step: Step, title: str) -> str:
    """Refuses to go on after a command that failed."""
    if not step.passed:
        raise Refusal(f"{title} {step.ending}", last_lines(step))
    return step.log


def last_lines(step: Step) -> str:
    return "\n".join(step.log.splitlines()[-_LINES_SHOWN:])
