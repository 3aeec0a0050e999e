"""Evidence for the policy's tests, written as a list of outcomes for each arm.

An outcome is a score, one of the constants below, a dict of `Trial` fields, or a tuple of these for repeats.
"""

from gatewright.core.failure import Category
from gatewright.core.trial import Trial
from gatewright.policy import ArmPlan, Evidence

CRASH = {"score": 0, "status": "error", "error_category": Category.APP_ERROR, "error": "HTTP 500"}
OUTAGE = {"score": None, "status": "error", "error_category": Category.UNAVAILABLE, "external": True}
UNSCORED = {"score": None, "notes": {"score": "the check raised KeyError"}}
NOT_RUN = None


def trial(case_id, arm, outcome, repeat=0):
    fields = dict(outcome) if isinstance(outcome, dict) else {"score": outcome}
    score = fields.pop("score", 1)
    passed = None if score is None else score == 1
    usual = {"scores": {"score": score}, "passed": {"score": passed}, "quality": score, "accepted": passed}
    return Trial(case_id=case_id, arm=arm, repeat=repeat, **usual | fields)


def evidence_of(
    candidate, baseline=None, *, critical=(), metadata=None, is_model=False, interleaved=True, shuffle=list
):
    arms = {"candidate": candidate} if baseline is None else {"baseline": baseline, "candidate": candidate}
    evidence = Evidence(
        {arm: ArmPlan(arm, arm, is_model) for arm in arms}, repeats=1, interleaved=interleaved
    )
    trials = []
    for case in shuffle(range(len(candidate))):
        outcomes = {
            arm: each[case] if type(each[case]) is tuple else (each[case],) for arm, each in arms.items()
        }
        evidence.plan(
            f"c{case:03}",
            ("score",),
            critical=case in critical,
            metadata=metadata[case] if metadata else {},
            repeats={arm: len(each) for arm, each in outcomes.items()},
        )
        for arm, each in outcomes.items():
            trials += [trial(f"c{case:03}", arm, one, i) for i, one in enumerate(each) if one is not NOT_RUN]
    for each in shuffle(trials):
        evidence.add(each)
    return evidence


def paired(wins=0, losses=0, ties=0, also=(), **options):
    """`also` holds further (baseline, candidate) outcomes."""
    baseline, candidate = zip(*[(0, 1)] * wins, *[(1, 0)] * losses, *[(1, 1)] * ties, *also, strict=True)
    return evidence_of(candidate, baseline, **options)
