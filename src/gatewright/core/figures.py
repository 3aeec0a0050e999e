"""Estimates and spreads, as the parts of a result give them."""

from msgspec import Struct


class Difference(Struct, frozen=True):
    """Candidate minus baseline. Each bound is wrong with probability `level` at most."""

    delta: float
    low: float
    high: float
    level: float = 0.025


class Percentiles(Struct, frozen=True):
    count: int
    p50: float
    p95: float
    p99: float
