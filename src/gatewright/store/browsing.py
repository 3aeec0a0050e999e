"""Runs, cases and trials a page at a time. No query here reads more answers than it returns."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import ColumnElement, Select, case, exists, func, select

from gatewright.core.case import Case
from gatewright.core.trial import BASELINE, Trial
from gatewright.policy.stability import TIE
from gatewright.store.database import Database
from gatewright.store.rows import Headline
from gatewright.store.runs import StoredRun
from gatewright.store.tables import cases, runs, trials

Only = Literal["all", "failed", "worse", "better"]

_later = trials.alias("later")
_LATEST = (trials.c.revision == 1) | ~exists().where(
    *(_later.c[name] == trials.c[name] for name in ("run", "position", "arm", "repeat")),
    _later.c.revision == 1,
)


@dataclass(frozen=True)
class RunFilter:
    suite: str | None = None
    lane: str | None = None
    outcome: str | None = None
    since: date | None = None


class CaseLine(Struct, kw_only=True):
    """Each arm's mean quality. A case has `failed` if any of the candidate's trials was not accepted."""

    position: int
    case: Case
    baseline: float | None
    candidate: float | None
    failed: bool


def list_runs(
    database: Database, wanted: RunFilter, *, before: str | None = None, size: int = 50
) -> list[Headline]:
    """The last one stored comes first. `before` is the id of the last run of the page before."""
    query = select(runs.c.headline).order_by(runs.c.number.desc()).limit(size)
    for name in ("suite", "lane", "outcome"):
        if value := getattr(wanted, name):
            query = query.where(runs.c[name] == value)
    if wanted.since:
        query = query.where(runs.c.started_at >= wanted.since.isoformat())
    if before:
        last = select(runs.c.number).where(runs.c.id == before).correlate(None)
        query = query.where(runs.c.number < last.scalar_subquery())
    with database.read() as connection:
        return [decode(headline, type=Headline) for headline in connection.scalars(query)]


def filter_choices(database: Database) -> dict[str, list[str]]:
    """The suites, lanes and outcomes that runs have."""
    with database.read() as connection:
        return {
            name: sorted(filter(None, connection.scalars(select(runs.c[name]).distinct())))
            for name in ("suite", "lane", "outcome")
        }


def list_cases(
    run: StoredRun, only: Only = "all", *, after: int = -1, size: int = 50, arm: str | None = None
) -> list[CaseLine]:
    """In the dataset's order, past the position `after`. The candidate is `arm`, or the chosen one."""
    query = _standings(run, only, arm).where(trials.c.position > after).order_by(trials.c.position)
    with run.database.read() as connection:
        rows = connection.execute(query.limit(size)).all()
    found = cases_by_position(run, [row[0] for row in rows])
    return [
        CaseLine(position=at, case=found[at], baseline=baseline, candidate=quality, failed=worst == 0)
        for at, baseline, quality, worst in rows
    ]


def sample_positions(run: StoredRun, only: Only, size: int) -> list[int]:
    """The same cases in every run that has them: a question is a digest, so their order is a shuffle."""
    matching = _standings(run, only).with_only_columns(trials.c.position)
    query = select(cases.c.position).where(cases.c.run == run.number, cases.c.position.in_(matching))
    with run.database.read() as connection:
        return list(connection.scalars(query.order_by(cases.c.question).limit(size)))


def cases_by_position(run: StoredRun, positions: list[int]) -> dict[int, Case]:
    query = select(cases.c.position, cases.c.body).where(
        cases.c.run == run.number, cases.c.position.in_(positions)
    )
    with run.database.read() as connection:
        return {position: decode(stored, type=Case) for position, stored in connection.execute(query)}


def list_trials(run: StoredRun, position: int, *, after: int = -1, repeats: int = 10) -> list[Trial]:
    """Every arm's trials of one case, by repeat, for the first `repeats` past the repeat `after`."""
    own = (trials.c.run == run.number, trials.c.position == position)
    following = select(trials.c.repeat).where(*own, trials.c.repeat > after).distinct()
    with run.database.read() as connection:
        chosen = connection.scalars(following.order_by(trials.c.repeat).limit(repeats)).all()
        query = select(trials.c.body).where(*own, trials.c.repeat.in_(chosen), _LATEST)
        found = [decode(stored, type=Trial) for stored in connection.scalars(query)]
    return sorted(found, key=lambda trial: (trial.repeat, trial.arm != BASELINE, trial.arm))


def count_trials(run: StoredRun) -> int:
    """Of every revision, so it grows whenever the run stores anything."""
    with run.database.read() as connection:
        return connection.scalars(select(func.count()).where(trials.c.run == run.number)).one()


def _standings(run: StoredRun, only: Only, arm: str | None = None) -> Select[Any, Any, Any, Any]:
    """A case's position, each arm's mean quality, and 0 if one of the candidate's trials was not accepted."""
    candidate = arm or run.result.candidate_arm
    old, new = (func.avg(_of_arm(name, trials.c.quality)) for name in (BASELINE, candidate))
    accepted = func.min(_of_arm(candidate, trials.c.accepted))
    conditions = {"failed": accepted == 0, "worse": new - old < -TIE, "better": new - old > TIE}
    query = (
        select(trials.c.position, old, new, accepted)
        .where(trials.c.run == run.number, _LATEST)
        .group_by(trials.c.position)
    )
    return query if only == "all" else query.having(conditions[only])


def _of_arm(arm: str, column: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((trials.c.arm == arm, column))
