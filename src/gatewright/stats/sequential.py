"""What the first part of a run says about the whole of it."""

from math import exp, inf, log, sqrt

from gatewright.stats.normal import chance_below, z_score


def conditional_power(p_value: float, done: float, last_level: float) -> float:
    """The chance that the last look is significant, if the trend after the share `done` goes on."""
    if p_value >= 1 or done >= 1:
        return float(p_value <= last_level)
    z, needed = z_score(p_value), z_score(last_level)
    return chance_below((z - needed * sqrt(done)) / sqrt(1 - done))


def chance_of_mean(seen: float, true: float, cases: float) -> float:
    """At most how often `cases` values in [0, 1] have a mean as far to one side of `true` as `seen`.

    The bound is Hoeffding's (1963, theorem 1), and also holds for cases drawn without replacement.
    """
    return exp(-cases * (_divergence(seen, true) + _divergence(1 - seen, 1 - true)))


def _divergence(seen: float, true: float) -> float:
    if seen <= 0:
        return 0.0
    return seen * log(seen / true) if true > 0 else inf
