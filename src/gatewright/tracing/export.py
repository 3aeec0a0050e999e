"""A run's exports: rows for the outbox as trials are stored, and at the end an account of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from time import time
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Table

from gatewright.core.case import Case
from gatewright.core.redaction import Redactor
from gatewright.core.result import ExportStatus, Result, Status
from gatewright.core.trial import Trial
from gatewright.datasets.dataset import Dataset
from gatewright.store import StoredRun, tables
from gatewright.store.outbox import Outbox, lost_row
from gatewright.store.rows import Row
from gatewright.suite.settings import Suite
from gatewright.targets import Target
from gatewright.tracing.courier import Courier
from gatewright.tracing.destination import Destination
from gatewright.tracing.ids import trial_ids
from gatewright.tracing.langfuse import Langfuse
from gatewright.tracing.otlp import Otlp
from gatewright.tracing.outcome import with_exports
from gatewright.tracing.scores import Score
from gatewright.tracing.sender import Sender
from gatewright.tracing.settings import ExportSettings
from gatewright.tracing.traces import ArmRun, Setup, trace_of

DESTINATIONS: tuple[type[Destination], ...] = (Langfuse, Otlp)
# With the sender's second to settle, a shutdown takes under 10 s.
FLUSH_SECONDS = 8.0


class Route(NamedTuple):
    destination: Destination
    settings: ExportSettings


class Exporter:
    """Reads the suite's settings and the variables, so that a mistake in either is found before any call."""

    def __init__(self, suite: Suite) -> None:
        self._routes = []
        for kind in DESTINATIONS:
            section = suite.section[kind.name]
            if kind.name in suite.section.raw and section.raw is not False:
                bare = section.raw is None or section.raw is True
                settings = (
                    kind.settings_type.model_validate({}) if bare else section.parse(kind.settings_type)
                )
                self._routes.append(Route(kind(suite.environment, section.where), settings))

    def __bool__(self) -> bool:
        return bool(self._routes)

    def score_rows(self, scores: Sequence[Score]) -> list[Row]:
        """For redacted scores that belong to no run in progress. Only Langfuse keeps scores."""
        return [
            destination.row(
                None,
                "scores",
                scores if settings.content else [replace(each, comment=None) for each in scores],
            )
            for destination, settings in self._routes
            if scores and isinstance(destination, Langfuse)
        ]

    def begin(
        self, run: StoredRun, dataset: Dataset, arms: Mapping[str, Target], redactor: Callable[[], Redactor]
    ) -> "Export":
        run_id, suite = run.result.run_id, run.result.name
        arm_runs = {
            name: ArmRun(
                run_id, suite, redactor().text(name), time(), dataset.origin, arm, _setups(arm, redactor())
            )
            for name, arm in arms.items()
        }
        return Export(self._routes, run, arm_runs, redactor)


class Export:
    def __init__(
        self, routes: list[Route], run: StoredRun, arms: dict[str, ArmRun], redactor: Callable[[], Redactor]
    ) -> None:
        self._routes, self._run, self._arms, self._redactor = routes, run, arms, redactor
        self._outbox = Outbox(run.database)
        if run.positions:
            self._outbox.add(self._carried_rows())
        # The calls behind its carried trials are in the traces of the runs that made them.
        self._runs = [run.number, *(source.number for source in run.sources())]
        self._couriers = [
            Courier(self._outbox, destination, self._runs, redactor().message) for destination, _ in routes
        ]
        self._sender = Sender(self._couriers)

    def traceparent(self, case_id: str, arm: str, repeat: int) -> str:
        return "00-{}-{}-01".format(*trial_ids(self._run.result.run_id, case_id, arm, repeat))

    def rows(self, case: Case, trial: Trial) -> list[tuple[Table, Row]]:
        """For the transaction that stores the trial. Both have been redacted."""
        number, redactor = self._run.number, self._redactor()
        try:
            trace = trace_of(self._arms[trial.arm], case, trial, redactor)
            rows = [
                row
                for destination, settings in self._routes
                for row in destination.trial_rows(number, trace, content=settings.content)
            ]
        except Exception as error:  # an export must never fail a trial, nor lose one unseen
            problem = redactor.message(f"Case {case.id} could not be exported: {type(error).__name__}")
            rows = [lost_row(destination.address, number, problem) for destination, _ in self._routes]
        return [(tables.outbox, row) for row in rows]

    def finish(self, result: Result) -> Result:
        """Once all trials are stored: flush, and enter in the result what arrived."""
        if result.status in (Status.COMPLETE, Status.STOPPED_EARLY):
            self._outbox.add(
                destination.arm_rows(self._run.number, self._arms[name], arm.quality)
                for destination, _ in self._routes
                for name, arm in result.distinct_arms.items()
                if arm.quality is not None
            )
        self.close()
        shown = self._arms.get(result.candidate_arm) or next(iter(self._arms.values()))
        exports = [self._status(*each, shown) for each in zip(self._routes, self._couriers, strict=True)]
        url = next((each.url for each in exports if each.destination == Langfuse.name), None)
        return with_exports(replace(result, langfuse_url=url), exports)

    def close(self) -> None:
        self._sender.flush(FLUSH_SECONDS)

    def _carried_rows(self) -> Iterator[list[Row]]:
        """A trial that lacks a score is exported when it has been graded again."""
        for case, trials in self._run.cases():
            yield [row for trial in trials if not trial.unscored for _, row in self.rows(case, trial)]

    def _status(self, route: Route, courier: Courier, arm: ArmRun) -> ExportStatus:
        """What an earlier run owes counts under any address: another key must not cancel the debt."""
        tallies = [each for each in self._outbox.tallies(self._runs) if route.destination.is_kind_of(each)]
        errors = (each.error for each in tallies if each.pending or each.rejected)
        return ExportStatus(
            destination=route.destination.name,
            required=route.settings.required,
            sent=sum(each.sent for each in tallies),
            pending=sum(each.pending for each in tallies),
            rejected=sum(each.rejected for each in tallies),
            error=courier.fault or next(filter(None, errors), None),
            url=route.destination.url(arm),
        )


def _setups(arm: Target, redactor: Redactor) -> list[Setup]:
    """Fallbacks have the target's prompt, and its parameters unless they name their own."""
    prompt, params = arm.manifest.get("prompt"), arm.manifest["settings"].get("params") if arm.model else None
    by_depth = [params, *(other.section.raw.get("params", params) for other in arm.fallbacks)]
    return [Setup(*redactor.data([prompt, each])) for each in by_depth]
