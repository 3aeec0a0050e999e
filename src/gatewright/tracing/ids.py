"""Ids are derived from what they stand for, so they are known before a call and the same on every retry."""

from hashlib import blake2b
from typing import NamedTuple

from gatewright.core.review import Item

SPAN_BYTES, TRACE_BYTES = 8, 16


class TrialIds(NamedTuple):
    trace_id: str
    span_id: str


def stable_id(size: int, *parts: str | int) -> str:
    """`size` bytes in hexadecimal."""
    return blake2b(ascii(parts).encode(), digest_size=size).hexdigest()


def trial_ids(run_id: str, case_id: str, arm: str, repeat: int) -> TrialIds:
    """The trace and root span of a trial of that run, whether the run made it or took it over."""
    both = stable_id(TRACE_BYTES + SPAN_BYTES, run_id, case_id, arm, repeat)
    return TrialIds(both[: 2 * TRACE_BYTES], both[2 * TRACE_BYTES :])


def item_ids(item: Item) -> tuple[str | None, str | None]:
    """The trace and the observation of an answer under review, as far as they are known."""
    if item.run_id and item.arm:
        return trial_ids(item.run_id, item.id, item.arm, item.repeat)
    return item.trace_id, item.observation_id
