"""Candidate over baseline, for cost per accepted output and for p95 latency, with upper bounds.

A ratio that the evidence cannot limit is infinite.
"""

from math import inf, sqrt

import numpy as np

from gatewright.stats.descriptive import percentile
from gatewright.stats.weights import (
    Floats,
    Groups,
    Resampling,
    draw_means,
    grouped,
    pooled,
    tail_index,
    unseen_shares,
)

_TAIL = 0.05
_WINDOW_DEVIATIONS = 5


class CostRatio:
    """Takes each arm's mean cost and accepted share, by case."""

    def __init__(
        self, baseline_cost: Floats, baseline_accepted: Floats, cost: Floats, accepted: Floats
    ) -> None:
        self._rows = np.column_stack([baseline_cost, baseline_accepted, cost, accepted])
        self._totals = np.array([np.sort(column).sum() for column in self._rows.T])
        self.estimate = float(_cost_ratios(self._totals[None, :])[0])

    def bound(self, level: float, resampling: Resampling) -> float:
        """The candidate fails the unseen case at the highest cost seen; the baseline passes at the lowest."""
        groups = grouped(self._rows)
        influence = groups.rows @ (np.array([-1, 1, 1, -1]) / np.where(self._totals, self._totals, 1))
        seen = draw_means(pooled(groups, influence, resampling.max_groups), resampling)
        costs = self._rows[:, ::2]
        worst = np.array([costs.min(), 1, costs.max(), 0])
        unseen = unseen_shares(len(self._rows), resampling)[:, None]
        return _upper(_cost_ratios(seen * (1 - unseen) + worst * unseen), level)


class LatencyRatio:
    """Takes each arm's latencies with a row per case and a column per repeat; NaN where there is none."""

    def __init__(self, baseline: Floats, candidate: Floats) -> None:
        timed = ~np.isnan(baseline).all(axis=1) & ~np.isnan(candidate).all(axis=1)
        self._arms = baseline[timed], candidate[timed]
        self._ordered = [np.sort(arm[~np.isnan(arm)]) for arm in self._arms]
        self._cases = int(timed.sum())
        before, after = (percentile(arm.tolist(), 95) if self._cases else 0.0 for arm in self._ordered)
        self.estimate = after / before if before else inf

    def bound(self, level: float, resampling: Resampling) -> float:
        """The unseen case is infinitely slow for the candidate and instant for the baseline.

        Latencies are rounded to a few steps, down for the baseline and up for the candidate, which can only
        raise the bound.
        """
        baseline, candidate = self._arms
        floors = np.append(0, self._steps(self._ordered[0]))
        ceilings = np.append(self._steps(self._ordered[1]), inf)
        rounded = (
            np.where(np.isnan(baseline), -1, np.searchsorted(floors, baseline, "right") - 1),
            np.where(np.isnan(candidate), -1, np.searchsorted(ceilings, candidate)),
        )
        groups = grouped(np.hstack([np.sort(arm, axis=1) for arm in rounded]))
        old, new = np.hsplit(groups.rows, [baseline.shape[1]])
        rows = np.hstack([_trials_up_to(old, len(floors)), _trials_up_to(new, len(ceilings))])
        unseen = unseen_shares(self._cases, resampling)[:, None]
        seen = draw_means(Groups(rows, groups.counts), resampling) * (1 - unseen)
        old, new = np.hsplit(seen, [len(floors)])
        old += unseen * baseline.shape[1]
        new[:, -1:] += unseen * candidate.shape[1]
        return _upper(_divided(_weighted_p95(new, ceilings), _weighted_p95(old, floors)), level)

    def _steps(self, ordered: Floats) -> Floats:
        """Latencies from the ranks where a resampled p95 can land. In a large sample they lie close."""
        reach = _WINDOW_DEVIATIONS * sqrt(_TAIL * (1 - _TAIL) / self._cases)
        shares = np.linspace(1 - _TAIL - reach, 1 - _TAIL + reach, 64 if self._cases < 2000 else 16)
        ranks = np.clip((shares * len(ordered)).astype(int), 0, len(ordered) - 1)
        return np.array(sorted(set(ordered[ranks].tolist())))


def _trials_up_to(steps_by_trial: Floats, steps: int) -> Floats:
    """For each row, how many of its trials lie at or below each step."""
    trials = steps_by_trial[:, :, None]
    return np.asarray(((trials >= 0) & (trials <= np.arange(steps))).sum(axis=1), dtype=np.float64)


def _weighted_p95(weight_up_to: Floats, steps: Floats) -> Floats:
    reached = weight_up_to >= (1 - _TAIL) * weight_up_to[:, -1:]
    return np.asarray(steps[reached.argmax(axis=1)])


def _cost_ratios(sums: Floats) -> Floats:
    baseline_cost, baseline_accepted, cost, accepted = sums.T
    return _divided(cost * baseline_accepted, accepted * baseline_cost)


def _divided(above: Floats, below: Floats) -> Floats:
    ratios = np.full(len(above), inf)
    np.divide(above, below, out=ratios, where=below > 0)
    return ratios


def _upper(draws: Floats, level: float) -> float:
    return float(np.sort(draws)[-1 - tail_index(level, len(draws))])
