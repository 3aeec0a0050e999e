"""Sends the phases' requests and, once the load is over so that it cannot disturb it, grades the answers."""

import pickle
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, takewhile
from tempfile import TemporaryFile
from time import monotonic
from typing import TYPE_CHECKING, Any

from gatewright.core.case import Case
from gatewright.core.result import Decision, Status
from gatewright.core.trial import CANDIDATE, LoadMark, Trial
from gatewright.experiment.execution import Execution
from gatewright.experiment.plan import Plan
from gatewright.load.app_tools import app_tools
from gatewright.load.pacing import pace
from gatewright.load.preflight import require_answer, require_health
from gatewright.load.routing import enter_routing, router_of
from gatewright.load.schedule import Leg
from gatewright.load.users import LoadUsers
from gatewright.load.vitals import Vitals, allow_many_connections
from gatewright.policy import LoadEvidence, PhaseRun, decide_load
from gatewright.runner.grading import Criteria
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.trials import TrialMaker
from gatewright.store import StoredRun
from gatewright.suite.load import MAX_IN_FLIGHT

if TYPE_CHECKING:
    from gatewright.tracing import Export


@dataclass(frozen=True)
class Script:
    legs: list[Leg]
    users: LoadUsers | None


class LoadExecution(Execution):
    def __init__(self, plan: Plan, run: StoredRun, export: "Export | None", script: Script) -> None:
        super().__init__(plan, run, export, cache=False)
        self._script, self._section = script, plan.suite.section["load"]
        pressing = replace(
            self.terms, retries=self.terms.retries or 0, concurrency=MAX_IN_FLIGHT, slow_down=False
        )
        self._sender = TrialMaker(plan.arms, pressing, measure_reliability=True)
        self._evidence = LoadEvidence(plan.arm_plans[CANDIDATE], [leg.rules for leg in script.legs])
        self._users: list[dict[str, Any]] = []
        self._app_tools: list[str] | None = None
        self._runs: dict[str, PhaseRun] = {}
        self._repeats: Counter[int] = Counter()
        self._sent = self._answered = 0
        self._case = lru_cache(maxsize=1024)(self._read_case)
        # Answers as they came, which the store cannot hold: checks see them unredacted. The file has no name.
        self._ungraded = plan.cleanup.enter_context(TemporaryFile())  # noqa: SIM115
        self._awaiting: dict[tuple[int, int], Job] = {}

    @property
    def cases(self) -> int:
        return len(self._repeats)

    def trials_done_and_due(self) -> tuple[int, int]:
        return self._answered, max(self._sent, sum(leg.requests or 0 for leg in self._script.legs))

    async def make_trials(self) -> None:
        allow_many_connections()
        async with AsyncExitStack() as users:
            await self.brake.unless_halted(self._prepare(users))
            await self.brake.unless_halted(self._send_phases())
        await self._grade()

    def decide(self) -> Decision:
        for effect in self.stray_effects(CANDIDATE):
            self._evidence.add_stray_effect(CANDIDATE, effect)
        cases = map(self._read_case, self.plan.selection.sample)
        routed = ((case, router_of(criteria)) for case, criteria in cases)
        expected = {call.name for case, router in routed if router for call in router.wanted(case)}
        status = self.brake.status or Status.COMPLETE
        tools = self.plan.redactor.data({"app_tools": self._app_tools, "expected_tools": sorted(expected)})
        return decide_load(self._evidence, self.plan.rules, status, self._runs, **tools)

    def notes(self) -> Iterator[str]:
        if users := self._script.users:
            yield from (*users.left_behind, *users.notes)
        yield from super().notes()

    async def _prepare(self, stack: AsyncExitStack) -> None:
        preflight = self._section["preflight"]
        if preflight.raw and preflight["health"].raw:
            await require_health(preflight["health"], self.terms.timeout)
        if self._section["tools"].raw is not None:
            self._app_tools = await app_tools(self._section["tools"], self.plan.host)
        if self._script.users:
            self._users = await stack.enter_async_context(self._script.users)
        senders: list[int | None] = list(range(len(self._users))) if preflight.raw is not None else []
        # Under a budget, calls go one at a time until a cost has been seen. Not during the load, then.
        if not senders and self.budget.limited and self.plan.arms[CANDIDATE].spends:
            senders = [0 if self._users else None]
        for user in senders:
            # Repeats below 0 are no trial's, so that the app sees a session of its own.
            job = self._job(self._script.legs[0].positions[0], -1 - (user or 0), user)
            if trial := await self._call(job):
                require_answer(trial, user, preflight.where)

    async def _send_phases(self) -> None:
        origin = monotonic()
        for leg in takewhile(lambda _: not self.brake.status, self._script.legs):
            vitals, delays = Vitals(leg.phase.name, origin), self.plan.arms[CANDIDATE].delays_ms
            earlier = len(delays)
            feed = takewhile(lambda _: not (self.brake.status or vitals.limit_reached), leg.feed())  # noqa: B023
            try:
                await pace(leg.phase, feed, partial(self._send, leg.phase.name, vitals, origin))
            finally:
                self._runs[leg.phase.name] = vitals.finish(delays[earlier:])

    async def _send(
        self, phase: str, vitals: Vitals, origin: float, position: int, due: float | None
    ) -> None:
        if vitals.in_flight >= MAX_IN_FLIGHT:
            vitals.limit_reached = f"it holds at most {MAX_IN_FLIGHT:,} requests"
            return
        user = self._sent % len(self._users) if self._users else None
        job = self.recorder.traced(self._job(position, self._repeats[position], user))
        self._repeats[position] += 1
        self._sent += 1
        now = monotonic()
        lag_ms = round(max(0, now - due) * 1000, 3) if due else 0
        vitals.sent(lag_ms)
        mark = LoadMark(
            sent_s=round((due or now) - origin, 4), lag_ms=lag_ms, in_flight=vitals.in_flight, user=user
        )
        if (trial := await self._call(job)) is None:
            return
        trial.phase, trial.load = phase, mark
        _time_from_due(trial, lag_ms)
        vitals.answered(trial)
        self._answered += 1
        pickle.dump((position, trial), self._ungraded)
        await self.recorder.keep(job, trial, final=False)

    async def _call(self, job: Job) -> Trial | None:
        """None if the budget has no room. Waiting for room would change the load."""
        if not self.budget.limited:
            return await self._sender.ask(job)
        if not (holds := self.budget.reserve([self._sender.estimate_of_answer(job)])):
            self.brake.pull(Status.BUDGET_EXHAUSTED, self.budget.exhausted_reason)
            return None
        job.hold = holds[0]
        try:
            return await self._sender.ask(job)
        finally:
            self.budget.release(job.hold)

    async def _grade(self) -> None:
        self._ungraded.seek(0)
        jobs = self._jobs_to_grade()
        if not self.brake.halted.is_set():
            # A budget that ended the load must not keep free checks from running.
            with self.brake.eased():
                await Scheduler(TrialMaker(self.plan.arms, self.terms), self.terms, jobs, self._keep).run()
        # What could not be graded still counts, as missing evidence.
        for job in chain(list(self._awaiting.values()), chain.from_iterable(jobs)):
            assert job.kept
            await self._keep(job, job.kept)

    def _jobs_to_grade(self) -> Iterator[list[Job]]:
        for _ in range(self._answered):
            position, trial = pickle.load(self._ungraded)
            job = self._awaiting[position, trial.repeat] = self._job(position, trial.repeat, None)
            job.kept = trial
            yield [job]

    async def _keep(self, job: Job, trial: Trial) -> None:
        del self._awaiting[job.position, job.repeat]
        case = job.case
        enter_routing(trial, case, job.criteria)
        metadata = case.metadata and self.plan.redactor.data(case.metadata)
        self._evidence.add(await self.recorder.keep(job, trial), critical=case.critical, metadata=metadata)

    def _job(self, position: int, repeat: int, user: int | None) -> Job:
        return Job(
            position,
            *self._case(position),
            CANDIDATE,
            repeat,
            user=None if user is None else self._users[user],
        )

    def _read_case(self, position: int) -> tuple[Case, Criteria]:
        case = self.plan.dataset[position]
        return case, self.plan.checklist.for_case(case)


def _time_from_due(trial: Trial, lag_ms: float) -> None:
    """A request's times run from when it should have left, and over its retries, so no queue is hidden."""
    first, last = (trial.attempts[0].started_at, trial.attempts[-1].started_at) if trial.attempts else (0, 0)
    if waited := lag_ms + ((last or 0) - (first or 0)) * 1000 * any(
        attempt.error for attempt in trial.attempts[:-1]
    ):
        for name in ("latency_ms", "first_byte_ms", "first_token_ms"):
            if (measured := getattr(trial, name)) is not None:
                setattr(trial, name, round(measured + waited, 3))
