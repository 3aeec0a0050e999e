"""Keeps a worker on each CPU, gives each call to the least busy, and sends lost calls again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

import ray
from ray.exceptions import ObjectLostError, RayActorError, RayError

from gatewright import __version__
from gatewright.cluster.actor import Actor
from gatewright.core.errors import EvidenceError, GatewrightError
from gatewright.core.failure import Category, Failure
from gatewright.remote.messages import Delivery, Farewell, Reply
from gatewright.suite.load import MAX_IN_FLIGHT

# A call that was lost twice then goes alone, so that its neighbours are not blamed with it.
_TRIES_IN_COMPANY, _TRIES = 2, 4
_FAILED_STARTS = 3
_FREE_CPU_SECONDS, _PLACEMENT_SECONDS, _CLOSE_SECONDS = 3, 60, 8
# A worker that is this late even with its own timeout has hung.
_HUNG_SECONDS = 30
_DEATHS = (RayActorError, ObjectLostError)
_INSTALL = f"Install Gatewright {__version__} and the app's packages on every node."
T = TypeVar("T")


@dataclass(eq=False)
class _Member:
    """`actor` is Ray's handle on an `Actor`. It is `reserved` for a call that must go alone."""

    number: int
    actor: Any
    calls: int = 0
    reserved: bool = False
    died: asyncio.Event = field(default_factory=asyncio.Event)


class Pool:
    def __init__(self, setup: bytes, variables: dict[str, str | None], timeout: float) -> None:
        self._setup, self._variables, self._timeout = ray.put(setup), variables, timeout
        options: dict[str, Any] = {"max_concurrency": MAX_IN_FLIGHT, "enable_task_events": False}
        self._actors: Any = ray.remote(num_cpus=1, **options)(Actor)
        self._ready: list[_Member] = []
        self._opening: set[_Member] = set()
        self._keepers: list[asyncio.Task[None]] = []
        self._numbers = count()
        self._deaths = 0
        self._changed = asyncio.Event()
        self._error: GatewrightError | None = None

    async def open(self, at_most: int) -> None:
        """Waits for the CPUs that are free. Those that others hold join in when they are let go."""
        free = min(await _free_cpus(), at_most)
        size = min(int(ray.cluster_resources()["CPU"]), at_most)
        self._keepers = [asyncio.create_task(self._keep_one()) for _ in range(size)]
        with suppress(TimeoutError):
            async with asyncio.timeout(_PLACEMENT_SECONDS):
                await self._until(lambda: len(self._ready) >= free)
        await self._until(lambda: bool(self._ready))

    async def attempt(self, arm: str, depth: int, request: bytes, earlier: int | None) -> Delivery:
        """`earlier` is the worker that had the trial's last call, and may hold its conversation."""
        for lost in range(_TRIES):
            alone = lost >= _TRIES_IN_COMPANY
            member = await self._choose(earlier, alone=alone)
            member.calls += 1
            try:
                async with asyncio.timeout(self._timeout + _HUNG_SECONDS):
                    reply = await member.actor.attempt.remote(arm, depth, request)
                return Delivery(_unless_error(reply), member.number, lost)
            except (*_DEATHS, TimeoutError):
                self._bury(member)
            finally:
                member.calls -= 1
                member.reserved &= not alone
                self._changed.set()
        failure = Failure(
            Category.APP_ERROR, f"the call crashed or froze all {_TRIES} workers that it went to"
        )
        return Delivery(Reply(failure), member.number, lost)

    async def close(self) -> tuple[list[Farewell], int]:
        """Also says how many workers have died."""
        self._fail(EvidenceError("--ray", "the run is over"))
        for keeper in self._keepers:
            keeper.cancel()
        farewells = await asyncio.gather(*map(self._dismiss, [*self._ready, *self._opening]))
        return [farewell for farewell in farewells if farewell], self._deaths

    async def _dismiss(self, member: _Member) -> Farewell | None:
        try:
            farewell: Farewell = await asyncio.wait_for(member.actor.close.remote(), _CLOSE_SECONDS)
        except (*_DEATHS, TimeoutError):
            self._bury(member)
            return None
        return _unless_error(farewell)

    async def _choose(self, earlier: int | None, *, alone: bool) -> _Member:
        while True:
            await self._until(lambda: any(not each.reserved for each in self._ready))
            candidates = (each for each in self._ready if not each.reserved)
            member = min(candidates, key=lambda each: (each.number != earlier, each.calls))
            if alone:
                member.reserved = True
                await self._until(lambda: not member.calls)  # noqa: B023
            if not member.died.is_set():
                return member

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (self._error or condition()):
            self._changed.clear()
            try:
                async with asyncio.timeout(None if self._ready or self._opening else _PLACEMENT_SECONDS):
                    await self._changed.wait()
            except TimeoutError:
                problem = f"the cluster has had no room for a worker for {_PLACEMENT_SECONDS} s"
                self._fail(EvidenceError("--ray", problem, "See `ray status`, then use --resume last."))
        if self._error:
            raise self._error

    async def _keep_one(self) -> None:
        failed_starts = 0
        while not self._error:
            member = _Member(next(self._numbers), self._actors.remote())
            try:
                await self._enlist(member)
                failed_starts = 0
                await member.died.wait()
            except GatewrightError as error:
                self._fail(error)
            except RayError as error:
                if (failed_starts := failed_starts + 1) == _FAILED_STARTS:
                    problem = f"a worker cannot start: {str(error).strip().splitlines()[-1]}"
                    self._fail(EvidenceError("--ray", problem, _INSTALL))

    async def _enlist(self, member: _Member) -> None:
        version, node = await member.actor.introduce.remote()
        if version != __version__:
            raise EvidenceError("--ray", f"the worker at {node} has Gatewright {version}", _INSTALL)
        self._opening.add(member)
        self._changed.set()
        try:
            _unless_error(await member.actor.open.remote(self._setup, self._variables))
            self._ready.append(member)
        finally:
            self._opening.discard(member)
            self._changed.set()

    def _bury(self, member: _Member) -> None:
        if member in self._ready:
            self._ready.remove(member)
            self._deaths += 1
            # It may only be out of reach, and must not go on with calls that are sent again.
            ray.kill(member.actor)
            member.died.set()

    def _fail(self, error: GatewrightError) -> None:
        self._error = self._error or error
        self._changed.set()


async def _free_cpus() -> int:
    for _ in range(_FREE_CPU_SECONDS * 10):
        if free := int(ray.available_resources().get("CPU", 0)):
            return free
        await asyncio.sleep(0.1)
    raise EvidenceError("--ray", "the cluster has no free CPU", "Add a node, or wait for its other jobs.")


def _unless_error(returned: T | GatewrightError) -> T:
    if isinstance(returned, GatewrightError):
        raise returned
    return returned
