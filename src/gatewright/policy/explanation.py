"""A comparison's verdict in plain words. Each function gives the sentence on why first."""

from functools import partial

from gatewright.core.figures import Difference
from gatewright.core.numbers import confidence, count, points, setting
from gatewright.core.result import Comparison, Route
from gatewright.policy.comparison import Contest
from gatewright.policy.outlook import Outlook
from gatewright.policy.pairs import View
from gatewright.policy.rules import Policy, at_least
from gatewright.policy.wording import some_of

_NAMED_SLICES = 3
_points = partial(points, signed=False)
_SAVINGS = {"cost": "Cost per accepted answer", "latency": "The p95 latency"}
_UNDONE = {
    View.MISSING_AGAINST_CANDIDATE: "but the case for promoting fails if the missing scores go against it",
    View.BASELINE_COMPLETED: "but the case for promoting fails on the cases that the baseline completed",
    View.NOT_CRITICAL: "but the case for promoting fails without the critical cases, which ran first",
}


def promoted(comparison: Comparison, route: Route, policy: Policy) -> list[str]:
    if route.name == "quality":
        return [f"{_change(comparison)}, clearing the +{setting(route.needed)} needed."]
    no_worse = (
        f"{_change(comparison)}, ruling out a drop of more than {setting(policy.tolerated_drop)} points."
    )
    if route.name == "no_worse":
        return [no_worse]
    return [f"{_saving(route)}, clearing the {setting(-route.needed)}% needed, and quality held.", no_worse]


def regressed(comparison: Comparison, policy: Policy) -> list[str]:
    why = f"{_change(comparison)}, a real drop of more than the {setting(policy.reject_drop)} tolerated."
    return [why, *_worse(comparison)]


def held(contest: Contest, outlook: Outlook | None, policy: Policy) -> list[str]:
    comparison = contest.summary
    reasons = [f"{_change(comparison)}, {_shortfall(contest, policy)}."]
    low = _quality(comparison).low
    reasons.append(
        f"A drop of up to {_points(-low)} points is not ruled out." if low < 0 else "A drop is ruled out."
    )
    for route in comparison.routes:
        if route.name in _SAVINGS and route.estimate is not None and at_least(route.needed, route.estimate):
            reasons.append(
                f"{_saving(route)}; promoting on that takes a proven {setting(-route.needed)}%, "
                f"and proof that quality fell by no more than {setting(policy.tolerated_drop)} points."
            )
    reasons += _worse(comparison)
    if contest.missing_could_hide_regression():
        reasons.append("If the missing scores all went against the candidate, this would be a REJECT.")
    if not contest.undone_by:
        reasons.append(_next_step(outlook, policy))
    return reasons


def flagged_slices(comparison: Comparison) -> list[str]:
    """One sentence, since a drop that is the same everywhere flags every slice."""
    flagged = sorted(
        (each for each in comparison.slices if each.flagged), key=lambda each: each.quality.delta
    )
    drops = ", ".join(
        f"by {_points(-each.quality.delta)} points where {each.key} is {each.value} "
        f"({count(each.cases, 'case')})"
        for each in flagged[:_NAMED_SLICES]
    )
    rest = len(flagged) - _NAMED_SLICES
    more = f", and in {count(rest, 'more slice')}" if rest > 0 else ""
    return [f"Quality fell {drops}{more}."] if flagged else []


def _quality(comparison: Comparison) -> Difference:
    assert comparison.quality, "a verdict on quality needs paired cases"
    return comparison.quality


def _change(comparison: Comparison) -> str:
    quality = _quality(comparison)
    moved = f"{'rose' if quality.delta > 0 else 'fell'} by {_points(abs(quality.delta))} points"
    if _points(abs(quality.delta)) == "0.0":
        moved = "barely moved" if quality.delta else "did not change"
    interval = f"{confidence(2 * quality.level)} interval {_points(quality.low)} to {_points(quality.high)}"
    return f"Quality {moved} ({interval}) on {count(comparison.paired_cases, 'paired case')}"


def _saving(route: Route) -> str:
    assert route.estimate is not None
    proven = f"at least {-route.bound:.1%}" if route.bound is not None and route.bound < 0 else "none of it"
    return f"{_SAVINGS[route.name]} fell by {-route.estimate:.1%} ({proven} proven)"


def _shortfall(contest: Contest, policy: Policy) -> str:
    comparison = contest.summary
    if contest.undone_by:
        return _UNDONE[contest.undone_by]
    if comparison.paired_cases < policy.min_cases:
        return f"too few to promote on: that takes at least {policy.min_cases:,}"
    if policy.goal == "no_worse":
        return f"which does not rule out a drop of more than {setting(policy.tolerated_drop)} points"
    gain = f"the +{setting(policy.promote_gain)} needed"
    if at_least(_quality(comparison).low, policy.promote_gain):
        strict = _points(comparison.routes[0].bound or 0)
        return f"but the stricter bound for {len(comparison.routes)} open routes, {strict}, misses {gain}"
    return f"which proves neither {gain} nor a drop large enough to reject"


def _worse(comparison: Comparison) -> list[str]:
    if not comparison.losses:
        return ["No case got worse."]
    named = some_of([change.case_id for change in comparison.worse], comparison.losses)
    return [f"{count(comparison.losses, 'case')} got worse: {named}."]


def _next_step(outlook: Outlook | None, policy: Policy) -> str:
    if outlook is None:
        return "More cases like these are unlikely to change the verdict."
    would = {
        "promote": "be enough to promote",
        "reject": "confirm the drop",
        "no_worse": f"rule out a drop of more than {setting(policy.tolerated_drop)} points",
        "small_gain": f"show that any gain is short of +{setting(policy.promote_gain)}",
    }[outlook.question]
    return f"About {count(outlook.more_cases, 'more case')} like these would {would}."
