"""One run, from a suite to its artifacts."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gatewright.core.errors import GatewrightError
from gatewright.core.record import RunRecord
from gatewright.core.result import DatasetSummary, Status
from gatewright.experiment import history
from gatewright.experiment.execution import Execution, Progress
from gatewright.experiment.outcome import Outcome, publish, publish_error
from gatewright.experiment.plan import Plan
from gatewright.experiment.provenance import Provenance
from gatewright.experiment.workspace import Workspace
from gatewright.reports import ARTIFACTS
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.targets import Host
from gatewright.targets.python.executor import Executor

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_UNFINISHED = "The run has not finished: it is still going, or its process was killed."


@dataclass(frozen=True)
class RunOptions:
    """`app_loop` is the event loop that the caller's async functions belong to, if there is one."""

    out: Path | None = None
    db: str | None = None
    resume: str | None = None
    cache: bool = False
    on_progress: Callable[[Progress], None] | None = None
    app_loop: "AbstractEventLoop | None" = None


class Experiment:
    """`load` reads the suite, so that its errors too end in a result. `folder` is where the suite lives."""

    def __init__(self, load: Callable[[Environment], Suite], folder: Path, options: RunOptions) -> None:
        self._load, self._options = load, options
        self._workspace = Workspace(folder, options.db, options.out)
        self._environment = Environment()
        self._provenance = Provenance(folder.resolve().name, folder)
        self._execution: Execution | None = None
        self._interrupted = False

    @classmethod
    def of_file(cls, path: Path, options: RunOptions) -> "Experiment":
        folder = path.parent if path.parent.is_dir() else Path()
        return cls(lambda environment: Suite.load(path, environment), folder, options)

    def run(self) -> Outcome:
        with self._workspace, ExitStack() as cleanup:
            try:
                self._workspace.clear_out("result.json")
                return self._carry_out(self._prepare(cleanup))
            except GatewrightError as error:
                return publish_error(error, self._provenance, self._workspace, self._environment.redactor())
            except KeyboardInterrupt:
                result = self._provenance.without_evidence(Status.INTERRUPTED, "The run was interrupted.")
                return publish(RunRecord(result, {}), self._workspace)

    def interrupt(self) -> bool:
        """Stop, keeping finished trials. Safe from any thread. False if no trial has been started yet."""
        self._interrupted = True
        if self._execution:
            self._execution.stop(Status.INTERRUPTED, "")
        return self._execution is not None

    def _prepare(self, cleanup: ExitStack) -> Plan:
        suite = self._load(self._environment)
        executor = Executor(self._options.app_loop)
        cleanup.callback(executor.close)
        host = Host(
            self._environment, lambda *named: history.earlier_run(self._workspace.runs, *named), executor
        )
        plan = Plan(suite, host, cleanup)
        self._provenance.name = plan.redactor.text(suite.name)
        self._provenance.dataset = DatasetSummary(digest=plan.dataset.digest, cases=len(plan.order))
        return plan

    def _carry_out(self, plan: Plan) -> Outcome:
        runs, options, provenance = self._workspace.runs, self._options, self._provenance
        earlier = history.runs_like(runs, plan)
        resumed = history.run_to_resume(runs, options.resume, plan) if options.resume else None
        if before := resumed or next(iter(earlier), None):
            provenance.rerun_of = before.result.run_id
        self._workspace.clear_out(*ARTIFACTS)
        unfinished = provenance.without_evidence(Status.INTERRUPTED, _UNFINISHED)
        run = runs.start(unfinished, plan.manifest, history.carried_trials(resumed, plan) if resumed else ())
        execution = self._execution = Execution(plan, run, cache=options.cache)
        if self._interrupted:
            self.interrupt()
        decision = execution.run(options.on_progress)
        notes = [
            *plan.notes,
            *_execution_notes(execution),
            *([history.history_note(earlier)] if earlier else []),
        ]
        result = provenance.result(
            decision, spent_usd=execution.budget.spent_usd, notes=plan.redactor.data(notes)
        )
        runs.finish(result)
        return publish(replace(run, result=result).record, self._workspace)


def _execution_notes(execution: Execution) -> list[str]:
    notes, budget = [], execution.budget
    if execution.carried:
        notes.append(
            f"Trials kept from the resumed run: {execution.carried:,}. Their cost is not in this run's spend."
        )
    if execution.cache:
        notes.append(
            f"Cache hits: {execution.cache.hits:,}. They spent nothing, and give no latency evidence."
        )
    if budget.unpriced_calls and (budget.spent_usd or budget.limited):
        capped = ", and the budget," if budget.limited else ""
        notes.append(
            f"Calls that reported no cost: {budget.unpriced_calls:,}. The spend{capped} covers only the rest."
        )
    return notes
