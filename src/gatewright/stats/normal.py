"""The standard normal distribution."""

from math import erfc, sqrt


def z_score(tail: float) -> float:
    """The value that is exceeded with probability `tail`."""
    # Slow to import, and a run without a baseline never gets here.
    from statistics import NormalDist

    return -NormalDist().inv_cdf(tail)


def chance_below(z: float) -> float:
    return erfc(-z / sqrt(2)) / 2
