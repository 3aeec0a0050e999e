import pytest

from gatewright.core.answer import Effect
from gatewright.core.failure import Category
from gatewright.core.result import Status
from gatewright.policy import Rules, decide
from tests.support.evidence import CRASH, NOT_RUN, paired

POST = Effect("post", "publish", blocked=True)
BLOCKED = CRASH | {"error_category": Category.SIDE_EFFECT, "effects": (POST, POST)}


@pytest.mark.parametrize(
    ("evidence", "status"),
    [
        (paired(wins=200, also=[(1, BLOCKED)]), Status.COMPLETE),
        (paired(also=[(BLOCKED, BLOCKED)] * 20), Status.COMPLETE),
        (paired(also=[(NOT_RUN, BLOCKED), (NOT_RUN, NOT_RUN)]), Status.BUDGET_EXHAUSTED),
    ],
)
def test_a_blocked_effect_rejects_whatever_else_the_run_shows(evidence, status):
    decision = decide(evidence, Rules(), status)
    assert (decision.verdict, decision.exit_code, decision.gates[0].passed) == ("REJECT", 1, False)
    assert decision.reasons[0].startswith("The candidate tried a side effect, which was blocked: post")


@pytest.mark.parametrize(("blocked", "verdict"), [(True, "REJECT"), (False, "PROMOTE")])
def test_a_stray_effect_rejects_unless_a_stand_in_ran(blocked, verdict):
    evidence = paired(wins=100, ties=10)
    evidence.add_stray_effect("candidate", Effect("post", "publish", blocked))
    assert decide(evidence, Rules()).verdict == verdict


@pytest.mark.parametrize(
    ("wins", "cut_off", "verdict"), [(100, 2, "PROMOTE"), (0, 2, "HOLD"), (0, 40, None), (0, 400, None)]
)
def test_the_baselines_effects_neither_reject_nor_flatter_the_candidate(wins, cut_off, verdict):
    decision = decide(paired(wins=wins, ties=100, also=[(BLOCKED, 1)] * cut_off), Rules())
    assert (decision.verdict, decision.comparison.wins) == (verdict, wins)
    assert any(reason.startswith("Only the baseline tried a side effect") for reason in decision.reasons)
