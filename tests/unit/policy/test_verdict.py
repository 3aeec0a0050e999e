import csv

import pytest

from gatewright.core.failure import Category
from gatewright.core.result import Status
from gatewright.policy import Policy, Rules, decide
from tests.support.evidence import CRASH, NOT_RUN, OUTAGE, UNSCORED, evidence_of, paired

NO_WORSE = Rules(Policy(goal="no_worse"))


def outcome(decision):
    return decision.verdict, decision.exit_code


@pytest.mark.parametrize(
    ("counts", "rules", "expected"),
    [
        ((30, 2, 88), Rules(), ("PROMOTE", 0)),
        ((30, 2, 88), Rules(promotion=True), ("PROMOTE", 0)),
        ((50, 0, 0), Rules(), ("PROMOTE", 0)),
        ((49, 0, 0), Rules(), ("HOLD", 0)),
        ((49, 0, 0), Rules(Policy(min_cases=20)), ("PROMOTE", 0)),
        ((18, 6, 96), Rules(), ("HOLD", 0)),
        ((18, 6, 96), Rules(promotion=True), ("HOLD", 4)),
        ((18, 6, 96), Rules(Policy(promote_gain=0)), ("PROMOTE", 0)),
        ((0, 0, 4), Rules(), ("HOLD", 0)),
        ((0, 0, 182), NO_WORSE, ("HOLD", 0)),
        ((0, 0, 183), NO_WORSE, ("PROMOTE", 0)),
        ((0, 2, 18), Rules(), ("HOLD", 0)),
        ((0, 20, 980), Rules(), ("HOLD", 0)),
        ((0, 21, 979), Rules(), ("REJECT", 1)),
        ((2, 30, 88), NO_WORSE, ("REJECT", 1)),
    ],
)
def test_verdicts(counts, rules, expected):
    assert outcome(decide(paired(*counts), rules)) == expected


@pytest.mark.parametrize(
    ("baseline", "candidate", "accepted", "verdict"),
    [
        ("175b_finetuning", "175b_verification", [458, 742], "PROMOTE"),
        ("175b_finetuning", "6b_verification", [458, 515], "HOLD"),
        ("175b_verification", "6b_verification", [742, 515], "REJECT"),
    ],
)
def test_gsm8k(shared_data, baseline, candidate, accepted, verdict):
    def scores(system):
        rows = csv.DictReader((shared_data / "gsm8k" / f"{system}.scores.csv").read_text().splitlines())
        return [float(row["score"]) for row in sorted(rows, key=lambda row: row["id"])]

    decision = decide(evidence_of(scores(candidate), scores(baseline)), Rules())
    assert (decision.verdict, [arm.accepted for arm in decision.arms.values()]) == (verdict, accepted)


@pytest.mark.parametrize(
    ("ties", "also", "rules", "expected"),
    [
        pytest.param(95, [(1, UNSCORED)] * 5, Rules(), ("HOLD", 0), id="95% pair"),
        pytest.param(94, [(1, UNSCORED)] * 6, Rules(), (None, 3), id="94% pair"),
        pytest.param(50, [(1, 0)] * 40 + [(1, UNSCORED)] * 10, Rules(), ("REJECT", 1), id="lost anyway"),
        pytest.param(70, [(1, 0)] * 10 + [(OUTAGE, 1)] * 20, Rules(), (None, 3), id="could be saved"),
        pytest.param(10, [(1, CRASH)] * 6 + [(1, OUTAGE)] * 84, Rules(), ("REJECT", 1), id="failed gate"),
        pytest.param(49, [(CRASH, 1)] * 51, Rules(), (None, 3), id="baseline under half"),
        pytest.param(50, [(CRASH, 1)] * 50, Rules(), ("HOLD", 0), id="baseline half"),
        pytest.param(0, [(CRASH, CRASH)] * 60, Rules(), (None, 3), id="both crash"),
        pytest.param(0, [(OUTAGE, CRASH)] * 60, Rules(), (None, 3), id="baseline unreachable"),
        pytest.param(0, [(0, 0)] * 60, Rules(check_gates={"score": 1}), (None, 3), id="both score 0"),
        pytest.param(0, [(1, CRASH)] * 60, Rules(), ("REJECT", 1), id="candidate crashes"),
        pytest.param(
            0, [(UNSCORED, UNSCORED)] * 60, Rules(Policy(min_paired_share=0)), (None, 3), id="blind"
        ),
    ],
)
def test_incomplete_evidence_and_broken_setups(ties, also, rules, expected):
    assert outcome(decide(paired(ties=ties, also=also), rules)) == expected


@pytest.mark.parametrize("status", [Status.BUDGET_EXHAUSTED, Status.BLOCKED_EXTERNAL])
def test_a_run_cut_short_can_only_reject(status):
    def cut(absent, **options):
        return outcome(decide(paired(also=[(NOT_RUN, NOT_RUN)] * absent, **options), Rules(), status))

    assert cut(1, wins=99) == (None, 3)
    assert cut(4, losses=8, ties=88) == (None, 3)
    assert cut(10, losses=90) == ("REJECT", 1)
    assert cut(90, losses=1, ties=9, critical={0}) == ("REJECT", 1)


