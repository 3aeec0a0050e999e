"""A suite under watch: its settings, its checks, and the state that its processes share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from msgspec import Struct
from msgspec.json import decode
from sqlalchemy import Connection, select

from gatewright.checks import Checklist, ModelCheck
from gatewright.core.case import Case
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.redaction import Redactor
from gatewright.experiment.running.hosting import host_for
from gatewright.experiment.workspace import Workspace
from gatewright.monitor.figures import Version
from gatewright.monitor.objectives import RATES
from gatewright.runner.grading import Criteria
from gatewright.store.database import insert_new
from gatewright.store.rows import body
from gatewright.store.tables import monitors
from gatewright.suite.monitor import MonitorSettings
from gatewright.suite.settings import Suite


class Reference(Struct):
    frozen_at: float
    records: int
    figures: list[tuple[Version, dict[str, float]]]


class State(Struct):
    """Times are in seconds since 1970."""

    last_record_at: float | None = None
    last_round_at: float | None = None
    langfuse_read_at: float | None = None
    reference: Reference | None = None
    # The names of the breaches that people have been told of, by topic.
    told: dict[str, list[str]] = {}
    alerted_at: float | None = None
    # One process at a time asks the judge, so one at a time spends.
    judge: str | None = None
    judge_until: float = 0.0
    spent_on_day: int = 0
    spent_usd: float = 0.0


class Watch:
    """Raises `InputError` for a `monitor` section that is not valid. Its checks close with `cleanup`."""

    def __init__(self, suite: Suite, workspace: Workspace, cleanup: ExitStack) -> None:
        self.suite, section = suite, suite.section["monitor"]
        self.section = replace(section, raw={}) if section.raw is None else section
        self.settings = self.section.parse(MonitorSettings, untouched=("webhook", "file"))
        self.checklist = Checklist(suite.section["checks"], host_for(suite, workspace, cleanup))
        self.checks = {name: each for name, each in self.checklist.shared.items() if not each.only_annotates}
        self.judges = {
            name: each.check for name, each in self.checks.items() if isinstance(each.check, ModelCheck)
        }
        valid = [*RATES, *self.checks]
        for name in self.settings.objectives.keys() - valid:
            raise self.section["objectives"][name].error(
                f"unknown objective {name!r}", did_you_mean(name, valid)
            )
        self.name, self.database = self.redactor.text(suite.name), workspace.database

    @property
    def redactor(self) -> Redactor:
        return self.suite.environment.redactor()

    def criteria_for(self, case: Case, *, tools_known: bool) -> Criteria:
        """A check does not apply to a record that lacks what it needs, such as an `expected`."""
        fitting = {}
        for name, criterion in self.checklist.for_case(case).items():
            if name in self.checks and (tools_known or not criterion.check.needs_tools):
                try:
                    criterion.validate(case, 1)
                except InputError:
                    continue
                fitting[name] = criterion
        return fitting

    def state(self, connection: Connection) -> State:
        saved = connection.scalar(select(monitors.c.body).where(monitors.c.suite == self.name))
        return decode(saved or "{}", type=State)

    @contextmanager
    def locked(self) -> Iterator[tuple[Connection, State]]:
        """A transaction that no other process of this suite overlaps. It saves changes to the state."""
        own = monitors.c.suite == self.name
        with self.database.write() as connection:
            connection.execute(insert_new(connection, monitors), {"suite": self.name, "body": "{}"})
            saved = connection.execute(select(monitors.c.body).where(own).with_for_update()).scalar_one()
            state = decode(saved, type=State)
            yield connection, state
            connection.execute(monitors.update().where(own), {"body": body(state)})
