"""Judges' labels and costs, and repeats that disagree."""

import pytest

from gatewright.core.trial import Attempt
from gatewright.policy import Limit, Rules, decide, metric_named
from tests.support.evidence import CRASH, OUTAGE, UNSCORED, evidence_of

FINE, INVENTED = {"labels": {"score": "relevant"}}, {"score": 0, "labels": {"score": "hallucinated"}}


def graded(outcomes, name, limit, **rules):
    decision = decide(evidence_of(outcomes), Rules(gates={name: limit}, **rules))
    return next(gate for gate in decision.gates if gate.name == name)


@pytest.mark.parametrize(
    ("last_two", "passed"),
    [
        ([FINE, FINE], True),
        ([INVENTED, CRASH], True),
        ([FINE, UNSCORED], True),
        ([INVENTED, UNSCORED], None),
        ([INVENTED, OUTAGE], None),
        ([INVENTED, INVENTED], False),
    ],
)
def test_a_label_gate_follows_the_rule_for_missing_values(last_two, passed):
    assert graded([FINE] * 18 + last_two, "grades.hallucinated", Limit(0.05, "max")).passed is passed


def test_a_label_takes_either_bound():
    assert metric_named("grades.relevant").bound is None
    assert metric_named("grades.") is metric_named("grade") is None
    gate = graded([FINE] * 8 + [CRASH, INVENTED], "grades.relevant", Limit(0.9))
    assert (gate.passed, gate.count, gate.known) == (False, 8, 10)


def test_a_judge_that_gave_no_label_passes_nothing():
    assert graded([UNSCORED] * 5, "grades.hallucinated", Limit(0.5, "max")).passed is None
    declared = {"facts": ("hallucinated",), "score": ("relevant",)}
    assert graded([FINE] * 5, "grades.hallucinated", Limit(0.5, "max"), labels=declared).passed is None


def test_labels_and_the_judges_cost_are_the_arms_own():
    paid = {"cost_usd": 1.0, "judge_attempts": (Attempt(provider="p", cost_usd=0.25),)}
    unpriced = {"judge_attempts": (Attempt(provider="p"),)}
    arms = decide(evidence_of([FINE | paid, INVENTED | paid], [FINE | paid, FINE | unpriced]), Rules()).arms
    assert arms["candidate"].checks["score"].labels == {"hallucinated": 1, "relevant": 1}
    assert (arms["candidate"].cost_usd, arms["candidate"].judge_cost_usd) == (2.0, 0.5)
    assert (arms["baseline"].judge_calls, arms["baseline"].judge_cost_usd) == (2, None)


def test_unstable_cases_come_most_varied_first():
    outcomes = [(1, 1), (0.5, 0.6), (1, 0), (1, OUTAGE), (0.1 + 0.2, 0.3)]
    arms = decide(evidence_of(outcomes, [1] * 5), Rules()).arms
    found = arms["candidate"].unstable
    assert (found.count, found.repeated_cases) == (2, 4)
    assert [(case.case_id, case.scores) for case in found.cases] == [("c002", (0, 1)), ("c001", (0.5, 0.6))]
    assert arms["baseline"].unstable is None
