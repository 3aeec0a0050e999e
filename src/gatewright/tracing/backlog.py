"""Sends what waits in the outbox, apart from any run in progress."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from gatewright.core.errors import InputError
from gatewright.store import Database
from gatewright.store.outbox import Outbox, Tally
from gatewright.suite.environment import Environment
from gatewright.tracing.courier import Courier
from gatewright.tracing.destination import Destination
from gatewright.tracing.export import DESTINATIONS
from gatewright.tracing.sender import Sender


@dataclass(frozen=True)
class Delivery:
    """How many spans and scores arrived, what is left, and why some of that was not tried."""

    sent: int = 0
    backlog: list[Tally] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    discarded: int = 0


def deliver(database: Database, seconds: float, *, redirect: bool = False) -> Delivery:
    """Send what is pending or stale, for up to `seconds`, to where the variables point.

    Rows for another address or project stay, unless `redirect` says that they belong here.
    """
    outbox, environment = Outbox(database), Environment()
    before = outbox.backlog()
    obstacles: list[str] = []
    couriers = []
    for kind in DESTINATIONS:
        waiting = [each for each in before if each.pending and kind.is_kind_of(each)]
        if not waiting:
            continue
        try:
            destination = kind(environment, kind.name)
        except InputError as error:
            obstacles.append(error.sentences)
            continue
        obstacles += _strays(outbox, destination, waiting, redirect)
        runs = list(dict.fromkeys(each.run for each in waiting))
        couriers.append(Courier(outbox, destination, runs, environment.redactor().message))
    Sender(couriers).flush(seconds)
    after = outbox.backlog()
    obstacles += [courier.fault for courier in couriers if courier.fault]
    return Delivery(max(0, _owed(before) - _owed(after)), after, obstacles)


def give_up(database: Database) -> Delivery:
    """Discard what is pending or rejected, but for what a sender holds just now."""
    outbox = Outbox(database)
    before = outbox.backlog()
    outbox.discard()
    after = outbox.backlog()
    return Delivery(backlog=after, discarded=max(0, _owed(before) - _owed(after)))


def _strays(
    outbox: Outbox, destination: Destination, waiting: Collection[Tally], redirect: bool
) -> Iterator[str]:
    for address in sorted({each.destination for each in waiting} - {destination.address}):
        if redirect:
            outbox.readdress(address, destination.address)
        else:
            yield (
                f"Records wait for {address}, but the variables name {destination.address}. "
                "Set them as they were, or send the records there with --redirect."
            )


def _owed(backlog: Collection[Tally]) -> int:
    return sum(each.pending + each.rejected for each in backlog)
