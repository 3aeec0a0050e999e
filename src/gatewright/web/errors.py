"""Errors as answers: JSON under /api, and a page elsewhere."""

import logging
import traceback

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from gatewright.core.errors import GatewrightError, InputError
from gatewright.core.text import shortened, well_formed
from gatewright.review.desk import NoSuchItemError
from gatewright.suite.environment import Environment
from gatewright.web import pages
from gatewright.web.site import NotFoundError, Site

EXPECTED = (HTTPException, RequestValidationError, GatewrightError)
_MAX_CHARS = 1000
_log = logging.getLogger("gatewright.web")


class Fault(BaseModel):
    where: str = Field(description="The field or file at fault, if there is one.")
    problem: str
    fix: str


def is_api(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith("/api/")


def error_response(request: Request, error: Exception) -> Response:
    site: Site = request.app.state.site
    redact = (site.suite.environment if site.suite else Environment()).redactor().text
    status, told = _explained(error, site)
    if status >= 500:
        _log.error(
            "%s", redact(str(error) if told is not _CRASH else "".join(traceback.format_exception(error)))
        )
    where, problem, fix = (shortened(redact(well_formed(part)), _MAX_CHARS) for part in told.args)
    if is_api(request):
        response: Response = JSONResponse(Fault(where=where, problem=problem, fix=fix).model_dump(), status)
    else:
        sentence = f"{where}: {problem}" if where else problem[:1].upper() + problem[1:]
        response = pages.error_page(request, status, f"{sentence.rstrip('.')}. {fix}".strip())
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


_CRASH = GatewrightError("", "this is a fault in Gatewright", "Please report it, with the server's log.")


def _explained(error: Exception, site: Site) -> tuple[int, GatewrightError]:
    match error:
        case HTTPException():
            return error.status_code, GatewrightError("", error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"][1:] or first["loc"]))
            fix = "Send a JSON object, with `Content-Type: application/json`." if where == "body" else ""
            return 422, GatewrightError(where, first["msg"], fix)
        case NotFoundError() | NoSuchItemError():
            return 404, error
        case InputError():
            return 422, error
        case GatewrightError() if error.where == site.database.where:
            # The driver's words name hosts and users, and this may be answered before a token is checked.
            return 503, GatewrightError("", "the store is not available", "Try again shortly.")
        case GatewrightError():
            return 409, error
    return 500, _CRASH
