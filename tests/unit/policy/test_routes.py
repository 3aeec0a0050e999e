import pytest

from gatewright.policy import Policy, Rules, decide
from gatewright.policy.ranking import efficiency
from tests.support.evidence import CRASH, paired


def used(cost_usd=None, latency_ms=None, score=1):
    return {"cost_usd": cost_usd, "latency_ms": latency_ms, "score": score}


@pytest.mark.parametrize(
    ("before", "after", "cases", "routes", "decided_by"),
    [
        (used(1), used(0.5), 200, ["quality", "cost"], "cost"),
        (used(1), used(0), 200, ["quality", "cost"], "cost"),
        (used(1), used(0.5), 150, ["quality", "cost"], None),
        (used(1), used(0.79), 200, ["quality", "cost"], None),
        (used(1), used(None), 200, ["quality"], None),
        (used(0), used(0), 200, ["quality"], None),
        (used(None, 500), used(None, 400), 200, ["quality", "latency"], "latency"),
        (used(None, 500), used(None, 401), 200, ["quality", "latency"], None),
        (used(None, 100), used(None, 1), 200, ["quality"], None),
        (used(1, 500), used(1, 100), 200, ["quality", "cost", "latency"], "latency"),
    ],
)
def test_which_routes_open_and_prove(before, after, cases, routes, decided_by):
    decision = decide(paired(also=[(before, after)] * cases), Rules())
    comparison = decision.comparison
    assert {route.name: route.level for route in comparison.routes} == dict.fromkeys(
        routes, 0.025 / len(routes)
    )
    assert (comparison.decided_by, decision.verdict) == (decided_by, "PROMOTE" if decided_by else "HOLD")


def test_latency_measured_in_separate_runs_proves_nothing():
    evidence = paired(also=[(used(None, 500), used(None, 100))] * 200, interleaved=False)
    assert decide(evidence, Rules()).verdict == "HOLD"


def test_one_unknown_cost_closes_the_cost_route():
    decision = decide(paired(also=[(used(1), used(0.1))] * 300 + [(used(1), used(None))]), Rules())
    assert (decision.verdict, decision.arms["candidate"].cost_usd) == ("HOLD", None)


def test_a_saving_does_not_buy_a_loss_of_quality():
    also = [(used(1), used(0.1))] * 195 + [(used(1), used(0.1, score=0))] * 3
    decision = decide(paired(also=also), Rules())
    assert decision.verdict == "HOLD"
    assert decision.reasons[2].startswith("Cost per accepted answer fell by 89.8%")


def test_another_open_route_makes_the_quality_bound_stricter():
    def decision(cost):
        return decide(
            paired(also=[(used(cost, score=0), used(cost))] * 13 + [(used(cost),) * 2] * 87), Rules()
        )

    assert (decision(None).verdict, decision(1).verdict) == ("PROMOTE", "HOLD")
    assert "stricter bound" in decision(1).reasons[0]


def utility(before, after, policy=None):
    return decide(paired(also=[(before, after)] * 4), Rules(policy or Policy())).arms["candidate"].utility


def test_utility_weighs_four_terms():
    found = utility(used(3, 200), used(1, 200))
    assert (found.cost_efficiency, found.latency_efficiency) == (0.75, 0.5)
    assert found.value == pytest.approx(0.5 + 0.25 + 0.15 * 0.75 + 0.1 * 0.5)


def test_an_unknown_term_is_left_out_and_the_weights_rescaled():
    assert utility(used(1), used(None, score=0.4)).value == pytest.approx((0.5 * 0.4 + 0.25) / 0.75)
    assert utility(used(), used(score=0.4), Policy(completion_weight=0)).value == pytest.approx(0.4)


def test_a_candidate_that_misses_a_gate_is_not_ranked():
    assert utility(1, CRASH) is None


@pytest.mark.parametrize(
    ("baseline", "candidate", "expected"), [(0, 0, 0.5), (1, 0, 1), (0, 1, 0), (2, -1, 1), (-1, 2, 0)]
)
def test_efficiency_stays_between_0_and_1(baseline, candidate, expected):
    assert efficiency(baseline, candidate) == expected
