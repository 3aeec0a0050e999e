"""Requests to a receiver, and what each kind of failure says of the data that was in them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

import aiohttp
from yarl import URL

from gatewright.core.errors import described
from gatewright.core.http import USER_AGENT, retry_after
from gatewright.targets.transport import CONNECT_SECONDS, NEVER_SENT, ReplyTooLarge, proxy_for, read_bytes

# Shorter than a claim on the outbox's rows.
_REQUEST_SECONDS = 30


class Fate(Enum):
    BUSY = auto()  # not taken; try again
    UNKNOWN = auto()  # perhaps taken
    MISDIRECTED = auto()  # not taken, until someone mends the keys or the address
    TOO_LARGE = auto()  # not taken; a smaller request may be
    REFUSED = auto()  # this data will never be taken


_FATES = {
    **dict.fromkeys((408, 429, 503), Fate.BUSY),
    **dict.fromkeys((400, 422), Fate.REFUSED),
    413: Fate.TOO_LARGE,
}
_TO_CHECK = {401: "the keys", 403: "the keys", 415: "OTEL_EXPORTER_OTLP_PROTOCOL"}


@dataclass
class Undelivered(Exception):
    """`message` is not redacted yet. `wait` is the seconds that the receiver asked for."""

    fate: Fate
    message: str
    wait: float | None = None


async def exchange(url: URL, headers: Mapping[str, str], body: bytes | None = None) -> bytes:
    """A GET, or a POST of `body`, on a new connection: one that had gone stale would leave it in doubt."""
    try:
        async with (
            aiohttp.ClientSession(
                timeout=aiohttp.ClientTimeout(_REQUEST_SECONDS, sock_connect=CONNECT_SECONDS),
                headers={"User-Agent": USER_AGENT},
                proxy=proxy_for(url),
            ) as session,
            # A redirect would forward the keys to another host.
            session.request(
                "GET" if body is None else "POST", url, headers=headers, data=body, allow_redirects=False
            ) as reply,
        ):
            content = bytes(await read_bytes(reply))
    except (aiohttp.ClientError, TimeoutError, ReplyTooLarge) as error:
        fate = Fate.BUSY if isinstance(error, NEVER_SENT) else Fate.UNKNOWN
        raise Undelivered(fate, described(error).removesuffix(": ")) from None
    if reply.status >= 300:
        fate = _FATES.get(reply.status, Fate.UNKNOWN if reply.status >= 500 else Fate.MISDIRECTED)
        advice = f" (check {_TO_CHECK.get(reply.status, 'the address')})" if fate is Fate.MISDIRECTED else ""
        said = f"HTTP {reply.status}{advice}: {content.decode(errors='replace')}".removesuffix(": ")
        raise Undelivered(fate, said, retry_after(reply.headers))
    return content


def not_a_receiver() -> Undelivered:
    """For a 200 from something else, such as a login page."""
    return Undelivered(Fate.MISDIRECTED, "The reply is not a receiver's. Check the address.")