def test_an_interrupted_run_has_figures_but_no_verdict():
    decision = decide(paired(losses=60), Rules(), Status.INTERRUPTED)
    assert (*outcome(decision), decision.comparison.losses) == (None, 130, 60)


def test_crashing_on_the_hard_cases_does_not_raise_quality():
    decision = decide(paired(ties=70, also=[(0, CRASH)] * 30), Rules())
    assert (decision.verdict, decision.comparison.quality.delta) == ("REJECT", 0)
    assert [(each.arm, each.category, each.count) for each in decision.failures] == [
        ("candidate", "app_error", 30)
    ]


def test_unmatched_ids_are_listed():
    absent = OUTAGE | {"error_category": Category.NOT_RECORDED}
    decision = decide(evidence_of([absent, absent, 1], [1, 1, absent]), Rules())
    assert outcome(decision) == (None, 3)
    assert [(each.arm, each.category, each.case_ids) for each in decision.missing_evidence] == [
        ("baseline", "not_recorded", ["c002"]),
        ("candidate", "not_recorded", ["c000", "c001"]),
    ]


@pytest.mark.parametrize("gap", [(1, OUTAGE), (UNSCORED, 0), (1, (1, NOT_RUN))])
def test_a_promotion_must_survive_the_worst_that_the_missing_scores_could_be(gap):
    decision = decide(paired(ties=300, also=[gap] * 10), NO_WORSE)
    assert decision.comparison.routes[-1].bound < -0.02 < decision.comparison.quality.low
    assert decision.verdict == "HOLD"
    assert "missing scores" in decision.reasons[0]


@pytest.mark.parametrize("flaky", [CRASH, (1, CRASH)])
def test_a_promotion_cannot_rest_on_the_baseline_crashing(flaky):
    assert decide(paired(ties=70, also=[(flaky, 1)] * 30), Rules()).verdict == "HOLD"
    assert decide(paired(wins=30, ties=40, also=[(flaky, 1)] * 30), Rules()).verdict == "PROMOTE"


def test_repeats_are_not_independent_cases():
    once = decide(paired(wins=5, ties=5), Rules())
    often = decide(paired(also=[((0,) * 20, (1,) * 20)] * 5 + [((1,) * 20,) * 2] * 5), Rules())
    assert often.comparison == once.comparison
    assert often.arms["baseline"].accepted_rate == once.arms["baseline"].accepted_rate


def test_continuous_scores():
    baseline = [case / 1000 for case in range(500)]
    decision = decide(evidence_of([score * 1.1 + 0.05 for score in baseline], baseline), Rules())
    assert (decision.verdict, decision.comparison.quality.delta) == ("PROMOTE", pytest.approx(0.07495))


def test_a_promotion_in_plain_words():
    (reason,) = decide(paired(360, 76, 883), Rules()).reasons
    assert reason.startswith("Quality rose by 21.5 points (95% interval 18.")
    assert reason.endswith(") on 1,319 paired cases, clearing the +5 needed.")


def test_a_hold_says_what_is_not_ruled_out_and_what_would_settle_it():
    decision = decide(paired(ties=120), NO_WORSE)
    assert decision.comparison.more_cases_needed == 63
    assert decision.reasons[1:] == [
        "A drop of up to 3.0 points is not ruled out.",
        "No case got worse.",
        "About 63 more cases like these would be enough to promote.",
    ]
    assert "2 cases got worse: c001, c002." in decide(paired(1, 2, 50), Rules()).reasons


@pytest.mark.parametrize(
    ("counts", "next_step"),
    [
        ((40, 0, 0), "About 10 more cases like these would be enough to promote."),
        ((0, 2, 18), "would confirm the drop."),
        ((0, 0, 4), "About 179 more cases like these would rule out a drop of more than 2 points."),
        ((209, 152, 958), "would show that any gain is short of +5."),
        ((0, 0, 500), "More cases like these are unlikely to change the verdict."),
    ],
)
def test_a_hold_names_the_question_that_more_cases_would_answer(counts, next_step):
    assert decide(paired(*counts), Rules()).reasons[-1].endswith(next_step)


@pytest.mark.parametrize(
    "nonsense",
    [
        {"goal": "faster"},
        {"promote_gain": 5},
        {"reject_drop": -0.02},
        {"level": float("nan")},
        {"min_cases": 0},
        {"resamples": 1000, "level": 0.001},
        {"quality_weight": 0, "completion_weight": 0},
    ],
)
def test_a_nonsensical_policy_is_refused_by_name(nonsense):
    with pytest.raises(ValueError, match=f"^{next(iter(nonsense))} "):
        Policy(**nonsense)
