"""Styles, scripts and the icon. The styles begin with those of `report.html`."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

_PACKAGE = Path(__file__).parents[2]
_ASSETS = {
    "site.css": (
        "text/css",
        [
            *(f"reports/static/{name}.css" for name in ("report", "cases", "load")),
            *(f"web/static/{name}.css" for name in ("site", "review")),
        ],
    ),
    "review.js": ("text/javascript", ["web/static/review.js"]),
    "icon.svg": ("image/svg+xml", ["web/static/icon.svg"]),
}

router = APIRouter()


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return Response(content_of(name), media_type=_ASSETS[name][0])


@cache
def content_of(name: str) -> bytes:
    return b"\n".join((_PACKAGE / path).read_bytes() for path in _ASSETS[name][1])
