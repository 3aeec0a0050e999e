"""How any part of a run tells the rest to stop."""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from gatewright.core.result import Status


class Brake:
    """A spent budget lets the pairs that it admitted finish. Anything else halts the run, retries too."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.reason = ""
        self.halted = asyncio.Event()

    def pull(self, status: Status, reason: str) -> None:
        if not self.halted.is_set():
            self.status, self.reason = status, reason
            if status is not Status.BUDGET_EXHAUSTED:
                self.halted.set()

    @contextmanager
    def eased(self) -> Iterator[None]:
        """Schedule more for a while, though the budget has run out. The run still ends as it would have."""
        status, self.status = self.status, None
        try:
            yield
        finally:
            self.status = self.status or status

    async def unless_halted(self, work: Coroutine[Any, Any, None]) -> None:
        """Cancel `work` if the run is halted first."""
        task, halted = asyncio.create_task(work), asyncio.create_task(self.halted.wait())
        await asyncio.wait([task, halted], return_when=asyncio.FIRST_COMPLETED)
        halted.cancel()
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def sleep(self, seconds: float) -> None:
        """Sleep, but not past the end of the run."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.halted.wait(), seconds)
