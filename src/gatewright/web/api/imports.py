"""Takes a run's artifacts as a zip."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from gatewright.experiment.stored.importing import Imported, import_run
from gatewright.files.limits import MB
from gatewright.web.access import Ingester
from gatewright.web.api.wire import reply, returns
from gatewright.web.bodies import chunks
from gatewright.web.site import OnSite

MAX_UPLOAD_BYTES = 256 * MB
_ZIP = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}
router = APIRouter(tags=["runs"])


@router.post("/imports", responses=returns(Imported), openapi_extra={"requestBody": _ZIP})
async def import_artifacts(_: Ingester, site: OnSite, request: Request) -> Response:
    """The body is a zip of a run's artifacts. Sending it again changes nothing."""
    with TemporaryDirectory(prefix="gatewright-upload-") as folder:
        upload = Path(folder, "upload.zip")
        with upload.open("wb") as file:
            async for chunk in chunks(request, MAX_UPLOAD_BYTES):
                file.write(chunk)
        return reply(await run_in_threadpool(import_run, upload, site.database, "body"))
