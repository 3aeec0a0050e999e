"""Sends the phases' requests and, once the load is over so that it cannot disturb it, grades the answers."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import takewhile
from tempfile import TemporaryFile
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from gatewright.core.answer import known_sum
from gatewright.core.case import Case
from gatewright.core.result import Decision, Status
from gatewright.core.trial import CANDIDATE, LoadMark, Trial
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.running.execution import Execution
from gatewright.load.app_tools import app_tools
from gatewright.load.backlog import Backlog
from gatewright.load.pacing import pace
from gatewright.load.preflight import require_answer, require_fields, require_health
from gatewright.load.routing import Routing
from gatewright.load.schedule import Leg
from gatewright.load.users import LoadUsers
from gatewright.load.vitals import Vitals
from gatewright.policy import LoadEvidence, PhaseRun, decide_load
from gatewright.runner.grading import Criteria
from gatewright.runner.job import Job
from gatewright.runner.trials import TrialMaker
from gatewright.store import StoredRun
from gatewright.suite.load import MAX_IN_FLIGHT
from gatewright.targets.open_files import allow_many_connections

if TYPE_CHECKING:
    from gatewright.tracing import Export


@dataclass(frozen=True)
class Script:
    legs: list[Leg]
    users: LoadUsers | None


class _Query(NamedTuple):
    case: Case
    criteria: Criteria
    routing: Routing


_SENDING, _GRADING = "Requests to send", "Answers to grade"


class LoadExecution(Execution):
    task = _SENDING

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
        self._sent = 0
        self._query = lru_cache(maxsize=1024)(self._read_query)
        self._backlog = Backlog(plan.cleanup.enter_context(TemporaryFile()), self._job, self._keep)  # noqa: SIM115

    @property
    def cases(self) -> int:
        return len(self._repeats)

    def trials_done_and_due(self) -> tuple[int, int | None]:
        if self.task == _GRADING:
            return self._backlog.graded, self._backlog.size
        return self._backlog.size, known_sum([leg.requests for leg in self._script.legs])

    async def make_trials(self) -> None:
        allow_many_connections()
        async with AsyncExitStack() as users:
            await self.brake.unless_halted(self._prepare(users))
            await self.brake.unless_halted(self._send_phases())
        self.task = _GRADING
        await self._backlog.grade(TrialMaker(self.plan.arms, self.terms), self.terms)

    def decide(self) -> Decision:
        for effect in self.stray_effects(CANDIDATE):
            self._evidence.add_stray_effect(CANDIDATE, effect)
        queries = map(self._query, self.plan.selection.sample)
        expected = {tool for query in queries for tool in query.routing.expected or ()}
        status = self.brake.status or Status.COMPLETE
        tools = self.plan.redactor.data({"app_tools": self._app_tools, "expected_tools": sorted(expected)})
        return decide_load(self._evidence, self.plan.rules, status, self._runs, **tools)

    def notes(self) -> Iterator[str]:
        if users := self._script.users:
            yield from (*users.left_behind, *users.notes)
        yield from super().notes()

    async def _prepare(self, stack: AsyncExitStack) -> None:
        preflight, first = self._section["preflight"], self._script.legs[0].positions[0]
        if preflight.raw and preflight["health"].raw:
            await require_health(preflight["health"], self.terms.timeout)
        if self._section["tools"].raw is not None:
            self._app_tools = await app_tools(self._section["tools"], self.plan.host)
        if self._script.users:
            self._users = await stack.enter_async_context(self._script.users)
            require_fields(self.plan.arms[CANDIDATE], self._users, self._query(first).case.input)
        senders: list[int | None] = list(range(len(self._users))) if preflight.raw is not None else []
        # Under a budget, calls go one at a time until a cost has been seen. Not during the load, then.
        if not senders and self.budget.limited and self.plan.arms[CANDIDATE].spends:
            senders = [0 if self._users else None]
        for user in senders:
            # Repeats below 0 are no trial's, so that the app sees a session of its own.
            job = self._job(first, -1 - (user or 0), user)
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
        self._backlog.add(position, trial)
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

    async def _keep(self, job: Job, trial: Trial) -> None:
        self._query(job.position).routing.enter(trial)
        self._evidence.add(await self.recorder.keep(job, trial), critical=job.case.critical)

    def _job(self, position: int, repeat: int, user: int | None = None) -> Job:
        case, criteria, _ = self._query(position)
        sender = None if user is None else self._users[user]
        return Job(position, case, criteria, CANDIDATE, repeat, user=sender)

    def _read_query(self, position: int) -> _Query:
        case = self.plan.dataset[position]
        criteria = self.plan.checklist.for_case(case)
        return _Query(case, criteria, Routing(case, criteria))


def _time_from_due(trial: Trial, lag_ms: float) -> None:
    """A request's times run from when it should have left, and over its retries, so no queue is hidden."""
    attempts, waited = trial.attempts, lag_ms
    if any(attempt.error for attempt in attempts[:-1]):
        waited += ((attempts[-1].started_at or 0) - (attempts[0].started_at or 0)) * 1000
    if waited:
        for name in ("latency_ms", "first_byte_ms", "first_token_ms"):
            if (measured := getattr(trial, name)) is not None:
                setattr(trial, name, round(measured + waited, 3))
