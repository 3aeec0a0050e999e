"""How often the policy errs, by seeded simulation and on real models' scores."""

import csv
from random import Random

import pytest

from gatewright.core.result import Verdict
from gatewright.policy import Limit, Policy, Rules, decide, detectable_change, fewest_cases_to_promote
from tests.support.contests import Run
from tests.support.evidence import paired


def simulated(seed, cases, change, flips=0.2):
    """Besides the true `change`, a share `flips` of the cases goes either way by chance."""
    weights = (flips / 2 + max(change, 0), flips / 2 + max(-change, 0), 1 - flips - abs(change))
    baseline, candidate = zip(*Random(seed).choices([(0, 1), (1, 0), (1, 1)], weights, k=cases), strict=True)
    return Run({"baseline": baseline, "candidate": candidate})


def share_of(verdict, decisions):
    verdicts = [decision.verdict for decision in decisions]
    return verdicts.count(verdict) / len(verdicts)


@pytest.mark.parametrize(("change", "wrong"), [(0.05, Verdict.PROMOTE), (0.0, Verdict.REJECT)])
def test_early_stopping_errs_within_its_level(change, wrong):
    runs = (simulated(seed, 300, change).stopping_early(Rules(seed=seed)) for seed in range(500))
    assert share_of(wrong, runs) <= 0.025


@pytest.mark.parametrize(("change", "wrong"), [(0.05, Verdict.PROMOTE), (0.0, Verdict.REJECT)])
def test_the_smoke_rule_errs_within_its_level(change, wrong):
    runs = (simulated(seed, 120, change).as_smoke(Rules(seed=seed)) for seed in range(2000))
    assert share_of(wrong, runs) <= 0.025


@pytest.mark.parametrize("cases", [20, 120, 500])
def test_the_detectable_change_is_caught_four_times_in_five(cases):
    drop = detectable_change(cases, Policy())
    runs = (simulated(seed, cases, -drop).whole() for seed in range(400))
    assert share_of(Verdict.REJECT, runs) == pytest.approx(0.8, abs=0.07)


def test_few_cases_detect_nothing_and_more_candidates_less():
    assert detectable_change(0, Policy()) is detectable_change(5, Policy()) is None
    assert detectable_change(120, Policy(), candidates=4) > detectable_change(120, Policy())


@pytest.mark.parametrize(
    "policy", [Policy(), Policy(min_cases=1), Policy(min_cases=1, goal="no_worse", level=0.001)]
)
def test_the_fewest_cases_promote_and_one_less_cannot(policy):
    fewest = fewest_cases_to_promote(policy, 1, early_stop=False)
    verdicts = [decide(paired(wins=wins), Rules(policy)).verdict for wins in (fewest - 1, fewest)]
    assert verdicts == [Verdict.HOLD, Verdict.PROMOTE]


def test_looks_and_candidates_raise_the_fewest_cases():
    rules = Rules(Policy(min_cases=1), {"completion": Limit(0)})
    fewest = fewest_cases_to_promote(rules.policy, 3, early_stop=True)
    runs = (
        Run({"baseline": [0] * n, "a": [1] * n, "b": [1] * n, "c": [1] * n}) for n in (fewest - 1, fewest)
    )
    assert [run.stopping_early(rules).verdict for run in runs] == [Verdict.HOLD, Verdict.PROMOTE]


@pytest.fixture
def replayed(shared_data):
    def scores(system):
        with (shared_data / "gsm8k" / f"{system}.scores.csv").open() as file:
            return [int(row["score"]) for row in csv.DictReader(file)]

    def runs(baseline, candidate, cases):
        arms = {"baseline": scores(baseline), "candidate": scores(candidate)}
        for seed in range(20):
            order = Random(seed).sample(range(len(arms["baseline"])), cases)
            yield Run({arm: [each[at] for at in order] for arm, each in arms.items()}), Rules(seed=seed)

    return runs


@pytest.mark.parametrize(
    "systems", [("175b_finetuning", "175b_verification"), ("175b_verification", "6b_verification")]
)
def test_early_stopping_reaches_the_same_verdict_on_a_third_of_gsm8k(replayed, systems):
    cases = 0
    for run, rules in replayed(*systems, 500):
        early = run.stopping_early(rules)
        cases += early.comparison.planned_cases
        assert early.verdict is run.whole(rules).verdict
    assert 20 * 500 / cases >= 3


def test_the_smoke_rule_catches_a_weaker_gsm8k_model(replayed):
    runs = replayed("175b_verification", "6b_verification", 120)
    assert share_of(Verdict.REJECT, (run.as_smoke(rules) for run, rules in runs)) >= 14 / 20
