"""The interval of the mean difference between two arms, over cases that both have a score for."""

from dataclasses import dataclass

import numpy as np

from gatewright.core.figures import Difference
from gatewright.stats.weights import (
    Floats,
    Resampling,
    draw_means,
    grouped,
    pooled,
    tail_index,
    unseen_shares,
)


@dataclass(frozen=True)
class PairedDraws:
    """One set of draws, which gives bounds at any level and the p-values that agree with them."""

    cases: int
    delta: float
    variance: float
    lows: Floats
    highs: Floats

    def low(self, level: float) -> float:
        return float(self.lows[tail_index(level, len(self.lows))])

    def high(self, level: float) -> float:
        return float(self.highs[-1 - tail_index(level, len(self.highs))])

    def interval(self, level: float) -> Difference:
        return Difference(self.delta, self.low(level), self.high(level), level)

    def p_above(self, margin: float) -> float:
        """The smallest level at which the lower bound is above `margin`."""
        return min(1.0, (int((self.lows <= margin).sum()) + 1) / len(self.lows))

    def p_below(self, margin: float) -> float:
        """The smallest level at which the upper bound is below `margin`."""
        return min(1.0, (int((self.highs >= margin).sum()) + 1) / len(self.highs))


def paired_draws(differences: Floats, resampling: Resampling) -> PairedDraws:
    """Resample one or more differences in [-1, 1].

    The unseen case is a full loss in the low draws and a full win in the high ones. Without it, a small
    sample with no loss would rule losses out.
    """
    cases = len(differences)
    groups = grouped(differences[:, None])
    values = groups.rows[:, 0]
    delta = float((groups.counts * values).sum() / cases)
    variance = float((groups.counts * (values - delta) ** 2).sum() / cases)
    seen = draw_means(pooled(groups, values, resampling.max_groups), resampling)[:, 0]
    unseen = unseen_shares(cases, resampling)
    rest = seen * (1 - unseen)
    return PairedDraws(cases, delta, variance, np.sort(rest - unseen), np.sort(rest + unseen))
