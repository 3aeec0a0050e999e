"""One HTTP exchange, with the settings that an evaluation needs and aiohttp does not default to."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from gatewright import __version__
from gatewright.core.answer import Answer
from gatewright.core.errors import InputError
from gatewright.core.failure import Category, Failure
from gatewright.targets.answers import MAX_ANSWER_BYTES, too_large

_CONNECT_SECONDS = 5
Reader = Callable[[aiohttp.ClientResponse], Awaitable[Answer | Failure]]


class ReplyTooLarge(Exception):
    pass


def parse_url(text: str, where: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(where, f"{text!r} is not a URL", "Write it in full, as in http://localhost:8000/v1.")
    return url


class Transport:
    """`on_break` is whose fault it is when a reply breaks off after it has begun."""

    def __init__(self, url: URL, *, on_break: Category) -> None:
        self._on_break = on_break
        local = url.host in ("localhost", "127.0.0.1", "::1")
        # Not `trust_env`, which would also send credentials from ~/.netrc.
        proxy = None if local or proxy_bypass(url.host or "") else getproxies().get(url.scheme)
        self._session = aiohttp.ClientSession(
            # The runner bounds concurrency and time. A pool limit would count queueing as latency.
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"gatewright/{__version__}", "Content-Type": "application/json"},
            proxy=proxy,
        )

    async def post(self, url: URL, headers: Mapping[str, str], body: bytes, read: Reader) -> Answer | Failure:
        try:
            # A redirect would forward API keys to another host.
            reply = await self._session.post(url, data=body, headers=headers, allow_redirects=False)
        except aiohttp.ClientError as error:
            return Failure(Category.UNREACHABLE, _described(error), billable=False)
        try:
            return await read(reply)
        except ReplyTooLarge:
            return too_large()
        except aiohttp.ClientError as error:
            return Failure(self._on_break, f"the reply broke off: {_described(error)}")
        finally:
            reply.release()

    async def close(self) -> None:
        await self._session.close()


async def read_body(reply: aiohttp.ClientResponse) -> Any:
    """The reply as JSON data or, if it is none, as text."""
    body = bytearray()
    while chunk := await reply.content.readany():
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            raise ReplyTooLarge
    text = body.decode("utf-8-sig", "replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _described(error: aiohttp.ClientError) -> str:
    return f"{type(error).__name__}: {error}"
