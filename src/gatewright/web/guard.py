"""What every request passes before any route sees it, so that no route can forget to ask for a token."""

import re
from collections.abc import Collection
from urllib.parse import quote, urlencode

from fastapi import HTTPException, Request
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gatewright.core.http import LOOPBACK
from gatewright.web.access import Keyring
from gatewright.web.bodies import checked_body
from gatewright.web.errors import error_response, is_api

HEALTH, UPLOAD = "/health", "/api/imports"
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.ASCII)
_SAFE_METHODS = ("GET", "HEAD")
_COOKIE_SECONDS = 30 * 86_400
# A response that sets one of these keeps its own.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    # With `no-referrer`, browsers would hide the origin of our own forms.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, keyring: Keyring, hosts: Collection[str]) -> None:
        self._app, self._keyring = app, keyring
        self._hosts = {*LOOPBACK, *(host.lower() for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, added, started = Request(scope, receive), dict(_HEADERS), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in added.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            if scope["path"] != HEALTH or request.method not in _SAFE_METHODS:
                if onward := await self._admit(request, added):
                    return await RedirectResponse(onward, 303)(scope, receive, send_with_headers)
                # An upload goes to disk, within a limit of its own.
                receive = receive if scope["path"] == UPLOAD else await checked_body(request)
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if started:
                raise
            await error_response(request, error)(scope, receive, send_with_headers)

    async def _admit(self, request: Request, added: dict[str, str]) -> str | None:
        """Raises unless the request may go on. Returns where to send a browser that came by a link."""
        # Browsers share a host's cookies among its ports, and each server needs its own.
        cookie = f"gatewright-{self._port_of(request)}"
        linked, query = _take_token(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = (bearer.strip() if scheme.lower() == "bearer" else "") or linked
        secret = given or request.cookies.get(cookie)
        person = await run_in_threadpool(self._keyring.holder, secret) if secret else None
        if person is None:
            problem = "this token is not valid, or no longer" if secret else "this needs a token"
            how = (
                "Send `Authorization: Bearer TOKEN`"
                if is_api(request)
                else "Open the link that you were given"
            )
            raise HTTPException(401, f"{problem}. {how}", {"WWW-Authenticate": "Bearer"})
        if not given and _from_another_site(request):
            raise HTTPException(403, "this request does not come from this server's own pages")
        if "\0" in request.scope["path"] or "%00" in query:
            raise HTTPException(400, "the address has a NUL character")
        request.state.person = person
        browsing = request.method == "GET" and "text/html" in request.headers.get("accept", "")
        if secret != linked or (is_api(request) and not browsing):
            return None
        secure = "; Secure" if request.scope["scheme"] == "https" else ""
        added["Set-Cookie"] = (
            f"{cookie}={secret}; Max-Age={_COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax{secure}"
        )
        # With two slashes in front, a path would name another host.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        return f"{path}?{query}".removesuffix("?") if browsing else None

    def _port_of(self, request: Request) -> str:
        """Refuses a name that is not ours: anybody can point theirs at this machine."""
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        if not host or (host["ipv6"] or host["name"]) not in {*self._hosts, request.scope["server"][0]}:
            raise HTTPException(400, "this server does not go by that host name. Add it with --allow-host")
        return host["port"] or "default"


def _take_token(request: Request) -> tuple[str, str]:
    """The token in the address, and the rest of the query. Routes see only the rest, so none repeats it."""
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    request.scope["query_string"] = query.encode()
    return request.query_params.get("token", ""), query


def _from_another_site(request: Request) -> bool:
    """`SameSite` does not tell ports apart. Another site may link to a page here, and do nothing else."""
    headers, safe = request.headers, request.method in _SAFE_METHODS
    if site := headers.get("sec-fetch-site"):
        followed_link = safe and headers.get("sec-fetch-dest") == "document"
        return not (site == "same-origin" or followed_link or (safe and site == "none"))
    if origin := headers.get("origin"):
        return origin.partition("://")[2].lower() != headers["host"].lower()
    return not safe
