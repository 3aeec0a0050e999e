"""One look at the stored figures. It changes nothing, so pages and canaries can take it at any time."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import floor
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from gatewright.core.errors import EvidenceError
from gatewright.core.numbers import count
from gatewright.monitor.drift import drift
from gatewright.monitor.figures import CHECK, JUDGEABLE, RECORDS, UNJUDGED, UNQUEUED, Figures
from gatewright.monitor.findings import Finding, answer
from gatewright.monitor.judging import spent_today, waiting
from gatewright.monitor.objectives import Window, objectives
from gatewright.monitor.tallies import DAY, HOUR, MINUTE, ByVersion, between
from gatewright.monitor.watch import Reference, State, Watch
from gatewright.store.outbox import Outbox
from gatewright.suite.monitor import seconds

_HISTORY_SECONDS = 7 * DAY


@dataclass(frozen=True)
class Scope:
    """With `since`, all from that time on is the one window."""

    since: float | None = None
    release: str | None = None

    def holds(self, figures: ByVersion) -> ByVersion:
        return {version: each for version, each in figures.items() if self.release in (None, version.release)}


EVERYTHING = Scope()


class JudgeStatus(Struct):
    """`outside_sample` are the rejections, large edits and gate failures that it saw."""

    waiting: int
    given_up: int
    outside_sample: int
    passed_outside_sample: int
    spent_today_usd: float
    daily_budget_usd: float


class Status(Struct, kw_only=True):
    """Counts are of the longest `window`. `unqueued` records found the review queue full."""

    suite: str
    outcome: Literal["met", "breach", "insufficient"]
    window: str
    records: int
    objectives: list[Finding]
    drift: list[Finding]
    judge: JudgeStatus | None
    unqueued: int
    notes: list[str]
    reference_frozen_at: float | None
    last_round_at: float | None

    @property
    def findings(self) -> list[Finding]:
        return [*self.objectives, *self.drift]


def look(watch: Watch, connection: Connection, state: State, now: float, scope: Scope = EVERYTHING) -> Status:
    windows, reference = list(_windows(watch, connection, now, scope)), state.reference
    drifts = list(drift(watch, windows, reference)) if reference else []
    questions = list(objectives(watch, windows, {each.name for each in drifts}))
    findings = answer([*questions, *drifts], watch.settings.min_count)
    held, drifted, whole = findings[: len(questions)], findings[len(questions) :], windows[-1].figures
    if scope == EVERYTHING:
        held += _delays(watch, state, now)
    unknown = whole.amount(RECORDS) < watch.settings.min_count or any(
        each.standing == "unsure" or (each.required and each.standing == "too_few")
        for each in (*held, *drifted)
    )
    breach = any(each.standing == "breach" for each in (*held, *drifted))
    outside, spent = whole.rate("judged_outside_sample"), spent_today(state, now)
    judge = JudgeStatus(
        waiting(connection, watch.name),
        whole.amount(UNJUDGED),
        outside.known,
        outside.good,
        spent,
        watch.settings.daily_budget_usd,
    )
    return Status(
        suite=watch.name,
        outcome="breach" if breach else "insufficient" if unknown else "met",
        window=windows[-1].name,
        records=whole.amount(RECORDS),
        objectives=held,
        drift=drifted,
        judge=judge if watch.judges else None,
        unqueued=whole.amount(UNQUEUED),
        notes=list(_notes(watch, whole)),
        reference_frozen_at=reference.frozen_at if reference else None,
        last_round_at=state.last_round_at,
    )


def freeze(watch: Watch, now: float, scope: Scope) -> Reference:
    """The figures of the longest window become what drift is measured from."""
    with watch.locked() as (connection, state):
        *_, window = _windows(watch, connection, now, scope)
        if (records := window.figures.amount(RECORDS)) < watch.settings.min_count:
            problem = f"{count(records, 'record')} in {window.name} are too few for a reference"
            raise EvidenceError("--freeze", problem, "Wait for more, or reach further back with --since.")
        state.reference = Reference(now, records, list(window.by_version.items()))
        return state.reference


def _windows(watch: Watch, connection: Connection, now: float, scope: Scope) -> Iterator[Window]:
    periods = sorted(set(watch.settings.windows), key=seconds)
    starts = {period: floor((now - seconds(period)) / MINUTE) * MINUTE for period in periods}
    # Past the present hour, which is then read as one tally.
    end = (now // HOUR + 1) * HOUR
    for name, start in (starts if scope.since is None else {"the period asked for": scope.since}).items():
        by_version = scope.holds(between(connection, watch.name, start, end))
        until = end if scope.release else start // MINUTE * MINUTE
        past = between(connection, watch.name, (start - _HISTORY_SECONDS) // HOUR * HOUR, until)
        earlier = (
            each for version, each in past.items() if not scope.release or version.release != scope.release
        )
        yield Window(name, by_version, Figures.sum(by_version.values()), Figures.sum(earlier))


def _delays(watch: Watch, state: State, now: float) -> Iterator[Finding]:
    """These are no samples, so they need no test."""
    queued = [each.since for each in Outbox(watch.database).backlog() if each.pending]
    exports = "langfuse" in watch.suite.section.raw or "sync_age" in state.told
    for name, since, period in (
        ("silence", state.last_record_at, watch.settings.max_silence),
        ("sync_age", min(queued, default=now if exports else None), watch.settings.max_sync_age),
    ):
        if since is not None and period:
            minutes, limit = max(now - since, 0) / MINUTE, seconds(period) / MINUTE
            yield Finding(
                name=name,
                topic=name,
                standing="breach" if minutes > limit else "met",
                required=False,
                unit="minutes",
                window="",
                count=0,
                value=minutes,
                limit=limit,
            )


def _notes(watch: Watch, whole: Figures) -> Iterator[str]:
    idle = [
        name
        for name in watch.checks
        if not (JUDGEABLE in whole if name in watch.judges else whole.rate(CHECK + name).known)
    ]
    if idle and whole.rate("completion").good:
        yield f"No record was scored by {', '.join(idle)}. A check may need an `expected` or `tools`."
