"""How any part of a run tells the rest to stop."""

import asyncio
from contextlib import suppress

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

    async def sleep(self, seconds: float) -> None:
        """Sleep, but not past the end of the run."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.halted.wait(), seconds)
