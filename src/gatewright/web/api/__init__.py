"""The JSON API. Every route names the role that it needs."""

from fastapi import APIRouter, Request, Response

from gatewright.web.api import drafts, imports, monitoring, review, runs
from gatewright.web.api.wire import FAULTS, document, reply

router = APIRouter()
for part in (runs, imports, review, drafts, monitoring):
    router.include_router(part.router, prefix="/api", responses=FAULTS)


@router.get("/openapi.json", include_in_schema=False)
@router.get("/api/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Response:
    """For the holder of any token."""
    return reply(document(request.app))
