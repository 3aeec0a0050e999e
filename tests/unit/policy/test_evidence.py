import random
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.policy import GATE_METRICS, ArmPlan, Evidence, Limit, Policy, Rules, decide
from gatewright.policy.slice_index import MAX_KEYS
from tests.support.evidence import CRASH, NOT_RUN, OUTAGE, UNSCORED, evidence_of, paired, trial

EASY = Policy(min_cases=1, resamples=1000, tolerated_drop=0.5, cost_saving=0, latency_saving=0)
answers = st.fixed_dictionaries(
    {"score": st.just(1) | st.floats(0, 1), "cost_usd": st.floats(0, 2), "latency_ms": st.floats(1, 900)}
)
outcomes = st.one_of(answers, answers, st.sampled_from([CRASH, OUTAGE, UNSCORED, NOT_RUN]))
repeated = st.lists(outcomes, min_size=1, max_size=3).map(tuple)


def shuffler(seed):
    return lambda items: random.Random(seed).sample(list(items), len(items))


@given(st.lists(st.tuples(repeated, repeated), min_size=1, max_size=12), st.integers())
def test_the_order_of_cases_and_trials_changes_nothing(pairs, seed):
    rules = Rules(EASY, {name: Limit(0.5, metric.bound) for name, metric in GATE_METRICS.items()})
    options = {"also": pairs, "critical": {0, 2}, "metadata": [{"n": case % 3} for case in range(12)]}
    assert decide(paired(**options, shuffle=shuffler(seed)), rules) == decide(paired(**options), rules)


def test_order_changes_nothing_in_a_large_run_with_every_route_open():
    draw = random.Random(0)

    def answer(scale):
        score = min(1, draw.uniform(0.5, 1.5) / scale)
        return {"score": score, "cost_usd": scale * draw.random(), "latency_ms": scale * draw.uniform(1, 900)}

    pairs = [((answer(1), answer(1), answer(1)), (answer(0.6), answer(0.6))) for _ in range(400)]
    decision = decide(paired(also=pairs), Rules())
    assert [route.proven for route in decision.comparison.routes] == [True] * 3
    assert decide(paired(also=pairs, shuffle=shuffler(1)), Rules()) == decision


@given(st.lists(outcomes, min_size=1, max_size=8), st.sampled_from([OUTAGE, NOT_RUN]), st.floats(0, 1))
def test_losing_a_trial_never_makes_a_gate_pass(trials, lost, threshold):
    limits = {
        name: Limit(threshold * (500 if "_ms" in name else 1), m.bound) for name, m in GATE_METRICS.items()
    }
    whole, partial = (
        decide(evidence_of(each), Rules(gates=limits)) for each in (trials, [lost, *trials[1:]])
    )
    for before, after in zip(whole.gates, partial.gates, strict=True):
        assert before.passed or not after.passed


@given(st.integers(0, 25), st.integers(1, 5), st.sampled_from([(1, OUTAGE), (1, UNSCORED), (OUTAGE, 0)]))
def test_hiding_losses_never_earns_a_promotion(wins, losses, hidden):
    whole = decide(paired(wins, losses, 100), Rules())
    partial = decide(paired(wins, 0, 100, also=[hidden] * losses), Rules())
    assert whole.verdict == "PROMOTE" or partial.verdict != "PROMOTE"


def test_missing_evidence_is_counted_in_full_and_listed_in_part():
    evidence = evidence_of([UNSCORED] * 300 + [(1, NOT_RUN, NOT_RUN)], shuffle=shuffler(0))
    decision = decide(evidence, Rules())
    unscored, not_run = decision.missing_evidence
    assert (unscored.count, unscored.message) == (300, "score: the check raised KeyError")
    assert unscored.case_ids == [f"c{case:03}" for case in range(50)]
    assert (not_run.category, not_run.count, not_run.case_ids) == ("not_run", 2, ["c300"])
    arm = decision.arms["candidate"]
    assert (arm.planned, arm.completed, arm.scored, arm.quality) == (303, 301, 1, 1)


def test_the_worst_cases_come_first():
    comparison = decide(evidence_of([0.9] * 60 + [0.2], [1] * 61), Rules()).comparison
    assert (comparison.losses, len(comparison.worse)) == (61, 50)
    assert [change.case_id for change in comparison.worse[:2]] == ["c060", "c000"]


def test_more_can_be_planned_after_a_decision():
    evidence = paired(wins=60)
    assert decide(evidence, Rules()).verdict == "PROMOTE"
    evidence.plan("late", ("score",), critical=True)
    assert decide(evidence, Rules()).exit_code == 3
    evidence.add(trial("late", "candidate", 0))
    assert decide(evidence, Rules()).verdict == "REJECT"


def test_an_unplanned_trial_is_refused():
    with pytest.raises(ValueError, match="more candidate trials than were planned"):
        evidence_of([1, NOT_RUN]).add(trial("c000", "candidate", 1))


def test_only_a_drop_that_survives_holms_correction_is_flagged():
    groups = {"de": [(1, 0)] * 15, "es": [(1, 0)] * 6, "en": [(0, 1)] * 15, "fr": [], "it": []}
    cases = [(language, pair) for language, pairs in groups.items() for pair in pairs + [(1, 1)] * 30]
    metadata = [
        {"language": language, "id": case, "tags": ["a"], "source": "logs"}
        for case, (language, _) in enumerate(cases)
    ]
    decision = decide(paired(also=[pair for _, pair in cases], metadata=metadata), Rules())
    slices = {each.value: each for each in decision.comparison.slices}
    assert list(slices) == sorted(groups)
    assert [value for value, each in slices.items() if each.flagged] == ["de"]
    assert slices["es"].quality.high < 0
    assert "Quality fell by 33.3 points where language is de (45 cases)." in decision.reasons


def test_the_keys_that_are_sliced_do_not_depend_on_order():
    metadata = [{f"k{case // 2:03}": "x"} for case in range(4 * MAX_KEYS)]
    for seed in (0, 1):
        decision = decide(paired(ties=len(metadata), metadata=metadata, shuffle=shuffler(seed)), Rules())
        assert [each.key for each in decision.comparison.slices] == [f"k{key:03}" for key in range(MAX_KEYS)]


def test_memory_holds_numbers_and_not_outputs():
    tracemalloc.start()
    evidence = Evidence({"candidate": ArmPlan("app", "d")}, repeats=1, interleaved=False)
    for case in range(5000):
        evidence.plan(str(case), ("score",), metadata={"note": f"{case:>150}"})
        evidence.add(trial(str(case), "candidate", {"output": f"{case:>2000}"}))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept / 5000 < 300


def test_a_run_without_a_baseline_imports_nothing_heavy(pytestconfig):
    script = (
        "import sys; from gatewright.policy import *; from tests.support.evidence import evidence_of;"
        "decide(evidence_of([1, 0]), Rules()); print({'numpy', 'statistics', 'pydantic'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath).strip() == b"set()"
    )


def test_a_drop_in_every_slice_takes_one_sentence():
    metadata = [{"shop": case % 10} for case in range(400)]
    reasons = decide(paired(losses=300, ties=100, metadata=metadata), Rules()).reasons
    (sentence,) = [reason for reason in reasons if "shop" in reason]
    assert (sentence.count("shop"), sentence.endswith("and in 7 more slices.")) == (3, True)
