"""The `browser` target: one browser for the run, and a fresh context with its own gateway for each trial."""

import asyncio
import inspect
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from gatewright.core.answer import Answer, Barrier
from gatewright.core.browser import BrowserRecord, Evidence
from gatewright.core.extras import require_extra
from gatewright.core.failure import Category, Failure
from gatewright.core.trial import Trial
from gatewright.suite.manifest import file_digests
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target
from gatewright.targets.browser.captures import Captures
from gatewright.targets.browser.gateway import Gateway
from gatewright.targets.browser.launch import launched
from gatewright.targets.browser.ledger import Ledger
from gatewright.targets.browser.live import permitted_pace
from gatewright.targets.browser.login import read_login
from gatewright.targets.browser.probe import require_confinement
from gatewright.targets.browser.recording import Recording
from gatewright.targets.browser.rules import Rules
from gatewright.targets.browser.secrets import Secrets
from gatewright.targets.browser.settings import BrowserSettings
from gatewright.targets.browser.upstream import Upstream
from gatewright.targets.browser.visit import Visit
from gatewright.targets.python.function import UserFunction

if TYPE_CHECKING:
    from playwright.async_api import Browser


class BrowserTarget(Target):
    settings_type = BrowserSettings
    provider = "browser"
    barrier: Barrier = "enforced"
    evidence: Evidence
    _browser: "Browser"
    _upstream: Upstream

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = self.settings = section.parse(BrowserSettings)
        self._records = host.record
        if self._records and settings.mode == "live":
            raise section["mode"].error("--record makes a dry run", "Set `mode` to `dry-run` or `replay`.")
        self.evidence = "dry-run" if self._records else settings.mode
        self._rules = Rules(section, settings)
        if not host.environment.offline:
            require_extra("playwright", "browser", section.where)
            require_extra("trustme", "browser", section.where)
        self._pace = permitted_pace(section, settings.live, host) if settings.mode == "live" else None
        if self._pace:  # the wait for its turn is not the flow's time
            self.barrier, self.own_deadline = "none", True
        self.flow = self._function(section["browser"])
        self._verify = self._function(section["live"]["verify"]) if self._pace else None
        self.label, self.code_root = self.flow.label, self.flow.root
        self._recording = self._open_recording() if settings.mode == "replay" or self._records else None
        self._login = read_login(section["login"], host.environment, required=self.evidence != "replay")
        self._captures: Captures | None = None
        # Open until they are graded, since a failed check wants its captures too.
        self._visits: dict[tuple[str, int], Visit] = {}
        self._stopped: Failure | None = None
        self._cleanup = AsyncExitStack()

    def contents(self) -> dict[str, str]:
        played = [self._recording.path] if self._recording and not self._records else []
        verifying = self._verify.contents() if self._verify else {}
        return self.flow.contents() | verifying | file_digests(played, self.section.folder)

    def keep_captures(self, artifacts: Path, run_id: str) -> None:
        self._captures = Captures(artifacts, run_id, "-".join(map(str, self.section.keys)))
        if not shutil.which("ffmpeg"):
            self.notes.append("failures have no video, since ffmpeg is not on PATH")

    async def open(self) -> None:
        async with AsyncExitStack() as stack:
            self._browser = await stack.enter_async_context(launched(self.section))
            await require_confinement(self._browser, self.section)
            self._upstream = Upstream()
            stack.push_async_callback(self._upstream.close)
            self._cleanup = stack.pop_all()

    async def close(self) -> None:
        for (case_id, _), visit in self._visits.items():
            if visit.ledger.live and visit.ledger.submit:
                self.notes.append(f"the submit of {case_id!r} was sent, and its trial did not finish")
        async with self._cleanup:
            await asyncio.gather(*(visit.close() for visit in self._visits.values()))
        if self._recording:
            self._recording.save()

    async def attempt(self, request: Request) -> Answer | Failure:
        if not self._pace:
            return self._stopped or await self._visit(request)
        async with self._pace.turn() as bound:
            return self._stopped or bound or await self._visit(request)

    async def conclude(self, request: Request, trial: Trial) -> None:
        if not (visit := self._visits.get(key := (request.case_id, request.repeat))):
            trial.browser = trial.browser or BrowserRecord(self.evidence)
            return
        visit.ledger.end()
        failed = trial.status != "success" or False in trial.passed.values()
        if failed and self._captures:
            await self._captures.take(visit, request)
        trial.browser = visit.record
        visit.gateway.secrets.conceal_in([trial.browser, trial.error])
        await visit.close()
        del self._visits[key]

    @asynccontextmanager
    async def visiting(self, input: Any) -> AsyncIterator[Visit]:
        """A browser and a context such as a trial gets, outside any run."""
        await self.open()
        visit = self._new_visit(Request(input, ""))
        try:
            await visit.open(self._browser, self._login, traced=False)
            yield visit
        finally:
            await visit.close()
            await self.close()

    async def _visit(self, request: Request) -> Answer | Failure:
        if earlier := self._visits.get(key := (request.case_id, request.repeat)):
            await earlier.close()
        visit = self._visits[key] = self._new_visit(request)
        try:
            result = await self._outcome(visit)
            gateway = visit.gateway
            if self._recording and gateway.exchanges and isinstance(result, Answer):
                await visit.learn_stored_secrets()
                self._recording.add(request.case_id, gateway.exchanges, gateway.secrets.redactor())
            gateway.secrets.conceal_in(result)
            if self._stopped and self._captures:  # the run will not wait long once it hears of this
                await self._captures.take(visit, request)
            return result
        finally:
            if self._pace and visit.ledger.submit:
                self._pace.actions += 1
            if not self._captures:
                await self._visits.pop(key, visit).close()

    async def _outcome(self, visit: Visit) -> Answer | Failure:
        from playwright.async_api import Error

        started, ledger = monotonic(), visit.ledger
        failure: Failure | None
        try:
            async with asyncio.timeout(self.host.timeout if self.own_deadline else None):
                await visit.open(self._browser, self._login, traced=bool(self._captures))
                failure = await visit.drive(self.flow.call, self._verify.call if self._verify else None)
        except TimeoutError:
            failure = Failure(Category.APP_TIMEOUT, f"no answer within {self.host.timeout:g} s")
        except Error as error:
            failure = Failure(Category.UNAVAILABLE, f"the browser gave no page: {error.message}")
        await visit.look_for_signs()
        answer = replace(visit.answer(), latency_ms=round((monotonic() - started) * 1000, 3))
        if not (failure := ledger.fault or failure):
            return answer
        if not self._browser.is_connected():
            failure = Failure(Category.UNAVAILABLE, "the browser has ended", retryable=False)
        if failure.category is Category.CHALLENGED:
            self._stopped = replace(failure, message=f"not started: {failure.message}")
        acted = "; its submit was sent, and may have taken effect" if ledger.live and ledger.submit else ""
        again = failure.retryable and not ledger.live and not ledger.sent
        return Failure(failure.category, failure.message + acted, answer, retryable=again)

    def _new_visit(self, request: Request) -> Visit:
        secrets, live = Secrets(self.host.environment, self.settings.base_url), self.settings.live
        secrets.from_state(self._login or {})
        secrets.from_data(request.input)
        recording = None if self._records else self._recording
        gateway = Gateway(
            Ledger(self._rules, live=bool(self._pace)),
            secrets,
            recording.player(request.case_id) if recording else self._upstream,
            live.stop_on if live else (),
            [] if self._records else None,
        )
        return Visit(self.settings, gateway, self.evidence, request.input)

    def _function(self, section: Section) -> UserFunction:
        function = UserFunction(section, ("page", "input"), load=not self.host.environment.offline)
        if not self.host.environment.offline and not inspect.iscoroutinefunction(function.call):
            raise section.error(f"{function.label} is not async", "Write `async def`, and await the page.")
        return function

    def _open_recording(self) -> Recording:
        if not self.settings.recording:
            raise self.section.error(
                "`replay` and --record need a `recording`", "Add `recording: site.json`."
            )
        return Recording(self.section["recording"].path(), fresh=self._records)
