"""A Langfuse dataset as it was at one moment."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from time import sleep

import msgspec

from gatewright.core.errors import InputError
from gatewright.datasets.dataset import Dataset, Origin
from gatewright.files.faults import OnFault, refuse
from gatewright.files.layout import Row
from gatewright.files.records import Records
from gatewright.hosted.client import Client, NotFoundError, named
from gatewright.hosted.items import ARCHIVED, Item, fields_of

DATASETS, ITEMS = "/v2/datasets", "/dataset-items"
# The server tells its time no more exactly than this.
_TICK = timedelta(seconds=1)


class Header(msgspec.Struct):
    id: str


def read_dataset(
    client: Client, name: str, version: str | None = None, on_fault: OnFault = refuse
) -> Dataset:
    """Without a `version`, as it is now. Newest case first."""
    moment = None if version is None else _moment(version, client.where)
    header = find_dataset(client, name)
    if moment and moment > client.clock + _TICK:
        problem = f"the version {version} is in the future, so its cases can still change"
        raise InputError(client.where, problem, "Give an earlier time, or none for the latest cases.")
    version = _stamp(moment) if moment else present_version(client)
    label, item_ids = f"Langfuse dataset {name!r}", list[str]()

    def where(line: int) -> str:
        return f"{label}, item {item_ids[line]!r}"

    def rows() -> Iterator[Row]:
        for item in items_in(client, name, version):
            if item.status != ARCHIVED:
                line = len(item_ids)
                item_ids.append(item.id)
                try:
                    yield line, fields_of(item, where(line)), None
                except InputError as fault:
                    on_fault(fault)

    dataset = Dataset(Records(f"{label} at {version}", rows(), where), on_fault=on_fault)
    by_case = {case_id: item_ids[dataset.line(at)] for at, case_id in enumerate(dataset.ids)}
    dataset.origin = Origin(header.id, name, version, by_case)
    return dataset


def find_dataset(client: Client, name: str) -> Header:
    if not name.strip():
        raise InputError(client.where, "the dataset's name is empty", "Give its name in Langfuse.")
    try:
        return client.get(named(DATASETS, name), Header)
    except NotFoundError:
        fix = "Check the name, and that the keys are its project's. `gatewright dataset push` makes one."
        raise NotFoundError(client.where, f"Langfuse has no dataset {name!r}", fix) from None


def items_in(client: Client, name: str, version: str | None) -> Iterator[Item]:
    """Archived ones too."""
    seen = set()
    for item in client.by_page(ITEMS, Item, {"datasetName": name, "version": version}):
        if item.id in seen:
            raise client.incomplete()
        seen.add(item.id)
        yield item


def present_version(client: Client) -> str:
    """A moment after every write so far, by the server's clock. Once it has passed, nothing can change it."""
    sleep(_TICK.total_seconds())
    return _stamp(client.clock + _TICK)


def _moment(version: str, where: str) -> datetime:
    try:
        if (moment := datetime.fromisoformat(version.strip())).tzinfo:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    problem = f"the version {version!r} is not a time with a zone"
    raise InputError(where, problem, "Write it like 2026-11-30T14:05:00Z.")


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
