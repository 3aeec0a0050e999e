"""Several candidates against one baseline."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.result import ExitCode, Status, Verdict
from tests.support.contests import Run, scoring
from tests.support.evidence import CRASH, NOT_RUN, OUTAGE


def against_half(cases=100, **candidates):
    return Run({"baseline": scoring(10, cases, cost_usd=0.01), **candidates})


@given(st.permutations(["up", "level", "unknown", "down"]))
def test_the_verdict_orders_candidates_however_they_are_listed(names):
    arms = {"up": scoring(18), "level": scoring(10), "unknown": [1] * 50 + [OUTAGE] * 50, "down": scoring(2)}
    decision = against_half(**{name: arms[name] for name in names}).whole()
    assert [each.name for each in decision.ranking] == list(arms)
    assert [each.exit_code for each in decision.ranking] == [0, 0, 3, 1]
    assert (decision.chosen, decision.verdict) == ("up", Verdict.PROMOTE)
    assert decision.arms["candidate"] == decision.arms["up"]
    assert decision.comparison.quality.level == 0.025 / 4
    assert [problem.arm for problem in decision.missing_evidence] == ["unknown"]


def test_utility_orders_equal_verdicts_and_decides_none():
    decision = against_half(dear=scoring(19, cost_usd=0.1), cheap=scoring(18, cost_usd=0.005)).whole()
    assert decision.chosen == "cheap"
    efficiency = (0.01 / 0.5) / (0.01 / 0.5 + 0.005 / 0.9)
    assert decision.ranking[0].utility.value == pytest.approx((0.5 * 0.9 + 0.25 + 0.15 * efficiency) / 0.9)
    free, good = scoring(10, cost_usd=0.0), scoring(15, cost_usd=9.0)
    first, second = against_half(free=free, good=good).whole().ranking
    assert (first.name, first.utility.value < second.utility.value) == ("good", True)


def test_a_term_unknown_for_one_is_left_out_for_all():
    decision = against_half(priced=scoring(18, cost_usd=0.0), unpriced=scoring(19)).whole()
    assert [each.utility.cost_efficiency for each in decision.ranking] == [None, None]
    assert decision.chosen == "unpriced"


def test_a_failed_gate_has_no_utility_and_takes_no_term_from_others():
    first, last = against_half(fine=scoring(10, cost_usd=0.01), flaky=[CRASH] * 10 + [1] * 90).whole().ranking
    assert first.utility.cost_efficiency == 0.5
    assert (last.verdict, last.utility, last.failed_gates) == (Verdict.REJECT, None, ["completion"])


def test_a_gain_that_promotes_alone_may_not_among_many():
    gain = [1] * 14 + [0] * 86
    alone = Run({"baseline": [0] * 100, "candidate": gain}).whole()
    assert (alone.verdict, alone.chosen) == (Verdict.PROMOTE, None)
    assert Run({"baseline": [0] * 100} | dict.fromkeys("abcdefgh", gain)).whole().verdict is Verdict.HOLD


def test_a_run_cut_short_is_not_green_though_one_candidate_finished():
    run = against_half(done=scoring(19), late=[1] * 50 + [NOT_RUN] * 50)
    assert run.whole(status=Status.BUDGET_EXHAUSTED).exit_code == ExitCode.INSUFFICIENT


def test_early_stopping_waits_for_every_candidate():
    def looks(second):
        return (
            against_half(500, down=scoring(0, 500), other=scoring(second, 500))
            .stopping_early()
            .early_stop.look
        )

    assert looks(0) == 1 < looks(13)
