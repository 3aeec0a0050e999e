"""One ceiling over all calls. Money is reserved before work is scheduled, so concurrency cannot overshoot."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass

_ROUNDING = 1e-12


@dataclass(slots=True)
class Hold:
    """What is left of the money that was set aside for one trial."""

    left: float = 0.0


class Budget:
    def __init__(self, limit: float | None) -> None:
        self.limit = math.inf if limit is None else limit
        self.limited = limit is not None
        self.unpriced_calls = 0
        self._spent = 0.0
        # The most that calls which may have been billed, but never said, can have cost.
        self._presumed = 0.0
        self._reserved = 0.0
        self._holds = 0
        self._released = asyncio.Event()
        # Taken by calls whose cost has not been seen yet.
        self.one_at_a_time = asyncio.Lock()

    @property
    def spent_usd(self) -> float | None:
        """The known spend. Where none is known it is unknown, not 0."""
        return None if self.unpriced_calls and not self._spent else round(self._spent, 12)

    @property
    def idle(self) -> bool:
        return not self._holds

    @property
    def used_up(self) -> bool:
        return self._spent + self._presumed >= self.limit - _ROUNDING

    @property
    def exhausted_reason(self) -> str:
        return f"The run stopped because its budget of ${self.limit:g} has no room for the next calls."

    def reserve(self, amounts: Sequence[float]) -> list[Hold] | None:
        """A hold for each amount, or none at all."""
        if not self._has_room(sum(amounts)):
            return None
        self._reserved += sum(amounts)
        self._holds += len(amounts)
        return [Hold(amount) for amount in amounts]

    def cover(self, hold: Hold, amount: float) -> bool:
        """Top a hold up to `amount`, if there is room."""
        if (shortfall := amount - hold.left) > _ROUNDING:
            if not self._has_room(shortfall):
                return False
            self._reserved += shortfall
            hold.left = amount
        return True

    def charge(self, hold: Hold, cost: float | None, at_most: float) -> None:
        if cost is None:
            self.unpriced_calls += 1
            self._presumed += at_most
        else:
            self._spent += cost
        used = min(hold.left, at_most if cost is None else cost)
        hold.left -= used
        self._reserved -= used

    def release(self, hold: Hold) -> None:
        self._holds -= 1
        self._reserved = self._reserved - hold.left if self._holds else 0.0
        self._released.set()

    async def next_release(self) -> None:
        self._released.clear()
        await self._released.wait()

    def _has_room(self, amount: float) -> bool:
        return not amount or self._spent + self._presumed + self._reserved + amount <= self.limit + _ROUNDING
