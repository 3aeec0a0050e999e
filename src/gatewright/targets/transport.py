"""One HTTP exchange, with the settings that an evaluation needs and aiohttp does not default to."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from gatewright.core.answer import Answer
from gatewright.core.errors import InputError, described
from gatewright.core.failure import Category, Failure
from gatewright.core.http import LOOPBACK, USER_AGENT
from gatewright.core.redaction import names_a_secret
from gatewright.suite.environment import Environment
from gatewright.targets.answers import MAX_ANSWER_BYTES, too_large

CONNECT_SECONDS = 5
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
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


def conceal_credentials(url: URL, environment: Environment) -> None:
    keys = [value for name, value in url.query.items() if names_a_secret(name)]
    for secret in (*keys, url.password or url.user, url.raw_password or url.raw_user):
        environment.conceal(secret or "")


def proxy_for(url: URL) -> str | None:
    """Instead of `trust_env`, which would also send credentials from ~/.netrc."""
    local = url.host in LOOPBACK
    return None if local or proxy_bypass(url.host or "") else getproxies().get(url.scheme)


class Transport:
    """Whose fault a lost connection is: `on_drop` before the reply has begun, and `on_break` after.

    A connection is used again if it has been idle for under `idle_seconds`; with 0, never.
    """

    def __init__(
        self,
        url: URL,
        *,
        on_break: Category,
        on_drop: Category = Category.UNREACHABLE,
        idle_seconds: float = 15,
    ) -> None:
        self._on_break, self._on_drop = on_break, on_drop
        self._session = aiohttp.ClientSession(
            # The runner bounds concurrency and time. A pool limit would count queueing as latency.
            connector=aiohttp.TCPConnector(
                limit=0, force_close=not idle_seconds, keepalive_timeout=idle_seconds or None
            ),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": USER_AGENT, "Content-Type": "application/json"},
            proxy=proxy_for(url),
        )

    async def post(self, url: URL, headers: Mapping[str, str], body: bytes, read: Reader) -> Answer | Failure:
        try:
            # A redirect would forward API keys to another host.
            reply = await self._session.post(url, data=body, headers=headers, allow_redirects=False)
        except NEVER_SENT as error:
            return Failure(Category.UNREACHABLE, described(error), billable=False)
        except aiohttp.ClientError as error:
            message = f"the request was sent, and no reply came: {described(error)}"
            return Failure(self._on_drop, message, billable=self._on_drop is not Category.UNREACHABLE)
        try:
            return await read(reply)
        except ReplyTooLarge:
            return too_large()
        except aiohttp.ClientError as error:
            return Failure(self._on_break, broke_off(error))
        finally:
            reply.release()

    async def close(self) -> None:
        await self._session.close()


async def read_bytes(reply: aiohttp.ClientResponse, start: bytes = b"") -> bytearray:
    """The whole body, of which `start` has been read already."""
    body = bytearray(start)
    while chunk := await reply.content.readany():
        body += chunk
        if len(body) > MAX_ANSWER_BYTES:
            raise ReplyTooLarge
    return body


async def read_body(reply: aiohttp.ClientResponse) -> Any:
    """The reply as JSON data or, if it is none, as text."""
    return json_or_text((await read_bytes(reply)).decode(errors="replace").removeprefix("\ufeff"))


def json_or_text(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        # Several times slower, and takes what apps also send: NaN, and half of a surrogate pair.
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def broke_off(error: aiohttp.ClientError) -> str:
    return f"the reply broke off: {described(error)}"
