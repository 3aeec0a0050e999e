"""Decides on each write of a trial, and keeps account of them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from yarl import URL

from gatewright.core.browser import Write
from gatewright.core.failure import Category, Failure
from gatewright.targets.browser.rules import WEBSOCKET, Rules

_MAX_WRITES = 1000


class Ledger:
    """A live trial differs from a dry run in one thing: its submit is sent, once."""

    def __init__(self, rules: Rules, *, live: bool) -> None:
        self.rules, self.live = rules, live
        self.held: list[Write] = []
        self.sent: list[Write] = []
        self.submit: Write | None = None
        # What ended the trial before its flow did.
        self.fault: Failure | None = None
        self.submitted, self.ended, self.idle = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._requests = 0
        self.idle.set()

    def admit(self, write: Write, url: URL) -> bool:
        """Whether to send it."""
        if self.ended.is_set():
            return False
        send = self.rules.allows(write.method, url)
        if self.rules.is_submit(write.method, url) and self.rules.in_bounds(url):
            send = self._submitting(write)
        (self.sent if send else self.held).append(write)
        if len(self.sent) + len(self.held) >= _MAX_WRITES:
            self.end(Failure(Category.APP_ERROR, f"the page reached the limit of {_MAX_WRITES:,} writes"))
        return send

    def may_connect(self, url: URL) -> bool:
        """Whether `admit` could let a message of this WebSocket out."""
        rules = self.rules
        submits = self.live and rules.is_submit(WEBSOCKET, url) and rules.in_bounds(url)
        return not self.ended.is_set() and (submits or rules.allows(WEBSOCKET, url))

    def end(self, fault: Failure | None = None) -> None:
        """No write leaves from now on. A challenge outranks any other fault, since it stops the run."""
        if not self.ended.is_set() or (fault and fault.category is Category.CHALLENGED):
            self.fault = fault
        self.ended.set()

    def challenged(self, sign: str, url: URL | str) -> None:
        self.end(Failure(Category.CHALLENGED, f"the site showed {sign} at {url}"))

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        self._requests += 1
        self.idle.clear()
        try:
            yield
        finally:
            self._requests -= 1
            if not self._requests:
                self.idle.set()

    def _submitting(self, write: Write) -> bool:
        if self.submit and (self.live or self.rules.names_submit):
            hint = "" if self.rules.names_submit else "; name the `submit` if the page makes other writes"
            self.end(
                Failure(Category.APP_ERROR, f"a second submit was held: {write.method} {write.url}{hint}")
            )
            return False
        self.submit = write
        self.submitted.set()
        return self.live
