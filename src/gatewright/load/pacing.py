"""The three paces of a phase: batches, a fixed concurrency, and a fixed rate of arrival."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from itertools import count, islice
from time import monotonic
from typing import Any, TypeVar

from gatewright.suite.load import Phase

T = TypeVar("T")
# Sends one item that was due at the given time, or now.
Send = Callable[[T, float | None], Coroutine[Any, Any, None]]
# Requests that all set out in one instant would each be timed while we are busy with the others.
_STAGGER_SECONDS, _MAX_RAMP_SECONDS = 0.002, 0.5


async def pace(phase: Phase, items: Iterator[T], send: Send[T]) -> None:
    """Sends until `items` or the phase's duration ends, and waits for every reply."""
    started = monotonic()
    end = started + (phase.duration or float("inf"))
    if phase.rate:
        await _at_rate(phase.rate, started, end, items, send)
    elif phase.concurrency:

        async def keep_one_in_flight() -> None:
            while monotonic() < end and (item := next(items, None)) is not None:
                await send(item, None)
                await asyncio.sleep(0)  # a target that never waits must not hold the loop

        await _together([keep_one_in_flight] * phase.concurrency)
    else:
        batch = list(islice(items, phase.batch))
        while batch:
            await _together([partial(send, item, None) for item in batch])
            if batch := list(islice(items, phase.batch)) if monotonic() + phase.pause < end else []:
                await asyncio.sleep(phase.pause)


async def _at_rate(rate: float, started: float, end: float, items: Iterator[T], send: Send[T]) -> None:
    """Each request is due at its own time, whether or not earlier ones have been answered."""
    async with asyncio.TaskGroup() as sending:
        for number in count():
            if (due := started + number / rate) >= end or (item := next(items, None)) is None:
                return
            await asyncio.sleep(due - monotonic())
            sending.create_task(send(item, due))


async def _together(jobs: list[Callable[[], Coroutine[Any, Any, None]]]) -> None:
    started, gap = monotonic(), min(_STAGGER_SECONDS, _MAX_RAMP_SECONDS / len(jobs))
    async with asyncio.TaskGroup() as running:
        for number, job in enumerate(jobs):
            await asyncio.sleep(started + number * gap - monotonic())
            running.create_task(job())
