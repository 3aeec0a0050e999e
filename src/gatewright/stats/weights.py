"""The Bayesian bootstrap (Rubin, 1981), with a weight kept for one case that was not seen.

Each case weighs Exponential(1), so `k` equal cases can share one Gamma(`k`) weight.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_WEIGHTS_PER_CHUNK = 250_000


@dataclass(frozen=True)
class Resampling:
    """Up to `max_groups` distinct cases are drawn exactly; more are pooled into about that many."""

    seed: int = 0
    resamples: int = 10_000
    max_groups: int = 96


@dataclass(frozen=True)
class Groups:
    """`counts[i]` cases have the numbers `rows[i]`. `scatter` is the spread that pooling took out of them."""

    rows: Floats
    counts: Floats
    scatter: Floats | None = None


def grouped(rows: Floats) -> Groups:
    """Equal rows as one, sorted: nothing computed from the result depends on the order of cases."""
    ordered = np.sort(rows, axis=0) if rows.shape[1] == 1 else rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
    return Groups(ordered[starts], np.diff(starts, append=len(rows)).astype(np.float64))


def pooled(groups: Groups, influence: Floats, limit: int) -> Groups:
    """At most `limit` groups, made of rows with a like `influence` on the statistic.

    The sums keep their exact mean and covariance. Half of the cuts are evenly spaced, so that outliers stay
    apart and keep their skew; the others are at quantiles.
    """
    if len(groups.counts) <= limit:
        return groups
    ordered = np.sort(influence)
    shares = np.linspace(0, 1, limit // 2 + 1)[1:-1]
    evenly = ordered[0] + shares * (ordered[-1] - ordered[0])
    cuts = np.sort(np.append(evenly, ordered[(shares * len(ordered)).astype(int)]))
    pool = np.searchsorted(cuts, influence)
    counts = np.bincount(pool, groups.counts).astype(np.float64)
    sums = np.column_stack([np.bincount(pool, groups.counts * column) for column in groups.rows.T])
    means = sums / np.maximum(counts, 1)[:, None]
    residuals = groups.rows - means[pool]
    scatter = np.einsum("i,ij,ik->jk", groups.counts, residuals, residuals)
    return Groups(means[counts > 0], counts[counts > 0], scatter)


def draw_means(groups: Groups, resampling: Resampling) -> Floats:
    """A row per resample: the weighted mean of each column over the cases that were seen."""
    random = np.random.default_rng(resampling.seed % 2**64)
    means = np.empty((resampling.resamples, groups.rows.shape[1]))
    step = max(1, _WEIGHTS_PER_CHUNK // len(groups.counts))
    for start in range(0, len(means), step):
        chunk = means[start : start + step]
        weights = random.standard_gamma(groups.counts, (len(chunk), len(groups.counts)))
        sums = weights @ groups.rows
        if groups.scatter is not None:
            centre = np.zeros(len(groups.scatter))
            sums += random.multivariate_normal(centre, groups.scatter, len(chunk), check_valid="ignore")
        chunk[:] = sums / weights.sum(axis=1, keepdims=True)
    return means


def unseen_shares(cases: int, resampling: Resampling) -> Floats:
    """The unseen case's share of all weight, in each resample.

    It is Beta(1, `cases`) and independent of `draw_means`, so its evenly spaced quantiles can stand in for
    random draws. That takes the sampling noise out of the bounds that it dominates.
    """
    quantiles = (np.arange(resampling.resamples, dtype=np.float64) + 0.5) / resampling.resamples
    return -np.expm1(np.log(quantiles) / cases)


def tail_index(level: float, resamples: int) -> int:
    """Where a one-sided bound lies among draws sorted from the worst."""
    return max(0, int(level * resamples + 1e-9) - 1)
