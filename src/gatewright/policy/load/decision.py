"""A load run's exit code. The order of the tests in `_conclude` is their precedence."""

from collections.abc import Collection, Iterator, Mapping

from gatewright.core.load import Figures, Load
from gatewright.core.numbers import count
from gatewright.core.result import Decision, ExitCode, Status
from gatewright.core.trial import CANDIDATE
from gatewright.policy import side_effects
from gatewright.policy.gates import EVIDENCE_GATES
from gatewright.policy.load.evidence import LoadEvidence, PhaseRun
from gatewright.policy.load.figures import coverage_of, figures_of, phase_figures, subject_of
from gatewright.policy.load.gates import judge_load_gates
from gatewright.policy.load_ledger import LoadLedger
from gatewright.policy.rules import Rules
from gatewright.policy.sufficiency import shortfalls
from gatewright.policy.verdict import NO_RESULT
from gatewright.policy.wording import gaps, missed_gate
from gatewright.stats.descriptive import wilson


def decide_load(
    evidence: LoadEvidence,
    rules: Rules,
    status: Status,
    runs: Mapping[str, PhaseRun],
    *,
    app_tools: Collection[str] | None,
    expected_tools: Collection[str],
) -> Decision:
    """`runs` lacks the phases that never started. `expected_tools` are those that any case expects."""
    from gatewright.policy.load.timeline import timeline_of
    from gatewright.policy.load.trend import quality_trend

    seconds = {name: run.ended_s - run.started_s for name, run in runs.items()}
    in_all = sum(seconds.values())
    overall = subject_of(evidence.overall, in_all, rules)
    phases = {name: subject_of(each, seconds.get(name, 0), rules) for name, each in evidence.by_phase.items()}
    if rate := overall.arm.accepted_rate:
        # Sending a case again makes it no surer that other cases would be accepted.
        cases = min(len(evidence.case_numbers), overall.arm.scored)
        overall.arm.accepted_rate = wilson(rate.value * cases, cases)

    def by_tool(ledgers: dict[str, LoadLedger]) -> list[Figures]:
        return [figures_of(tool, subject_of(ledgers[tool], in_all, rules)) for tool in sorted(ledgers)]

    decision = Decision(
        status=status,
        verdict=None,
        exit_code=ExitCode.INSUFFICIENT,
        reasons=[],
        arms={CANDIDATE: overall.arm},
        gates=judge_load_gates(evidence, overall, phases),
        failures=evidence.as_run.failures(),
        missing_evidence=evidence.as_run.missing(),
        phases=[phase_figures(plan, runs.get(plan.name), phases[plan.name]) for plan in evidence.plans],
        load=Load(
            overall=figures_of("overall", overall),
            by_expected_tool=by_tool(evidence.by_expected_tool),
            by_called_tool=by_tool(evidence.by_called_tool),
            coverage=coverage_of(app_tools, set(expected_tools), evidence.tools_reached),
            timeline=timeline_of(evidence, max((run.ended_s for run in runs.values()), default=0)),
            quality_trend=quality_trend(evidence, rules),
        ),
    )
    decision.exit_code, reasons = _conclude(decision, evidence, rules)
    decision.reasons = reasons + gaps(decision.missing_evidence)
    return decision


def _conclude(decision: Decision, evidence: LoadEvidence, rules: Rules) -> tuple[ExitCode, list[str]]:
    bottlenecks = [phase.bottleneck for phase in decision.phases if phase.bottleneck]
    if decision.status in NO_RESULT:
        exit_code, reason = NO_RESULT[decision.status]
        return exit_code, [reason, *bottlenecks]
    failed = side_effects.by_candidate(evidence.as_run) or [
        missed_gate(gate)
        for gate in decision.gates
        if gate.passed is False and gate.name not in EVIDENCE_GATES
    ]
    lacking = [*shortfalls(decision, rules.policy)]
    after_cause = decision.status is not Status.COMPLETE
    lacking[after_cause:after_cause] = _idle_phases(decision)
    if bottlenecks:
        return ExitCode.INSUFFICIENT, bottlenecks + failed + lacking
    if failed:
        return ExitCode.REJECTED, failed + lacking
    if lacking:
        return ExitCode.INSUFFICIENT, lacking
    arm = decision.arms[CANDIDATE]
    answered = f"{arm.completed:,} of {count(arm.planned, 'request')} answered and {arm.accepted:,} accepted"
    return ExitCode.OK, [f"All gates passed over {count(len(decision.phases), 'phase')}, with {answered}."]


def _idle_phases(decision: Decision) -> Iterator[str]:
    for phase in decision.phases:
        if phase.started_s is None:
            yield f"The phase {phase.name} did not run."
        elif not phase.requests:
            yield f"The phase {phase.name} made no request."
