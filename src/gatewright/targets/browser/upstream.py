"""The only code that talks to a site. It sends a request once, and follows no redirect."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from gatewright.targets.transport import proxy_for

MAX_BODY_BYTES = 64 * 2**20
_OF_ONE_HOP = frozenset(
    {
        *("connection", "proxy-connection", "keep-alive", "transfer-encoding", "upgrade", "te", "alt-svc"),
        *("content-length", "content-encoding", "accept-encoding", "proxy-authorization", "expect"),
    }
)


@dataclass
class Reply:
    status: int
    headers: CIMultiDict[str] = field(default_factory=CIMultiDict)
    body: bytes = b""

    @property
    def kind(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    def response(self) -> web.Response:
        return web.Response(status=self.status, headers=self.headers, body=self.body)


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict(
        (name, value)
        for name, value in headers.items()
        if name.lower() not in _OF_ONE_HOP and not name.lower().startswith("sec-websocket-")
    )


class Upstream:
    def __init__(self) -> None:
        # A write gets a new connection, since a kept one may turn out closed, and then nobody knows.
        self._reads, self._writes = _client(), _client(once=True)

    async def close(self) -> None:
        await asyncio.gather(self._reads.close(), self._writes.close())

    @asynccontextmanager
    async def send(
        self, request: web.BaseRequest, url: URL, body: bytes, *, write: bool
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        client, headers = self._writes if write else self._reads, end_to_end(request.headers)
        async with client.request(
            request.method,
            url,
            headers=headers,
            data=body or None,
            allow_redirects=False,
            proxy=proxy_for(url),
        ) as response:
            yield response

    async def relay(
        self, request: web.BaseRequest, url: URL, may_send: Callable[[str | bytes], bool]
    ) -> web.WebSocketResponse:
        """Joins a page's WebSocket to the site's."""
        async with self._writes.ws_connect(
            url, headers=end_to_end(request.headers), protocols=protocols_of(request), proxy=proxy_for(url)
        ) as site:
            page = web.WebSocketResponse(protocols=[site.protocol] if site.protocol else ())
            await page.prepare(request)
            incoming = asyncio.create_task(_pump(site, page, lambda _: True))
            try:
                await _pump(page, site, may_send)
            finally:
                incoming.cancel()
                await asyncio.gather(incoming, return_exceptions=True)
            return page


def protocols_of(request: web.BaseRequest) -> list[str]:
    return request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()


_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


async def _pump(source: _Socket, sink: _Socket, may_send: Callable[[str | bytes], bool]) -> None:
    async for message in source:
        if isinstance(data := message.data, str | bytes) and may_send(data):
            await (sink.send_str(data) if isinstance(data, str) else sink.send_bytes(data))
    await sink.close()


def _client(*, once: bool = False) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=once),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=30),
        skip_auto_headers=("Content-Type", "User-Agent", "Accept"),
        middlewares=[_never_again] if once else [],
        max_field_size=2**18,
    )


async def _never_again(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On these errors aiohttp would repeat a GET, a PUT or a DELETE."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from None
