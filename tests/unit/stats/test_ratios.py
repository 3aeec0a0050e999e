from math import inf

import numpy as np
import pytest

from gatewright.stats.ratios import CostRatio, LatencyRatio
from gatewright.stats.sample_size import cases_to_bound_p95
from gatewright.stats.weights import Resampling

LEVEL = 0.0125


def weights_by_definition(cases):
    return np.random.default_rng(1).exponential(size=(8000, cases + 1))


def weighted_p95(latencies, unseen, weights):
    values = np.vstack([latencies, np.full(latencies.shape[1], unseen)])
    order = np.argsort(values.ravel())[: np.count_nonzero(~np.isnan(values))]
    up_to = weights[:, order // values.shape[1]].cumsum(axis=1)
    return values.ravel()[order][(up_to >= 0.95 * up_to[:, -1:]).argmax(axis=1)]


@pytest.mark.parametrize("cases", [60, 600])
def test_the_cost_bound_agrees_with_its_definition(cases):
    random = np.random.default_rng(0)
    old = random.lognormal(-6, 1, cases)
    new = old * random.lognormal(-0.7, 0.4, cases)
    old_passed, new_passed = (random.random((2, cases)) < 0.8).astype(float)
    seen = np.append(old, new)
    columns = [(old, seen.min()), (old_passed, 1), (new, seen.max()), (new_passed, 0)]
    sums = [weights_by_definition(cases) @ np.append(*column) for column in columns]

    ratio = CostRatio(old, old_passed, new, new_passed)

    assert ratio.estimate == pytest.approx((new.sum() / new_passed.sum()) / (old.sum() / old_passed.sum()))
    expected = np.quantile((sums[2] / sums[3]) / (sums[0] / sums[1]), 1 - LEVEL)
    assert ratio.bound(LEVEL, Resampling()) == pytest.approx(expected, rel=0.03)


def test_cost_per_accepted_is_unlimited_when_nothing_is_accepted():
    ones = np.ones(100)
    assert CostRatio(ones, ones, ones / 10, ones * 0).estimate == inf


@pytest.mark.parametrize(("cases", "repeats"), [(150, 1), (200, 3), (2000, 1)])
def test_the_latency_bound_is_close_to_its_definition(cases, repeats):
    random = np.random.default_rng(0)
    old = random.lognormal(6, 0.4, (cases, 1)) * random.lognormal(0, 0.2, (cases, repeats))
    new = old * random.lognormal(-0.6, 0.2, old.shape)
    new[::7, 1:] = np.nan
    weights = weights_by_definition(cases)
    expected = np.quantile(weighted_p95(new, inf, weights) / weighted_p95(old, 0, weights), 1 - LEVEL)
    assert 0.98 * expected <= LatencyRatio(old, new).bound(LEVEL, Resampling()) <= 1.06 * expected


def test_p95_has_no_bound_until_the_unseen_case_is_light_enough():
    def bound(cases):
        return LatencyRatio(np.full((cases, 1), 500.0), np.full((cases, 1), 100.0)).bound(LEVEL, Resampling())

    enough = cases_to_bound_p95(LEVEL)
    assert (bound(enough - 1), bound(enough)) == (inf, 0.2)


def test_arms_timed_on_different_cases_have_no_ratio():
    assert LatencyRatio(np.array([[500], [np.nan]]), np.array([[np.nan], [1]])).estimate == inf
