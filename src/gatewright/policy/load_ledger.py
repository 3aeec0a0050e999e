"""A ledger of requests under load. None is planned ahead, and each weighs the same."""

from array import array
from collections import Counter
from math import nan

from gatewright.core.trial import Trial
from gatewright.policy.ledger import ArmPlan, Ledger

_TIMES = ("latency_ms", "first_byte_ms", "first_token_ms")


class LoadLedger(Ledger):
    """Each request is a case of its own. `seconds` is how long the load lasted, once that is known."""

    def __init__(self, plan: ArmPlan) -> None:
        super().__init__(plan)
        self.seconds = 0.0
        self.statuses: Counter[str] = Counter()
        self.routed = self.routed_exactly = self.routed_among_others = 0
        # Of each of the target's own failures: the times that it had reached, and whether it timed out.
        self.failed_times = {name: array("d") for name in _TIMES}
        self.timed_out = bytearray()

    def enter(self, trial: Trial, checks: tuple[str, ...]) -> None:
        self.plan_case(checks, 1)
        self.add(self.planned - 1, trial)
        self.statuses[trial.status] += 1
        if (mark := trial.load) and mark.routing_exact is not None:
            self.routed += 1
            self.routed_exactly += mark.routing_exact
            self.routed_among_others += bool(mark.routing_contains)

    def _add_failure(self, trial: Trial) -> None:
        super()._add_failure(trial)
        self.timed_out.append(trial.status == "timeout")
        for name, times in self.failed_times.items():
            times.append(nan if (time := getattr(trial, name)) is None else time)
