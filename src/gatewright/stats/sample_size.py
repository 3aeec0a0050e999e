"""About how many cases a bound needs to reach a margin, if further cases look like those seen."""

from bisect import bisect_left
from math import ceil, inf, log, sqrt
from statistics import NormalDist

MAX_CASES = 10_000_000


def cases_to_clear(delta: float, variance: float, margin: float, level: float) -> int | None:
    """The cases in all that put the paired interval wholly on `delta`'s side of `margin`.

    None if that takes over `MAX_CASES`. Exact when all differences are equal, and for large samples.
    """
    z = NormalDist().inv_cdf(1 - level)
    to_worst_case = 1 + delta if delta > margin else 1 - delta

    def clears(cases: int) -> bool:
        usual_pull = to_worst_case / (cases + 1)
        rare_pull = to_worst_case * (1 - level ** (1 / cases))
        reach = usual_pull + sqrt(z * z * variance / cases + (rare_pull - usual_pull) ** 2)
        return reach <= abs(delta - margin)

    cases = bisect_left(range(MAX_CASES + 1), True, lo=1, key=clears)
    return cases if cases <= MAX_CASES else None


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
