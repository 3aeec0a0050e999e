"""Who may act for real, how often and for how long."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from gatewright.core.failure import Category, Failure
from gatewright.core.trial import CANDIDATE
from gatewright.suite.ci_event import current_event
from gatewright.suite.section import Section
from gatewright.targets.base import Host
from gatewright.targets.browser.settings import LiveSettings


def permitted_pace(section: Section, settings: LiveSettings | None, host: Host) -> "Pace":
    if not settings:
        fix = "Add `live: {allow_hosts: [example.com], verify: flow.py:verify}`."
        raise section["mode"].error("`mode: live` needs its hosts and a way to verify", fix)
    _require_permission(section, host)
    return Pace(settings)


def _require_permission(section: Section, host: Host) -> None:
    mode = section["mode"]
    if section.keys != (CANDIDATE,):
        raise mode.error("only a suite's one `candidate` can be live", "Each further arm would act again.")
    if host.environment.offline:
        return
    if (event := current_event()) and (event.is_pull_request or not event.trusted):
        why = "it is a pull request" if event.is_pull_request else event.distrust
        raise mode.error(f"this job cannot act on a live site: {why}", "Use `dry-run` or `replay` here.")
    if not host.live:
        fix = "If that is meant, use `gatewright run --live`, without --ray or --against."
        raise mode.error("`mode: live` acts on the real site, and needs the flag --live", fix)


class Pace:
    """One trial at a time, with a pause between them, within the run's bounds."""

    def __init__(self, settings: LiveSettings) -> None:
        self._settings = settings
        self._lock = asyncio.Lock()
        self._deadline: float | None = None
        self._next = 0.0
        self.actions = 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Failure | None]:
        """Gives the reason why the trial may not start, if there is one."""
        async with self._lock:
            settings = self._settings
            self._deadline = self._deadline or monotonic() + settings.max_minutes * 60
            if self.actions >= settings.max_actions:
                yield _bound(f"`max_actions` is {settings.max_actions}")
            elif max(self._next, monotonic()) > self._deadline:
                yield _bound(f"`max_minutes` is {settings.max_minutes:g}")
            else:
                await asyncio.sleep(self._next - monotonic())
                try:
                    yield None
                finally:
                    self._next = monotonic() + settings.pace


def _bound(which: str) -> Failure:
    return Failure(Category.OVER_BUDGET, f"not started: {which}", billable=False)
