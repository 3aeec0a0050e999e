"""Measures how long async functions keep their shared event loop from the others."""

from collections.abc import Awaitable, Generator
from time import monotonic
from typing import Any

_BLOCKING_STEP_SECONDS = 0.02


class Blocking:
    """The seconds that all calls have spent in long steps between two awaits."""

    seconds = 0.0


class Metered:
    """One call's share of that."""

    def __init__(self, total: Blocking) -> None:
        self._total, self._before, self._own = total, total.seconds, 0.0
        self._started = monotonic()

    @property
    def held_up_by_others(self) -> bool:
        return self._total.seconds - self._before - self._own > (monotonic() - self._started) / 10

    def running(self, work: Awaitable[Any]) -> "Metered":
        self._steps = work.__await__()
        return self

    def __await__(self) -> Generator[Any, Any, Any]:
        resume: Any = self._steps.send
        given = None
        while True:
            started = monotonic()
            try:
                awaited = resume(given)
            except StopIteration as finished:
                return finished.value
            finally:
                if (seconds := monotonic() - started) > _BLOCKING_STEP_SECONDS:
                    self._own += seconds
                    self._total.seconds += seconds
            try:
                resume, given = self._steps.send, (yield awaited)
            except BaseException as thrown:
                resume, given = self._steps.throw, thrown
