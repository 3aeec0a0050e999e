"""Langfuse's public API, for the calls that a command waits for. Every call is safe to repeat."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from time import sleep
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

import msgspec

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.http import LOOPBACK, USER_AGENT, retry_after
from gatewright.core.text import as_text, json_line, shortened
from gatewright.files.limits import MB
from gatewright.hosted.connection import KEYS, Connection
from gatewright.suite.environment import Environment

T = TypeVar("T")
Query = Mapping[str, str | int | None]

MAX_WAIT_SECONDS, MAX_REPLY_BYTES = 120, 64 * MB
_SILENCE_SECONDS = 30
_OUTAGE_PAUSES, _RATE_PAUSES = (0.5, 1, 2), (1, 2, 4, 8, 16, 32)
# Each divides the one before, so a smaller page can start where a larger one would have.
_PAGE_SIZES = (100, 20, 5, 1)
_CHECK_SERVER = "Check LANGFUSE_BASE_URL and that the server is up, then try again."


class NotFoundError(InputError):
    """Langfuse has nothing of that name."""


class _TooLargeError(InputError):
    pass


class _Totals(msgspec.Struct, rename="camel"):
    total_items: int


class _Page(msgspec.Struct):
    data: list[Any]
    meta: dict[str, Any] = {}


@dataclass(frozen=True)
class _Reply:
    status: int
    headers: Message
    body: Any


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the keys to another host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def named(path: str, name: str) -> str:
    """A name may hold slashes, which Langfuse shows as folders."""
    return f"{path}/{quote(name, safe='')}"


class Client:
    """Paths are those under `/api/public`. Errors point at `where`, the setting or option that asked."""

    def __init__(self, environment: Environment, where: str) -> None:
        self._environment, self.where = environment, where
        self._connection = Connection.from_environment(environment, where)
        local = urlsplit(self._connection.base_url).hostname in LOOPBACK
        self._opener = build_opener(_NoRedirects, ProxyHandler({} if local else None))
        # The server's time at its last reply, in whole seconds.
        self.clock = datetime.now(UTC)

    @property
    def has_keys(self) -> bool:
        return bool(self._connection.headers)

    def get(self, path: str, kind: type[T], query: Query | None = None) -> T:
        given = {name: value for name, value in (query or {}).items() if value is not None}
        return self._as(kind, self._call(f"{path}?{urlencode(given)}" if given else path))

    def post(self, path: str, kind: type[T], body: Any) -> T:
        """For upserts only: a request whose reply is lost is sent again."""
        return self._as(kind, self._call(path, json_line(body)))

    def by_page(self, path: str, kind: type[T], query: Query) -> Iterator[T]:
        """All of a list with numbered pages, or an error. The query must keep the list from changing."""
        sizes, taken, total = list(_PAGE_SIZES), 0, None
        while total is None or taken < total:
            try:
                page = self.get(path, _Page, {**query, "page": taken // sizes[0] + 1, "limit": sizes[0]})
            except _TooLargeError:
                if not (sizes := sizes[1:]):
                    raise
                continue
            said = self._as(_Totals, page.meta).total_items
            total = said if total is None else total
            if said != total or len(page.data) != min(sizes[0], total - taken):
                raise self.incomplete()
            taken += len(page.data)
            yield from (self._as(kind, entry) for entry in page.data)

    def by_cursor(self, path: str, kind: type[T], query: Query) -> Iterator[T]:
        """All of a list whose pages each name the next."""
        cursor, seen = None, set()
        while True:
            page = self.get(path, _Page, {**query, "cursor": cursor, "limit": _PAGE_SIZES[0]})
            yield from (self._as(kind, entry) for entry in page.data)
            if not (cursor := self._as(str, page.meta.get("cursor") or "")):
                return
            if cursor in seen:
                raise self.incomplete()
            seen.add(cursor)

    def incomplete(self) -> EvidenceError:
        return self._outage("sent pages that do not add up to its list", "Try again.")

    def _call(self, path: str, body: bytes | None = None) -> Any:
        if not self.has_keys:
            fix = "Set them to the keys in your Langfuse project's settings."
            raise InputError(self.where, f"this needs the environment variables {' and '.join(KEYS)}", fix)
        outage_pauses, rate_pauses = iter(_OUTAGE_PAUSES), iter(_RATE_PAUSES)
        while True:
            try:
                reply = self._exchange(path, body)
            except (OSError, HTTPException) as error:
                if (pause := next(outage_pauses, None)) is None:
                    raise self._outage(f"cannot be reached: {getattr(error, 'reason', error)}") from None
            else:
                if reply.status < 300:
                    return reply.body
                passing = reply.status in (408, 429) or reply.status >= 500
                pause = next(rate_pauses if reply.status == 429 else outage_pauses, None)
                if not passing or pause is None or (pause := _wait(reply, pause)) > MAX_WAIT_SECONDS:
                    raise self._refusal(reply)
            sleep(pause)

    def _exchange(self, path: str, body: bytes | None) -> _Reply:
        headers = {"User-Agent": USER_AGENT, "Content-Type": "application/json"}
        url = f"{self._connection.base_url}/api/public{path}"
        request = Request(url, body, headers | self._connection.headers)
        try:
            response = self._opener.open(request, timeout=_SILENCE_SECONDS)
        except HTTPError as refused:
            response = refused
        with response:
            content = response.read(MAX_REPLY_BYTES + 1)
        if len(content) > MAX_REPLY_BYTES:
            return _Reply(413, response.headers, {"message": f"a reply is over {MAX_REPLY_BYTES // MB} MB"})
        self.clock = datetime.now(UTC)
        with suppress(ValueError, TypeError):
            self.clock = parsedate_to_datetime(response.headers["Date"]).replace(tzinfo=UTC)
        try:
            return _Reply(response.status, response.headers, json.loads(content))
        except (ValueError, RecursionError):
            return _Reply(response.status, response.headers, None)

    def _refusal(self, reply: _Reply) -> InputError | EvidenceError:
        # Only JSON comes from Langfuse itself. Any other 404 is a wrong server, not a wrong name.
        message = reply.body.get("message") if isinstance(reply.body, dict) else None
        said = shortened(self._environment.redactor().text(as_text(message or "")), 300)
        answer = f"HTTP {reply.status}: {said}".removesuffix(": ")
        if reply.status in (401, 403):
            fix = f"Check {' and '.join(KEYS)}, and that LANGFUSE_BASE_URL is their region's."
            return self._outage(f"refused the keys ({answer})", fix)
        if reply.status == 429:
            return self._outage(f"keeps to a rate limit ({answer})", "Try again later.")
        if reply.status == 413:
            return _TooLargeError(self.where, f"this is too large for Langfuse ({answer})", "Shorten it.")
        if message and reply.status in (400, 404, 409, 422):
            kind = NotFoundError if reply.status == 404 else InputError
            return kind(self.where, f"Langfuse refused this ({answer})")
        return self._outage(f"answered {answer}")

    def _as(self, kind: type[T], data: Any) -> T:
        try:
            return msgspec.convert(data, kind)
        except msgspec.ValidationError as error:
            raise self._outage(f"sent a reply that is not its API's: {error}") from None

    def _outage(self, problem: str, fix: str = _CHECK_SERVER) -> EvidenceError:
        return EvidenceError(self.where, f"Langfuse at {self._connection.base_url} {problem}", fix)


def _wait(reply: _Reply, otherwise: float) -> float:
    asked = retry_after({name.lower(): value for name, value in reply.headers.items()})
    return otherwise if asked is None else asked
