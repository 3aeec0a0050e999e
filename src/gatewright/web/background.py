"""Figures that take reading a whole run or queue. A page waits briefly for them, and never for long."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from threading import Lock, Thread
from time import monotonic
from typing import Generic, TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 0.12
_MAX_KEPT, _MAX_RUNNING = 16, 3
KEPT_SECONDS = 600


@dataclass
class _Job(Generic[T]):
    version: Hashable
    future: Future[T]
    earlier: T | None
    started: float


class Background(Generic[T]):
    """Keeps the latest few results in memory. A failure is raised once, and then tried again."""

    def __init__(self, patience: float = _PATIENCE_SECONDS) -> None:
        self.patience = patience
        self._jobs: dict[Hashable, _Job[T]] = {}
        self._lock = Lock()

    def get(
        self, key: Hashable, work: Callable[[], T], version: Hashable = None, *, patient: bool = False
    ) -> tuple[T | None, bool]:
        """The newest result there is, if any, and whether it is that of `version`."""
        with self._lock:
            job = self._jobs.pop(key, None)
            if job and job.future.done() and monotonic() - job.started > KEPT_SECONDS:
                job = None
            running = sum(not each.future.done() for each in self._jobs.values())
            if (job is None or (job.future.done() and job.version != version)) and running < _MAX_RUNNING:
                earlier = job.future.result() if job and not job.future.exception() else None
                job = _Job(version, _started(work), earlier, monotonic())
            if job is None:
                return None, False
            self._jobs[key] = job
            for old in [name for name, each in self._jobs.items() if each.future.done()][:-_MAX_KEPT]:
                del self._jobs[old]
        if not wait([job.future], None if patient else self.patience).done:
            return job.earlier, False
        if job.future.exception():
            with self._lock:
                self._jobs.pop(key, None)
        return job.future.result(), job.version == version


def _started(work: Callable[[], T]) -> Future[T]:
    """Not on an executor, which would keep a stopping server waiting for figures that nobody will see."""
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=settle, name="gatewright-page", daemon=True).start()
    return future
