"""From a template and its values to a response, with the escaping and the wording of `report.html`."""

from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment
from msgspec.json import format as indented

from gatewright.core import numbers
from gatewright.core.text import as_text, json_line, shortened
from gatewright.policy.stability import TIE
from gatewright.reports.page import template_environment
from gatewright.reports.tables import tone_of
from gatewright.web.pages.assets import content_of

if TYPE_CHECKING:
    from gatewright.web.access import Person

PAGE_SIZE = 50
MAX_TEXT = 100_000
_SNIPPET = 160


def render(
    request: Request, template: str, person: "Person | None", /, status: int = 200, **values: Any
) -> HTMLResponse:
    """In a template, `here(name=value)` is this page's address with those parts of its query changed."""

    def here(**changes: object) -> str:
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value}
        return f"?{urlencode(query)}"

    page = _environment().get_template(template).render(values, person=person, here=here)
    return HTMLResponse(page, status)


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    """It brings its own style, since without a token no other request is answered."""
    style = content_of("site.css")
    values = {"title": HTTPStatus(status).phrase, "message": message, "style": style.decode()}
    page = render(request, "error.html", None, status, **values, signed_out=status == HTTPStatus.UNAUTHORIZED)
    page.headers["Content-Security-Policy"] = (
        f"default-src 'none'; style-src 'sha256-{b64encode(sha256(style).digest()).decode()}'; "
        "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    return page


def working_page(request: Request, person: "Person", section: str, message: str) -> HTMLResponse:
    """It loads itself again until there is something to show."""
    return render(request, "working.html", person, HTTPStatus.ACCEPTED, section=section, message=message)


@cache
def _environment() -> Environment:
    environment = template_environment(Path(__file__).parents[1] / "templates")
    figures = (numbers.count, numbers.dollars, numbers.duration, numbers.percent, numbers.score)
    environment.globals.update({write.__name__: write for write in (*figures, tone_of)})
    environment.globals["TIE"] = TIE
    environment.filters.update(text=_text, snippet=_snippet, when=when)
    return environment


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else indented(json_line(value), indent=2).decode()
    if len(text) <= MAX_TEXT:
        return text
    return f"{text[:MAX_TEXT]}\n[cut at {MAX_TEXT:,} of {len(text):,} characters]"


def _snippet(value: Any) -> str:
    return "" if value is None else shortened(as_text(value), _SNIPPET)


def when(moment: float | str) -> str:
    """From seconds since 1970, or ISO 8601."""
    time = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment, UTC)
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
