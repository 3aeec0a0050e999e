"""What every way of making trials has: an event loop, a brake, a budget, and the path to the store."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gatewright.core.answer import Effect
from gatewright.core.errors import EvidenceError
from gatewright.core.result import Decision, ExitCode, Status
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.running.hosting import open_targets
from gatewright.experiment.running.recorder import Recorder
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget
from gatewright.runner.terms import Terms
from gatewright.store import StoredRun, Writer
from gatewright.store.cache import AnswerCache

if TYPE_CHECKING:
    from gatewright.tracing import Export

_PROGRESS_SECONDS = 0.2
_TRIALS = "Trials to run"


@dataclass(frozen=True)
class Progress:
    """`total` is None where the work is bounded by time."""

    done: int
    total: int | None
    failed: int
    spent_usd: float | None
    task: str = _TRIALS


OnProgress = Callable[[Progress], None] | None


class Execution(ABC):
    task = _TRIALS

    def __init__(self, plan: Plan, run: StoredRun, export: "Export | None", *, cache: bool) -> None:
        self.plan = plan
        self.brake, self.budget = Brake(), Budget(plan.lane.budget_usd)
        self._loop = asyncio.new_event_loop()
        self._writer = Writer(run.database, self._store_failed)
        self.recorder = Recorder(plan, run, self._writer, export)
        self.cache = AnswerCache(run.database, self._writer, lambda: plan.redactor) if cache else None
        settings = plan.settings
        self.terms = Terms(
            settings.timeout, settings.retries, settings.concurrency, self.budget, self.brake, self.cache
        )

    @abstractmethod
    async def make_trials(self) -> None:
        """The targets are open. Return soon after the brake is pulled."""

    @abstractmethod
    def decide(self) -> Decision: ...

    @property
    @abstractmethod
    def cases(self) -> int:
        """How many the run has planned so far."""

    @abstractmethod
    def trials_done_and_due(self) -> tuple[int, int | None]: ...

    def notes(self) -> Iterator[str]:
        yield from self.recorder.notes()
        if self.cache:
            yield f"Cache hits: {self.cache.hits:,}. They spent nothing, and give no latency evidence."
        budget = self.budget
        if budget.unpriced_calls and (budget.spent_usd or budget.limited):
            covering = f"The budget of ${budget.limit:g} caps" if budget.limited else "The total is"
            yield f"Calls that reported no cost: {budget.unpriced_calls:,}. {covering} only the known spend."

    def run(self, on_progress: OnProgress, before_calls: Callable[[], None]) -> Decision:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._with_open_targets(on_progress, before_calls))
        finally:
            self._writer.close()
        if self._writer.error:
            raise self._writer.error
        return self._with_cause(self.decide())

    def stop(self, status: Status, reason: str) -> None:
        """From any thread, or a signal handler."""
        with suppress(RuntimeError):  # it has ended already
            self._loop.call_soon_threadsafe(self.brake.pull, status, reason)

    def stray_effects(self, arm: str) -> list[Effect]:
        return list(map(self.plan.redactor.effect, self.plan.arms[arm].take_effects(None)))

    async def _with_open_targets(self, on_progress: OnProgress, before_calls: Callable[[], None]) -> None:
        async with AsyncExitStack() as stack:
            if on_progress:
                stack.callback(asyncio.create_task(self._report_progress(on_progress)).cancel)
            await self.brake.unless_halted(open_targets(self.plan.callees, stack))
            if not self.brake.status:
                before_calls()
            await self.make_trials()

    async def _report_progress(self, show: Callable[[Progress], None]) -> None:
        try:
            while True:
                show(self._progress())
                await asyncio.sleep(_PROGRESS_SECONDS)
        finally:
            show(self._progress())

    def _progress(self) -> Progress:
        return Progress(*self.trials_done_and_due(), self.recorder.failed, self.budget.spent_usd, self.task)

    def _with_cause(self, decision: Decision) -> Decision:
        insufficient = decision.exit_code is ExitCode.INSUFFICIENT
        if decision.status in (Status.BLOCKED_EXTERNAL, Status.BUDGET_EXHAUSTED):
            cause = self.plan.redactor.message(self.brake.reason)
            decision.reasons.insert(0 if insufficient else len(decision.reasons), cause)
        elif insufficient and self.recorder.saw_outage:
            decision.status = Status.BLOCKED_EXTERNAL
        return decision

    def _store_failed(self, error: EvidenceError) -> None:
        self.stop(Status.INTERRUPTED, error.sentences)
