"""A trial's only way to the network. It sends, holds or replays each request, and remembers the writes.

Being the context's proxy, it needs no list of the ways in which a page can make a request.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import aiohttp
from aiohttp import web
from yarl import URL

from gatewright.core.browser import Write
from gatewright.core.failure import Category, Failure
from gatewright.core.redaction import Redactor
from gatewright.targets.browser import signs
from gatewright.targets.browser.bodies import decoded
from gatewright.targets.browser.ledger import Ledger
from gatewright.targets.browser.listener import address_of
from gatewright.targets.browser.recording import Exchange, fingerprint
from gatewright.targets.browser.rules import WEBSOCKET
from gatewright.targets.browser.secrets import Secrets
from gatewright.targets.browser.upstream import MAX_BODY_BYTES, Reply, Upstream, end_to_end, protocols_of

_HELD_PAGE = "<!doctype html><title>Held</title><h1>Gatewright held this request</h1><p>Nothing was sent."
_MAX_STUDIED_BYTES = 4 * 2**20


@dataclass
class Gateway:
    """`site` is the network or a recording's player. `exchanges` is a list while a recording is made."""

    ledger: Ledger
    secrets: Secrets
    site: Upstream | Callable[[Write, Redactor], Reply | None]
    stop_on: Sequence[str] = ()
    exchanges: list[Exchange] | None = None

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        url, ledger = address_of(request), self.ledger
        if _is_the_browsers_own(request, url):
            return web.Response(status=404)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._socket(request, url.with_scheme("wss" if request.secure else "ws"))
        with ledger.in_flight():
            body = await request.clone(client_max_size=MAX_BODY_BYTES).read()
            asked = Write(request.method, str(url), decoded(body, request.headers.get("Content-Type", "")))
            self.secrets.from_message(url, request.headers, asked.body)
            if write := ledger.rules.changes_state(request.method, url, request.headers):
                if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
                    return _stand_in(request)
                if not ledger.admit(asked, url):
                    return _stand_in(request)
            elif not self._may_read(request, url):
                return web.Response(status=403, text="Gatewright did not send this request.")
            if not isinstance(self.site, Upstream):
                reply = self.site(asked, self.secrets.redactor()) or self._unrecorded(asked)
                self._study(url, reply)
                return reply.response()
            return await self._forward(self.site, request, asked, body, write=write)

    def _may_read(self, request: web.BaseRequest, url: URL) -> bool:
        """Other hosts may serve a live page its scripts, pictures and frames."""
        ledger = self.ledger
        if ledger.live and _is_page(request):
            if signs.is_challenge_frame(url):
                ledger.challenged("a challenge", url)
            elif request.headers.get("Sec-Fetch-Dest") != "iframe" and not ledger.rules.in_bounds(url):
                ledger.end(Failure(Category.APP_ERROR, f"{url.origin()} is not in `allow_hosts`"))
        return not ledger.fault

    def _unrecorded(self, asked: Write) -> Reply:
        problem = f"{asked.method} {asked.url} is not in the recording; `--record` makes it anew"
        self.ledger.end(Failure(Category.APP_ERROR, problem))
        return Reply(404, body=b"This request is not in the recording.")

    async def _forward(
        self, site: Upstream, request: web.BaseRequest, asked: Write, body: bytes, *, write: bool
    ) -> web.StreamResponse:
        url, reply, received = address_of(request), Reply(502), bytearray()
        matters, stream = write or _is_main_page(request), web.StreamResponse()
        if self.exchanges is not None:
            self.exchanges.append(Exchange(asked, reply, fingerprint(asked, self.secrets.redactor())))
        try:
            async with site.send(request, url, body, write=write) as response:
                reply.status, reply.headers = response.status, end_to_end(response.headers)
                # A live page is read for signs before the flow can act on it.
                whole = self.ledger.live and matters and reply.kind != "text/event-stream"
                if not whole:
                    stream = web.StreamResponse(status=reply.status, headers=reply.headers)
                    self._watch(url, reply, matters=matters)
                    await stream.prepare(request)
                async for chunk in response.content.iter_any():
                    received += chunk if len(received) < MAX_BODY_BYTES else b""
                    if not whole:
                        await stream.write(chunk)
        except (aiohttp.ClientError, TimeoutError) as error:
            if stream.prepared:
                raise asyncio.CancelledError from None  # which cuts the browser's copy short too
            if matters:
                self.ledger.end(Failure(Category.UNREACHABLE, f"{asked.method} {asked.url} failed: {error}"))
            return web.Response(status=502, text=f"Gatewright could not reach the site: {error}")
        finally:
            reply.body = bytes(received)
            self._study(url, reply)
        if whole:
            self._watch(url, reply, matters=True)
        # `verify` might take an earlier trial's result for this one's.
        if asked is self.ledger.submit and reply.status >= 400:
            self.ledger.end(Failure(Category.APP_ERROR, f"the site answered the submit with {reply.status}"))
        return reply.response() if whole else stream

    def _watch(self, url: URL, reply: Reply, *, matters: bool) -> None:
        ledger = self.ledger
        sign = signs.sign_in_head(reply) if matters or (ledger.live and ledger.rules.in_bounds(url)) else None
        if sign := sign or (signs.sign_in_reply(reply, self.stop_on) if ledger.live and matters else None):
            ledger.challenged(sign, url)
        elif matters and reply.status in (502, 503, 504):
            ledger.end(Failure(Category.UNAVAILABLE, f"{url} answered {reply.status}"))

    def _study(self, url: URL, reply: Reply) -> None:
        textual = reply.kind.startswith("text/") or reply.kind.endswith(("json", "xml", "javascript"))
        # Scripts and styles are large, and only a recording keeps them.
        wanted = self.exchanges is not None or reply.kind.endswith(("html", "json"))
        studied = reply.body if self.exchanges is not None else reply.body[:_MAX_STUDIED_BYTES]
        self.secrets.from_message(url, reply.headers, decoded(studied) if textual and wanted else None)

    async def _socket(self, request: web.BaseRequest, url: URL) -> web.StreamResponse:
        """Unless the suite lets its messages out, the site does not even see the connection."""
        ledger = self.ledger

        def may_send(message: str | bytes) -> bool:
            write = Write(WEBSOCKET, str(url), decoded(message))
            self.secrets.from_message(url, request.headers, write.body)
            return ledger.admit(write, url)

        if ledger.may_connect(url):
            if not isinstance(self.site, Upstream):
                return self._unrecorded(Write(WEBSOCKET, str(url))).response()
            try:
                return await self.site.relay(request, url, may_send)
            except aiohttp.ClientError as error:
                self._watch(url, Reply(getattr(error, "status", 502)), matters=True)
                return web.Response(status=502)
        socket = web.WebSocketResponse(protocols=protocols_of(request), max_msg_size=MAX_BODY_BYTES)
        await socket.prepare(request)
        async for message in socket:
            if isinstance(message.data, str | bytes):
                may_send(message.data)
        return socket


