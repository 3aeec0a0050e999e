"""What a reader of a result should also know. Notes never change the verdict."""

from collections.abc import Iterator

from gatewright.core.trial import BASELINE
from gatewright.core.trust import Trust
from gatewright.experiment.planning.plan import Plan
from gatewright.store import StoredRun
from gatewright.suite.lanes import PROMOTION

_TRUST_NOTES = {
    None: "has not been calibrated, so nobody knows how well it agrees with people",
    Trust.ANNOTATE_ONLY: "is ANNOTATE_ONLY: it may rank experiments, but not decide a promotion",
    Trust.REJECT_JUDGE: "is REJECT_JUDGE: its scores are kept, with weight 0",
}


def plan_notes(plan: Plan) -> Iterator[str]:
    baseline = plan.arms.get(BASELINE)
    for name, target in plan.arms.items():
        yield from (f"{name.capitalize()}: {note}." for note in dict.fromkeys(target.notes))
        if plan.repeats[name] < (plan.lane.repeats or 1):
            yield f"{name.capitalize()}: only {plan.repeats[name]} of {plan.lane.repeats} repeats were saved."
        if baseline and name != BASELINE and target.manifest["digest"] == baseline.manifest["digest"]:
            yield (
                f"The baseline and {name} have the same digest: "
                "any difference is noise, or comes from a file that `files` does not list."
            )
    yield from dict.fromkeys(_judge_notes(plan))
    if plan.lane.name != PROMOTION and (held_out := plan.dataset.splits.count("test")):
        yield f"The test split ({held_out:,} of {len(plan.dataset):,} cases) is held out for promotion."
        if critical := sum(plan.dataset.splits[at] == "test" for at in plan.dataset.critical):
            yield f"{critical:,} of those are critical, and did not run. In `dev` they would."


def _judge_notes(plan: Plan) -> Iterator[str]:
    for (name, _), (criterion, check) in plan.checklist.judges.items():
        yield from (f"Judge: {note}." for note in check.model.notes)
        if criterion.trust in _TRUST_NOTES:
            yield f"The judge {name!r} {_TRUST_NOTES[criterion.trust]}."


def history_notes(earlier: list[StoredRun]) -> Iterator[str]:
    """So that a rerun cannot hide a first result."""
    if earlier:
        endings = ", ".join(f"{run.result.run_id} ended as {_ending(run)}" for run in earlier)
        yield f"The same dataset, targets and checks ran before. Latest first: {endings}."


def _ending(run: StoredRun) -> str:
    outcome, status = run.result.outcome, run.result.status
    return outcome if status in ("COMPLETE", outcome) else f"{outcome} ({status})"
