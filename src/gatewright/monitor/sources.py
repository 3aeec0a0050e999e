"""Records that the monitor fetches itself: from a file that may grow, and from Langfuse."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from time import time
from typing import Any

from msgspec import Struct

from gatewright.core.errors import InputError
from gatewright.files.faults import OnFault
from gatewright.files.json_data import JsonText
from gatewright.files.json_files import json_lines_records
from gatewright.files.text import shown
from gatewright.hosted.client import Client
from gatewright.monitor.intake import Taken, take
from gatewright.monitor.record import Record, record_from
from gatewright.monitor.watch import Watch
from gatewright.suite.monitor import LangfuseSource, seconds

# An observation is listed by its start, but shows only once it has ended and Langfuse has taken it in.
_OVERLAP_SECONDS = 900
_FIELDS = "core,basic,io,metadata,model,usage,prompt,trace_context"
# Experiments, Gatewright's runs among them, and Langfuse's own judges.
_NOT_PRODUCTION = ("sdk-experiment", "langfuse-")


class FileSource:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._read: tuple[int, ...] | None = None
        # The number and the content of the last line that was taken.
        self._last: tuple[int, Any] = (0, None)

    def pull(self, watch: Watch, on_fault: OnFault) -> Taken:
        stat = self._path.stat() if self._path.is_file() else None
        mark = (stat.st_ino, stat.st_size, stat.st_mtime_ns) if stat else None
        if mark and mark == self._read:
            return Taken()
        before = self._last
        try:
            taken = take(watch, self._records(on_fault))
        except BaseException:
            self._last = before
            raise
        self._read = mark
        return taken

    def _records(self, on_fault: OnFault) -> Iterator[Record]:
        """What follows the last line taken, if that is still in its place. Otherwise, all."""
        name, faults = shown(self._path), list[InputError]()
        unfinished = self._ends_mid_line()
        lines = json_lines_records(self._path, nan_is_null=True, on_fault=faults.append)
        if self._last[0] and self._last != next((each for each in lines if each[0] >= self._last[0]), None):
            self._last = (0, None)
            yield from self._records(on_fault)
            return
        faults.clear()
        for self._last in lines:
            while faults:
                on_fault(faults.pop(0))
            try:
                yield record_from(self._last[1], f"{name}:{self._last[0]}")
            except InputError as fault:
                on_fault(fault)
        # A last line without its end may still be being written.
        for each in faults[:-1] if unfinished or self._ends_mid_line() else faults:
            on_fault(each)

    def _ends_mid_line(self) -> bool:
        try:
            with self._path.open("rb") as file:
                file.seek(-1, os.SEEK_END)
                return file.read(1) != b"\n"
        except OSError:  # it is empty, or the reader will say what is wrong
            return False


class _Observation(Struct, rename="camel"):
    id: str
    start_time: datetime
    end_time: datetime | None = None
    trace_id: str | None = None
    level: str | None = None
    environment: str | None = None
    user_id: str | None = None
    input: Any = None
    output: Any = None
    metadata: Any = None
    model: str | None = None
    usage_details: dict[str, Any] | None = None
    total_cost: float | None = None
    prompt_name: str | None = None
    prompt_version: int | None = None
    version: str | None = None
    release: str | None = None


class HostedSource:
    def __init__(self, watch: Watch, settings: LangfuseSource, since: float | None) -> None:
        self._client = Client(watch.suite.environment, watch.section["langfuse"].where)
        self._settings, self._since = settings, since

    def pull(self, watch: Watch, on_fault: OnFault) -> Taken:
        now = time()
        with watch.database.read() as connection:
            read_at = watch.state(connection).langfuse_read_at
        start = read_at - _OVERLAP_SECONDS if read_at else now - max(map(seconds, watch.settings.windows))
        taken = take(watch, self._records(min(start, self._since or start), on_fault))
        with watch.locked() as (_, state):
            state.langfuse_read_at = now
        return taken

    def _records(self, start: float, on_fault: OnFault) -> Iterator[Record]:
        settings = self._settings
        query = settings.model_dump() | {
            "fields": _FIELDS,
            "fromStartTime": datetime.fromtimestamp(start, UTC).isoformat(timespec="milliseconds"),
            "isRootObservation": None if settings.type or settings.name else "true",
        }
        for each in self._client.by_cursor("/v2/observations", _Observation, query):
            if each.end_time and (
                settings.environment or not (each.environment or "").startswith(_NOT_PRODUCTION)
            ):
                try:
                    yield record_from(_fields_of(each, each.end_time), f"observation {each.id}")
                except InputError as fault:
                    on_fault(fault)


def _fields_of(observation: _Observation, end: datetime) -> dict[str, Any]:
    each = observation
    return {
        "id": f"{each.trace_id}/{each.id}",
        "timestamp": each.start_time,
        "input": _data_in(each.input),
        "output": _data_in(each.output),
        "status": "error" if each.level == "ERROR" else None,
        "model": each.model or None,
        "prompt_version": f"{each.prompt_name} v{each.prompt_version}"
        if each.prompt_name
        else each.version or None,
        "release": each.release or None,
        "usage": each.usage_details,
        # An observation that has no price shows a cost of 0.
        "cost_usd": each.total_cost or None,
        "latency_ms": max((end - each.start_time).total_seconds() * 1000, 0),
        "subject": each.user_id or None,
        "trace_id": each.trace_id,
        "observation_id": each.id,
        "metadata": each.metadata if isinstance(each.metadata, dict) else None,
    }


def _data_in(raw: Any) -> Any:
    """Langfuse gives inputs and outputs as text, also those that were JSON. A chat reply is its content."""
    if isinstance(raw, str) and raw.startswith(("{", "[", '"')):
        text = JsonText(raw, "")
        try:
            value = text.value()
        except InputError:
            return raw
        raw = value if text.finished else raw
    is_reply = isinstance(raw, dict) and raw.get("role") == "assistant" and raw.get("content")
    return raw["content"] if is_reply else raw
