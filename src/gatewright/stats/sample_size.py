"""About how many cases a bound needs to reach a margin, if further cases look like those seen."""

from bisect import bisect_left
from math import ceil, inf, log, sqrt

from gatewright.stats.normal import z_score

MAX_CASES = 10_000_000
POWER = 0.8
CHANCE_FLIPS = 0.2


def cases_to_clear(delta: float, variance: float, margin: float, level: float) -> int | None:
    """The cases in all that put the paired interval wholly on `delta`'s side of `margin`.

    None if that takes over `MAX_CASES`. Exact when all differences are equal, and for large samples.
    """
    to_worst_case = 1 + delta if delta > margin else 1 - delta

    def clears(cases: int) -> bool:
        return _reach(cases, variance, to_worst_case, level) <= abs(delta - margin)

    cases = bisect_left(range(MAX_CASES + 1), True, lo=1, key=clears)
    return cases if cases <= MAX_CASES else None


def detectable_drop(cases: int, level: float, material: float) -> float | None:
    """The smallest drop that, with `POWER`, is measured as over `material` with an interval clear of 0.

    Scores are 0 or 1, and besides the drop a share `CHANCE_FLIPS` of the cases flips, half of it each way.
    """

    def detected(drop: float) -> bool:
        variance = CHANCE_FLIPS + drop - drop**2
        unlucky = drop - z_score(1 - POWER) * sqrt(variance / cases)
        return unlucky > max(material, _reach(cases, variance, 1 + unlucky, level))

    thousandths = range(1, round(1000 * (1 - CHANCE_FLIPS)) + 1) if cases else ()
    return next((drop / 1000 for drop in thousandths if detected(drop / 1000)), None)


def cases_to_bound_ratio(cases: int, estimate: float, bound: float, needed: float) -> int | None:
    """The cases in all that bring a ratio's upper `bound` down to `needed`, as it closes in by their root."""
    if bound <= needed:
        return cases
    if bound == inf or estimate >= needed:
        return None
    enough = ceil(cases * ((bound - estimate) / (needed - estimate)) ** 2)
    return enough if enough <= MAX_CASES else None


def cases_to_bound_p95(level: float) -> int:
    """With fewer cases, the unseen one holds the slowest 5% too often for p95 to have any upper bound."""
    return ceil(log(level) / log(0.95))


def _reach(cases: int, variance: float, to_worst_case: float, level: float) -> float:
    """How far the paired interval's bound lies from its estimate."""
    z = z_score(level)
    usual_pull = to_worst_case / (cases + 1)
    rare_pull = to_worst_case * (1 - level ** (1 / cases))
    return usual_pull + sqrt(z * z * variance / cases + (rare_pull - usual_pull) ** 2)
