"""The two arms side by side, case by case, under one assumption about what is missing."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property
from math import nan

import numpy as np

from gatewright.policy.ledger import Column, Ledger, known
from gatewright.stats.paired import PairedDraws, paired_draws
from gatewright.stats.ratios import CostRatio, LatencyRatio
from gatewright.stats.weights import Floats, Resampling

# Scores that differ past this digit are the same score, summed another way.
_DIGITS = 12


class View(Enum):
    AS_SCORED = auto()
    MISSING_AGAINST_CANDIDATE = auto()
    MISSING_FOR_CANDIDATE = auto()
    BASELINE_COMPLETED = auto()
    NOT_CRITICAL = auto()


_FILLS = {View.MISSING_AGAINST_CANDIDATE: (1.0, 0.0), View.MISSING_FOR_CANDIDATE: (0.0, 1.0)}


class Pairs:
    """`before`, `after` and `differences` have an entry for each planned case, NaN unless it is scored."""

    def __init__(
        self,
        baseline: Ledger,
        candidate: Ledger,
        view: View,
        resampling: Resampling,
        left_out: Sequence[int] = (),
    ) -> None:
        self.view, self.resampling = view, resampling
        self._baseline, self._candidate = baseline, candidate
        self._fills = _FILLS.get(view, (nan, nan))
        self.before, self.after = self._by_case(Column.QUALITY, *self._fills)
        self.differences = np.round(self.after - self.before, _DIGITS) + 0.0
        self.differences[list(left_out)] = nan
        self.paired = ~np.isnan(self.differences)
        self.count = int(self.paired.sum())

    @cached_property
    def quality(self) -> PairedDraws:
        return paired_draws(self.differences[self.paired], self.resampling)

    def cost(self) -> CostRatio:
        fills = (nan, nan)
        if self.view is View.MISSING_AGAINST_CANDIDATE:
            seen = known(self._baseline.column(Column.COST)) + known(self._candidate.column(Column.COST))
            fills = (min(seen), max(seen))
        old_cost, new_cost = self._by_case(Column.COST, *fills)
        old_accepted, new_accepted = self._by_case(Column.ACCEPTED, *self._fills)
        columns = np.array([old_cost, old_accepted, new_cost, new_accepted])
        return CostRatio(*columns[:, self.paired & ~np.isnan(columns).any(axis=0)])

    def latency(self) -> LatencyRatio:
        return LatencyRatio(_latencies(self._baseline)[self.paired], _latencies(self._candidate)[self.paired])

    def _by_case(self, column: Column, baseline_fill: float, candidate_fill: float) -> tuple[Floats, Floats]:
        completed_only = self.view is View.BASELINE_COMPLETED
        before = self._baseline.by_case(column, baseline_fill, completed_only=completed_only)
        return np.asarray(before), np.asarray(self._candidate.by_case(column, candidate_fill))


def _latencies(ledger: Ledger) -> Floats:
    """A row per case, padded to the most repeats."""
    repeats = np.diff(ledger.starts)
    table = np.full((len(repeats), repeats.max()), nan)
    table[np.arange(table.shape[1]) < repeats[:, None]] = ledger.column(Column.LATENCY)
    return table
