"""Couriers on a thread and an event loop of their own, so that no receiver can delay a trial."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread

from gatewright.tracing.courier import Courier

# For a courier that was stopped to note what it had in hand.
_SETTLING_SECONDS = 1


class Sender:
    def __init__(self, couriers: Sequence[Courier]) -> None:
        self._loop = asyncio.new_event_loop()
        self._closing, self._stopping = asyncio.Event(), asyncio.Event()
        self._thread = Thread(target=self._run, args=[couriers], name="gatewright-export", daemon=True)
        self._thread.start()

    def flush(self, seconds: float) -> None:
        """Send what is queued for up to `seconds`, then stop. What is left stays in the outbox."""
        if self._stopping.is_set():
            return
        try:
            self._signal(self._closing)
            self._thread.join(seconds)
        finally:
            self._signal(self._stopping)
            self._thread.join(_SETTLING_SECONDS)

    def _signal(self, event: asyncio.Event) -> None:
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(event.set)

    def _run(self, couriers: Sequence[Courier]) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_done_or_stopped(couriers))

    async def _until_done_or_stopped(self, couriers: Sequence[Courier]) -> None:
        """The runner cancels whichever is left."""

        async def work() -> None:
            await asyncio.gather(*(courier.work(self._closing) for courier in couriers))

        tasks = [asyncio.create_task(work()), asyncio.create_task(self._stopping.wait())]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
