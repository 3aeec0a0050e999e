"""All that the monitoring page and its API show, read from the tallies."""

from time import time

from msgspec import Struct

from gatewright.monitor.alerts import Raised, recent
from gatewright.monitor.figures import RECORDS
from gatewright.monitor.status import Status, look
from gatewright.monitor.tallies import DAY, HOUR, hourly
from gatewright.monitor.watch import Watch

_SHOWN_SECONDS = 7 * DAY
# A round may take this much longer than its interval, for the judge's sake.
_SLACK_SECONDS = 600


class Hour(Struct, kw_only=True):
    start: float
    records: int
    completion: float | None
    accepted: float | None
    judged: float | None
    p95_ms: float | None
    mean_cost_usd: float | None


class Overview(Struct, kw_only=True):
    """`watched` says that `gatewright monitor` has made a round lately. Without it, nobody is alerted."""

    status: Status
    watched: bool
    alerts: list[Raised]
    hours: list[Hour]


def overview(watch: Watch) -> Overview:
    now = time()
    with watch.database.read() as connection:
        state = watch.state(connection)
        status, alerts = look(watch, connection, state, now), recent(connection, watch.name)
        sums = hourly(connection, watch.name, (now - _SHOWN_SECONDS) // HOUR * HOUR)
    hours = [
        Hour(
            start=start,
            records=figures.amount(RECORDS),
            completion=figures.rate("completion").share,
            accepted=figures.rate("accepted").share,
            judged=figures.rate("judged").share,
            p95_ms=figures.p95,
            mean_cost_usd=figures.mean_cost,
        )
        for start, figures in sums.items()
    ]
    watched = now - (state.last_round_at or 0) < watch.settings.interval + _SLACK_SECONDS
    return Overview(status=status, watched=watched, alerts=alerts, hours=hours)
