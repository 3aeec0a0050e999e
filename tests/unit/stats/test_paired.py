import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.stats.paired import paired_draws
from gatewright.stats.sample_size import cases_to_clear
from gatewright.stats.weights import Resampling


def draws(wins, losses, ties, **settings):
    return paired_draws(np.repeat([1.0, -1.0, 0.0], [wins, losses, ties]), Resampling(**settings))


def by_definition(differences, level):
    """A weight for every case, with no grouping."""
    weights = np.random.default_rng(1).exponential(size=(20_000, len(differences) + 1))
    total, unseen, whole = weights[:, 1:] @ differences, weights[:, 0], weights.sum(axis=1)
    return np.quantile((total - unseen) / whole, level), np.quantile((total + unseen) / whole, 1 - level)


@pytest.mark.parametrize("seed", [0, 1, -7])
@pytest.mark.parametrize(
    ("counts", "delta", "low", "high"),
    [
        ((0, 0, 120), 0, -0.030, 0.030),
        ((18, 6, 96), 0.100, 0.013, 0.188),
        ((360, 76, 883), 0.2153, 0.186, 0.245),
        ((209, 152, 958), 0.0432, 0.014, 0.072),
        ((79, 306, 934), -0.1721, -0.200, -0.144),
    ],
)
def test_known_intervals(counts, delta, low, high, seed):
    interval = draws(*counts, seed=seed).interval(0.025)
    assert interval.delta == pytest.approx(delta, abs=5e-5)
    assert (interval.low, interval.high) == pytest.approx((low, high), abs=0.004)


@pytest.mark.parametrize("seed", range(5))
def test_ruling_out_two_points_takes_183_ties(seed):
    assert draws(0, 0, 182, seed=seed).low(0.025) < -0.02 < draws(0, 0, 183, seed=seed).low(0.025)
    assert cases_to_clear(0, 0, -0.02, 0.025) == 183


def test_the_seed_fixes_the_draws():
    first, again, other = (draws(18, 6, 96, seed=seed).interval(0.025) for seed in (3, 3, 4))
    assert first == again != other


def test_one_case_says_almost_nothing():
    assert (draws(1, 0, 0).low(0.025), draws(1, 0, 0).high(0.025)) == pytest.approx((-0.95, 1), abs=1e-3)
    assert (draws(0, 1, 0).low(0.025), draws(0, 1, 0).high(0.025)) == pytest.approx((-1, 0.95), abs=1e-3)


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=40), st.randoms(use_true_random=False))
def test_the_interval_holds_the_delta_in_any_order(differences, random):
    shuffled = random.sample(differences, len(differences))
    first, second = (
        paired_draws(np.array(each), Resampling(resamples=1000, max_groups=8)).interval(0.025)
        for each in (differences, shuffled)
    )
    assert first == second
    assert -1 - 1e-9 <= first.low <= first.delta + 1e-9
    assert first.delta - 1e-9 <= first.high <= 1 + 1e-9


@pytest.mark.parametrize("level", [0.025, 0.00025])
def test_p_values_agree_with_bounds(level):
    sample = draws(18, 6, 96)
    low, high = sample.low(level), sample.high(level)
    assert sample.p_above(low - 1e-12) <= level < sample.p_above(low)
    assert sample.p_below(high + 1e-12) <= level < sample.p_below(high)


@pytest.mark.parametrize("max_groups", [12, 96])
@pytest.mark.parametrize("outliers", [0, 5])
def test_pooling_continuous_scores_keeps_the_interval(outliers, max_groups):
    random = np.random.default_rng(0)
    differences = np.append(random.normal(0.02, 0.1, 400), -random.uniform(0.8, 1, outliers))
    interval = paired_draws(differences, Resampling(max_groups=max_groups)).interval(0.025)
    assert (interval.low, interval.high) == pytest.approx(by_definition(differences, 0.025), abs=0.001)


@pytest.mark.parametrize("cases", [20, 60, 120, 500])
@pytest.mark.parametrize(("win_rate", "loss_rate"), [(0, 0.02), (0.1, 0.1), (0.3, 0.05)])
def test_each_bound_is_wrong_no_more_often_than_promised(cases, win_rate, loss_rate):
    runs, truth = 3000, win_rate - loss_rate
    samples = np.random.default_rng(0).multinomial(
        cases, [win_rate, loss_rate, 1 - win_rate - loss_rate], runs
    )
    wrong = np.zeros(2)
    for counts, times in zip(*np.unique(samples, axis=0, return_counts=True), strict=True):
        interval = draws(*counts, resamples=2000).interval(0.025)
        wrong += times * np.array([interval.low > truth, interval.high < truth])
    two_standard_errors = 2 * np.sqrt(0.025 * 0.975 / runs)
    assert wrong.max() / runs <= 0.025 + two_standard_errors


@pytest.mark.parametrize(("counts", "margin"), [((18, 6, 96), 0.05), ((5, 5, 90), -0.02), ((4, 9, 87), 0)])
def test_the_estimate_of_cases_needed_brings_the_bound_to_the_margin(counts, margin):
    now = draws(*counts)
    growth = cases_to_clear(now.delta, now.variance, margin, 0.025) / now.cases
    then = draws(*(round(count * growth) for count in counts))
    assert (then.low if now.delta > margin else then.high)(0.025) == pytest.approx(margin, abs=0.004)


def test_no_number_of_cases_separates_a_delta_from_itself():
    assert cases_to_clear(0.05, 0.1, 0.05, 0.025) is None
