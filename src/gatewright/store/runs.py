"""Starts, finishes and reads back runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from msgspec import Struct, convert
from msgspec.json import Decoder, decode
from sqlalchemy import Select, bindparam, select

from gatewright.core.basis import Basis
from gatewright.core.case import Case
from gatewright.core.errors import EvidenceError, InputError, did_you_mean
from gatewright.core.record import RunRecord
from gatewright.core.result import Result, Status
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.policy import ArmPlan, Look
from gatewright.store.database import Database
from gatewright.store.rows import body, case_row, result_columns, trial_row
from gatewright.store.tables import cases, runs, trials

LAST = "last"
TRIALS_AT_ONCE = 500
_BATCH = 200
_decode_case, _decode_trial = Decoder(Case).decode, Decoder(Trial).decode
# A case with its position and question, and the trials of it that a resumed run keeps.
Carried = tuple[int, str, Case, list[Trial]]


def _cases_with_trials() -> Select[Any]:
    joined = cases.join(trials, (cases.c.run == trials.c.run) & (cases.c.position == trials.c.position))
    return (
        select(trials.c.position, cases.c.body, trials.c.body)
        .select_from(joined)
        .where(trials.c.run == bindparam("run"))
        .order_by(trials.c.position, trials.c.arm, trials.c.repeat, trials.c.revision)
    )


_ALL = _cases_with_trials()
_TRIAL = (
    select(trials.c.body)
    .where(*(trials.c[name] == bindparam(name) for name in ("run", "position", "arm", "repeat")))
    .order_by(trials.c.revision.desc())
    .limit(1)
)
_CASES_AT, _TRIALS_AT = (
    select(table.c.position, table.c.body)
    .where(table.c.run == bindparam("run"), table.c.position.in_(bindparam("positions")))
    .order_by(*table.primary_key)
    for table in (cases, trials)
)


class _CaseId(Struct, gc=False):
    id: str


@dataclass(frozen=True)
class StoredRun:
    database: Database
    number: int
    result: Result
    manifest: dict[str, Any]

    @property
    def record(self) -> RunRecord:
        return RunRecord(self.result, self.manifest, self.cases)

    @property
    def candidate_arm(self) -> str:
        """Of several candidates, the one that was chosen."""
        if arm := CANDIDATE if CANDIDATE in self.manifest["arms"] else self.result.chosen:
            return arm
        problem = f"run {self.result.run_id} has several candidates, and ended before one was chosen"
        raise EvidenceError("", problem, "Finish it with --resume.")

    @property
    def arm_plans(self) -> dict[str, ArmPlan]:
        return convert(self.manifest["arm_plans"], dict[str, ArmPlan])

    @property
    def last_look(self) -> Look | None:
        """Cases that stopped coming for looking decisive stay under the stricter level of that look."""
        stop = self.result.early_stop
        return Look(stop.look, stop.unrun_cases, gates_need_unrun=False) if stop else None

    def saved_basis(self, arm: str) -> Basis | None:
        """What an arm's trials are evidence of in another run."""
        basis = self.arm_plans[arm].evidence
        return basis and basis.saved_in(self.result.run_id)

    def require_sound(self) -> None:
        if self.result.status is Status.INVALID:
            problem = f"run {self.result.run_id} was invalid, so its trials are no evidence"
            raise InputError("", problem, "Mend the cause, and start a new run.")

    def require_finished(self) -> None:
        """Cases that never ran are not in the store, and would drop out of a new decision unseen."""
        self.require_sound()
        run_id, status = self.result.run_id, self.result.status
        if status not in (Status.COMPLETE, Status.STOPPED_EARLY):
            problem = f"run {run_id} ended as {status}, so its evidence is not whole"
            again = "load" if self.result.lane == "load" else f"run --resume {run_id}"
            raise EvidenceError("", problem, f"Finish it first: gatewright {again}")

    def cases(self) -> Iterator[tuple[Case, list[Trial]]]:
        with self.database.read() as connection:
            yield from _grouped(
                connection.execution_options(yield_per=_BATCH).execute(_ALL, {"run": self.number})
            )

    def sources(self) -> list["StoredRun"]:
        """The runs that its carried trials came through: the one it resumed or rescored, and so on back."""
        carried = (
            select(trials.c.run).where(trials.c.run == bindparam("run"), trials.c.revision == 0).limit(1)
        )
        chain = [self]
        while earlier := chain[-1].result.rerun_of:
            with self.database.read() as connection:
                if connection.scalar(carried, {"run": chain[-1].number}) is None:
                    break
            chain.append(Runs(self.database).get(earlier))
        return chain[1:]

    def trial_of(self, question: str, arm: str, repeat: int) -> Trial | None:
        key = {"run": self.number, "position": self.positions.get(question), "arm": arm, "repeat": repeat}
        with self.database.read() as connection:
            stored = connection.scalar(_TRIAL, key)
        return None if stored is None else _decode_trial(stored)

    def cases_at(
        self, positions: Iterable[int], arm: str | None = None
    ) -> Iterator[tuple[Case, list[Trial]]]:
        """In the order of the run, with the trials of one arm or of all."""
        pending = iter(sorted(positions))
        while batch := list(islice(pending, _BATCH)):
            with self.database.read() as connection:
                stored = connection.execute(_CASES_AT, {"run": self.number, "positions": batch}).all()
            made = self.trials_at(batch, arm)
            for position, case in stored:
                yield _decode_case(case), made.get(position, [])

    def trials_at(self, positions: list[int], arm: str | None = None) -> dict[int, list[Trial]]:
        query = _TRIALS_AT if arm is None else _TRIALS_AT.where(trials.c.arm == arm)
        with self.database.read() as connection:
            rows = connection.execute(query, {"run": self.number, "positions": positions}).all()
        return {position: _latest(group) for position, group in groupby(rows, itemgetter(0))}

    @cached_property
    def case_ids(self) -> dict[str, int]:
        """With the position of each, in order."""
        query = (
            select(cases.c.position, cases.c.body)
            .where(cases.c.run == self.number)
            .order_by(cases.c.position)
        )
        decode_id = Decoder(_CaseId).decode
        with self.database.read() as connection:
            rows = connection.execution_options(yield_per=_BATCH).execute(query)
            return {decode_id(stored).id: position for position, stored in rows}

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of each case that has a trial, by its question."""
        with self.database.read() as connection:
            query = select(cases.c.question, cases.c.position).where(cases.c.run == self.number)
            return {question: position for question, position in connection.execute(query)}  # noqa: C416


def _grouped(rows: Iterable[Any]) -> Iterator[tuple[Case, list[Trial]]]:
    for (_, case), group in groupby(rows, itemgetter(0, 1)):
        yield _decode_case(case), _latest(group)


def _latest(rows: Iterable[Any]) -> list[Trial]:
    """Of one case's rows, which end in a trial and come in the order of their revisions."""
    latest = {}
    for row in rows:
        trial = _decode_trial(row[-1])
        latest[trial.arm, trial.repeat] = trial
    return list(latest.values())


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, result: Result, manifest: dict[str, Any], carried: Iterable[Carried] = ()) -> StoredRun:
        """One transaction, so that a resumed run has all of the earlier evidence or does not exist."""
        row = {"id": result.run_id, "fingerprint": manifest["fingerprint"], "manifest": body(manifest)}
        pending = iter(carried)
        with self._database.write() as connection:
            number = connection.scalars(
                runs.insert().returning(runs.c.number), row | result_columns(result)
            ).one()
            while batch := list(islice(pending, _BATCH)):
                connection.execute(cases.insert(), [case_row(number, *each[:3]) for each in batch])
                rows = [
                    trial_row(number, at, trial, carried=True) for at, *_, kept in batch for trial in kept
                ]
                connection.execute(trials.insert(), rows)
        return StoredRun(self._database, number, result, manifest)

    def finish(self, result: Result) -> None:
        with self._database.write() as connection:
            connection.execute(runs.update().where(runs.c.id == result.run_id), result_columns(result))

    def get(self, run_id: str, where: str = "") -> StoredRun:
        """By id, or the newest for `last`."""
        found = self._newest(select(runs) if run_id == LAST else select(runs).where(runs.c.id == run_id), 1)
        if found:
            return found[0]
        recent = [run.result.run_id for run in self._newest(select(runs), 5)]
        if not recent:
            raise InputError(
                where, f"there are no runs in {self._database.where}", "Start one: gatewright run"
            )
        fix = did_you_mean(run_id, recent).replace("Valid names", "The latest runs")
        raise InputError(where, f"there is no run {run_id!r} in {self._database.where}", fix)

    def last_of(self, suite_name: str, where: str) -> StoredRun:
        """In a shared store the newest run may be another suite's."""
        return next(iter(self._newest(select(runs).where(runs.c.suite == suite_name), 1)), None) or self.get(
            LAST, where
        )

    def of_suite(self, run_id: str, suite_name: str) -> StoredRun:
        run = self.last_of(suite_name, "") if run_id == LAST else self.get(run_id)
        if run.result.name != suite_name:
            problem = f"run {run.result.run_id} is of the suite {run.result.name!r}, not of {suite_name!r}"
            raise InputError("", problem, "Name that suite, or another run.")
        return run

    def last_passed(self, suite_name: str, where: str) -> StoredRun:
        """As a baseline, a rejected run would let the same regression through on the next try."""
        passed = (runs.c.suite == suite_name) & (runs.c.exit_code == 0)
        if found := self._newest(select(runs).where(passed), 1):
            return found[0]
        problem = f"there are no runs of this suite that passed, in {self._database.where}"
        raise InputError(where, problem, "Run it without a baseline first, or name a run by its id.")

    def with_fingerprint(self, fingerprint: str, limit: int) -> list[StoredRun]:
        """Earlier runs of the same dataset, targets and checks, newest first."""
        return self._newest(select(runs).where(runs.c.fingerprint == fingerprint), limit)

    def _newest(self, query: Select[Any], limit: int) -> list[StoredRun]:
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(runs.c.number.desc()).limit(limit)).all()
        return [
            StoredRun(self._database, row.number, decode(row.result, type=Result), decode(row.manifest))
            for row in rows
        ]
