"""One trial's context, from its first page to its captures."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from copy import deepcopy
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gatewright.core.answer import Answer
from gatewright.core.browser import BrowserRecord, Evidence
from gatewright.core.errors import did_you_mean
from gatewright.core.failure import Category, Failure
from gatewright.targets.browser.faults import flow_failure
from gatewright.targets.browser.gateway import Gateway
from gatewright.targets.browser.launch import proxy_at
from gatewright.targets.browser.listener import listening
from gatewright.targets.browser.settings import BrowserSettings
from gatewright.targets.browser.signs import sign_in_text
from gatewright.targets.python.reported import INVALID_DATA, Reported

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Locator, Page

Flow = Callable[["Page", Any], Awaitable[Any]]
_SETTLE_SECONDS, _DISCARD_SECONDS = 0.2, 10


class Visit:
    context: "BrowserContext"

    def __init__(self, settings: BrowserSettings, gateway: Gateway, evidence: Evidence, input: Any) -> None:
        self._settings, self._evidence, self.input = settings, evidence, input
        self.gateway, self.ledger = gateway, gateway.ledger
        self._cleanup = AsyncExitStack()
        self._answer = Answer(None)
        self._verified = False if self.ledger.live else None
        self.page: Page | None = None
        self.captures: dict[str, str] | None = None

    async def open(self, browser: "Browser", login: Any, *, traced: bool) -> None:
        listener = await self._cleanup.enter_async_context(listening(self.gateway.handle))
        self.context = await browser.new_context(
            proxy=proxy_at(listener),
            ignore_https_errors=True,  # the gateway's certificate; it checks the site's itself
            base_url=self._settings.base_url,
            storage_state=login,
        )
        self._cleanup.push_async_callback(self.context.close)
        self.context.set_default_timeout(self._settings.action_timeout * 1000)
        self.context.on("page", self._equip)
        if traced:
            await self.context.tracing.start(screenshots=True, snapshots=True)
            self._cleanup.push_async_callback(self._discard_trace)
        self.page = await self.context.new_page()

    async def close(self) -> None:
        self.ledger.end()
        with suppress(Exception):  # the browser may be gone
            await self._cleanup.aclose()

    async def drive(self, flow: Flow, verify: Flow | None) -> Failure | None:
        """Runs the flow until it ends, or the gateway ends it."""
        work, ended = (
            asyncio.create_task(self._act(flow, verify)),
            asyncio.create_task(self.ledger.ended.wait()),
        )
        try:
            await asyncio.wait([work, ended], return_when=asyncio.FIRST_COMPLETED)
            failure = work.result() if work.done() else None
        finally:
            work.cancel()
            ended.cancel()
            self.ledger.end()
        return self.ledger.fault or failure

    async def look_for_signs(self) -> None:
        """Scripts can put up a challenge that no reply showed."""
        for page in self.context.pages if self.ledger.live and self.page else ():
            with suppress(Exception):
                if sign := sign_in_text(await page.inner_text("body", timeout=2000), self.gateway.stop_on):
                    self.ledger.challenged(sign, page.url)

    async def learn_stored_secrets(self) -> None:
        """Scripts set cookies and store tokens that no header or field names."""
        with suppress(Exception):  # the browser may be gone
            self.gateway.secrets.from_state(await self.context.storage_state(), login=False)

    @property
    def record(self) -> BrowserRecord:
        ledger = self.ledger
        writes = tuple(ledger.held), tuple(ledger.sent)
        files = map((self.captures or {}).get, ("screenshot", "trace", "video"))
        return BrowserRecord(self._evidence, bool(ledger.submit), *writes, self._verified, *files)

    def answer(self) -> Answer:
        ledger, answer = self.ledger, deepcopy(self._answer)
        submit, held = ledger.submit and asdict(ledger.submit), list(map(asdict, ledger.held))
        answer.output, answer.browser = {"result": answer.output, "submit": submit, "held": held}, self.record
        return answer

    async def _act(self, flow: Flow, verify: Flow | None) -> Failure | None:
        assert self.page
        try:
            returned = await flow(self.page, deepcopy(self.input))
            await self._settle()
            await self.look_for_signs()
            if not self.ledger.submit:
                wanted = self._settings.submit or "any write that is held"
                return Failure(Category.APP_ERROR, f"the flow never reached its submit ({wanted})")
            if verify and not self.ledger.fault:
                self._verified = bool(await verify(self.page, deepcopy(self.input)))
                if not self._verified:
                    return Failure(Category.APP_ERROR, "`verify` did not find the result on the site")
        except (Exception, SystemExit) as error:
            return flow_failure(error, self.ledger.held)
        try:
            self._answer = Reported().answer(returned)
        except INVALID_DATA as error:
            return Failure(
                Category.APP_ERROR, f"the flow did not return text, JSON data or an Answer: {error}"
            )
        return None

    async def _settle(self) -> None:
        """A click returns before the request that it causes has arrived."""
        ledger = self.ledger
        with suppress(TimeoutError):
            await asyncio.wait_for(ledger.submitted.wait(), self._settings.action_timeout)
        if not ledger.rules.names_submit:  # an earlier write may have passed for it
            await asyncio.sleep(_SETTLE_SECONDS)
        if ledger.live or self.gateway.exchanges is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(ledger.idle.wait(), self._settings.action_timeout)

    async def _discard_trace(self) -> None:
        """Closing its context would leave the raw trace on disk, and have Playwright add to it for ever."""
        await asyncio.wait_for(self.context.tracing.stop(), _DISCARD_SECONDS)

    def _equip(self, page: "Page") -> None:
        selectors = self._settings.selectors

        def named(name: str) -> "Locator":
            if name not in selectors:
                raise LookupError(f"no selector is named {name!r}. {did_you_mean(name, selectors)}")
            return page.locator(selectors[name])

        page.named = named  # type: ignore[attr-defined]
