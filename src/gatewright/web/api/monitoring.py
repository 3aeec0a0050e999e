"""Production records in, and what is known of them out."""

from threading import Lock

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from gatewright.monitor.intake import Taken, take
from gatewright.monitor.overview import Overview, overview
from gatewright.monitor.record import Record
from gatewright.web.access import Ingester, Reader
from gatewright.web.api.wire import reply, returns
from gatewright.web.watching import OnWatch

MAX_BATCH = 5000
router = APIRouter(tags=["monitoring"])
# Checks are written for one event loop at a time, and each batch has its own.
_checking = Lock()


class Batch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    records: list[Record] = Field(max_length=MAX_BATCH)


@router.post("/records", responses=returns(Taken))
def post_records(_: Ingester, watch: OnWatch, batch: Batch) -> Response:
    """They are checked and stored before the answer. One invalid record refuses the batch. Safe to repeat."""
    with _checking:
        return reply(take(watch, batch.records))


@router.get("/monitoring", responses=returns(Overview))
def get_monitoring(_: Reader, watch: OnWatch) -> Response:
    """Objectives and drift as of now, the latest alerts, and the last 7 days by the hour."""
    return reply(overview(watch))
