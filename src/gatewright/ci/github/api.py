"""GitHub's REST API, for the repository of this job."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any, Self, TypeVar
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request, UnknownHandler

import msgspec

from gatewright.core.errors import EvidenceError
from gatewright.core.http import USER_AGENT
from gatewright.core.text import json_line, shortened
from gatewright.files.limits import MB

T = TypeVar("T")

_SECONDS, _MAX_REPLY_BYTES = 30, 64 * MB
_PAGE_SIZE, _MAX_PAGES = 100, 50
_VARIABLES = ("GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")


@dataclass(frozen=True)
class GitHub:
    """Paths are those under `/repos/OWNER/NAME`. Each call is made once, or raises `EvidenceError`."""

    api_url: str
    repository: str
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        values = {name: os.environ.get(name, "").strip() for name in _VARIABLES}
        if unfit := [name for name, value in values.items() if not re.fullmatch("[!-~]+", value)]:
            fix = "In a workflow, give the step `env: {GITHUB_TOKEN: '${{ github.token }}'}`."
            raise EvidenceError("GitHub", f"this needs {' and '.join(unfit)}", fix)
        return cls(*values.values())

    def call(self, method: str, path: str, kind: type[T], body: Any = None) -> T:
        status, content = self._exchange(method, path, body)
        if status >= 300:
            problem = f"{method} {path} answered HTTP {status}{self._message_in(content)}"
            raise EvidenceError("GitHub", problem, "Check the job's `permissions`." if status < 500 else "")
        try:
            return msgspec.json.decode(content, type=kind)
        except msgspec.DecodeError as error:
            raise EvidenceError("GitHub", f"the reply to {method} {path} is not its API's: {error}") from None

    def each(self, path: str, kind: type[T]) -> Iterator[T]:
        """The entries of a list, page by page."""
        joiner = "&" if "?" in path else "?"
        for number in range(1, _MAX_PAGES + 1):
            query = f"{joiner}per_page={_PAGE_SIZE}&page={number}"
            page = self.call("GET", path + query, list[kind])  # type: ignore[valid-type]
            yield from page
            if len(page) < _PAGE_SIZE:
                return
        raise EvidenceError("GitHub", f"{path} has more than {_PAGE_SIZE * _MAX_PAGES:,} entries")

    def _exchange(self, method: str, path: str, body: Any) -> tuple[int, bytes]:
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "User-Agent": USER_AGENT,
        }
        # Without a handler for redirects, which would take the token to another host.
        opener = OpenerDirector()
        for handler in (ProxyHandler(), HTTPHandler(), HTTPSHandler(), UnknownHandler()):
            opener.add_handler(handler)
        url = f"{self.api_url.rstrip('/')}/repos/{self.repository}{path}"
        try:
            request = Request(url, None if body is None else json_line(body), headers, method=method)
            with opener.open(request, timeout=_SECONDS) as reply:
                return reply.status, reply.read(_MAX_REPLY_BYTES)
        except (OSError, ValueError, HTTPException) as error:
            problem = f"{self.api_url} cannot be reached: {getattr(error, 'reason', error)}"
            raise EvidenceError("GitHub", problem) from None

    def _message_in(self, content: bytes) -> str:
        try:
            return f": {shortened(json.loads(content)['message'].replace(self.token, '***'), 200)}"
        except (ValueError, LookupError, TypeError, AttributeError):
            return ""
