"""Early stopping and the smoke rule, one situation at a time."""

import msgspec
import pytest

from gatewright.core.result import ExitCode, Status, Verdict
from gatewright.policy import Limit, Look, Policy, Rules, decide, is_behind, may_stop
from tests.support.contests import Run, scoring
from tests.support.evidence import CRASH, NOT_RUN, OUTAGE, evidence_of, paired

SECOND = Look(2, unrun_cases=400, gates_need_unrun=False)


def run(before, after, cases=500, **fields):
    return Run({"baseline": scoring(before, cases, **fields), "candidate": scoring(after, cases, **fields)})


def test_a_clear_drop_stops_at_the_first_look_and_says_at_what_level():
    decision = run(18, 6).stopping_early()
    assert (decision.status, decision.verdict) == (Status.STOPPED_EARLY, Verdict.REJECT)
    assert decision.comparison.quality.level == pytest.approx(0.00025)
    assert "99.95% interval" in decision.reasons[0]
    assert decision.reasons[1] == "The run stopped early at look 1 of 10, which spared 450 cases."
    assert (decision.arms["candidate"].planned, decision.missing_evidence) == (50, [])


@pytest.mark.parametrize(("level", "used"), [(0.025, 0.00081), (0.05, 0.00162)])
def test_levels_follow_the_policy(level, used):
    decision = decide(paired(wins=60, ties=40), Rules(Policy(level=level)), Status.STOPPED_EARLY, SECOND)
    assert decision.verdict is Verdict.PROMOTE
    assert decision.comparison.routes[0].level == pytest.approx(used)


def test_a_look_is_stricter_than_a_whole_run():
    evidence = paired(wins=2, losses=13, ties=85)
    assert decide(evidence, Rules()).verdict is Verdict.REJECT
    assert not may_stop(evidence, Rules(), SECOND)


def test_no_difference_is_a_hold_from_the_third_look():
    decision = run(10, 10).stopping_early()
    assert (decision.status, decision.verdict, decision.early_stop.look) == (
        Status.STOPPED_EARLY,
        Verdict.HOLD,
        3,
    )


@pytest.mark.parametrize(
    ("before", "after", "goal", "route"),
    [
        ({"cost_usd": 1.0}, {"cost_usd": 0.1}, "better", "cost"),
        ({"latency_ms": 900}, {"latency_ms": 200}, "better", "latency"),
        ({}, {}, "no_worse", "no_worse"),
    ],
)
def test_other_routes_wait_for_the_last_look(before, after, goal, route):
    arms = {"baseline": scoring(16, 500, **before), "candidate": scoring(16, 500, **after)}
    decision = Run(arms).stopping_early(Rules(Policy(goal=goal)))
    assert (decision.status, decision.comparison.decided_by) == (Status.COMPLETE, route)


@pytest.mark.parametrize(
    ("after", "status"), [(2, Status.STOPPED_EARLY), (10, Status.COMPLETE), (19, Status.COMPLETE)]
)
def test_only_a_reject_skips_what_a_gate_needs(after, status):
    assert run(10, after).stopping_early(gates_need_unrun=True).status is status


def test_a_gate_that_fails_by_chance_stops_nothing():
    arms = {"baseline": scoring(6, 500), "candidate": [CRASH] * 4 + scoring(18, 496)}
    decision = Run(arms).stopping_early()
    assert decision.verdict is Verdict.PROMOTE
    assert decision.early_stop.look > 2


def test_nor_does_it_reject_a_run_that_is_cut_short():
    evidence = paired(ties=46, also=[(1, CRASH)] * 4)
    decision = decide(evidence, Rules(), Status.BUDGET_EXHAUSTED, Look(1, 450, False))
    assert (decision.exit_code, decision.gates[0].passed) == (ExitCode.INSUFFICIENT, None)
    assert any("the unrun cases could turn it" in reason for reason in decision.reasons)


@pytest.mark.parametrize(("crashes", "unrun", "stops"), [(20, 400, True), (7, 400, False), (7, 20, True)])
def test_a_gate_stops_the_run_once_it_is_beyond_doubt_or_repair(crashes, unrun, stops):
    evidence = paired(ties=100 - crashes, also=[(0, CRASH)] * crashes)
    assert may_stop(evidence, Rules(), Look(2, unrun, False)) is stops


def test_a_gate_that_passes_by_chance_promotes_nothing():
    arms = {"baseline": scoring(4, 500), "candidate": ([1] * 48 + [CRASH] * 2) * 2 + ([1] * 9 + [CRASH]) * 40}
    assert Run(arms).stopping_early().verdict is Verdict.REJECT


def test_a_gate_on_time_needs_every_case():
    rules = Rules(gates={"latency_ms.p95": Limit(90, "max")})
    assert run(4, 18, latency_ms=50).stopping_early(rules).status is Status.COMPLETE


def test_critical_cases_that_ran_first_do_not_stand_for_the_rest():
    arms = {"baseline": [0] * 50 + scoring(16, 450), "candidate": [1] * 50 + scoring(14, 450)}
    assert Run(arms, critical=range(50)).stopping_early().verdict is Verdict.HOLD


def test_too_little_evidence_does_not_stop():
    assert not may_stop(paired(wins=80, also=[(0, OUTAGE)] * 20), Rules(), SECOND)
    assert not may_stop(paired(also=[(0, 0)] * 100), Rules(), Look(5, 100, False))


def test_without_a_baseline_only_a_failure_stops():
    assert may_stop(evidence_of([1] * 99 + [0]), Rules(), SECOND)
    assert not may_stop(evidence_of([1] * 100), Rules(), SECOND)


@pytest.mark.parametrize("status", [Status.BUDGET_EXHAUSTED, Status.BLOCKED_EXTERNAL, Status.INTERRUPTED])
def test_a_run_cut_short_at_a_look_is_never_green(status):
    assert decide(paired(wins=99, also=[(0, NOT_RUN)]), Rules(), status, SECOND).exit_code != ExitCode.OK


def test_behind_means_past_the_margin():
    assert is_behind(paired(losses=1, ties=19), Rules())
    assert not is_behind(paired(losses=1, ties=49), Rules())
    assert not is_behind(paired(also=[(1, OUTAGE)]), Rules())
    assert not is_behind(evidence_of([0] * 20), Rules())
    assert is_behind(Run({"baseline": [1, 0], "up": [1, 1], "down": [0, 0]}).up_to(2), Rules())


def test_a_blocker_holds_a_promotion_and_softens_no_reject():
    rules = Rules(
        promotion=True, promotion_blockers=("The judge is not trusted.",), labels={"tone": ("kind",)}
    )
    held = decide(paired(wins=60, ties=40), rules)
    assert (held.verdict, held.exit_code, held.reasons[0]) == (
        Verdict.HOLD,
        ExitCode.HELD,
        "The judge is not trusted.",
    )
    assert decide(paired(losses=60, ties=40), rules).verdict is Verdict.REJECT
    assert msgspec.convert(msgspec.to_builtins(rules), Rules) == rules
