"""What more cases could settle about a HOLD, and about how many it would take."""

from dataclasses import dataclass
from typing import Literal

from gatewright.core.result import Route
from gatewright.policy.looks import Levels
from gatewright.policy.rules import Policy, at_least
from gatewright.stats.paired import PairedDraws
from gatewright.stats.sample_size import cases_to_bound_p95, cases_to_bound_ratio, cases_to_clear

Question = Literal["promote", "reject", "no_worse", "small_gain"]


@dataclass(frozen=True)
class Outlook:
    question: Question
    more_cases: int


def outlook(quality: PairedDraws, routes: list[Route], policy: Policy, levels: Levels) -> Outlook | None:
    """The first question, in order of consequence, that more cases like these would answer."""
    cases, delta, level = quality.cases, quality.delta, levels.once
    promoting = [total for route in routes if (total := _cases_to_prove(route, quality, policy, level))]
    totals: dict[Question, int | None] = {}
    if promoting:
        totals["promote"] = max(min(promoting), policy.min_cases)
    if not at_least(delta, -policy.reject_drop):
        totals["reject"] = cases_to_clear(delta, quality.variance, 0, levels.last_look)
    if quality.low(level) < -policy.tolerated_drop:
        totals["no_worse"] = _cases_above(-policy.tolerated_drop, quality, level)
    if delta < policy.promote_gain <= quality.high(level):
        totals["small_gain"] = cases_to_clear(delta, quality.variance, policy.promote_gain, level)
    return next(
        (Outlook(question, max(1, total - cases)) for question, total in totals.items() if total), None
    )


def _cases_to_prove(route: Route, quality: PairedDraws, policy: Policy, level: float) -> int | None:
    if route.name in ("quality", "no_worse"):
        return _cases_above(route.needed, quality, route.level)
    no_worse = _cases_above(-policy.tolerated_drop, quality, level)
    if no_worse is None or route.estimate is None or route.estimate > route.needed:
        return None
    if route.bound is not None:
        saving = cases_to_bound_ratio(quality.cases, route.estimate, route.bound, route.needed)
    else:
        saving = cases_to_bound_p95(route.level) if route.name == "latency" else None
    return max(no_worse, saving) if saving else None


def _cases_above(margin: float, quality: PairedDraws, level: float) -> int | None:
    return cases_to_clear(quality.delta, quality.variance, margin, level) if quality.delta > margin else None
