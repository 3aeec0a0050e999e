"""Runs jobs in order through a bounded window of workers."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from gatewright.core.result import Status
from gatewright.core.trial import Trial
from gatewright.runner.job import Job
from gatewright.runner.terms import Terms
from gatewright.runner.trials import TrialMaker

Sink = Callable[[Job, Trial], Awaitable[None]]
# How long calls in flight may go on once the run is stopping. They are paid for, so it waits if it can.
_GRACE_SECONDS = {Status.INTERRUPTED: 0.0, Status.BLOCKED_EXTERNAL: 3.0}


class Scheduler:
    """A group is one repeat of one case on every arm. The budget admits it whole or not at all."""

    def __init__(self, maker: TrialMaker, terms: Terms, groups: Iterator[list[Job]], sink: Sink) -> None:
        self._maker, self._terms, self._groups, self._sink = maker, terms, groups, sink
        self._admitted: deque[Job] = deque()
        self._admitting = asyncio.Lock()

    async def run(self) -> None:
        """Returns when all jobs are done, or the brake has ended them."""
        brake = self._terms.brake
        workers = [asyncio.create_task(self._work()) for _ in range(self._terms.concurrency)]
        finished: asyncio.Future[Any] = asyncio.gather(*workers)
        halted = asyncio.create_task(brake.halted.wait())
        try:
            await asyncio.wait([finished, halted], return_when=asyncio.FIRST_COMPLETED)
            if brake.status and not finished.done():
                await asyncio.wait([finished], timeout=_GRACE_SECONDS[brake.status])
            if finished.done():
                finished.result()
        finally:
            for task in (halted, *workers):
                task.cancel()
            await asyncio.gather(finished, *workers, return_exceptions=True)

    async def _work(self) -> None:
        while job := await self._next_job():
            try:
                trial = await self._maker.make(job)
                # Replies that have arrived are timed before any is stored. That is quicker, too.
                await asyncio.sleep(0)
                await self._sink(job, trial)
            finally:
                if self._terms.budget.limited:
                    self._terms.budget.release(job.hold)

    async def _next_job(self) -> Job | None:
        # Saved answers never wait, and would keep signals and timers from being heard.
        await asyncio.sleep(0)
        brake = self._terms.brake
        if not self._terms.budget.limited:
            if not self._admitted:
                self._admitted.extend(next(self._groups, ()))
        else:
            async with self._admitting:
                if not self._admitted and not brake.status:
                    await self._admit(next(self._groups, []))
        return self._admitted.popleft() if self._admitted and not brake.halted.is_set() else None

    async def _admit(self, group: list[Job]) -> None:
        budget, brake = self._terms.budget, self._terms.brake
        while group and not brake.status:
            unseen = any(map(self._maker.cost_unseen, group))
            may_start = not unseen or (budget.idle and not budget.used_up)
            if may_start and (holds := budget.reserve([self._maker.estimate(job) for job in group])):
                for job, hold in zip(group, holds, strict=True):
                    job.hold = hold
                self._admitted.extend(group)
                return
            if budget.idle:
                brake.pull(Status.BUDGET_EXHAUSTED, budget.exhausted_reason)
            else:
                await budget.next_release()
