"""One round of the monitor: fetch, tally decisions, judge, look, and tell."""

from dataclasses import dataclass, field
from pathlib import Path
from time import time

from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.numbers import count
from gatewright.core.result import ExitCode
from gatewright.experiment.planning.preflight import require_prices
from gatewright.monitor.alerts import Alert, look_and_alert
from gatewright.monitor.decisions import tally_decisions
from gatewright.monitor.intake import Taken
from gatewright.monitor.judging import Sitting
from gatewright.monitor.sources import FileSource, HostedSource
from gatewright.monitor.status import EVERYTHING, Scope, Status, look
from gatewright.monitor.watch import Watch
from gatewright.monitor.webhook import Webhook

_MAX_FAULTS_SHOWN = 5


@dataclass
class Gathered(Taken):
    """Each of the `problems` is evidence that was not got."""

    invalid: int = 0
    judged: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Round:
    gathered: Gathered
    status: Status
    alerts: list[Alert]

    @property
    def exit_code(self) -> int:
        if self.status.outcome == "breach":
            return 1
        sound = self.status.outcome == "met" and not self.gathered.problems
        return int(ExitCode.OK if sound else ExitCode.INSUFFICIENT)


class Monitor:
    """A round within a `scope` is a canary's question, and neither raises nor ends an alert.

    With `once`, a round waits for all that the judge can do, and a source that is set up wrongly raises.
    """

    def __init__(
        self, watch: Watch, scope: Scope = EVERYTHING, file: Path | None = None, *, once: bool = True
    ) -> None:
        self._watch, self._scope, self._once, settings = watch, scope, once, watch.settings
        require_prices([judge.model for judge in watch.judges.values()], of_apps=False)
        self._webhook = Webhook(watch) if settings.webhook and scope == EVERYTHING else None
        file = file or (watch.section["file"].path() if settings.file else None)
        self._sources: list[FileSource | HostedSource] = [FileSource(file)] if file else []
        if settings.langfuse:
            self._sources.append(HostedSource(watch, settings.langfuse, scope.since))

    def round(self) -> Round:
        watch, gathered = self._watch, self.gather()
        if self._scope == EVERYTHING:
            status, alerts = look_and_alert(watch, time())
        else:
            with watch.database.read() as connection:
                status, alerts = look(watch, connection, watch.state(connection), time(), self._scope), []
        if self._webhook and (error := self._webhook.deliver()):
            gathered.problems.append(f"An alert is kept for the next round: {error}.")
        return Round(gathered, status, alerts)

    def gather(self) -> Gathered:
        gathered = Gathered()

        def note(error: GatewrightError) -> None:
            gathered.problems.append(self._watch.redactor.message(error.sentences))

        def on_fault(fault: InputError) -> None:
            gathered.invalid += 1
            if gathered.invalid <= _MAX_FAULTS_SHOWN:
                note(fault)

        for source in self._sources:
            try:
                taken = source.pull(self._watch, on_fault)
            except (EvidenceError, InputError) as error:
                if self._once and isinstance(error, InputError):
                    raise
                note(error)
            else:
                gathered.new += taken.new
                gathered.repeated += taken.repeated
        if gathered.invalid:
            gathered.problems.append(f"Left out as invalid: {count(gathered.invalid, 'record')}.")
        tally_decisions(self._watch)
        self._judge(gathered)
        return gathered

    def _judge(self, gathered: Gathered) -> None:
        while self._watch.judges:
            sitting = Sitting(self._watch)
            sitting.run()
            gathered.judged += sitting.judged
            if sitting.fault:
                gathered.problems.append(
                    self._watch.redactor.message(f"Records wait for the judge: {sitting.fault}")
                )
            if sitting.fault or sitting.out_of_money or not (sitting.judged and self._once):
                return
