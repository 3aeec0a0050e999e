"""One run, from a suite to its artifacts."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gatewright.core.errors import EvidenceError, GatewrightError, InputError, did_you_mean
from gatewright.core.record import RunRecord
from gatewright.core.result import DatasetSummary, Decision, Status
from gatewright.curation.source import is_out_of_reach
from gatewright.experiment.conditions.blocking import Blocking
from gatewright.experiment.conditions.split_uses import Claim
from gatewright.experiment.outcome import Outcome, publish, publish_error
from gatewright.experiment.planning import notes, static
from gatewright.experiment.planning.outsiders import refuse_paid_calls, refuse_paid_lane
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.planning.preflight import require_versions_apart
from gatewright.experiment.provenance import Provenance
from gatewright.experiment.running.evaluation import Evaluation
from gatewright.experiment.running.execution import Execution, Progress
from gatewright.experiment.running.hosting import host_for
from gatewright.experiment.stored import history, people, rescoring
from gatewright.experiment.workspace import Workspace
from gatewright.reports import ARTIFACTS
from gatewright.store import StoredRun
from gatewright.store.runs import Carried
from gatewright.store.transfer import portable
from gatewright.suite.environment import Environment
from gatewright.suite.fail_on_regression import FailOnRegression
from gatewright.suite.lanes import LANES, LOAD, PROMOTION, STATIC
from gatewright.suite.settings import Suite

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from gatewright.experiment.snapshot.against import Against
    from gatewright.tracing import Export

Start = Callable[[Plan, StoredRun, "Export | None"], Execution]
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
    against: str | None = None
    cache: bool = False
    ray: str | None = None
    live: bool = False
    record: bool = False
    fail_on_regression: FailOnRegression | None = None
    on_progress: Callable[[Progress], None] | None = None
    app_loop: "AbstractEventLoop | None" = None


class Experiment:
    """`load` reads the suite, so that its errors too end in a result. `folder` is where the suite lives."""

    def __init__(self, load: Callable[[Environment], Suite], folder: Path, options: RunOptions) -> None:
        self._load, self._options = load, options
        self.workspace = Workspace(folder, options.db, options.out)
        self._environment = Environment(offline=options.lane == STATIC)
        self._provenance = Provenance(folder.resolve().name, folder, options.lane)
        self._execution: Execution | None = None
        self._interrupted = False

    @classmethod
    def of_file(cls, path: Path, options: RunOptions) -> Self:
        folder = path.parent if path.parent.is_dir() else Path()
        return cls(lambda environment: Suite.load(path, environment), folder, options)

    def run(self) -> Outcome:
        with self.workspace, ExitStack() as cleanup:
            try:
                self.workspace.clear_out("result.json")
                refuse_paid_lane(self._options.lane)
                return publish(self.record(self._load(self._environment), cleanup), self.workspace)
            except GatewrightError as error:
                with suppress(InputError):
                    self.workspace.spare(self._environment.files, ARTIFACTS)
                return publish_error(error, self._provenance, self.workspace, self._environment.redactor())
            except KeyboardInterrupt:
                result = self._provenance.without_evidence(Status.INTERRUPTED, "The run was interrupted.")
                return publish(RunRecord(result, {}), self.workspace)

    def interrupt(self) -> bool:
        """Stop, keeping finished trials. Safe from any thread. False if no trial has been started yet."""
        self._interrupted = True
        if self._execution:
            self._execution.stop(Status.INTERRUPTED, "")
        return self._execution is not None

    def record(self, suite: Suite, cleanup: ExitStack) -> RunRecord:
        options = self._options
        if options.lane not in LANES:
            lanes = filter(None, LANES)
            raise InputError(
                "--lane", f"unknown lane {options.lane!r}", did_you_mean(str(options.lane), lanes)
            )
        if options.ray and (options.live or options.record):
            raise InputError("--ray", "--live and --record run on this machine", "Leave out --ray.")
        host = host_for(suite, self.workspace, cleanup, options.app_loop)
        host = replace(host, live=options.live, record=options.record, timeout=suite.settings.timeout)
        if options.lane == STATIC and isinstance(load := suite.settings.load, dict):
            host = replace(host, has_users=load.get("users") is not None)
        if options.lane == STATIC and is_out_of_reach(suite):
            if against := self._against(suite, None):
                against.build_arms(host, cleanup)
            return static.record_without_cases(suite, host, self._provenance)
        named = options.lane != STATIC and (options.rescore or options.resume)
        source = history.named_run(self.workspace.runs, named, suite.name) if named else None
        carried: Iterable[Carried] = ()
        planned = partial(Plan, suite, host, cleanup, against=self._against(suite, source))
        if source and options.rescore:
            replay = rescoring.replay_of(source, suite.section, host)
            plan = self.adopt(Plan(suite, host, cleanup, source.result.lane, replay=replay))
            rescoring.require_gates_seen(source, plan)
            carried = rescoring.answers_to_rescore(source, plan)
        elif source:
            # A resumed run goes on in its lane, and with its way of stopping, without being told again.
            lane, early_stop = (
                options.lane or source.result.lane,
                options.early_stop or source.manifest["early_stop"],
            )
            plan = self.adopt(planned(lane, early_stop=early_stop, resumed=source.arm_plans))
            history.require_resumable(source, plan)
            carried = (each for _, each in history.carried_trials(source, plan))
        else:
            plan = self.adopt(planned(options.lane, early_stop=options.early_stop))
        if options.lane == STATIC:
            return static.record_of(plan, self._provenance)
        evaluation = partial(Evaluation, earlier=source.result if source else None, cache=options.cache)
        return self.carry_out(plan, evaluation, source, carried)

    def _against(self, suite: Suite, source: StoredRun | None) -> "Against | None":
        """A resumed run keeps the commit that it began with, though the ref may have moved."""
        options = self._options
        before = (source and options.resume and source.manifest.get("against")) or {}
        if (ref := before.get("ref") if options.against is None else options.against) is None:
            return None
        if options.ray:
            raise InputError("--against", "the baseline's checkout cannot be sent to Ray", "Leave out --ray.")
        from gatewright.experiment.snapshot.against import Against

        return Against(suite, ref, before["commit"] if ref == before.get("ref") else None)

    def adopt(self, plan: Plan) -> Plan:
        self.workspace.spare(self._environment.files, ARTIFACTS)
        provenance = self._provenance
        provenance.name, provenance.lane = plan.redactor.text(plan.suite.name), plan.lane.name
        provenance.dataset = DatasetSummary(digest=plan.dataset.digest, cases=len(plan.selection.sample))
        return plan

    def carry_out(
        self, plan: Plan, start: Start, source: StoredRun | None = None, carried: Iterable[Carried] = ()
    ) -> RunRecord:
        """`source` is the run that the `carried` trials come from."""
        refuse_paid_calls(plan.callees)
        runs, provenance = self.workspace.runs, self._provenance
        earlier = history.runs_like(runs, plan)
        if before := source or next(iter(earlier), None):
            provenance.rerun_of = before.result.run_id
        if source:
            provenance.test_split = source.result.test_split
            # For good: a change and a change back would still have asked the judges again.
            plan.manifest["altered"] = (
                source.manifest["altered"] or source.manifest["terms"] != plan.manifest["terms"]
            )
        unused_split = plan.lane.name == PROMOTION and not provenance.test_split
        claim = Claim(plan, self.workspace, self._options.reason) if unused_split else None
        if self._options.ray:
            from gatewright.cluster import distribute

            plan.arms = distribute(plan.arms, plan.suite, plan.host, self._options.ray, plan.cleanup)
        self.workspace.clear_out(*ARTIFACTS)
        provenance.bases = plan.bases
        run = runs.start(provenance.without_evidence(Status.INTERRUPTED, _UNFINISHED), plan.manifest, carried)
        for arm in plan.arms.values():
            if arm.evidence and plan.lane.name != LOAD:
                arm.keep_captures(self.workspace.folder_for(provenance.run_id), provenance.run_id)
        export = (
            plan.exporter.begin(run, plan.dataset, plan.arms, lambda: plan.redactor)
            if plan.exporter
            else None
        )
        if export:
            plan.cleanup.callback(export.close)
        execution = start(plan, run, export)
        decision = self._execute(execution, claim)
        provenance.dataset.cases = execution.cases
        said = [*notes.plan_notes(plan), *execution.notes(), *notes.history_notes(earlier)]
        said += people.send_to_review(run, decision)
        blocking = Blocking(plan, self.workspace, self._options.fail_on_regression)
        said += () if source else blocking.count_night(decision, provenance.run_id)
        result = provenance.result(blocking.applied_to(decision), notes=plan.redactor.data(said))
        result = export.finish(result) if export else result
        runs.finish(result)
        return portable(replace(run, result=result))

    def _execute(self, execution: Execution, claim: Claim | None) -> Decision:
        plan, runs, provenance = execution.plan, self.workspace.runs, self._provenance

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
        except GatewrightError as error:
            status = Status.INVALID if isinstance(error, InputError) else Status.BLOCKED_EXTERNAL
            with suppress(EvidenceError):  # the store may be what failed
                runs.finish(provenance.without_evidence(status, plan.redactor.message(error.sentences)))
            # Exit 2 promises that nothing was spent.
            raise EvidenceError(*error.args) if execution.cases else error from None
        finally:
            provenance.spent_usd = execution.budget.spent_usd
        return decision
