"""The ways to PROMOTE: which are open, and whether the evidence proves one.

The cost and latency routes state their figures as relative changes: -0.2 is 20% less.
"""

from math import inf, isfinite
from typing import Literal

from gatewright.core.result import Arm, Route
from gatewright.policy.looks import Levels
from gatewright.policy.pairs import Pairs
from gatewright.policy.rules import Policy, at_least

RouteName = Literal["quality", "cost", "latency", "no_worse"]


def open_routes(baseline: Arm, candidate: Arm, interleaved: bool, policy: Policy) -> list[RouteName]:
    names: list[RouteName] = ["quality"]
    if baseline.cost_usd and candidate.cost_usd is not None:
        names.append("cost")
    slow = baseline.latency_ms and baseline.latency_ms.p95 > policy.latency_floor_ms
    if slow and candidate.latency_ms and interleaved:
        names.append("latency")
    if policy.goal == "no_worse":
        names.append("no_worse")
    return names


def try_route(name: RouteName, pairs: Pairs, open_count: int, policy: Policy, levels: Levels) -> Route:
    """The open routes share the level, since each is another chance of a false PROMOTE.

    While cases are unrun, only quality is tested.
    """
    level = {"quality": levels.each_look / open_count, "no_worse": levels.once}.get(
        name, levels.once / open_count
    )
    tested = name == "quality" or not levels.unrun_cases
    if name in ("quality", "no_worse"):
        needed = policy.promote_gain if name == "quality" else -policy.tolerated_drop
        estimate, bound = pairs.quality.delta, pairs.quality.low(level) if tested else -inf
        reached = at_least(bound, needed)
    else:
        ratio = pairs.cost() if name == "cost" else pairs.latency()
        needed = -(policy.cost_saving if name == "cost" else policy.latency_saving)
        estimate = ratio.estimate - 1
        # A bound is worse than its estimate, so drawing it is wasted unless the estimate is good enough.
        bound = ratio.bound(level, pairs.resampling) - 1 if tested and at_least(needed, estimate) else inf
        reached = at_least(needed, bound) and is_no_worse(pairs, policy, levels.once)
    return Route(
        name=name,
        estimate=estimate if isfinite(estimate) else None,
        bound=bound if isfinite(bound) else None,
        needed=needed,
        level=level,
        proven=reached and pairs.count >= policy.min_cases,
    )


def is_no_worse(pairs: Pairs, policy: Policy, level: float) -> bool:
    return at_least(pairs.quality.low(level), -policy.tolerated_drop)


def is_regression(pairs: Pairs, policy: Policy, level: float) -> bool:
    """The drop is both real and material."""
    if not pairs.count:
        return False
    return pairs.quality.high(level) < 0 and not at_least(pairs.quality.delta, -policy.reject_drop)
