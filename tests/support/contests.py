"""Runs that the real policy decides, from a list of outcomes for each arm (see `evidence`)."""

from dataclasses import replace

from msgspec.structs import asdict

from gatewright.core.case import Case
from gatewright.core.result import Status
from gatewright.policy import LOOKS, ArmPlan, Evidence, Look, Rules, decide, is_behind, may_stop
from tests.support.evidence import NOT_RUN, trial
from tests.support.records import record

RULES = Rules()


class Run:
    """Feeds the evidence a portion at a time, as the runner does."""

    def __init__(self, arms, *, critical=()):
        self.arms, self.critical, self.cases = arms, critical, []
        self.size = len(next(iter(arms.values())))
        self.evidence = Evidence(
            {arm: ArmPlan(f"{arm}.py", arm) for arm in arms}, repeats=1, interleaved=True
        )

    def up_to(self, end):
        for at in range(len(self.cases), end):
            case_id = f"c{at:03}"
            outcomes = {
                arm: each[at] if type(each[at]) is tuple else (each[at],) for arm, each in self.arms.items()
            }
            repeats = {arm: len(each) for arm, each in outcomes.items()}
            self.evidence.plan(case_id, ("score",), critical=at in self.critical, repeats=repeats)
            trials = [
                trial(case_id, arm, one, repeat)
                for arm, each in outcomes.items()
                for repeat, one in enumerate(each)
                if one is not NOT_RUN
            ]
            for each in trials:
                self.evidence.add(each)
            self.cases.append((Case(case_id, f"Question {at}"), trials))
        return self.evidence

    def whole(self, rules=RULES, status=Status.COMPLETE):
        return decide(self.up_to(self.size), rules, status)

    def stopping_early(self, rules=RULES, *, gates_need_unrun=False):
        for number in range(1, LOOKS + 1):
            end = -(-self.size * number // LOOKS)
            look = Look(number, self.size - end, gates_need_unrun and end < self.size)
            evidence = self.up_to(end)
            if look.unrun_cases and may_stop(evidence, rules, look):
                return decide(evidence, rules, Status.STOPPED_EARLY, look)
        return decide(evidence, rules, Status.COMPLETE, look)

    def as_smoke(self, rules=RULES):
        if is_behind(self.up_to(20), rules):
            self.up_to(120)
        return decide(self.evidence, rules)

    def record(self, decision=None, **result_fields):
        fields = asdict(decision or self.whole()) | result_fields
        return replace(record(**fields), cases=lambda: iter(self.cases))


def scoring(right, cases=100, **fields):
    """Of each 20 cases, the first `right` score 1."""
    return [{"score": int(at % 20 < right), **fields} for at in range(cases)]
