"""What a place to export to provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from msgspec import json

from gatewright.store.outbox import Batch, Item, Kind, Tally, outbox_row
from gatewright.store.rows import Row
from gatewright.suite.environment import Environment
from gatewright.tracing.settings import ExportSettings
from gatewright.tracing.spans import Span
from gatewright.tracing.traces import ArmRun, Trace

_encode, _decode_spans = json.Encoder().encode, json.Decoder(list[Span]).decode


class Receipt(NamedTuple):
    rejected: int
    reason: str


class Destination(ABC):
    """`address` is its name in the outbox: `name`, a space, and what tells it from others of its kind."""

    name: ClassVar[str]
    settings_type: ClassVar[type[ExportSettings]]
    # Whether a span that is sent twice shows twice.
    duplicates_spans: ClassVar[bool] = False
    address: str

    @abstractmethod
    def __init__(self, environment: Environment, where: str) -> None:
        """Reads its variables, and connects to nothing."""

    @abstractmethod
    def trial_rows(self, run: int, trace: Trace, *, content: bool) -> list[Row]: ...

    @abstractmethod
    async def send(self, batch: Batch) -> Receipt:
        """Raises `Undelivered`."""

    @classmethod
    def is_kind_of(cls, tally: Tally) -> bool:
        return tally.destination.split()[0] == cls.name

    def arm_rows(self, run: int, arm: ArmRun, quality: float) -> list[Row]:
        return []

    async def arrived(self, batch: Batch) -> list[Item]:
        """Those of the spans that can be read back. Only for one that `duplicates_spans`."""
        return []

    async def find_links(self) -> None:  # noqa: B027
        """Learn what `url` needs, if it can be had."""

    def url(self, arm: ArmRun) -> str | None:
        return None

    def row(self, run: int | None, kind: Kind, records: Sequence[object]) -> Row:
        """A body is a JSON array without its brackets, so that many join into one."""
        return outbox_row(self.address, run, kind, len(records), _encode(records)[1:-1])


def joined(items: Sequence[Item]) -> bytes:
    return f"[{','.join(item.body for item in items)}]".encode()


def spans_in(items: Sequence[Item]) -> list[Span]:
    return _decode_spans(joined(items))
