"""What a run takes over from an earlier one."""

from collections.abc import Iterator

from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.experiment.planning.plan import Plan
from gatewright.store import Runs, StoredRun
from gatewright.store.rows import question_of
from gatewright.store.runs import LAST, Carried
from gatewright.suite.lanes import LOAD, PROMOTION

_RUNS_RECALLED = 10


def runs_like(runs: Runs, plan: Plan) -> list[StoredRun]:
    return runs.with_fingerprint(plan.manifest["fingerprint"], _RUNS_RECALLED)


def named_run(runs: Runs, run_id: str, suite_name: str) -> StoredRun:
    """The run to resume or rescore."""
    run = runs.last_of(suite_name, "") if run_id == LAST else runs.get(run_id)
    if run.result.lane == LOAD:
        problem = f"run {run.result.run_id} was a load, whose figures belong to one sitting"
        raise InputError("", problem, "Run `gatewright load` again.")
    return run


def require_resumable(run: StoredRun, plan: Plan) -> None:
    run.require_sound()
    if any(arm.evidence == "live" for arm in plan.arms.values()):
        problem = "a live run cannot be resumed: an unfinished trial may have acted already"
        raise InputError("--resume", problem, "See what the site shows, and start a new run.")
    changed = [part for part, now in plan.manifest["parts"].items() if run.manifest["parts"][part] != now]
    # Else a resume would be a second look at the test split, under rules chosen after the first.
    if not changed and plan.lane.name == PROMOTION and run.manifest["digest"] != plan.manifest["digest"]:
        changed = ["rules of the promotion"]
    if changed:
        problem = f"run {run.result.run_id} cannot be resumed: the {' and the '.join(changed)} changed"
        raise InputError("--resume", problem, "Undo the change, or start a new run without --resume.")


def carried_trials(run: StoredRun, plan: Plan) -> Iterator[tuple[Case, Carried]]:
    """Everything but what was lost to external faults. A bad answer is evidence, and is never redone.

    Each comes after its case as that run had it.
    """
    positions = {plan.dataset.ids[position]: position for position in plan.selection.all}
    for stored, trials in run.cases():
        kept = [trial for trial in trials if not trial.external and trial.repeat < plan.repeats[trial.arm]]
        if not kept or (position := positions.get(stored.id)) is None:
            continue
        case = plan.dataset[position]
        if (question := question_of(case.id, case.input)) in run.positions:
            for trial in kept:
                trial.carried_from = trial.carried_from or run.result.run_id
            redactor = plan.redactor
            yield stored, (position, question, redactor.case(case), list(map(redactor.trial, kept)))
