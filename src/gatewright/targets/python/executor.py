"""Runs users' functions away from the runner's event loop, so that deadlines hold whatever they do."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any

from gatewright.app.scope import Scope
from gatewright.core.errors import ExternalError
from gatewright.targets.python.handoffs import CALL_TASK
from gatewright.targets.python.metering import Blocking, Metered
from gatewright.targets.python.scopes import context_in
from gatewright.targets.python.watch import Watch

# How long an event loop may take to acknowledge a cancellation before it counts as blocked.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Raised:
    """What a function raised, as a value: it may be `SystemExit`, which must not end the run."""

    error: BaseException


_STALLED = Raised(ExternalError("another call blocked the app's event loop"))


class Executor:
    """Plain functions get a thread each. Async ones share a loop, as the clients they hold expect.

    Threads are daemons, because one that hangs can only be abandoned. `loop` is the caller's own, if any.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = loop
        self._owns_loop = loop is None
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._idle_threads = Semaphore(0)
        self._threads = 0
        self._waiting: set[asyncio.Future[Any]] = set()
        self._blocking = Blocking()
        self._apps: dict[Watch, set[str]] = {}

    @property
    def loop_is_audited(self) -> bool:
        """Other event loops, such as uvloop, connect without an audit event."""
        return self._owns_loop or isinstance(self._loop, asyncio.SelectorEventLoop)

    def enrol(self, watch: Watch, sources: Iterable[str]) -> None:
        """Apps that share a source file share its threads too."""
        own = set(sources)
        for other, theirs in self._apps.items():
            if own & theirs:
                other.siblings.append(watch)
                watch.siblings.append(other)
        self._apps[watch] = own

    async def call(self, function: Callable[..., Any], *arguments: Any, scope: Scope | None = None) -> Any:
        """The function's result, or `Raised`. Marked effects are blocked, even with no `scope` to tell."""
        context = context_in(scope or Scope())
        if inspect.iscoroutinefunction(function):
            return await self._on_loop(lambda: function(*arguments), context)
        result = await self._in_thread(lambda: function(*arguments), context)
        return await self._on_loop(lambda: result, context) if inspect.isawaitable(result) else result

    def close(self) -> None:
        for _ in range(self._threads):
            self._jobs.put(None)
        if self._owns_loop and self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _in_thread(self, call: Callable[[], Any], context: Context) -> "asyncio.Future[Any]":
        done = asyncio.get_running_loop().create_future()

        def job() -> None:
            try:
                result = context.run(call)
            except BaseException as error:
                result = Raised(error)
            self._idle_threads.release()
            _deliver(done, result)

        if not self._idle_threads.acquire(blocking=False):
            self._threads += 1
            Thread(target=self._work, name="gatewright-app", daemon=True).start()
        self._jobs.put(job)
        return done

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    async def _on_loop(self, call: Callable[[], Awaitable[Any]], context: Context) -> Any:
        loop = self._loop = self._loop or _start_loop()
        done = asyncio.get_running_loop().create_future()
        tasks: list[asyncio.Task[None]] = []
        metered = Metered(self._blocking)

        async def job() -> None:
            try:
                if not done.done():
                    _deliver(done, await metered.running(call()))
            except BaseException as error:
                _deliver(done, Raised(error))

        loop.call_soon_threadsafe(
            lambda: tasks.append(loop.create_task(job(), name=CALL_TASK, context=context))
        )
        self._waiting.add(done)
        try:
            return await done
        except asyncio.CancelledError:
            responsive = await self._cancel(loop, tasks)
            own_fault = not metered.held_up_by_others if responsive else asyncio.current_task(loop) in tasks
            if own_fault:
                raise
            return _STALLED
        finally:
            self._waiting.discard(done)

    async def _cancel(self, loop: asyncio.AbstractEventLoop, tasks: "list[asyncio.Task[None]]") -> bool:
        """False if the loop is blocked. It is then replaced, so that one hung case ends no others."""
        heard = asyncio.get_running_loop().create_future()
        loop.call_soon_threadsafe(lambda: _deliver(heard, [task.cancel() for task in tasks]))
        await asyncio.wait([heard], timeout=_GRACE_SECONDS)
        if not heard.done() and self._owns_loop and self._loop is loop:
            self._loop = None
            for waiting in self._waiting:
                _deliver(waiting, _STALLED)
        return heard.done()


def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()

    def serve() -> None:
        # Closing the runner cancels the tasks that the app left behind.
        with asyncio.Runner(loop_factory=lambda: loop):
            while True:
                # In a task of the app's these escape the loop. Whoever awaits that task gets them too.
                with suppress(SystemExit, KeyboardInterrupt):
                    loop.run_forever()
                    return

    Thread(target=serve, name="gatewright-app-loop", daemon=True).start()
    return loop


def _deliver(future: "asyncio.Future[Any]", result: Any) -> None:
    """From any thread. Nobody may be waiting any more, and the run may be over."""

    def settle() -> None:
        if not future.done():
            future.set_result(result)

    with suppress(RuntimeError):
        future.get_loop().call_soon_threadsafe(settle)
