"""Watches one target's calls: slows down under rate limits, and notices when it is down."""

import asyncio
from collections import deque
from time import monotonic

# This many trials lost in a row, with no answer since before they began, mean an outage and not bad luck.
_LOST_TRIALS = 8
# Fewer do for a target that has not answered at all for a while, since they may come one at a time.
_LOST_TRIALS_AT_START = 4
# A rate limit says "slow down" while other calls got through this recently, and "go away" after that.
_RECENT_SECONDS = 15
_SILENT_SECONDS = 22


class Health:
    """Concurrency halves on a rate limit and grows back by one for each answer."""

    def __init__(self, concurrency: int) -> None:
        self._ceiling = self.limit = concurrency
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._answered_at = self._slowed_at = -float("inf")
        self._began, self._lost = monotonic(), 0

    @property
    def down(self) -> bool:
        return self._lost >= (
            _LOST_TRIALS_AT_START if self.silent_after(_SILENT_SECONDS / 2) else _LOST_TRIALS
        )

    def silent_after(self, seconds: float) -> bool:
        """Whether it has never answered, and by then will have had long enough to."""
        return self._answered_at < self._began < monotonic() + seconds - _SILENT_SECONDS

    @property
    def answering(self) -> bool:
        return monotonic() - self._answered_at < _RECENT_SECONDS

    async def __aenter__(self) -> None:
        while self._in_flight >= self.limit:
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn
        self._in_flight += 1

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        room = self.limit - self._in_flight
        while room > 0 and self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                room -= 1

    def answered(self) -> None:
        self._answered_at, self._lost = monotonic(), 0
        self.limit = min(self._ceiling, self.limit + 1)

    def rate_limited(self, started: float) -> None:
        # Calls that were already under way report the same overload: it counts once.
        if started >= self._slowed_at:
            self._slowed_at = monotonic()
            self.limit = max(1, min(self.limit, self._in_flight) // 2)

    def lost(self, started: float) -> None:
        if started > self._answered_at:
            self._lost += 1
