"""Carries a scope along with work that is handed to a thread, a pool or a queue.

Python does that by itself only for asyncio's tasks and callbacks.
"""

import asyncio
import atexit
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakSet

from gatewright.app.scope import Scope, entered, run_in
from gatewright.targets.python.patching import wrap
from gatewright.targets.python.watch import Watched, watched

# The name of the task in which an async function is called.
CALL_TASK = "gatewright-app"
_SENDERS = "_gatewright_senders"
Function = Callable[..., Any]
# The scope that a queue's consumer took on with its latest job, and the one that it had before.
_adopted: ContextVar[tuple[Scope | None, Scope | None]] = ContextVar("gatewright_job", default=(None, None))


def follow_handoffs() -> None:
    wrap(threading.Thread, "start", _start_thread)
    wrap(ThreadPoolExecutor, "submit", submit)
    wrap(Future, "add_done_callback", _add_callback)
    wrap(atexit, "register", _at_exit)
    # These two methods run under the queue's lock, and also for a consumer that is waiting already.
    for kind in (queue.Queue, queue.PriorityQueue, asyncio.Queue, asyncio.PriorityQueue):
        wrap(kind, "_put", _put)
        wrap(kind, "_get", _get)


def _at_exit(register: Function, function: Function, *arguments: Any, **named: Any) -> Function:
    """Clients flush their queues on exit, long after the trial that filled them."""
    register(carrying(function) if entered.get() else function, *arguments, **named)
    return function


def carrying(function: Function) -> Function:
    """In the present scope, or in none: the evaluation may have started the thread that runs it."""
    return partial(run_in, entered.get(), function)


def submit(original: Function, pool: Any, function: Function, /, *arguments: Any, **named: Any) -> Any:
    if not (scope := watched()):
        return original(pool, carrying(function), *arguments, **named)
    future = run_in(scope.untraced(), original, pool, carrying(function), *arguments, **named)
    if scope.trial is not None:
        scope.watch.busy.add(future)
        future.add_done_callback(scope.watch.busy.discard)
    return future


def _add_callback(original: Function, future: Future[Any], fn: Function) -> None:
    original(future, carrying(fn))


def _start_thread(original: Function, thread: threading.Thread) -> None:
    scope = entered.get()
    if scope is None or thread.ident is not None:
        original(thread)
        return
    busy = scope.watch.busy if isinstance(scope, Watched) and scope.traced else set()
    inherited, run = scope.untraced() if isinstance(scope, Watched) else scope, thread.run

    def run_in_scope() -> None:
        try:
            run_in(inherited, run)
        finally:
            busy.discard(thread)
            del thread.run

    thread.run = run_in_scope  # type: ignore[method-assign]
    busy.add(thread)
    original(thread)


class _Senders:
    """Who put each item in one queue. `borrowers` use it as a pool, so what they put back is no job."""

    def __init__(self) -> None:
        self.by_item: dict[int, list[Watched]] = {}
        self.borrowers: WeakSet[Watched] = WeakSet()

    @classmethod
    def of(cls, jobs: Any) -> "_Senders":
        senders: _Senders = vars(jobs).get(_SENDERS) or vars(jobs).setdefault(_SENDERS, cls())
        return senders

    def pop(self, item: Any) -> Watched | None:
        if not (scopes := self.by_item.get(id(item))):
            return None
        if len(scopes) == 1:
            del self.by_item[id(item)]
        return scopes.pop(0)


def _put(original: Function, jobs: Any, item: Any) -> None:
    original(jobs, item)
    if (scope := watched()) and scope not in (senders := _Senders.of(jobs)).borrowers:
        senders.by_item.setdefault(id(item), []).append(scope)
        scope.watch.busy.add((id(jobs), id(item)))


def _get(original: Function, jobs: Any) -> Any:
    """A consumer works for whoever sent its latest job."""
    item, scope = original(jobs), entered.get()
    if scope is None and _SENDERS not in vars(jobs):
        return item
    senders = _Senders.of(jobs)
    adopted, before = _adopted.get()
    own = before if scope is adopted else scope
    if sender := senders.pop(item):
        sender.watch.busy.discard((id(jobs), id(item)))
    if sender and _is_consumer(jobs, own, sender, is_adopted=scope is not own):
        _adopted.set((sender, own))
        entered.set(sender)
    else:
        entered.set(own)
        if isinstance(own, Watched):
            senders.borrowers.add(own)
    return item


def _is_consumer(jobs: Any, own: Scope | None, sender: Watched, *, is_adopted: bool) -> bool:
    """Not a trial that reads a result, nor the host program that looks at what a run left behind."""
    if own is not None and sender.trial is None:
        return False
    if isinstance(jobs, queue.Queue):
        in_trial = isinstance(own, Watched) and own.traced
        return not in_trial and threading.current_thread() is not threading.main_thread()
    task = asyncio.current_task() if asyncio._get_running_loop() else None
    return bool(task and task.get_name() != CALL_TASK and (own or is_adopted or sender.watch.running))
