"""Answers are the engine's own records, and the OpenAPI document is made from their types."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from fastapi.openapi.utils import get_openapi
from msgspec.json import schema_components

from gatewright.core.text import json_line
from gatewright.web.errors import Fault

MAX_NUMBER = 2**31 - 1
Size = Annotated[int, Query(ge=1, le=200, description="How many to a page.")]
FAULTS: dict[int | str, dict[str, Any]] = {
    status: {"model": Fault, "description": meaning}
    for status, meaning in {
        400: "The host name or the address is not acceptable.",
        401: "There is no valid token.",
        403: "The token lacks the role, or a cookie came from another site.",
        404: "There is no such thing.",
        409: "It conflicts with what the store holds.",
        413: "The body is too large.",
        422: "The request is not valid.",
        503: "The store is not available.",
    }.items()
}
_REF = "#/components/schemas/{name}"
_returned: list[type] = []


def reply(record: object) -> Response:
    return Response(json_line(record), media_type="application/json")


def returns(kind: type) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, when it replies with a struct or a dataclass."""
    _returned.append(kind)
    return {200: {"content": {"application/json": {"schema": {"$ref": _REF.format(name=kind.__name__)}}}}}


def document(app: FastAPI) -> dict[str, Any]:
    described = get_openapi(title=app.title, version=app.version, routes=app.routes)
    components = described["components"]
    components["schemas"] |= schema_components(_returned, ref_template=_REF)[1]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return described | {"security": [{"token": []}]}
