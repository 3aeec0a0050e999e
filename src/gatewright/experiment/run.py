"""One run, from a suite to its artifacts."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gatewright.core.errors import EvidenceError, GatewrightError, InputError, did_you_mean
from gatewright.core.record import RunRecord
from gatewright.core.result import DatasetSummary, Decision, Status
from gatewright.experiment import history, notes, promotion, rescoring, static
from gatewright.experiment.execution import Execution, Progress
from gatewright.experiment.hosting import host_for
from gatewright.experiment.outcome import Outcome, publish, publish_error
from gatewright.experiment.plan import Plan
from gatewright.experiment.preflight import require_versions_apart
from gatewright.experiment.provenance import Provenance
from gatewright.experiment.workspace import Workspace
from gatewright.reports import ARTIFACTS
from gatewright.store import StoredRun
from gatewright.store.runs import LAST, Carried
from gatewright.suite.environment import Environment
from gatewright.suite.lanes import LANES, PROMOTION, STATIC
from gatewright.suite.settings import Suite

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_UNFINISHED = "The run has not finished: it is still going, or its process was killed."


@dataclass(frozen=True)
class RunOptions:
    """`resume` and `rescore` name a run. `app_loop` is the loop of the caller's async functions."""

    out: Path | None = None
    db: str | None = None
    lane: str | None = None
    early_stop: bool = False
    reason: str | None = None
    resume: str | None = None
    rescore: str | None = None
    cache: bool = False
    ray: str | None = None
    on_progress: Callable[[Progress], None] | None = None
    app_loop: "AbstractEventLoop | None" = None


class Experiment:
    """`load` reads the suite, so that its errors too end in a result. `folder` is where the suite lives."""

    def __init__(self, load: Callable[[Environment], Suite], folder: Path, options: RunOptions) -> None:
        self._load, self._options = load, options
        self._workspace = Workspace(folder, options.db, options.out)
        self._environment = Environment(offline=options.lane == STATIC)
        self._provenance = Provenance(folder.resolve().name, folder, options.lane)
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
                return publish(self._record(cleanup), self._workspace)
            except GatewrightError as error:
                with suppress(InputError):
                    self._workspace.spare(self._environment.files, ARTIFACTS)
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

    def _record(self, cleanup: ExitStack) -> RunRecord:
        options, workspace = self._options, self._workspace
        if options.lane not in LANES:
            lanes = filter(None, LANES)
            raise InputError(
                "--lane", f"unknown lane {options.lane!r}", did_you_mean(str(options.lane), lanes)
            )
        suite = self._load(self._environment)
        host = host_for(suite, workspace, cleanup, options.app_loop)
        if options.rescore:
            source = self._named_run(options.rescore, suite)
            replay = rescoring.replay_of(source, suite.section, host)
            plan = self._adopt(Plan(suite, host, cleanup, source.result.lane, replay=replay))
            return self._carry_out(plan, source, rescoring.answers_to_rescore(source, plan))
        if options.resume and options.lane != STATIC:
            # A resumed run goes on in its lane, and with its way of stopping, without being told again.
            source = self._named_run(options.resume, suite)
            early_stop = options.early_stop or source.manifest["early_stop"]
            plan = self._adopt(
                Plan(suite, host, cleanup, options.lane or source.result.lane, early_stop=early_stop)
            )
            history.require_resumable(source, plan)
            return self._carry_out(self._distributed(plan), source, history.carried_trials(source, plan))
        plan = self._adopt(Plan(suite, host, cleanup, options.lane, early_stop=options.early_stop))
        return (
            self._estimate(plan)
            if options.lane == STATIC
            else self._carry_out(self._distributed(plan), None, ())
        )

    def _named_run(self, run_id: str, suite: Suite) -> StoredRun:
        runs = self._workspace.runs
        return runs.last_of(suite.name, "") if run_id == LAST else runs.get(run_id)

    def _adopt(self, plan: Plan) -> Plan:
        self._workspace.spare(self._environment.files, ARTIFACTS)
        provenance = self._provenance
        provenance.name, provenance.lane = plan.redactor.text(plan.suite.name), plan.lane.name
        provenance.dataset = DatasetSummary(digest=plan.dataset.digest, cases=len(plan.selection.sample))
        return plan

    def _distributed(self, plan: Plan) -> Plan:
        if self._options.ray:
            from gatewright.cluster import distribute

            plan.arms = distribute(plan.arms, plan.suite, plan.host, self._options.ray, plan.cleanup)
        return plan

    def _estimate(self, plan: Plan) -> RunRecord:
        estimates, said = static.estimates(plan), plan.redactor.data(list(notes.plan_notes(plan)))
        result = self._provenance.result(
            static.verdict_on_suite(estimates[0]), notes=said, estimates=estimates
        )
        return RunRecord(result, plan.manifest)

    def _carry_out(self, plan: Plan, source: StoredRun | None, carried: Iterable[Carried]) -> RunRecord:
        runs, provenance = self._workspace.runs, self._provenance
        earlier = history.runs_like(runs, plan)
        if before := source or next(iter(earlier), None):
            provenance.rerun_of = before.result.run_id
        if source:
            plan.first_terms, provenance.test_split = source.manifest["first_terms"], source.result.test_split
        manifest = plan.manifest | {"first_terms": plan.first_terms or plan.manifest["terms"]}
        unused_split = plan.lane.name == PROMOTION and not provenance.test_split
        claim = promotion.Claim(plan, self._workspace, self._options.reason) if unused_split else None
        self._workspace.clear_out(*ARTIFACTS)
        run = runs.start(provenance.without_evidence(Status.INTERRUPTED, _UNFINISHED), manifest, carried)
        execution = Execution(plan, run, source.result if source else None, cache=self._options.cache)
        decision = self._execute(plan, execution, claim)
        provenance.dataset.cases = execution.cases
        said = [
            *notes.plan_notes(plan),
            *notes.execution_notes(plan, execution),
            *notes.history_notes(earlier),
        ]
        result = provenance.result(decision, notes=plan.redactor.data(said))
        runs.finish(result)
        return replace(run, result=result).record

    def _execute(self, plan: Plan, execution: Execution, claim: promotion.Claim | None) -> Decision:
        runs, provenance = self._workspace.runs, self._provenance

        def use_test_split() -> None:
            # Only once the targets are up: a run that cannot start has not seen the split.
            if claim:
                provenance.test_split = claim.record(provenance.run_id)
                runs.finish(provenance.without_evidence(Status.INTERRUPTED, _UNFINISHED))

        self._execution = execution
        if self._interrupted:
            self.interrupt()
        try:
            decision = execution.run(self._options.on_progress, before_calls=use_test_split)
            require_versions_apart(plan.arms.values())
        except InputError as error:
            runs.finish(provenance.without_evidence(Status.INVALID, plan.redactor.message(str(error))))
            # Exit 2 promises that nothing was spent.
            raise EvidenceError(*error.args) if execution.cases else error from None
        finally:
            provenance.spent_usd = execution.budget.spent_usd
        return decision
