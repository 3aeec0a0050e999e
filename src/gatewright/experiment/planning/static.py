"""The static lane: what each lane would call and cost, and what it could detect. Nothing is called."""

from dataclasses import dataclass

from gatewright.checks import Checklist, ModelCheck
from gatewright.core.answer import Answer, known_sum
from gatewright.core.case import Case
from gatewright.core.errors import InputError
from gatewright.core.record import RunRecord
from gatewright.core.result import Decision, Estimate, ExitCode, Status
from gatewright.core.trial import BASELINE
from gatewright.experiment.planning.notes import plan_notes
from gatewright.experiment.planning.plan import Plan, exporter_of
from gatewright.experiment.planning.preflight import require_prices
from gatewright.experiment.planning.sampling import select
from gatewright.experiment.provenance import Provenance
from gatewright.policy import detectable_change
from gatewright.runner.conversation import calls_for
from gatewright.suite.lanes import NIGHTLY, PROMOTION, SMOKE, Lane, lane_of
from gatewright.suite.settings import Suite
from gatewright.targets import Host, Target, build_target

# Stands for an answer that has not been given yet: about 300 tokens.
_USUAL_ANSWER = Answer("word " * 240, context=["word " * 240])


@dataclass(frozen=True, slots=True)
class _Calls:
    """Of one trial."""

    calls: int
    judge_calls: int
    cost: float | None
    max_cost: float | None


def record_of(plan: Plan, provenance: Provenance) -> RunRecord:
    estimates, notes = _estimates(plan), plan.redactor.data(list(plan_notes(plan)))
    notes += [
        f"The budget of ${each.budget_usd:g} is likely to end a {each.lane or 'full'} run short."
        for each in estimates
        if each.budget_usd is not None and (each.cost_usd or 0) > each.budget_usd
    ]
    try:
        require_prices(plan.callees, of_apps=False)
    except InputError as error:
        notes.append(plan.redactor.text(f"No other lane can run yet: {error.problem}. {error.fix}"))
    return RunRecord(
        provenance.result(_decision(estimates[0]), notes=notes, estimates=estimates), plan.manifest
    )


def record_without_cases(suite: Suite, host: Host, provenance: Provenance) -> RunRecord:
    """For a hosted dataset that cannot be read. A gate may name a case's own check, so those wait too."""
    exporter_of(suite)
    arms = {name: build_target(section, host) for name, section in suite.arms.items()}
    Checklist(suite.section["checks"], host)
    redactor = host.environment.redactor()
    provenance.name = redactor.text(suite.name)
    notes = [f"{name.capitalize()}: {note}." for name, arm in arms.items() for note in arm.notes]
    reasons = [
        "The targets and checks are valid. Nothing was called, so nothing was measured.",
        "Without Langfuse's keys the dataset was not read: cases, gates and cost are not checked.",
    ]
    decision = Decision(status=Status.COMPLETE, verdict=None, exit_code=ExitCode.OK, reasons=reasons)
    return RunRecord(provenance.result(decision, notes=redactor.data(notes)), {})


def _estimates(plan: Plan) -> list[Estimate]:
    settings = plan.settings
    trials = [
        {name: _trial(case, target, plan) for name, target in plan.arms.items()} for case in plan.dataset
    ]
    names = [None, SMOKE, NIGHTLY, *([PROMOTION] if "test" in plan.dataset.splits else [])]
    lanes = [lane_of(name, settings.lanes, settings.repeats, settings.budget_usd) for name in names]
    return [estimate for lane in lanes if (estimate := _estimate(lane, plan, trials)).cases]


def _decision(first: Estimate) -> Decision:
    cost = "an unknown cost" if first.cost_usd is None else f"about ${first.cost_usd:,.2f}"
    calls = f"A run of its {first.cases:,} cases makes {first.calls + first.judge_calls:,} calls, at {cost}"
    change = first.detectable_change
    detects = "" if change is None else f", and can detect a change of {100 * change:.1f} points"
    reasons = ["The suite is valid. Nothing was called, so nothing was measured.", f"{calls}{detects}."]
    return Decision(status=Status.COMPLETE, verdict=None, exit_code=ExitCode.OK, reasons=reasons)


def _estimate(lane: Lane, plan: Plan, trials: list[dict[str, _Calls]]) -> Estimate:
    sample = select(plan.dataset, lane, plan.suite).sample
    made = [
        (trials[position][name], lane.repeats_for(target.recorded_repeats))
        for position in sample
        for name, target in plan.arms.items()
    ]
    compared = BASELINE in plan.arms and sample
    return Estimate(
        lane=lane.name,
        cases=len(sample),
        calls=sum(trial.calls * repeats for trial, repeats in made),
        judge_calls=sum(trial.judge_calls * repeats for trial, repeats in made),
        cost_usd=known_sum([trial.cost and trial.cost * repeats for trial, repeats in made]),
        max_cost_usd=known_sum([trial.max_cost and trial.max_cost * repeats for trial, repeats in made]),
        budget_usd=lane.budget_usd,
        detectable_change=detectable_change(len(sample), plan.rules.policy, len(plan.arms) - 1)
        if compared
        else None,
    )


def _trial(case: Case, target: Target, plan: Plan) -> _Calls:
    own = [(target, input) for input in calls_for(case.input)] if target.live else []
    checks = [criterion.check for criterion in plan.checklist.for_case(case).values()]
    judged = [
        (check.model, check.request(_USUAL_ANSWER, case)) for check in checks if isinstance(check, ModelCheck)
    ]
    paid = [(callee, input) for callee, input in own + judged if callee.spends]
    cost = known_sum([0.0, *(callee.likely_cost(input) for callee, input in paid)])
    return _Calls(
        len(own), len(judged), cost, known_sum([0.0, *(callee.max_cost(input) for callee, input in paid)])
    )
