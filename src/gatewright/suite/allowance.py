"""Processor time for work that users write, such as a pattern, and that an answer can make endless."""

from collections.abc import Callable
from time import thread_time
from typing import TypeVar

from gatewright.core.errors import LimitError

MAX_OVERRUNS = 3
SHORT_SECONDS = 0.02
T = TypeVar("T")


class Deadline:
    """In this thread's processor time, so that a busy machine changes no result."""

    def __init__(self, seconds: float) -> None:
        self._end = thread_time() + seconds

    def left(self) -> float:
        """Raises `TimeoutError` when nothing is."""
        if (seconds := self._end - thread_time()) <= 0:
            raise TimeoutError
        return seconds


class Allowance:
    """Work that keeps running out of time gets little from then on, or a thousand cases would take hours."""

    def __init__(self, what: str, seconds: float) -> None:
        self._what, self._seconds = what, seconds
        self._overruns = 0

    def spend(self, work: Callable[[Deadline], T]) -> T:
        try:
            return work(Deadline(self._seconds if self._overruns < MAX_OVERRUNS else SHORT_SECONDS))
        except (TimeoutError, MemoryError) as error:  # `regex` caps the memory for its backtracking
            self._overruns += 1
            if isinstance(error, MemoryError):
                raise LimitError(f"{self._what} ran out of memory") from None
            problem = f"{self._what} ran out of time: it gets {self._seconds:g} s an answer"
            raise LimitError(f"{problem}, and far less after {MAX_OVERRUNS} overruns") from None
