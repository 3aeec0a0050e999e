"""Asks the judge about the records that wait for it: one process at a time, within the day's budget."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from time import time
from typing import Any

from msgspec.json import decode
from sqlalchemy import Connection, Row, func, select

from gatewright.core.failure import EXTERNAL, Category
from gatewright.core.result import Status
from gatewright.core.review import JUDGE_FAILED_IT, JUDGE_GAVE_NO_VERDICT, judgements_of
from gatewright.core.trial import Trial
from gatewright.experiment.running.hosting import open_targets
from gatewright.monitor.content import DECISION, GATE, SAMPLE, Content, Referrals
from gatewright.monitor.figures import CHECK, UNJUDGED, UNQUEUED, Figures
from gatewright.monitor.tallies import DAY, Additions
from gatewright.monitor.watch import State, Watch
from gatewright.runner.brake import Brake
from gatewright.runner.budget import Budget
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler
from gatewright.runner.terms import Terms
from gatewright.runner.trials import TrialMaker
from gatewright.store.reviews import add_judgements
from gatewright.store.rows import body
from gatewright.store.tables import production_records

# A flood of gate failures comes last, so that it cannot take the sample's money.
_ORDER = (SAMPLE, DECISION, GATE)
_BATCH = 500
# Calls start for so long, and are given up after so long. Later still, the process is taken for dead.
_START_SECONDS, _END_SECONDS, _LEASE_SECONDS = 30, 240, 300
_MAX_WAIT_SECONDS = 7 * DAY
_records = production_records.c


class _Purse(Budget):
    @property
    def at_most_usd(self) -> float:
        """With the calls in flight, which a process that dies now has paid for."""
        return self._spent + self._presumed + self._reserved


def spent_today(state: State, now: float) -> float:
    return state.spent_usd if state.spent_on_day == now // DAY else 0.0


def waiting(connection: Connection, suite: str) -> int:
    count = select(func.count()).where(_records.suite == suite, _records.judge.in_(_ORDER))
    return connection.execute(count).scalar_one()


class Sitting:
    """`judged` counts the records that it settled. `fault` says why it left others waiting."""

    def __init__(self, watch: Watch) -> None:
        self._watch, self._token, self._brake = watch, os.urandom(16).hex(), Brake()
        self._rows: list[Row[Any]] = []
        self._booked = 0.0
        self.judged, self.fault = 0, ""

    @property
    def out_of_money(self) -> bool:
        return self._brake.status is Status.BUDGET_EXHAUSTED

    def run(self) -> None:
        watch, now = self._watch, time()
        with watch.locked() as (connection, state):
            if state.judge_until > now:
                return
            self._rows = self._due(connection, now)
            if not self._rows:
                return
            state.judge, state.judge_until = self._token, now + _LEASE_SECONDS
            self._purse = _Purse(max(watch.settings.daily_budget_usd - spent_today(state, now), 0.0))
        try:
            asyncio.run(self._ask(now + _START_SECONDS))
        finally:
            with watch.locked() as (_, state):
                self._book(state)
                if state.judge == self._token:
                    state.judge, state.judge_until = None, 0.0
        if self._brake.status is Status.BLOCKED_EXTERNAL:
            self.fault = self.fault or self._brake.reason

    def _due(self, connection: Connection, now: float) -> list[Row[Any]]:
        """The newest first. Those that have waited too long, or were pruned meanwhile, are given up."""
        own, rows = _records.suite == self._watch.name, list[Row[Any]]()
        lapsed = (_records.at < now - _MAX_WAIT_SECONDS) & (_records.judge != DECISION)
        give_up = production_records.update().where(
            own, _records.judge.in_(_ORDER), lapsed | (_records.content == "")
        )
        additions = Additions(self._watch.name)
        for at, version in connection.execute(
            give_up.values(judge=None).returning(_records.at, _records.version)
        ):
            additions.add(at, version, Figures({UNJUDGED: 1}))
        additions.write(connection)
        for cause in _ORDER:
            query = (
                select(production_records).where(own, _records.judge == cause).order_by(_records.at.desc())
            )
            rows += connection.execute(query.limit(_BATCH - len(rows))).all()
        return rows

    async def _ask(self, last_start: float) -> None:
        settings = self._watch.suite.settings
        concurrency = min(settings.concurrency, len(self._rows))
        terms = Terms(settings.timeout, settings.retries, concurrency, self._purse, self._brake)
        async with AsyncExitStack() as stack:
            await open_targets({judge.model for judge in self._watch.judges.values()}, stack)
            with suppress(TimeoutError):
                async with asyncio.timeout(_END_SECONDS):
                    await Scheduler(TrialMaker({}, terms), terms, self._jobs(last_start), self._keep).run()

    def _jobs(self, last_start: float) -> Iterator[list[Job]]:
        for position, row in enumerate(self._rows):
            if time() > last_start:
                return
            content = decode(row.content, type=Content)
            criteria = self._watch.criteria_for(content.case, tools_known=True)
            yield [
                content.job(
                    position, {name: criteria[name] for name in self._watch.judges if name in criteria}
                )
            ]

    async def _keep(self, job: Job, trial: Trial) -> None:
        trial = self._watch.redactor.trial(trial)
        last = trial.judge_attempts[-1].error_category if trial.judge_attempts else None
        unheard = last in EXTERNAL or last is Category.OVER_BUDGET or self._brake.status is not None
        with self._watch.locked() as (connection, state):
            self._book(state)
            if not (unheard and trial.unscored):
                self._enter(connection, self._rows[job.position], trial)
                self.judged += 1
            elif not self.out_of_money:
                self.fault = next(
                    (note for name, note in (trial.notes or {}).items() if trial.scores[name] is None), ""
                )

    def _enter(self, connection: Connection, row: Row[Any], trial: Trial) -> None:
        content, figures = decode(row.content, type=Content), Figures()
        digests = {name: judge.digest for name, judge in self._watch.judges.items()}
        content.judgements = judgements_of(trial, digests)
        if row.judge == SAMPLE and trial.scores:
            figures.note("judged", trial.accepted)
            figures.note("verdicts", not trial.unscored)
            for name, passed in trial.passed.items():
                figures.note(CHECK + name, passed)
        elif trial.scores:
            figures.note("judged_outside_sample", trial.accepted)
        own = Figures.sum([decode(row.figures), figures])
        # Content that was pruned during the call must not come back.
        unchanged = _records.key == row.key, _records.judge.is_not(None), _records.content != ""
        values = {"judge": None, "content": body(content), "figures": body(own)}
        if not connection.execute(production_records.update().where(*unchanged), values).rowcount:
            return
        if content.cause or row.judge == DECISION:
            add_judgements(connection, content)
        elif not trial.accepted:
            content.cause = JUDGE_GAVE_NO_VERDICT if trial.accepted is None else JUDGE_FAILED_IT
            if (referrals := Referrals(self._watch, connection)).admit(content):
                referrals.send([content])
            else:
                figures[UNQUEUED] = 1
        additions = Additions(self._watch.name)
        additions.add(row.at, row.version, figures)
        additions.write(connection)

    def _book(self, state: State) -> None:
        now, owed = time(), self._purse.at_most_usd
        state.spent_usd = round(max(spent_today(state, now) + owed - self._booked, 0.0), 12)
        state.spent_on_day, self._booked = int(now // DAY), owed
