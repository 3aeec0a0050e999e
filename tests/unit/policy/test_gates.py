import pytest

from gatewright.core.answer import Usage
from gatewright.policy import GATE_METRICS, ArmPlan, Evidence, Limit, Rules, decide
from tests.support.evidence import CRASH, NOT_RUN, OUTAGE, UNSCORED, evidence_of, paired, trial

REPORTED = {"usage": Usage(1, 1), "served_model": "m-1"}


def gate(decision, name):
    return next(gate for gate in decision.gates if gate.name == name)


def took(ms):
    return {"latency_ms": ms, "first_byte_ms": ms, "first_token_ms": ms}


def cost(usd, score=1):
    return {"cost_usd": usd, "score": score}


@pytest.mark.parametrize(
    ("name", "threshold", "outcomes", "passed"),
    [
        ("completion", 0.95, [1] * 19 + [CRASH], True),
        ("completion", 0.95, [1] * 19 + [OUTAGE], True),
        ("completion", 0.95, [1] * 18 + [CRASH, OUTAGE], None),
        ("completion", 0.95, [1] * 18 + [NOT_RUN] * 2, None),
        ("completion", 0.95, [CRASH] * 2 + [NOT_RUN] * 18, False),
        ("completion", 0, [OUTAGE], None),
        ("accepted", 0.5, [1, UNSCORED], True),
        ("accepted", 0.5, [0, UNSCORED], None),
        ("accepted", 0.5, [0, 0, UNSCORED], False),
        ("accepted", 0, [0], True),
        ("quality", 0.4, [0.1, 0.7], True),
        ("quality", 0.5, [0.9, OUTAGE], None),
        ("quality", 0.6, [0.1, OUTAGE], False),
        ("latency_ms.p95", 100, [took(100)] * 19 + [OUTAGE], True),
        ("latency_ms.p95", 100, [took(100)] * 18 + [OUTAGE, 1], None),
        ("latency_ms.p95", 100, [took(100), CRASH | took(9000)], True),
        ("first_byte_ms.p50", 100, [took(101), took(101), OUTAGE], False),
        ("first_token_ms.p99", 100, [1, 1], None),
        ("cost_usd", 0.15, [cost(0.1), cost(0.2)], True),
        ("cost_usd", 0.15, [cost(0.1), cost(None)], None),
        ("cost_usd", 0.15, [cost(0.4), cost(None)], False),
        ("cost_usd", 0.15, [cost(0.2), OUTAGE | {"cost_usd": 0}], None),
        ("cost_usd", 0.15, [cost(0.1), OUTAGE | {"cost_usd": 0}], True),
        ("cost_per_accepted_usd", 0.15, [cost(0.1), cost(0.1, 0)], False),
        ("cost_per_accepted_usd", 0.15, [cost(0.1), cost(0.1, None)], None),
        ("cost_per_accepted_usd", 0.15, [cost(0.01, 0)], False),
    ],
)
def test_the_one_rule_for_missing_values(name, threshold, outcomes, passed):
    rules = Rules(gates={name: Limit(threshold, GATE_METRICS[name].bound)})
    decision = decide(evidence_of(outcomes), rules)
    assert gate(decision, name).passed is passed
    assert passed or decision.exit_code != 0


@pytest.mark.parametrize(
    ("outcomes", "gates", "exit_code"),
    [
        ([1, 1], {}, 0),
        ([1, 0], {}, 1),
        ([0, 0], {}, 1),
        ([1, 0], {"accepted": Limit(0.5)}, 0),
        ([1, 0], {"quality": Limit(0.5)}, 0),
        ([1, UNSCORED], {}, 3),
        ([0, OUTAGE], {}, 1),
        ([], {}, 3),
        ([UNSCORED], {"accepted": Limit(0)}, 3),
    ],
)
def test_without_a_baseline_the_gates_alone_decide(outcomes, gates, exit_code):
    decision = decide(evidence_of(outcomes), Rules(gates=gates))
    assert (decision.verdict, decision.exit_code, decision.comparison) == (None, exit_code, None)


@pytest.mark.parametrize("name", GATE_METRICS)
def test_no_gate_passes_on_no_trials(name):
    rules = Rules(gates={name: Limit(0)})
    assert gate(decide(evidence_of([NOT_RUN]), rules), name).passed is None


@pytest.mark.parametrize(("candidate", "exit_code"), [(REPORTED, 0), ({"usage": Usage(1, 1)}, 3), ({}, 3)])
def test_a_model_that_hides_its_usage_or_name_is_insufficient_evidence(candidate, exit_code):
    decision = decide(paired(also=[(REPORTED, candidate)] * 19 + [(1, CRASH)], is_model=True), Rules())
    assert decision.exit_code == exit_code
    assert gate(decision, "telemetry").total == 19


def test_a_gate_check_rejects_a_better_candidate():
    decision = decide(paired(wins=100, losses=1), Rules(check_gates={"score": 1}))
    assert (decision.verdict, gate(decision, "score").value) == ("REJECT", 100 / 101)


def test_a_gate_check_that_applies_to_no_case_is_no_pass():
    decision = decide(evidence_of([1]), Rules(check_gates={"tone": 1}))
    assert (decision.exit_code, gate(decision, "tone").total) == (3, 0)


@pytest.mark.parametrize(("outcome", "exit_code"), [((1, 1), 0), ((1, 0), 1), ((1, OUTAGE), 3)])
def test_every_trial_of_a_critical_case_must_be_accepted(outcome, exit_code):
    decision = decide(paired(wins=100, also=[(1, outcome)], critical={100}), Rules())
    assert decision.exit_code == exit_code
    assert ("Not accepted: c100." in decision.reasons) == (exit_code == 1)


def test_invalid_structure_counts_only_cases_with_a_schema():
    evidence = Evidence({"candidate": ArmPlan("app", "d")}, repeats=1, interleaved=False)
    for case_id, check, valid in [("a", "shape", False), ("b", "shape", True), ("c", "score", True)]:
        evidence.plan(case_id, (check,))
        fields = {"scores": {check: 1}, "passed": {check: True}, "valid_structure": valid}
        evidence.add(trial(case_id, "candidate", fields))
    found = gate(decide(evidence, Rules(structure_checks=frozenset({"shape"}))), "invalid_structure")
    assert (found.value, found.total, found.passed) == (0.5, 2, False)


def test_a_gate_that_the_baseline_misses_too_is_told_first():
    evidence = paired(ties=60, also=[(0, CRASH)] * 40)
    assert decide(evidence, Rules(check_gates={"score": 0.9})).reasons[:2] == [
        "The baseline (60.0%) misses the score gate too: for the candidate, "
        "60 of 100 trials passed the check (60.0%), and at least 90% is required.",
        "The candidate misses the completion gate: "
        "60 of 100 trials completed (60.0%), and at least 95% is required.",
    ]


def test_a_near_miss_is_not_rounded_up_to_its_limit():
    assert (
        "4,999 of 5,000 answers were accepted (99.98%)"
        in decide(evidence_of([1] * 4999 + [0]), Rules()).reasons[0]
    )
