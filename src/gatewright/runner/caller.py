"""Gets one answer out of a target or its fallbacks, and stops the run when none of them can give any."""

from dataclasses import dataclass

from gatewright.core.answer import Answer, known_sum
from gatewright.core.failure import FATAL, OUTAGE, Category, Failure
from gatewright.core.result import Status
from gatewright.core.trial import Attempt
from gatewright.runner.budget import Hold
from gatewright.runner.route import Route, Step
from gatewright.runner.terms import Terms
from gatewright.targets import Request, Target


@dataclass(slots=True)
class Call:
    """`cost_usd` is over all attempts, and unknown if one that may have been billed did not say."""

    result: Answer | Failure
    attempts: list[Attempt]
    cost_usd: float | None
    latency_ms: float | None


class Caller:
    def __init__(self, target: Target, terms: Terms) -> None:
        self.target = target
        self._terms = terms
        self._routes = [Route(each, depth, terms) for depth, each in enumerate([target, *target.fallbacks])]

    @property
    def cost_unseen(self) -> bool:
        """Until a call has shown what calls cost, a run under a budget makes one at a time."""
        return all(route.cost_unseen for route in self._routes)

    def estimate(self, request: Request) -> float:
        return max(route.estimate(request) for route in self._routes)

    async def call(self, request: Request, hold: Hold) -> Call:
        steps: list[Step] = []
        for route in self._routes:
            if route is not self._routes[-1] and route.worth_skipping():
                continue
            result = await route.call(request, hold, steps)
            if isinstance(result, Answer) or result.category not in OUTAGE:
                break
            self._stop_if_down(result, route)
            if result.category in FATAL:  # a wrong key or name is a mistake to mend, not to work round
                break
        attempts = [attempt for attempt, _ in steps]
        costs = [attempt.cost_usd for attempt, billable in steps if billable or attempt.cost_usd is not None]
        return Call(result, attempts, known_sum(costs), attempts[-1].latency_ms if attempts else None)

    def _stop_if_down(self, failure: Failure, route: Route) -> None:
        down = route.refused or all(each.down for each in self._routes)
        if (down and self._terms.stop_on_outage) or failure.category is Category.CHALLENGED:
            cause = failure.category.replace("_", " ")
            reason = f"The run stopped because {route.label} cannot answer ({cause}): {failure.message}"
            self._terms.brake.pull(Status.BLOCKED_EXTERNAL, reason)
