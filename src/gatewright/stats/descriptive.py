"""Figures about one arm. Every run needs these, so they use the standard library alone."""

from collections.abc import Sequence
from math import fsum, sqrt

from gatewright.core.figures import Percentiles
from gatewright.core.result import Interval

_Z_95 = 1.959963984540054


def mean(values: Sequence[float]) -> float | None:
    """The sum is exact, so the order of `values` cannot change the last digit."""
    return fsum(values) / len(values) if values else None


def wilson(successes: float, trials: int) -> Interval | None:
    """A rate with its 95% score interval (Wilson, 1927). With no trials there is no rate."""
    if not trials:
        return None
    rate, pull = successes / trials, _Z_95**2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    reach = sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Interval(rate, centre - reach if rate > 0 else 0.0, centre + reach if rate < 1 else 1.0)


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank: the smallest of the sorted values that `percent` of them do not exceed."""
    return ordered[-(-len(ordered) * percent // 100) - 1]


def percentiles(values: Sequence[float]) -> Percentiles | None:
    if not values:
        return None
    ordered = sorted(values)
    return Percentiles(len(ordered), *(percentile(ordered, percent) for percent in (50, 95, 99)))