def _is_the_browsers_own(request: web.BaseRequest, url: URL) -> bool:
    """No page asked for it: the icon of a tab, or a call of the browser to its maker."""
    site, mode = (request.headers.get(f"Sec-Fetch-{name}") for name in ("Site", "Mode"))
    return (site, mode) == ("none", "no-cors") or (request.method, url.path) == ("GET", "/favicon.ico")


def _is_page(request: web.BaseRequest) -> bool:
    return "Upgrade-Insecure-Requests" in request.headers and "Sec-Purpose" not in request.headers


def _is_main_page(request: web.BaseRequest) -> bool:
    return _is_page(request) and request.headers.get("Sec-Fetch-Dest", "document") == "document"


def _stand_in(request: web.BaseRequest) -> web.Response:
    """A bare success, which a page of any origin may read."""
    headers = {
        "Access-Control-Allow-Origin": request.headers.get("Origin", "*"),
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Allow-Methods": request.headers.get("Access-Control-Request-Method", "*"),
        "Access-Control-Allow-Headers": request.headers.get("Access-Control-Request-Headers", "*"),
        "Cache-Control": "no-store",
    }
    text, kind = (_HELD_PAGE, "text/html") if _is_page(request) else ("{}", "application/json")
    return web.Response(text=text, content_type=kind, headers=headers)
