"""What a run takes from earlier ones: answers to replay, trials to resume from, and how they ended."""

from collections.abc import Iterator

from gatewright.core.errors import InputError
from gatewright.core.trial import CANDIDATE, Trial
from gatewright.experiment.plan import Plan
from gatewright.store import Runs, StoredRun
from gatewright.store.rows import question_of
from gatewright.store.runs import Carried
from gatewright.targets.base import EarlierRun, Request

_RUNS_RECALLED = 10


def earlier_run(runs: Runs, run_id: str, where: str) -> EarlierRun:
    run = runs.get(run_id, where)

    def trial(request: Request) -> Trial | None:
        trials = run.trials_of(question_of(request.case_id, request.input))
        return next((each for each in trials if (each.arm, each.repeat) == (CANDIDATE, request.repeat)), None)

    manifest = run.manifest
    return EarlierRun(
        run.result.run_id, manifest["arms"][CANDIDATE]["digest"], manifest["repeats"][CANDIDATE], trial
    )


def run_to_resume(runs: Runs, run_id: str, plan: Plan) -> StoredRun:
    # In a shared store the newest run may be another suite's.
    same = runs.with_fingerprint(plan.manifest["fingerprint"], 1) if run_id == "last" else []
    run = same[0] if same else runs.get(run_id, "--resume")
    if changed := [
        part for part, now in plan.manifest["parts"].items() if run.manifest["parts"][part] != now
    ]:
        problem = f"run {run.result.run_id} cannot be resumed: the {' and the '.join(changed)} changed"
        raise InputError("--resume", problem, "Undo the change, or start a new run without --resume.")
    return run


def carried_trials(run: StoredRun, plan: Plan) -> Iterator[Carried]:
    """Everything but what was lost to external faults. A bad answer is evidence, and is never redone."""
    positions = {plan.dataset.ids[position]: position for position in plan.order}
    for case, trials in run.cases():
        kept = [trial for trial in trials if not trial.external and trial.repeat < plan.repeats[trial.arm]]
        if kept and (position := positions.get(case.id)) is not None:
            for trial in kept:
                trial.carried_from = trial.carried_from or run.result.run_id
            question = question_of(case.id, plan.dataset[position].input)
            yield position, question, plan.redactor.case(case), [plan.redactor.trial(trial) for trial in kept]


def runs_like(runs: Runs, plan: Plan) -> list[StoredRun]:
    return runs.with_fingerprint(plan.manifest["fingerprint"], _RUNS_RECALLED)


def history_note(earlier: list[StoredRun]) -> str:
    """So that a rerun cannot hide a first result."""
    endings = ", ".join(f"{run.result.run_id} ended as {_ending(run)}" for run in earlier)
    latest = f" (the latest {_RUNS_RECALLED})" if len(earlier) == _RUNS_RECALLED else ""
    return f"The same dataset, targets and checks ran before{latest}: {endings}."


def _ending(run: StoredRun) -> str:
    result = run.result
    return (
        result.outcome
        if result.status in ("COMPLETE", result.outcome)
        else f"{result.outcome} ({result.status})"
    )
