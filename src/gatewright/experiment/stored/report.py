"""A stored run's artifacts, written again."""

from collections import Counter
from dataclasses import replace

import msgspec

from gatewright.core.result import Result, Status
from gatewright.experiment.outcome import Outcome, publish
from gatewright.experiment.workspace import Workspace
from gatewright.policy import Evidence, Rules, decide
from gatewright.store import StoredRun
from gatewright.store.transfer import portable


def report(run_id: str, workspace: Workspace) -> Outcome:
    run = workspace.runs.get(run_id)
    return publish(portable(run if run.result.arms else replace(run, result=result_so_far(run))), workspace)


def result_so_far(run: StoredRun) -> Result:
    """A run that was killed never summed up its trials."""
    repeats = run.manifest["repeats"]
    evidence = Evidence(run.arm_plans, repeats=1, interleaved=False)
    for case, trials in run.cases():
        made = Counter(trial.arm for trial in trials)  # a load repeats a case as often as it likes
        evidence.plan(case.id, tuple(trials[0].scores), repeats=Counter(repeats) | made)
        for trial in trials:
            evidence.add(trial)
    decision = decide(evidence, Rules(), Status.INTERRUPTED)
    for name, arm in decision.distinct_arms.items():
        arm.planned, arm.utility = max(arm.planned, run.result.dataset.cases * repeats[name]), None
    if decision.comparison:
        decision.comparison.planned_cases, decision.comparison.routes = run.result.dataset.cases, []
    return msgspec.structs.replace(
        run.result,
        arms=decision.arms,
        chosen=decision.chosen,
        comparison=decision.comparison,
        failures=decision.failures,
        spent_usd=None,
    )
